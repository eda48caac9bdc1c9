"""Prometheus metrics and a health check, for every daemon.

A daemon's own `metrics` module reads its state when a scrape comes. Only `application` imports the web stack
and the Prometheus library, and it is itself imported at the first connection.
"""
