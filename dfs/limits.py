"""Limits that the master enforces, and that front ends check before any data moves."""

MAX_REPLICATION = 16
