"""The master's durable state, and `machine.apply`, the only way to change it. No clock, thread or socket."""
