"""Columns of pickles, in which numbers are written and read all at once.

Jobs often mix numbers with other values, as PageRank sends shares of rank beside lists of links. A number's
pickle can have a fixed layout, which numpy fills far faster than `pickle` is called. Each cell is still an
ordinary pickle.
"""

import pickle
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa


class _Layout(NamedTuple):
    opcode: bytes
    number: str

    @property
    def row(self) -> np.dtype[Any]:
        return np.dtype([("opcode", f"S{len(self.opcode)}"), ("number", self.number), ("stop", "S1")])


# `pickle.dumps` starts with the protocol's opcode, so nothing that it gives looks like these.
_LAYOUTS = {int: _Layout(pickle.LONG1 + b"\x08", "<i8"), float: _Layout(pickle.BINFLOAT, ">f8")}
NUMBERS = frozenset(_LAYOUTS)


def pack(items: Sequence[Any]) -> pa.Array:
    """A column from pickles, and from numbers of exactly the types in NUMBERS."""
    cells = np.fromiter(items, object, len(items))
    kinds = np.fromiter(map(type, items), object, len(items))
    places = {kind: np.flatnonzero(kinds == kind) for kind in (bytes, *_LAYOUTS)}
    parts = [_pack_alike(cells[at], kind) for kind, at in places.items() if len(at)]
    if len(parts) == 1:
        return parts[0]
    order = np.empty(len(items), np.int64)
    order[np.concatenate(list(places.values()))] = np.arange(len(items))
    return pa.concat_arrays(parts).take(order)


def unpack(column: pa.Array) -> list[Any]:
    """The objects of a column of pickles that has no nulls."""
    if not len(column):
        return []
    _, offsets, data = column.buffers()
    starts = np.frombuffer(offsets, np.int64, len(column), 8 * column.offset)
    opcodes = np.frombuffer(data, np.uint8).take(starts)
    if (opcodes == pickle.PROTO[0]).all():
        return list(_loaded(column))
    objects = np.empty(len(column), object)
    for layout in _LAYOUTS.values():
        if len(at := np.flatnonzero(opcodes == layout.opcode[0])):
            everywhere = np.ndarray(len(data) - 7, layout.number, data, strides=(1,))
            objects[at] = everywhere[starts[at] + len(layout.opcode)]
    at = np.flatnonzero(opcodes == pickle.PROTO[0])
    objects[at] = np.fromiter(_loaded(column.take(at)), object, len(at))
    unpacked: list[Any] = objects.tolist()
    return unpacked


def _pack_alike(cells: Any, kind: type) -> pa.Array:
    if kind is bytes:
        return pa.array(cells.tolist(), pa.large_binary())
    rows = np.empty(len(cells), _LAYOUTS[kind].row)
    rows["opcode"], rows["stop"] = _LAYOUTS[kind].opcode, pickle.STOP
    try:
        rows["number"] = cells
    except OverflowError:
        return pa.array(list(map(pickle.dumps, cells)), pa.large_binary())
    offsets = np.arange(0, rows.nbytes + 1, rows.itemsize, dtype=np.int64)
    buffers = [None, pa.py_buffer(offsets), pa.py_buffer(rows.view(np.uint8))]
    return pa.Array.from_buffers(pa.large_binary(), len(rows), buffers)


def _loaded(column: pa.Array) -> Iterator[Any]:
    return map(pickle.loads, column.to_numpy(zero_copy_only=False))
