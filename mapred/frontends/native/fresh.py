"""Gives each task the job's class as it was when loaded.

A process serves many tasks, where Hadoop starts one for each. A job that gathers counts in a class attribute
or a global would report an earlier task's again. Loading costs more than a small file does, so we load again
only when something has changed: a name of the class or of its module, or a container under such a name.
"""

import sys
from collections import deque
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping
from operator import is_
from pathlib import Path
from types import FunctionType
from typing import Any

_CONTAINERS = (list, dict, set, deque, bytearray)
# Of a larger container, only the length is watched.
_MOST_WATCHED_ITEMS = 256
_WATCHED_DEPTH = 2


class FreshClass:
    def __init__(self, load: Callable[[], type]) -> None:
        self._load = load
        self._folder = Path.cwd()
        self._take(load())

    def renew(self) -> bool:
        """Loads `job` again if it has been changed, and says whether it did."""
        if not self._has_changed():
            return False
        for name in {base.__module__ for base in self.job.__mro__} - {"__main__"}:
            if Path(getattr(sys.modules.get(name), "__file__", None) or "/").is_relative_to(self._folder):
                del sys.modules[name]
        self._take(self._load())
        return True

    def _take(self, job: type) -> None:
        self.job: Any = job
        self._names = [(names, dict(names)) for names in _namespaces(job)]
        values = [value for names, _ in self._names for name, value in names.items() if name[:2] != "__"]
        self._containers = [
            (container, len(container), list(_items(container)))
            for container in _containers(values, _WATCHED_DEPTH)
        ]

    def _has_changed(self) -> bool:
        return any(
            before.get(name, before) is not value and name[:2] != "__"
            for names, before in self._names
            for name, value in names.items()
        ) or any(
            len(container) != length or not all(map(is_, _items(container), items))
            for container, length, items in self._containers
        )


def _namespaces(job: type) -> Iterable[Mapping[str, Any]]:
    """Those of the user's classes, and the globals of their methods."""
    own = [
        vars(base) for base in job.__mro__ if base.__module__.partition(".")[0] not in ("mapred", "builtins")
    ]
    functions = [item for names in own for item in names.values() if isinstance(item, FunctionType)]
    return [*own, *{id(function.__globals__): function.__globals__ for function in functions}.values()]


def _items(container: Collection[Any]) -> Collection[Any]:
    if len(container) > _MOST_WATCHED_ITEMS:
        return ()
    return container.values() if isinstance(container, dict) else container


def _containers(values: Iterable[Any], depth: int) -> Iterator[Collection[Any]]:
    for value in values if depth else ():
        if isinstance(value, _CONTAINERS):
            yield value
            yield from _containers(_items(value), depth - 1)
