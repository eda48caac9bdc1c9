"""A limit on the bytes per second of background work."""

import threading
import time


class Throttle:
    """Shared by the threads whose sum it limits."""

    def __init__(self, bytes_per_s: float) -> None:
        self._bytes_per_s = bytes_per_s
        self._paid_until = 0.0
        self._lock = threading.Lock()

    def spend(self, length_bytes: int) -> None:
        with self._lock:
            now = time.monotonic()
            wait_s = self._paid_until - now
            self._paid_until = max(self._paid_until, now) + length_bytes / self._bytes_per_s
        if wait_s > 0:
            time.sleep(wait_s)
