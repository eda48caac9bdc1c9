"""Timing one thing several times, with its peak memory, in a process that ends itself if it hangs."""

import contextlib
import faulthandler
import os
import sys
import threading
import time
from collections.abc import Callable
from dataclasses import dataclass

import psutil

from dfs.units import MIB
from tests.bench.results import Reading

_LIST_PROCESSES_EVERY_S = 0.5
_LEAST_TIMED_S = 1.0


class Missing(Exception):
    """A peer is not installed."""


@dataclass(frozen=True)
class Step:
    workload: str
    system: str
    take: Callable
    """Is given the `Bench` and the group's session."""
    limit_s: float = 90
    """For each try, and for the work before and after the tries."""


@dataclass(frozen=True)
class Group:
    """Steps that share one running cluster or peer."""

    name: str
    session: Callable
    """Is given the `Bench`, and returns a context manager."""
    steps: list[Step]
    expected_s: float
    """At full size on two cores. It sets how long a troubled group may go on."""


class Bench:
    """What a step measures with. Its findings go into `outcome`."""

    def __init__(self, options, datasets, results, isolated):
        self.scratch = options.scratch
        self.repeats = options.repeats
        self.scale = options.scale
        self.peers_python = options.peers / "bin/python"
        self.datasets = datasets
        self.results = results
        self.isolated = isolated
        self.outcome = None
        self._limit_s = None

    def allow(self, limit_s=None):
        """If this is not called again in time, print every thread's stack and exit. None: as before."""
        self._limit_s = limit_s or self._limit_s
        faulthandler.dump_traceback_later(self._limit_s * max(self.scale, 1), exit=True)

    def time(self, act, *, before=None, writes_bytes=0, enough=None):
        """Time `act()`, until `enough(tries_s)` at the latest. `before()` runs untimed ahead of each try."""
        tries_s = self.outcome.tries_s
        while self._wants_more(tries_s) and not (tries_s and enough and enough(tries_s)):
            self.allow()
            if before:
                before()
            self._touch_memory(writes_bytes)
            with MemoryWatch([os.getpid()]) as memory:
                tries_s.append(seconds_of(act))
            self.outcome.peak_bytes = max(self.outcome.peak_bytes, memory.total_bytes)
        self.allow()
        return self.outcome.seconds

    def read(self, *reading, **goal):
        self.outcome.readings.append(Reading(*reading, **goal))

    def _wants_more(self, tries_s):
        """What is over in a moment is the noisiest and the cheapest to repeat. The count stays odd."""
        if len(tries_s) < self.repeats:
            return True
        is_brief = sum(tries_s) < _LEAST_TIMED_S and len(tries_s) < 5 * self.repeats
        return self.repeats > 1 and (is_brief or len(tries_s) % 2 == 0)

    def _touch_memory(self, length_bytes):
        # On a VM the first touch of free memory is several times slower than reuse.
        if length_bytes:
            block = bytes(MIB)
            with (self.scratch / "ballast").open("wb") as ballast:
                for _ in range(length_bytes // MIB):
                    ballast.write(block)
            (self.scratch / "ballast").unlink()


def once(_tries_s):
    """For `enough`."""
    return True


def seconds_of(act):
    started = time.perf_counter()
    act()
    return time.perf_counter() - started


def private_bytes(process):
    """Resident memory, less what is mapped from files."""
    try:
        memory = process.memory_info()
    except psutil.NoSuchProcess:
        return 0
    return memory.rss - memory.shared


class MemoryWatch:
    """The peak private memory of the descendants of some processes: in total, and of the biggest."""

    def __init__(self, ancestor_pids, every_s=_LIST_PROCESSES_EVERY_S):
        self.total_bytes = self.biggest_bytes = 0
        self._ancestors = list(map(psutil.Process, ancestor_pids))
        self._every_s = every_s
        self._processes, self._listed_s = [], 0
        self._done = threading.Event()
        self._thread = threading.Thread(target=self._watch)

    def __enter__(self):
        self._thread.start()
        return self

    def __exit__(self, *_):
        self._done.set()
        self._thread.join()
        self._sample()

    def _watch(self):
        while not self._done.wait(self._every_s):
            self._sample()

    def _sample(self):
        if time.monotonic() - self._listed_s >= _LIST_PROCESSES_EVERY_S:
            self._listed_s = time.monotonic()
            with contextlib.suppress(psutil.NoSuchProcess):
                self._processes = [one for top in self._ancestors for one in top.children(recursive=True)]
        sizes = list(map(private_bytes, self._processes))
        self.total_bytes = max(self.total_bytes, sum(sizes))
        self.biggest_bytes = max([self.biggest_bytes, *sizes])


def say(*words):
    print(time.strftime("%H:%M:%S"), *words, file=sys.stderr, flush=True)
