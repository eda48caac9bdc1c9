"""Lets threads that call at the same time share one round of work. A lone caller waits for nobody."""

import threading
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Generic, TypeVar

from dfs.errors import OutcomeUnknown

Item = TypeVar("Item")
Result = TypeVar("Result")


@dataclass
class _Group(Generic[Item, Result]):
    items: list[Item] = field(default_factory=list)
    results: Sequence[Result | Exception] = ()
    done: threading.Event = field(default_factory=threading.Event)


class Grouper(Generic[Item, Result]):
    """The first caller to find a group empty leads it: it waits its turn, then works for all who joined."""

    def __init__(self, work: Callable[[list[Item]], Sequence[Result | Exception]], at_once: int = 1) -> None:
        self._work = work
        self._turns = threading.Semaphore(at_once)
        self._lock = threading.Lock()
        self._forming: _Group[Item, Result] = _Group()

    def run(self, item: Item) -> Result:
        with self._lock:
            group, index = self._forming, len(self._forming.items)
            group.items.append(item)
        if index == 0:
            self._lead(group)
        group.done.wait()
        if not group.results:
            raise OutcomeUnknown("the thread that was writing for this one was interrupted")
        if isinstance(result := group.results[index], Exception):
            raise result
        return result

    def _lead(self, group: _Group[Item, Result]) -> None:
        try:
            with self._turns:
                self._close(group)
                group.results = self._work(group.items)
        except Exception as error:
            group.results = [error] * len(group.items)
        finally:
            self._close(group)
            group.done.set()

    def _close(self, group: _Group[Item, Result]) -> None:
        with self._lock:
            if self._forming is group:
                self._forming = _Group()
