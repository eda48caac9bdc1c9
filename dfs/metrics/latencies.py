"""How long this process's requests take: the one measurement on a hot path, so it is a few additions."""

import bisect
import threading
import time
from collections.abc import Callable
from typing import Any

BOUNDS_S = (0.0005, 0.002, 0.01, 0.05, 0.25, 1.0, 5.0, 30.0)


class Latency:
    def __init__(self) -> None:
        self.counts = [0] * (len(BOUNDS_S) + 1)
        """Up to each bound, from the one before; the last is for the rest."""
        self.total_s = 0.0
        self.failures = 0


_by_request: dict[str, Latency] = {}
_lock = threading.Lock()


def timed[Result](request: str, handle: Callable[..., Result], *arguments: Any) -> Result:
    """Calls `handle`. `request` becomes a label, so it must come from a fixed set."""
    started_s, failed = time.perf_counter(), True
    try:
        result = handle(*arguments)
        failed = False
        return result
    finally:
        took_s = time.perf_counter() - started_s
        with _lock:
            latency = _by_request.get(request) or _by_request.setdefault(request, Latency())
            latency.counts[bisect.bisect_left(BOUNDS_S, took_s)] += 1
            latency.total_s += took_s
            latency.failures += failed


def timed_by_kind(handle: Callable[[Any, Any], None]) -> Callable[[Any, Any], None]:
    """For a bulk server whose requests have a oneof called `kind`."""
    return lambda request, connection: timed(
        request.WhichOneof("kind") or "unknown", handle, request, connection
    )


def latencies() -> dict[str, Latency]:
    with _lock:
        return dict(_by_request)
