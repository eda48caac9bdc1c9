"""Sends by value what pickle, and cloudpickle too, would send as a name to look up in a module.

These are cached functions, sentinels, and what `typing` declares: aliases, new types and type parameters.
"""

import functools
import sys
import uuid
from collections.abc import Callable
from typing import Any, NewType, ParamSpec, TypeAliasType, TypeVar, TypeVarTuple

from mapred.frontends.native.deferred import evaluated

# The job and its options are unpacked apart, and again for a fresh task, yet a sentinel must stay one object.
_sentinels: dict[str, sentinel] = {}


def is_found(item: Any) -> bool:
    """Whether its name leads to it."""
    found: object = sys.modules.get(item.__module__)
    for name in name_of(item).split("."):
        found = getattr(found, name, None)
    return found is item


def name_of(item: Any) -> str:
    return getattr(item, "__qualname__", None) or getattr(item, "__name__", "")


def _reduce_cached(item: Any) -> Any:
    """The copy starts with an empty cache."""
    state = {name: it for name, it in vars(item).items() if name not in ("cache_parameters", "__annotate__")}
    return _make_cached, (item.__wrapped__, item.cache_parameters()), state


def _make_cached(function: Callable[..., Any], parameters: dict[str, Any]) -> Any:
    return functools.lru_cache(**parameters)(function)


def _reduce_sentinel(item: sentinel) -> Any:
    return _make_sentinel, (_token_of(item), item.__module__, item.__name__, repr(item))


@functools.cache
def _token_of(item: sentinel) -> str:
    token = uuid.uuid4().hex
    _sentinels[token] = item
    return token


def _make_sentinel(token: str, module: str, name: str, text: str) -> sentinel:
    made: sentinel = _make(sentinel, module, (name,), {"repr": text})
    return _sentinels.setdefault(token, made)


def _reduce_alias(item: Any) -> Any:
    options = {"type_params": item.__type_params__, "qualname": item.__qualname__}
    return _remade(item, evaluated(item, "value"), **options)


def _reduce_new_type(item: Any) -> Any:
    return _remade(item, item.__supertype__)


def _reduce_type_variable(item: Any) -> Any:
    names = ("covariant", "contravariant", "infer_variance")
    options = {name: getattr(item, f"__{name}__") for name in names}
    options |= {name: evaluated(item, name) for name in ("bound", "default")}
    constraints = evaluated(item, "constraints")
    return _remade(item, *(constraints if isinstance(constraints, tuple) else ()), **options)


def _reduce_variadic(item: Any) -> Any:
    return _remade(item, default=evaluated(item, "default"))


def _remade(item: Any, *arguments: object, **options: object) -> Any:
    return _make, (type(item), item.__module__, (item.__name__, *arguments), options)


def _make(kind: Any, module: str, arguments: tuple[object, ...], options: dict[str, object]) -> Any:
    made = kind(*arguments, **options)
    made.__module__ = module
    return made


REDUCERS: dict[type, Callable[[Any], Any]] = {
    type(_token_of): _reduce_cached,
    sentinel: _reduce_sentinel,
    TypeAliasType: _reduce_alias,
    NewType: _reduce_new_type,
    TypeVar: _reduce_type_variable,
    ParamSpec: _reduce_variadic,
    TypeVarTuple: _reduce_variadic,
}
