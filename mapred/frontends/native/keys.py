"""Native keys as bytes whose memcmp order is the order that a person expects (J3).

An element is a tag and a body, and no element is a prefix of another, so elements can follow one another in a
tuple, and inverting an element's bytes reverses its order. A number's body is the largest double that is not
above it, with its bits arranged to sort, and then what an integer exceeds that double by: so 1 and 1.0 are
one key, and integers of any size keep their order.

A whole key is 0xFF and its element. The two commonest kinds are cheaper: text needs no terminator, and bytes
stand for themselves. Only those two can be decoded; any other key travels beside its encoding, as a label.

Each encoding is written twice, for one object and for a typed column, and the two must agree byte for byte.
"""

import datetime
import math
import struct
import sys
from collections.abc import Sequence
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from mapred.formats.errors import excerpt
from mapred.task.columns import (
    BOXED,
    PICKLE,
    SCALAR_TYPES,
    TERMINATOR,
    Codec,
    binary_rows,
    escaped,
    is_tuple,
    join_bytes,
    offsets_and_bytes,
    to_python,
)
from mapred.task.program import Rows

Descending = bool | Sequence[bool]
"""For the whole key, or for each leading field of a tuple."""

_END, _NONE, _FALSE, _TRUE, _NUMBER, _TEXT, _BYTES, _TUPLE, _DATE, _TIME, _MOMENT, _UTC_MOMENT, _SPAN = (
    bytes([tag]) for tag in range(1, 14)
)
_TAGGED = b"\xff"
_TAGGED_TEXT = _TAGGED + _TEXT
_ESCAPED_BYTES = _TAGGED + b"\0"
_LONG_EXCESS = b"\xff\xff"
_SIGN = 1 << 63
_INVERT = bytes(range(255, -1, -1))
_MAX_DEPTH = 32
_MICROSECOND = datetime.timedelta(microseconds=1)
_EPOCH = datetime.datetime(1970, 1, 1)
_NUMBER_ROW = np.dtype([("tag", "u1"), ("double", ">u8"), ("excess", ">u2")])


def _box_key(key: Any) -> bytes:
    if type(key) not in SCALAR_TYPES:
        _element(key)  # refuses it now, while its record is still known
    return PICKLE.box(key)


KEY_CODEC = Codec(_box_key, PICKLE.unbox)


def encode_key(key: Any) -> bytes:
    if isinstance(key, str):
        return _TAGGED_TEXT + key.encode(errors="surrogatepass")
    if isinstance(key, bytes):
        return _ESCAPED_BYTES + key[1:] if key.startswith(_TAGGED) else key
    return _TAGGED + _element(key)


def encode_keys(keys: pa.Array) -> pa.Array:
    if keys.null_count or (keys.type == pa.binary() and _any_looks_tagged(keys)):
        return pa.array(list(map(encode_key, to_python(keys))), pa.binary())
    if keys.type == pa.binary():
        return keys
    if keys.type == pa.string():
        return join_bytes(_TAGGED_TEXT, keys.view(pa.binary()))
    if is_tuple(keys.type) or keys.type in SCALAR_TYPES.values():
        return _join([_TAGGED, *_element_parts(keys)], len(keys))
    return pa.array(list(map(encode_key, to_python(keys))), pa.binary())


def _any_looks_tagged(keys: pa.Array) -> bool:
    offsets, data = offsets_and_bytes(keys)
    has_the_byte = data[offsets[0] : offsets[-1]].max(initial=0) == _TAGGED[0]
    return bool(has_the_byte and pc.any(pc.starts_with(keys, _TAGGED)).as_py())


def needs_labels(keys: pa.Array) -> bool:
    return bool(keys.null_count) or keys.type not in (pa.string(), pa.binary())


def encode_order(column: pa.Array, descending: Descending) -> pa.Array:
    """Prefix-free, and sorted in the given directions."""
    if isinstance(descending, bool):
        elements = _join(_element_parts(column), len(column))
        return _inverted(elements) if descending else elements
    if not is_tuple(column.type) or column.null_count:
        return pa.array([_ordered_element(key, descending) for key in to_python(column)], pa.binary())
    directions = [*descending, *[False] * column.type.num_fields]
    return join_bytes(_TUPLE, *map(encode_order, column.flatten(), directions, strict=False), _END)


def decode_keys(rows: Rows) -> pa.Array | list[Any]:
    """The keys of sorted rows from `encode_keys`: a column, or a list where they are of several types."""
    # Where batches were joined, a row that had no label has None, as does the key None.
    if rows.labels is not None and rows.labels.type != pa.null():
        if rows.labels.type != BOXED:
            return rows.labels
        pairs = zip(to_python(rows.labels), to_python(rows.keys), strict=True)
        return [_decode_key(key) if label is None else label for label, key in pairs]
    if not rows.keys[-1].as_py().startswith(_TAGGED):
        return rows.keys
    if rows.keys[0].as_py() == rows.keys[-1].as_py() == _TAGGED + _NONE:
        return pa.nulls(len(rows))
    if rows.keys[0].as_py().startswith(_TAGGED_TEXT):
        return pc.binary_replace_slice(rows.keys, 0, len(_TAGGED_TEXT), b"").view(pa.string())
    return list(map(_decode_key, to_python(rows.keys)))


def _decode_key(key: bytes) -> str | bytes | None:
    if key.startswith(_TAGGED_TEXT):
        return key[len(_TAGGED_TEXT) :].decode()
    if key.startswith(_ESCAPED_BYTES):
        return _TAGGED + key[len(_ESCAPED_BYTES) :]
    return None if key.startswith(_TAGGED) else key


