"""Columns of any type as columns of bytes, which is all that the line formats write."""

import datetime
import decimal
import json
import re
import sys
from collections.abc import Sequence
from contextlib import suppress
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from mapred.formats.errors import BadOutput, excerpt
from mapred.formats.writing import Column

# 64-bit offsets: a batch of output has no limit on its size.
BYTES = pa.large_binary()

_NEEDS_ESCAPE = re.compile(rb'[\0-\x1f"\\]')
_MARK = "\0\1"


def _plain(value: object) -> object:
    if isinstance(value, np.generic | np.ndarray):
        return value.tolist()
    if isinstance(value, datetime.date | datetime.time):
        return value.isoformat()
    if isinstance(value, decimal.Decimal):
        return str(value)
    if isinstance(value, bytes):
        return value.decode()
    raise TypeError(f"JSON has no {type(value).__name__}")


_encode_json = json.JSONEncoder(ensure_ascii=False, default=_plain).encode


def to_json(value: object) -> bytes:
    try:
        # A lone surrogate is not UTF-8, and its escape means the same in JSON.
        return _encode_json(value).encode(errors="backslashreplace")
    except (TypeError, ValueError, RecursionError) as error:
        raise BadOutput(
            f"{excerpt(value)} cannot be written as JSON: {error}. Yield text, numbers, lists or dicts."
        ) from None


def is_text(kind: Any) -> bool:
    return bool(kind in (pa.string(), pa.large_string(), pa.string_view()))


def is_bytes(kind: Any) -> bool:
    return kind in (pa.binary(), BYTES, pa.binary_view()) or pa.types.is_fixed_size_binary(kind)


def is_tuple(kind: Any) -> bool:
    """A struct whose fields are named by position stands for tuples."""
    return bool(pa.types.is_struct(kind) and kind.num_fields and kind.field(0).name == "0")


def as_array(column: Column) -> Any:
    """One plain Arrow array for any Arrow column; a table becomes an array of structs."""
    if isinstance(column, pa.RecordBatch | pa.Table):
        column = column.to_struct_array()
    if isinstance(column, pa.ChunkedArray):
        column = column.combine_chunks()
    return column.dictionary_decode() if pa.types.is_dictionary(column.type) else column


def as_text(column: Column) -> Any:
    """Text and bytes as they are, None as null, and anything else as JSON."""
    if isinstance(column, list):
        return _objects_as_text(column)
    array = as_array(column)
    if is_text(array.type) or is_bytes(array.type):
        return array.cast(BYTES)
    if pa.types.is_integer(array.type) or pa.types.is_boolean(array.type):
        return array.cast(pa.large_string()).cast(BYTES)
    if is_tuple(array.type) and not array.null_count:
        return as_json(array)
    # Arrow would print 2.0 as 2, which reads back as another type.
    return _objects_as_text(array.to_pylist())


def _objects_as_text(objects: list[Any]) -> Any:
    kinds = set(map(type, objects))
    try:
        if kinds <= {str, bytes, type(None)}:
            return pa.array(objects, BYTES)
        if kinds <= {int, float, bool, tuple, list, dict}:
            return as_json(objects)
        return pa.array([_object_as_text(value) for value in objects], BYTES)
    except UnicodeEncodeError as error:
        raise BadOutput(
            f"{excerpt(error.object)} holds a lone surrogate, which is not UTF-8. "
            "Yield bytes, or pass --output-format jsonl."
        ) from None


def _object_as_text(value: object) -> object:
    if value is None or isinstance(value, str | bytes):
        return value
    if isinstance(value, datetime.date | datetime.time | decimal.Decimal):
        return _plain(value)
    return to_json(value)


def as_json(column: Column) -> Any:
    """Every cell as JSON."""
    if not isinstance(column, list):
        column = as_array(column)
        if is_tuple(column.type) and not column.null_count:
            fields = pc.binary_join_element_wise(*map(as_json, column.flatten()), literal(b", "))
            return pc.binary_join_element_wise(literal(b"["), fields, literal(b"]"), literal(b""))
        if pa.types.is_integer(column.type):
            return as_text(column).fill_null(b"null")
        if is_text(column.type) and not _NEEDS_ESCAPE.search(concatenated(text := column.cast(BYTES))):
            return pc.binary_join_element_wise(literal(b'"'), text, literal(b'"'), literal(b"")).fill_null(
                b"null"
            )
        column = column.to_pylist()
    if set(map(type, column)) <= {int, float, bool, type(None)}:
        return pa.array(to_json(column)[1:-1].split(b", "), BYTES)
    # One call for all is several times quicker than one for each. The mark is no use if the data holds it.
    with suppress(BadOutput):
        marked = [part for cell in column for part in (cell, _MARK)]
        cells = (to_json(marked)[1:-1] + b", ").split(b", %s, " % to_json(_MARK))
        if len(cells) == len(column) + 1:
            return pa.array(cells[:-1], BYTES)
    return pa.array(list(map(to_json, column)), BYTES)


def literal(data: bytes) -> Any:
    return pa.scalar(data, BYTES)


def join_lines(columns: Sequence[Any], separator: bytes) -> Any:
    """Each row's cells with a separator between them and LF after them. Null cells are left out."""
    if len(columns) > 1:
        columns = [pc.binary_join_element_wise(*columns, literal(separator), null_handling="skip")]
    return with_suffix(columns[0], b"\n")


def with_suffix(cells: Any, suffix: bytes) -> Any:
    """Three times as quick as a join. A slice that starts past a cell's end starts at its end."""
    return pc.binary_replace_slice(cells, sys.maxsize, sys.maxsize, suffix)


def concatenated(cells: Any) -> memoryview:
    """The bytes of all the cells of a BYTES array, without a copy."""
    _, offsets, data = cells.buffers()
    if data is None or not len(cells):
        return memoryview(b"")
    bounds = np.frombuffer(offsets, np.int64, len(cells) + 1, 8 * cells.offset)
    return memoryview(data).cast("B")[bounds[0] : bounds[-1]]


def contains(cells: Any, character: bytes) -> bool:
    # Null cells may cover bytes too, so the quick look can only say no.
    found = bool((np.frombuffer(concatenated(cells), np.uint8) == ord(character)).any())
    return found and first_containing(cells, character) is not None


def first_containing(cells: Any, character: bytes) -> bytes | None:
    matches = cells.filter(pc.match_substring(cells, character))
    return bytes(matches[0].as_py()) if len(matches) else None
