"""Gives each task the job's class as it was when loaded.

A process serves many tasks, where Hadoop starts one for each. A job that gathers counts in a class attribute
or a global would report an earlier task's again. Loading costs more than a small file does, so we load again
only when something has changed: a name of one of the job's classes or modules, or, at any depth under such a
name, a container, an array, a counter, one of those classes, an object of one or what a function of theirs
keeps. A module of the job's that a task imports for itself counts as a change, since nobody saw it before.
"""

import contextlib
import functools
import gc
import os
import sys
from array import array
from collections import deque
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping
from itertools import chain, count, starmap, zip_longest
from operator import is_
from types import (
    BuiltinMethodType,
    CellType,
    FunctionType,
    LazyImportType,
    MappingProxyType,
    MethodType,
    MethodWrapperType,
    ModuleType,
)
from typing import Any

import numpy as np
from xxhash import xxh3_64_intdigest

_CONTAINERS = (list, dict, set, deque)
_NUMBERS = (bytearray, array, np.ndarray, count)
_CALLERS = (
    functools.partial,
    staticmethod,
    classmethod,
    property,
    MethodType,
    BuiltinMethodType,
    MethodWrapperType,
)
_WRAPPERS = (tuple, frozenset, frozendict, MappingProxyType, *_CALLERS)
# Their objects, such as SimpleNamespace, ChainMap and Queue, hold only what the job puts there.
_CONTAINER_MODULES = ("types", "collections", "queue", "argparse")
_PLAIN = frozenset({str, bytes, int, float, bool, type(None)})


class FreshClass:
    def __init__(self, load: Callable[[], type]) -> None:
        self._load = load
        self._folder = os.getcwd() + os.sep
        self._take(load())

    def renew(self) -> bool:
        """Loads `job` again if it has been changed, and says whether it did."""
        if not self._has_changed():
            return False
        for name in self._shipped_modules():
            del sys.modules[name]
        self._take(self._load())
        return True

    def _take(self, job: type) -> None:
        self.job: Any = job
        self._module_count, self._shipped = len(sys.modules), self._shipped_modules()
        own_modules = {*self._shipped, *(base.__module__ for base in _own_classes(job))}
        globals_ = _globals(job, self._shipped.values())
        values = [*_own_classes(job), *chain.from_iterable(map(_users_values, globals_))]
        mutables = list(_mutables(values, own_modules))
        spaces = [*globals_, *(vars(each) for each in mutables if isinstance(each, type))]
        self._names = [(names, dict(names)) for names in spaces]
        self._numbers = [(each, _digest(each)) for each in mutables if isinstance(each, _NUMBERS)]
        self._containers = [(each, list(_items(each))) for each in mutables if isinstance(each, _CONTAINERS)]
        slotted = set(filter(_has_slots, set(map(type, mutables))))
        self._slotted = [each for each in mutables if type(each) in slotted]
        self._in_slots = gc.get_referents(*self._slotted)

    def _shipped_modules(self) -> dict[str, ModuleType]:
        """Without packages that have compiled parts, which cannot be imported twice."""
        modules = sys.modules.copy()
        files = {name: str(getattr(each, "__dict__", {}).get("__file__")) for name, each in modules.items()}
        shipped = {name: file for name, file in files.items() if file.startswith(self._folder)}
        compiled = {name.partition(".")[0] for name, file in shipped.items() if file.endswith(".so")}
        return {
            name: modules[name] for name in shipped if name.partition(".")[0] not in {"__main__", *compiled}
        }

    def _has_changed(self) -> bool:
        if len(sys.modules) != self._module_count:
            self._module_count = len(sys.modules)
            if self._shipped_modules().keys() - self._shipped.keys():
                return True
        is_rebound = any(
            before.get(name, before) is not value
            and name[:2] != "__"
            and not _resolves_to(before.get(name), value)
            for names, before in self._names
            for name, value in names.items()
        )
        return (
            is_rebound
            or any(_digest(each) != digest for each, digest in self._numbers)
            or any(not _are_same(_items(each), held) for each, held in self._containers)
            or not _are_same(gc.get_referents(*self._slotted), self._in_slots)
        )


def _resolves_to(pending: Any, value: object) -> bool:
    """The first use of a lazy import binds its name again, which is no change."""
    try:
        return type(pending) is LazyImportType and LazyImportType.resolve(pending) is value
    except ImportError:
        return False


def _own_classes(job: type) -> list[type]:
    return [base for base in job.__mro__ if base.__module__.partition(".")[0] not in ("mapred", "builtins")]


def _globals(job: type, modules: Iterable[ModuleType]) -> list[Mapping[str, Any]]:
    """Those of the user's modules. A class that came as a pickle has its methods' globals."""
    methods = [item for base in _own_classes(job) for item in vars(base).values()]
    found = [*map(vars, modules), *(item.__globals__ for item in methods if isinstance(item, FunctionType))]
    return list({id(names): names for names in found}.values())


def _users_values(names: Mapping[str, Any]) -> list[Any]:
    """Special names are Python's to change, except for methods such as `__init__`."""
    return [
        value
        for name, value in names.items()
        if name[:2] != "__" or (type(value) is FunctionType and not name.startswith("__annotate"))
    ]


def _items(container: Collection[Any]) -> Iterable[Any]:
    return chain(container, container.values()) if isinstance(container, dict) else container


def _are_same(now: Iterable[Any], before: list[Any]) -> bool:
    return all(starmap(is_, zip_longest(now, before, fillvalue=object())))


def _has_slots(kind: type) -> bool:
    return kind is CellType or any(vars(base).get("__slots__") for base in kind.__mro__)


def _digest(numbers: Any) -> int:
    if isinstance(numbers, count):
        return hash(repr(numbers))
    if not isinstance(numbers, np.ndarray):
        return xxh3_64_intdigest(numbers)
    if not numbers.flags.writeable:  # such as a large model, mapped from a file
        return 0
    flat = np.asarray(numbers).ravel()
    return xxh3_64_intdigest(flat.tobytes() if flat.dtype.hasobject else flat.view(np.uint8).data)


def _mutables(values: list[Any], own_modules: set[str]) -> Iterator[Any]:
    """What can be changed in place under these values, each once. It empties the list."""
    seen: set[int] = set()
    watched = {*own_modules, *_CONTAINER_MODULES}
    kind_has_slots: Callable[[type], bool] = functools.cache(_has_slots)
    while values:
        value = values.pop()
        if id(value) in seen:
            continue
        seen.add(id(value))
        kind, inside = type(value), []
        if issubclass(kind, type):
            if value.__module__ in own_modules:
                values += [*value.__bases__, *_users_values(vars(value))]
                yield value
            continue
        if kind is FunctionType and value.__globals__.get("__name__") in own_modules:
            inside += [value.__closure__, value.__defaults__, value.__kwdefaults__, vars(value)]
        elif kind is CellType or kind.__module__ in watched:
            inside.append(kind)
            with contextlib.suppress(AttributeError):  # `vars` would call the user's `__getattr__`.
                inside.append(object.__getattribute__(value, "__dict__"))
        has_slots = bool(inside) and kind_has_slots(kind)
        if has_slots or isinstance(value, _WRAPPERS):
            inside += gc.get_referents(value)
        if isinstance(value, _CONTAINERS):
            inside += _items(value)
        if has_slots or isinstance(value, (*_CONTAINERS, *_NUMBERS)):
            yield value
        values += [item for item in inside if type(item) not in _PLAIN]
