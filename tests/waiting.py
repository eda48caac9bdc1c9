"""Tests wait for a condition, never for a fixed time."""

import time


def wait_until(condition, timeout_s=60):
    """The first true value of `condition()`."""
    started = time.monotonic()
    while not (value := condition()):
        waited_s = time.monotonic() - started
        assert waited_s < timeout_s, f"still false after {timeout_s} s: {condition}"
        # Most conditions call a daemon, so a long wait should not ask as often.
        time.sleep(min(0.02 + waited_s / 20, 0.2))
    return value
