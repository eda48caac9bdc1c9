"""Finds the mixtures that `pa.array` would silently change: True among floats, a time among dates."""

import datetime
import decimal
import numbers
from itertools import chain
from typing import Any

import numpy as np

# The first that fits counts, since a bool is also a number and a datetime also a date.
_KINDS: dict[str, Any] = {
    "booleans": (bool, np.bool_),
    "numbers": (numbers.Real, decimal.Decimal),
    "text": str,
    "bytes": (bytes, bytearray, memoryview),
    "datetimes": datetime.datetime,
    "lists": (list, tuple, set, np.ndarray),
    "dicts": dict,
}


def require_one_kind(values: list[Any]) -> None:
    """At every depth. Raises TypeError."""
    kinds = set(map(_kind, set(map(type, values)) - {type(None)}))
    if len(kinds) > 1:
        raise TypeError(f"it mixes {' and '.join(sorted(kinds))}")
    if kinds.isdisjoint(("lists", "dicts", "datetimes")):
        return
    values = [value for value in values if value is not None]
    if "lists" in kinds:
        require_one_kind(list(chain.from_iterable(each for each in values if not _is_typed(each))))
    elif "dicts" in kinds:
        for name in set().union(*values):
            require_one_kind([value.get(name) for value in values])
    elif len({value.tzinfo is None for value in values}) > 1:
        raise TypeError("it mixes datetimes with and without a time zone")


def _kind(its_type: type) -> str:
    return next((name for name, bases in _KINDS.items() if issubclass(its_type, bases)), its_type.__name__)


def _is_typed(value: object) -> bool:
    return isinstance(value, np.ndarray) and value.dtype != object
