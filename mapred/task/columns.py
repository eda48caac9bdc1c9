"""Python objects as Arrow columns, and back with the types they had.

None, bool, int, float, str and bytes have columns of their own, and a tuple is a struct whose fields are
named by position, as is a short list, in brackets. Anything else is boxed: serialised by a Codec into a
column of the type BOXED. Columns of different types are boxed before they are joined, never cast, since a
cast would turn 2 into 2.0.
"""

import pickle
import struct
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from mapred.formats.cells import is_tuple as is_tuple
from mapred.formats.cells import with_suffix
from mapred.task import pickles

BOXED = pa.large_binary()
SCALAR_TYPES: Mapping[type, pa.DataType] = {
    type(None): pa.null(),
    bool: pa.bool_(),
    int: pa.int64(),
    float: pa.float64(),
    str: pa.string(),
    bytes: pa.binary(),
}
TERMINATOR = b"\0\0"

_STRUCT_CODES = {int: "q", float: "d"}
_SHORT_TEXT_CHARACTERS = 24

Indices = NDArray[np.int64]


@dataclass(frozen=True)
class Codec:
    """Which objects get typed columns, and how the rest are stored."""

    box: Callable[[Any], bytes]
    """Called at the `yield`, so it may refuse an object by raising."""
    unbox: Callable[[bytes], Any]
    scalars: frozenset[type] = field(default=frozenset(SCALAR_TYPES))
    sequences: frozenset[type] = field(default=frozenset({tuple}))
    """The types that become structs."""
    sequence: type = tuple
    """The type that a tuple's struct comes back as."""
    boxed_in_bulk: frozenset[type] = frozenset()
    """For a codec of pickles: the numbers that `boxed_column` takes as they are."""


PICKLE = Codec(pickle.dumps, pickle.loads, sequences=frozenset({tuple, list}), boxed_in_bulk=pickles.NUMBERS)


def box(objects: Iterable[Any], codec: Codec) -> pa.Array:
    bulk = codec.boxed_in_bulk
    return boxed_column([each if type(each) in bulk else codec.box(each) for each in objects], codec)


def boxed_column(boxes: Sequence[Any], codec: Codec) -> pa.Array:
    return pickles.pack(boxes) if codec.boxed_in_bulk and boxes else pa.array(boxes, BOXED)


def typed_column(objects: Sequence[Any], kind: type, codec: Codec) -> pa.Array:
    """A column of one or more objects that are all exactly of this scalar type."""
    try:
        if kind is str:
            return _text_column(objects)
        if kind not in _STRUCT_CODES:
            return pa.array(objects, SCALAR_TYPES[kind])
        data = struct.Struct(f"{len(objects)}{_STRUCT_CODES[kind]}").pack(*objects)
        return pa.Array.from_buffers(SCALAR_TYPES[kind], len(objects), [None, pa.py_buffer(data)])
    except struct.error, UnicodeEncodeError:  # beyond 64 bits, or a lone surrogate
        return box(objects, codec)


def _text_column(texts: Sequence[str]) -> pa.Array:
    """For short texts, two joins beat Arrow's conversion: one finds the ends, and one the bytes."""
    if max(len(texts[0]), len(texts[-1])) <= _SHORT_TEXT_CHARACTERS:
        ends = np.flatnonzero(np.frombuffer("\0".join(texts).encode(), np.uint8) == 0)
        if len(ends) == len(texts) - 1:
            data = "".join(texts).encode()
            offsets = np.concatenate([[0], ends - np.arange(len(ends)), [len(data)]], dtype=np.int32)
            return pa.Array.from_buffers(
                pa.string(), len(texts), [None, pa.py_buffer(offsets), pa.py_buffer(data)]
            )
    return pa.array(texts, pa.string())


def tuple_column(fields: Sequence[pa.Array]) -> pa.Array:
    return pa.StructArray.from_arrays(fields, names=[str(position) for position in range(len(fields))])


def list_column(fields: Sequence[pa.Array]) -> pa.Array:
    """Lists that all have as many items as there are fields."""
    return pa.StructArray.from_arrays(fields, names=[f"[{position}]" for position in range(len(fields))])


def is_list(kind: pa.DataType) -> bool:
    return bool(pa.types.is_struct(kind) and kind.num_fields and kind.field(0).name == "[0]")


