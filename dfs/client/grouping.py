"""Lets threads that call at the same time share one round of work. A lone caller waits for nobody."""

import threading
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field

from dfs.errors import OutcomeUnknown

_LINGER_S = 0.001


@dataclass
class _Group[Item, Result]:
    items: list[Item] = field(default_factory=list)
    results: Sequence[Result | Exception] = ()
    done: threading.Event = field(default_factory=threading.Event)


class Grouper[Item, Result]:
    """The first caller to find a group empty leads it: it waits its turn, then works for all who joined."""

    def __init__(self, work: Callable[[list[Item]], Sequence[Result | Exception]]) -> None:
        self._work = work
        self._turn = threading.Lock()
        self._joined = threading.Condition()
        self._forming: _Group[Item, Result] = _Group()
        self._expected = 0

    def run(self, item: Item) -> Result:
        with self._joined:
            group, index = self._forming, len(self._forming.items)
            group.items.append(item)
            if len(group.items) >= self._expected:
                self._joined.notify()
        if index == 0:
            self._lead(group)
        group.done.wait()
        if not group.results:
            raise OutcomeUnknown("the thread that was working for this one was interrupted")
        if isinstance(result := group.results[index], Exception):
            raise result
        return result

    def _lead(self, group: _Group[Item, Result]) -> None:
        try:
            with self._turn:
                with self._joined:
                    # The callers of the last round are likely on their way back.
                    self._joined.wait_for(lambda: len(group.items) >= self._expected, _LINGER_S)
                    self._forming = _Group()
                group.results = self._work(group.items)
                self._expected = len(group.items) + len(self._forming.items)
        except Exception as error:
            group.results = [error] * len(group.items)
        finally:
            with self._joined:
                if self._forming is group:
                    self._forming = _Group()
            group.done.set()
