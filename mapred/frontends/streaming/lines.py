"""Lines as a binary column, cut into keys and values and joined again, with no loop over them."""

from collections.abc import Sequence

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from mapred.formats.cells import BYTES, concatenated, join_lines
from mapred.task.columns import Indices, offsets_and_bytes

NOT_FOUND = -1


def split_lines(block: bytes) -> pa.Array:
    """The lines of a block that ends in LF."""
    whole = from_offsets(np.array([0, len(block) - 1]), block)
    return pc.split_pattern(whole, b"\n").values


def as_block(columns: Sequence[pa.Array], separator: bytes = b"\t") -> memoryview:
    """A line for each row. A null cell is left out, with its separator."""
    return concatenated(join_lines([column.cast(BYTES) for column in columns], separator))


def cut(lines: pa.Array, separator: bytes, key_fields: int = 1) -> tuple[pa.Array, pa.Array]:
    """Keys and values. A line with too few separators is all key, and its value is null."""
    positions = find_separator(lines, separator, key_fields)
    missing = positions == NOT_FOUND
    if missing.all():
        return lines, pa.nulls(len(lines), pa.binary())
    ends = lengths(lines)
    keys = substrings(lines, 0, np.where(missing, ends, positions))
    return keys, substrings(lines, np.where(missing, ends, positions + len(separator)), ends, missing)


def rejoin(keys: pa.Array, values: pa.Array, separator: bytes) -> pa.Array:
    return pc.binary_join_element_wise(keys, values, separator, null_handling="skip")


def find_separator(column: pa.Array, separator: bytes, number: int) -> Indices:
    """Where each row has its separator of that number, counting from 1, or NOT_FOUND."""
    if len(separator) == 1:
        offsets, data = offsets_and_bytes(column)
        places = np.append(np.flatnonzero(data[: offsets[-1]] == separator[0]), offsets[-1])
        if len(places) == 1:
            return np.full(len(column), NOT_FOUND)
        found = places.take(places.searchsorted(offsets[:-1]) + number - 1, mode="clip")
        return np.asarray(np.where(found < offsets[1:], found - offsets[:-1], NOT_FOUND))
    parts = pc.split_pattern(column, separator, max_splits=number)
    bounds = parts.offsets.to_numpy()
    rest = lengths(parts.values)[bounds[1:] - 1]
    return np.asarray(np.where(np.diff(bounds) > number, lengths(column) - rest - len(separator), NOT_FOUND))


def lengths(column: pa.Array) -> Indices:
    return np.diff(offsets_and_bytes(column)[0]).astype(np.int64)


def substrings(column: pa.Array, starts: Indices | int, ends: Indices, nulls: object = None) -> pa.Array:
    """row[start:end] of each row, where 0 <= start <= end <= len(row)."""
    offsets, data = offsets_and_bytes(column)
    # The wanted stretches are the even rows of a column over the same bytes, whose odd rows lie between them.
    bounds = np.empty(2 * len(column), np.int32)
    bounds[0::2], bounds[1::2] = offsets[:-1] + starts, offsets[:-1] + ends
    return from_offsets(bounds, data).take(pa.array(np.arange(0, len(bounds), 2), mask=nulls))


def from_offsets(offsets: object, data: object) -> pa.Array:
    bounds = np.asarray(offsets, np.int32)
    return pa.Array.from_buffers(
        pa.binary(), len(bounds) - 1, [None, pa.py_buffer(bounds), pa.py_buffer(data)]
    )
