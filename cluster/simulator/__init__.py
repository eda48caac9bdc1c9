"""The real scheduler and the real replica placement, driven in simulated time over a model of the hardware."""