def to_python(column: pa.Array, codec: Codec = PICKLE) -> list[Any]:
    kind = column.type
    objects: list[Any]
    if kind == pa.null():
        objects = [None] * len(column)
    elif column.null_count:
        present = iter(to_python(column.drop_null(), codec))
        objects = [next(present) if valid else None for valid in to_python(column.is_valid())]
    elif kind == BOXED and codec.unbox is pickle.loads:
        objects = pickles.unpack(column)
    elif kind == BOXED:
        objects = list(map(codec.unbox, column.to_numpy(zero_copy_only=False)))
    elif is_tuple(kind) or is_list(kind):
        sequence = list if is_list(kind) else codec.sequence
        rows = zip(*(to_python(part, codec) for part in column.flatten()), strict=True)
        objects = list(rows if sequence is tuple else map(sequence, rows))
    elif kind in _THROUGH_NUMPY:
        objects = column.to_numpy(zero_copy_only=False).tolist()
    else:
        objects = column.to_pylist()
    return objects


_THROUGH_NUMPY = frozenset(SCALAR_TYPES.values())


def concatenate(columns: Sequence[pa.Array], codec: Codec = PICKLE) -> pa.Array:
    columns = [column for column in columns if len(column)] or columns[:1]
    if len(columns) == 1:
        return columns[0]
    kinds = {column.type for column in columns}
    if len(kinds) == 1:
        return pa.concat_arrays(columns)
    if all(map(is_tuple, kinds)) and len({kind.num_fields for kind in kinds}) == 1:
        fields = zip(*(column.flatten() for column in columns), strict=True)
        return tuple_column([concatenate(parts, codec) for parts in fields])
    return pa.concat_arrays(
        [column if column.type == BOXED else box(to_python(column, codec), codec) for column in columns]
    )


def offsets_and_bytes(column: pa.Array) -> tuple[NDArray[Any], NDArray[np.uint8]]:
    """Views of a binary or string column: row i is bytes[offsets[i]:offsets[i + 1]]."""
    _, offsets, data = column.buffers()
    kind = np.dtype(np.int64 if column.type == BOXED else np.int32)
    return (
        np.frombuffer(offsets, kind, len(column) + 1, column.offset * kind.itemsize),
        np.frombuffer(data or b"", np.uint8),
    )


def binary_rows(table: NDArray[Any]) -> pa.Array:
    """A binary column with the bytes of each row of a contiguous, non-empty numpy array."""
    width = table.nbytes // len(table)
    offsets = np.arange(0, table.nbytes + 1, width, dtype=np.int32)
    data = table.reshape(-1).view(np.uint8)
    return pa.Array.from_buffers(pa.binary(), len(table), [None, pa.py_buffer(offsets), pa.py_buffer(data)])


def take(column: pa.Array, indices: pa.Array) -> pa.Array:
    """For indices that are known to be in range."""
    return pa.nulls(len(indices)) if column.type == pa.null() else pc.take(column, indices, boundscheck=False)


def cumulative_bytes(columns: Sequence[pa.Array]) -> Indices:
    """About how many bytes the rows up to and with each one take. It rises with every row."""
    sized, fixed_bytes = [], 0
    pending = list(columns)
    while pending:
        column = pending.pop()
        if is_tuple(column.type) or is_list(column.type):
            pending += column.flatten()
        elif column.type in (pa.binary(), pa.string(), BOXED):
            sized.append(offsets_and_bytes(column)[0])
            fixed_bytes += 4
        else:
            fixed_bytes += column.nbytes // len(column)
    step = max(fixed_bytes, 1)
    start = step - sum(int(offsets[0]) for offsets in sized)
    ends = np.arange(start, start + step * len(columns[0]), step)
    for offsets in sized:
        ends += offsets[1:]
    return ends


def join_bytes(*parts: pa.Array | bytes) -> pa.Array:
    """Each row's parts, one after another. At least one part is a binary column."""
    if len(parts) == 2 and isinstance(parts[0], bytes):
        return pc.binary_replace_slice(parts[1], 0, 0, parts[0])
    if len(parts) == 2 and isinstance(parts[1], bytes):
        return with_suffix(parts[0], parts[1])
    return parts[0] if len(parts) == 1 else pc.binary_join_element_wise(*parts, b"")


def escaped(column: pa.Array) -> pa.Array:
    """The same order, in bytes that never hold TERMINATOR and that sort after it wherever they go on."""
    offsets, data = offsets_and_bytes(column)
    return column if data[offsets[0] : offsets[-1]].all() else pc.replace_substring(column, b"\0", b"\0\1")


def terminated(column: pa.Array) -> pa.Array:
    """The same order, with no row a prefix of another, so that more can follow."""
    return join_bytes(escaped(column), TERMINATOR)


def unterminated(column: pa.Array) -> pa.Array:
    """Undoes `terminated`, and drops whatever followed."""
    heads = pc.list_element(pc.split_pattern(column, TERMINATOR, max_splits=1), 0)
    return pc.replace_substring(heads, b"\0\1", b"\0")
