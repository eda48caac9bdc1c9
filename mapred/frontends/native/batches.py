"""What batch functions are given, and what they may yield."""

from collections.abc import Iterable, Iterator
from typing import Any

import numpy as np
import pyarrow as pa

from mapred.task.collect import as_pair, column_of
from mapred.task.columns import BOXED, PICKLE, SCALAR_TYPES, Codec, is_list, is_tuple, to_python, tuple_column
from mapred.task.program import Pairs

_COLUMNS = (pa.Array, pa.ChunkedArray, pa.RecordBatch, pa.Table, np.ndarray, list)


def pairs_from(results: Iterable[Any] | None, key_codec: Codec) -> Iterator[Pairs]:
    """A batch function's pairs, as columns of the types that the same pairs would have had one by one."""
    for result in results or ():
        keys, values = as_pair(result)
        lengths = set(_lengths((keys, values))) or {1}
        if len(lengths) > 1:
            raise ValueError(f"a batch function yielded columns of different lengths: {sorted(lengths)}")
        if length := lengths.pop():
            is_constant = type(values) is int and abs(values) < 1 << 63
            column = pa.scalar(values) if is_constant else _column(values, length, PICKLE)
            yield Pairs(_column(keys, length, key_codec), column)


def for_user(column: pa.Array | list[Any]) -> pa.Array:
    """A column with nothing boxed in it."""
    if isinstance(column, pa.Array) and is_tuple(column.type):
        return tuple_column([for_user(field) for field in column.flatten()])
    if isinstance(column, pa.Array) and column.type != BOXED and not is_list(column.type):
        return column
    objects = column if isinstance(column, list) else to_python(column)
    typed = column_of(objects, PICKLE)
    if typed.type != BOXED and not is_list(typed.type):
        return for_user(typed)
    try:
        return pa.array(objects)
    except (pa.ArrowException, OverflowError, UnicodeError) as error:
        raise TypeError(f"a batch function needs keys of one type and values of one type: {error}") from None


def as_tuples(keys: pa.Array) -> pa.Array:
    """Keys that were yielded as a record batch are tuples of its columns."""
    if not pa.types.is_struct(keys.type) or is_tuple(keys.type) or is_list(keys.type):
        return keys
    return tuple_column([_canonical(field, PICKLE) for field in keys.flatten()])


def _lengths(yielded: Any) -> Iterator[int]:
    if isinstance(yielded, tuple):
        for part in yielded:
            yield from _lengths(part)
    elif isinstance(yielded, _COLUMNS) or hasattr(yielded, "to_numpy"):
        yield len(yielded)


def _column(yielded: Any, length: int, codec: Codec) -> pa.Array:
    if isinstance(yielded, tuple) and yielded:
        return tuple_column([_column(part, length, codec) for part in yielded])
    if isinstance(yielded, pa.RecordBatch | pa.Table):
        yielded = yielded.to_struct_array()
    elif hasattr(yielded, "to_numpy") and not isinstance(yielded, _COLUMNS):  # such as a pandas series
        yielded = yielded.to_numpy()
    if isinstance(yielded, np.ndarray):
        # Copied, because Arrow would share the memory, and the function may fill it again.
        yielded = (
            pa.array(yielded.copy())
            if yielded.ndim == 1 and yielded.dtype.kind in "biufMm"
            else yielded.tolist()
        )
    if isinstance(yielded, list):
        return column_of(yielded, codec)
    if isinstance(yielded, pa.ChunkedArray):
        yielded = yielded.combine_chunks()
    if isinstance(yielded, pa.Array):
        return _canonical(yielded, codec)
    one = column_of([yielded.as_py() if isinstance(yielded, pa.Scalar) else yielded], codec)
    return pa.nulls(length) if one.type == pa.null() else pa.repeat(one[0], length)


def _canonical(column: pa.Array, codec: Codec) -> pa.Array:
    kind = column.type
    if kind in SCALAR_TYPES.values():
        return column
    if pa.types.is_dictionary(kind):
        return _canonical(column.dictionary_decode(), codec)
    if is_tuple(kind) and not column.null_count:
        return tuple_column([_canonical(field, codec) for field in column.flatten()])
    if kind == pa.uint64() or is_tuple(kind):
        return column_of(to_python(column), codec)
    if pa.types.is_integer(kind):
        return column.cast(pa.int64())
    if pa.types.is_floating(kind):
        return column.cast(pa.float64())
    if kind in (pa.large_string(), pa.string_view()):
        return column.cast(pa.string())
    if kind in (pa.large_binary(), pa.binary_view()) or pa.types.is_fixed_size_binary(kind):
        return column.cast(pa.binary())
    return column
