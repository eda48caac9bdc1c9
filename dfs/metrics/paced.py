"""Keeps watchers, however many and however eager, from loading a master with a costly question."""

import threading
import time
from collections.abc import Callable

from dfs.errors import RackwiseError


class Paced[Answer]:
    """Asks only when the answer is wanted, one call at a time, and then rests in proportion."""

    def __init__(self, ask: Callable[[], Answer], patience_s: float, rest_per_work: float = 10) -> None:
        self._rest_per_work = rest_per_work
        self._ask = ask
        self._patience_s = patience_s
        self._answer: Answer | None = None
        self._due_s = 0.0
        self._lock = threading.Lock()
        self._asking: threading.Thread | None = None

    def latest(self) -> Answer | None:
        """A fresh answer if one is due and comes in time, else the one before. None after a failure."""
        with self._lock:
            if time.monotonic() >= self._due_s and not (self._asking and self._asking.is_alive()):
                self._asking = threading.Thread(target=self._refresh, name="paced", daemon=True)
                self._asking.start()
                self._asking.join(self._patience_s)
            return self._answer

    def _refresh(self) -> None:
        started_s = time.monotonic()
        try:
            self._answer = self._ask()
        except RackwiseError, OSError:
            self._answer = None
        else:
            now_s = time.monotonic()
            self._due_s = now_s + self._rest_per_work * (now_s - started_s)
