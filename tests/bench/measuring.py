"""Timing one thing several times, with its peak memory, and judging figures against targets."""

import collections
import contextlib
import statistics
import sys
import threading
import time
import traceback
from dataclasses import dataclass

import psutil

_SAMPLE_EVERY_S = 0.25


class Missing(Exception):
    """A peer is not installed."""


@dataclass(frozen=True)
class Figure:
    seconds: float
    peak_bytes: int


@dataclass(frozen=True)
class Target:
    """`ours` must be at least `speedup` times as fast as the fastest of `peers`; None only compares."""

    workload: str
    ours: str
    peers: tuple[str, ...]
    speedup: float | None


class Bench:
    def __init__(self, scratch, datasets, *, repeats, scale, wanted, peers_python):
        self.scratch = scratch
        self.datasets = datasets
        self.repeats = repeats
        self.scale = scale
        self.wanted = wanted
        self.peers_python = peers_python
        self.figures = {}
        self.readings = []
        self.missing = []
        self.failures = []
        self._results = {}

    def time(self, workload, system, act, *, before=None, writes_bytes=0):
        """Record the median time of `act()`. `before()` runs untimed ahead of each try."""
        if not self.wanted(workload, system):
            return False
        times, peak_bytes = [], 0
        for _ in range(self.repeats):
            if before:
                before()
            self._touch_memory(writes_bytes)
            with _MemoryWatch() as memory:
                started = time.perf_counter()
                act()
                times.append(time.perf_counter() - started)
            peak_bytes = max(peak_bytes, memory.peak_bytes)
        self.figures[workload, system] = Figure(statistics.median(times), peak_bytes)
        print(f"{workload}, {system}: {' '.join(f'{t:.3f}' for t in times)} s", file=sys.stderr, flush=True)
        return True

    def read(self, what, value, unit, *, at_least=None, at_most=None):
        """Record a figure that is judged on its own, not against a peer."""
        goal = ["", ""]
        if at_least is not None:
            goal = [f"≥ {at_least:,g}", _verdict(value >= at_least)]
        if at_most is not None:
            goal = [f"≤ {at_most:,g}", _verdict(value <= at_most)]
        shown = f"{value:,.0f}" if value >= 100 else f"{value:.2g}"
        self.readings.append([what, f"{shown} {unit}", *goal])
        print(*self.readings[-1], file=sys.stderr, flush=True)

    def check(self, workload, system, digest):
        first, expected = self._results.setdefault(workload, (system, digest))
        if digest != expected:
            self.failures.append(f"{workload}: {system} and {first} give different results")

    @contextlib.contextmanager
    def unless_missing(self, peer):
        try:
            yield
        except Missing as missing:
            self.missing.append(f"{peer} is missing: {missing}")
        except Exception:
            # Half an hour of figures should not go with one peer.
            traceback.print_exc()
            self.failures.append(f"{peer} failed; the cause is on stderr")

    def _touch_memory(self, length_bytes):
        # On a VM the first touch of free memory is several times slower than reuse.
        if length_bytes:
            with (self.scratch / "ballast").open("wb") as ballast:
                for _ in range(length_bytes >> 20):
                    ballast.write(bytes(1 << 20))
            (self.scratch / "ballast").unlink()


class _MemoryWatch:
    """Resident memory summed over this process's descendants, less what they map from files."""

    def __enter__(self):
        self.peak_bytes = 0
        self._done = threading.Event()
        self._thread = threading.Thread(target=self._watch)
        self._thread.start()
        return self

    def __exit__(self, *_):
        self._done.set()
        self._thread.join()
        self._sample()

    def _watch(self):
        while not self._done.wait(_SAMPLE_EVERY_S):
            self._sample()

    def _sample(self):
        total = 0
        for process in psutil.Process().children(recursive=True):
            with contextlib.suppress(psutil.NoSuchProcess):
                memory = process.memory_info()
                total += memory.rss - memory.shared
        self.peak_bytes = max(self.peak_bytes, total)


def report(bench, targets):
    """Markdown: each ratio beside its target, the figures that stand alone, then every time taken."""
    ratios = filter(None, (_ratio_row(bench, target) for target in targets))
    times = collections.defaultdict(list)
    for (workload, system), figure in bench.figures.items():
        times[workload].append(f"{system} {figure.seconds:.3g} ({figure.peak_bytes >> 20})")
    tables = [
        _table(["Workload", "Rackwise", "s", "Against", "s", "Speed-up", "Target", ""], ratios),
        _table(["Figure", "", "Target", ""], bench.readings),
        _table(["Workload", "Seconds (peak MiB)"], ([name, ", ".join(all_)] for name, all_ in times.items())),
    ]
    return "\n\n".join(filter(None, [*tables, *bench.missing, *bench.failures]))


def _ratio_row(bench, target):
    ours = bench.figures.get((target.workload, target.ours))
    peers = {
        peer: one.seconds for peer in target.peers if (one := bench.figures.get((target.workload, peer)))
    }
    if not ours or not peers:
        return None
    peer = min(peers, key=peers.get)
    speedup = peers[peer] / ours.seconds
    goal = [f"{target.speedup:.2g}×", _verdict(speedup >= target.speedup)] if target.speedup else ["", ""]
    times = [f"{ours.seconds:.3g}", peer, f"{peers[peer]:.3g}"]
    return [target.workload, target.ours, *times, f"{speedup:.2f}×", *goal]


def _verdict(met):
    return "met" if met else "**missed**"


def _table(header, rows):
    rows = list(rows)
    return rows and "\n".join(f"| {' | '.join(row)} |" for row in [header, ["---"] * len(header), *rows])
