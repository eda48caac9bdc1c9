"""Progress on stderr: bars on a terminal, a plain line now and then elsewhere, nothing for quick work."""

import sys
import threading
import time
from dataclasses import dataclass, field

lazy import rich.console
lazy import rich.progress

from dfs.units import format_size

_QUIET_START_S = 0.25
_REDRAW_S = 0.1
_PLAIN_LINE_EVERY_S = 2.0


@dataclass
class Meter:
    """One line of progress. Any thread may set its fields or call `advance`."""

    label: str
    total: int | None
    in_bytes: bool
    done: int = 0
    note: str = ""
    _started: float = field(default_factory=time.monotonic)
    _lock: threading.Lock = field(default_factory=threading.Lock)

    def advance(self, amount: int) -> None:
        with self._lock:
            self.done += amount

    def expect(self, amount: int) -> None:
        with self._lock:
            self.total = (self.total or 0) + amount

    def figures(self) -> str:
        show = format_size if self.in_bytes else str
        parts = [show(self.done) if self.total is None else f"{show(self.done)} of {show(self.total)}"]
        if self.in_bytes:
            parts.append(f"{format_size(self.done / max(time.monotonic() - self._started, 1e-3))}/s")
        return ", ".join(filter(None, [*parts, self.note]))


class Progress:
    """Shows its meters for the length of a `with` block."""

    def __init__(self) -> None:
        self._meters: list[Meter] = []
        self._finished = threading.Event()
        show = self._draw_bars if sys.stderr.isatty() else self._print_lines
        self._painter = threading.Thread(target=show, name="progress", daemon=True)

    def meter(self, label: str, total: int | None = None, *, in_bytes: bool = False) -> Meter:
        self._meters.append(meter := Meter(label, total, in_bytes))
        return meter

    def __enter__(self) -> Progress:
        self._painter.start()
        return self

    def __exit__(self, *_: object) -> None:
        self._finished.set()
        self._painter.join()

    def _print_lines(self) -> None:
        printed: dict[int, int] = {}
        while not self._finished.wait(_PLAIN_LINE_EVERY_S):
            for index, meter in enumerate(self._meters):
                if printed.get(index) != meter.done:
                    printed[index] = meter.done
                    print(f"{meter.label}: {meter.figures()}", file=sys.stderr, flush=True)

    def _draw_bars(self) -> None:
        if self._finished.wait(_QUIET_START_S):
            return
        bars = _new_bars()
        with bars:
            while True:
                last = self._finished.wait(_REDRAW_S)
                for index, meter in enumerate(self._meters):
                    if index == len(bars.task_ids):
                        bars.add_task(meter.label, total=None, figures="")
                    bars.update(
                        bars.task_ids[index], total=meter.total, completed=meter.done, figures=meter.figures()
                    )
                bars.refresh()
                if last:
                    return


def _new_bars() -> rich.progress.Progress:
    return rich.progress.Progress(
        rich.progress.TextColumn("{task.description}", markup=False),
        rich.progress.BarColumn(),
        rich.progress.TextColumn("{task.fields[figures]}", markup=False),
        console=rich.console.Console(stderr=True),
        auto_refresh=False,
        redirect_stdout=False,
    )
