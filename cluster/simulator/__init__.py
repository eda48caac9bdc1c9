"""The real scheduler and replica placement, driven in simulated time over a model of the hardware."""
