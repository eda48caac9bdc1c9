"""`aggregate`: a combiner and a reducer that run on columns.

A map turns each group's values into a partial result, reducers merge the partials, and `finish` gives the
answer. numpy does it where that is exact. Integers that might wrap, and values of other types, go through
Python.
"""

import operator
from collections.abc import Callable
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from mapred.task.collect import column_of
from mapred.task.columns import PICKLE, Indices, to_python, tuple_column
from mapred.task.grouping import Groups
from mapred.task.program import Pairs

_UFUNCS = {"sum": np.add, "min": np.minimum, "max": np.maximum}
# A NaN wins wherever it stands, as in numpy, so that the result does not depend on where buffers end.
_IN_PYTHON: dict[str, Callable[[Any, Any], Any]] = {
    "sum": operator.add,
    "min": lambda best, value: value if value < best or value != value else best,
    "max": lambda best, value: value if value > best or value != value else best,
}


def start(name: str, groups: Groups, pairs: Pairs) -> pa.Array:
    """The partial result of each group."""
    if name == "count" or (name == "sum" and pairs.constant == pa.scalar(1)):
        return pa.array(groups.sizes())
    codes, count = groups.codes, len(groups.keys)
    if name != "mean":
        return _fold(name, codes, count, pairs.values)
    values = pairs.values
    if values.type in (pa.int64(), pa.float64(), pa.bool_()):
        present = values.is_valid().to_numpy(zero_copy_only=False)
    else:
        present = np.array([value is not None for value in to_python(values)])
    sizes = pa.array(np.bincount(codes[present], minlength=count))
    return tuple_column([_fold("sum", codes, count, values), sizes])


def merge(name: str, codes: Indices, count: int, partials: pa.Array) -> pa.Array:
    if name == "mean":
        return tuple_column([_fold("sum", codes, count, part) for part in partials.flatten()])
    return _fold("sum" if name == "count" else name, codes, count, partials)


def finish(name: str, partials: pa.Array) -> pa.Array:
    if name != "mean":
        return partials
    totals, sizes = partials.flatten()
    if totals.type == pa.float64():
        return pc.divide(totals, sizes.cast(pa.float64()))
    pairs = zip(to_python(totals), to_python(sizes), strict=True)
    return column_of([total / size if size else None for total, size in pairs], PICKLE)


def _fold(name: str, codes: Indices, count: int, values: pa.Array) -> pa.Array:
    """None is passed over, and is the result of a group that has nothing else."""
    if values.type == pa.bool_() and name == "sum":
        values = values.cast(pa.int64())
    if values.type not in (pa.int64(), pa.float64()) or values.null_count == len(values):
        return _fold_in_python(name, codes, count, values)
    empty = None
    if values.null_count:
        codes, values = codes[values.is_valid().to_numpy(zero_copy_only=False)], values.drop_null()
        empty = np.bincount(codes, minlength=count) == 0
    numbers = values.to_numpy()
    results = np.zeros(count, numbers.dtype)
    if name != "sum":
        results[codes] = numbers
    elif values.type == pa.int64() and max(-int(numbers.min()), int(numbers.max())) * len(numbers) >= 1 << 63:
        return _fold_in_python(name, codes, count, values)
    with np.errstate(all="ignore"):
        _UFUNCS[name].at(results, codes, numbers)
    return pa.array(results, mask=empty)


def _fold_in_python(name: str, codes: Indices, count: int, values: pa.Array) -> pa.Array:
    results: list[Any] = [None] * count
    fold = _IN_PYTHON[name]
    for code, value in zip(codes.tolist(), to_python(values), strict=True):
        if value is None:
            continue
        if name == "sum" and isinstance(value, str | bytes | tuple | list):
            raise TypeError(f"`aggregate` adds numbers, and the mapper yielded a {type(value).__name__}")
        if name == "sum" and isinstance(value, bool | np.bool_ | np.integer):
            value = int(value)
        results[code] = value if results[code] is None else fold(results[code], value)
    return column_of(results, PICKLE)
