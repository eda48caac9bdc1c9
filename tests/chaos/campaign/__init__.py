"""Everything at once, under seeded faults: `make chaos SEED=… MINUTES=…`."""