def _element(key: Any, depth: int = 0) -> bytes:
    if isinstance(key, str):
        return _TEXT + key.encode(errors="surrogatepass").replace(b"\0", b"\0\1") + TERMINATOR
    if isinstance(key, bool):
        return _TRUE if key else _FALSE
    if isinstance(key, int | float):
        return _NUMBER + _number(key)
    if isinstance(key, tuple | list):
        if depth >= _MAX_DEPTH:
            raise TypeError(f"a key may nest tuples at most {_MAX_DEPTH} deep")
        return b"".join([_TUPLE, *[_element(part, depth + 1) for part in key], _END])
    if key is None:
        return _NONE
    if isinstance(key, bytes):
        return _BYTES + key.replace(b"\0", b"\0\1") + TERMINATOR
    if isinstance(key, np.bool_ | np.integer | np.float32 | np.float16):
        return _element(key.item())
    return _time_element(key)


def _time_element(key: Any) -> bytes:
    if isinstance(key, datetime.datetime):
        offset = key.utcoffset()
        since_epoch = key.replace(tzinfo=None) - _EPOCH - (offset or datetime.timedelta())
        return (_MOMENT if offset is None else _UTC_MOMENT) + _number(since_epoch // _MICROSECOND)
    if isinstance(key, datetime.date):
        return _DATE + _number(key.toordinal())
    if isinstance(key, datetime.time) and key.tzinfo is None:
        return _TIME + _number((datetime.datetime.combine(_EPOCH, key) - _EPOCH) // _MICROSECOND)
    if isinstance(key, datetime.timedelta):
        return _SPAN + _number(key // _MICROSECOND)
    raise TypeError(
        f"the {type(key).__name__} {excerpt(key)} has no place in the order of keys; "
        "use None, a bool, a number, text, bytes, a date or time, or a tuple of those"
    )


def _ordered_element(key: Any, descending: Sequence[bool]) -> bytes:
    if not isinstance(key, tuple | list):
        raise TypeError(f"an order was given for each field of a tuple, but {excerpt(key)} is not one")
    parts = zip(map(_element, key), [*descending, *[False] * len(key)], strict=False)
    return b"".join([_TUPLE, *(part.translate(_INVERT) if down else part for part, down in parts), _END])


def _number(number: float) -> bytes:
    if isinstance(number, float):
        return _double(math.nan if number != number else number + 0.0) + b"\0\0"
    if number < -sys.float_info.max:
        return _double(-math.inf) + _LONG_EXCESS + _sized(-number).translate(_INVERT)
    floor = float(min(number, sys.float_info.max))
    if floor > number:
        floor = math.nextafter(floor, -math.inf)
    excess = number - int(floor)
    return _double(floor) + (int(excess).to_bytes(2) if excess < 0xFFFF else _LONG_EXCESS + _sized(excess))


def _double(number: float) -> bytes:
    bits = int.from_bytes(struct.pack(">d", number))
    return (bits ^ (2 * _SIGN - 1 if bits & _SIGN else _SIGN)).to_bytes(8)


def _sized(number: float) -> bytes:
    length = (int(number).bit_length() + 7) // 8
    return length.to_bytes(4) + int(number).to_bytes(length)


def _element_parts(column: pa.Array) -> list[pa.Array | bytes]:
    kind = column.type
    if kind == pa.null():
        return [_NONE]
    if not column.null_count:
        if kind in (pa.string(), pa.binary()):
            return [_TEXT if kind == pa.string() else _BYTES, escaped(column.view(pa.binary())), TERMINATOR]
        if kind in (pa.int64(), pa.float64()):
            return [_number_elements(column.to_numpy())]
        if kind == pa.bool_():
            return [pc.if_else(column, _TRUE, _FALSE)]
        if is_tuple(kind):
            return [_TUPLE, *(part for field in column.flatten() for part in _element_parts(field)), _END]
    return [pa.array(list(map(_element, to_python(column))), pa.binary())]


def _number_elements(numbers: NDArray[Any]) -> pa.Array:
    rows = np.zeros(len(numbers), _NUMBER_ROW)
    rows["tag"] = _NUMBER[0]
    if numbers.dtype == np.float64:
        floors = np.where(np.isnan(numbers), math.nan, numbers) + 0.0
    elif max(-int(numbers.min()), int(numbers.max())) <= 1 << 53:
        floors = numbers.astype(np.float64)
    else:
        floors = np.minimum(numbers.astype(np.float64), math.nextafter(_SIGN, 0))
        floors = np.where(floors.astype(np.int64) > numbers, np.nextafter(floors, -math.inf), floors)
        rows["excess"] = numbers - floors.astype(np.int64)
    bits = floors.view(np.int64)
    rows["double"] = (bits ^ (bits >> 63 | -_SIGN)).view(np.uint64)
    return binary_rows(rows)


def _join(parts: Sequence[pa.Array | bytes], length: int) -> pa.Array:
    merged: list[pa.Array | bytes] = []
    for part in parts:
        if merged and isinstance(part, bytes) and isinstance(merged[-1], bytes):
            merged[-1] += part
        else:
            merged.append(part)
    joined = join_bytes(*merged)
    return pa.repeat(pa.scalar(joined, pa.binary()), length) if isinstance(joined, bytes) else joined


def _inverted(elements: pa.Array) -> pa.Array:
    offsets, data = offsets_and_bytes(elements)
    buffers = [None, pa.py_buffer(offsets), pa.py_buffer(~data)]
    return pa.Array.from_buffers(pa.binary(), len(elements), buffers)
