"""What counts as a number in CSV, and columns of text turned into their type.

The grammar is narrower than Arrow's on purpose: `007`, `+4930123` and `0x1F` are ids, not numbers.
"""

import re
from collections.abc import Sequence
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from mapred.proto import formats_pb2 as pb

ARROW_TYPES = {pb.STRING: pa.string(), pb.INT: pa.int64(), pb.FLOAT: pa.float64(), pb.BOOL: pa.bool_()}

_MISSING = ("", "NA", "N/A", "n/a", "#N/A", "NULL", "null", "None", "\\N")
_NO_BREAK_SPACES = "\u00a0\u202f"
_NOT_FINITE = "[-+]?(?i:nan|inf|infinity)"
_LOOSE_NUMBER = re.compile(rf"[-+]?[.,]?[0-9][0-9.,{_NO_BREAK_SPACES}]*([eE][-+]?[0-9]+)?|{_NOT_FINITE}")
_ZERO, _POINT, _MINUS, _PLUS = b"0.-+"


class NotOfType(Exception):
    """The cell at `index` is not of its column's type."""

    def __init__(self, index: int) -> None:
        self.index = index


def looks_numeric(cell: str) -> bool:
    """Whether a cell is a number by any convention, and so probably not a column's name."""
    return _LOOSE_NUMBER.fullmatch(cell.strip()) is not None


def is_missing(cell: str) -> bool:
    return cell.strip() in _MISSING


def group_marks(decimal: str) -> str:
    """A pattern for what separates thousands."""
    return f"[{'.' if decimal == ',' else ','}{_NO_BREAK_SPACES}]"


def fit(cells: Any, kind: pb.ColumnType, decimal: str, *, padded: bool = False) -> Any:
    """Which cells are an INT or a FLOAT. With `padded`, leading zeros and a plus are allowed."""
    whole = "[0-9]+" if padded else "0|[1-9][0-9]*"
    if decimal:
        whole += f"|[1-9][0-9]{{0,2}}(?:{group_marks(decimal)}[0-9]{{3}})+"
    pattern = f"{'[-+]' if padded else '-'}?(?:{whole})"
    if kind == pb.FLOAT:
        mark = f"[{decimal or '.'}]"
        pattern = f"[-+]?(?:(?:{whole})(?:{mark}[0-9]*)?|{mark}[0-9]+)(?:[eE][-+]?[0-9]+)?|{_NOT_FINITE}"
    return pc.match_substring_regex(cells, f"^(?:{pattern})$")


def trimmed(cells: Any, missing: Sequence[str]) -> Any:
    """The cells without spaces around them, and null where they say that there is no value."""
    cells = pc.utf8_trim_whitespace(cells)
    return pc.if_else(pc.is_in(cells, pa.array([*_MISSING, *missing])), pa.scalar(None, cells.type), cells)


def convert(cells: Any, column: pb.Column, dialect: pb.CsvDialect) -> Any:
    """A string array as the column's type."""
    if column.type == pb.STRING:
        return cells
    target = ARROW_TYPES[column.type]
    if not dialect.decimal and (values := _cast_plain(cells, target)) is not None:
        return values
    cells = trimmed(cells, dialect.missing)
    if not dialect.decimal and (values := _cast_plain(cells, target)) is not None:
        return values
    if column.type != pb.BOOL:
        is_stated = column.name in dialect.types or "*" in dialect.types
        misfit = pc.index(fit(cells, column.type, dialect.decimal, padded=is_stated), False).as_py()
        if misfit >= 0:
            raise NotOfType(misfit)
        cells = pc.replace_substring_regex(cells, rf"^\+|{group_marks(dialect.decimal)}", "")
        cells = pc.replace_substring(cells, ",", ".")
    return _cast(cells, target)


def _cast_plain(cells: Any, target: Any) -> Any:
    try:
        values = cells.cast(target)
    except pa.ArrowInvalid:
        return None
    return None if _may_hold_ids(cells) else values


def _may_hold_ids(cells: Any) -> bool:
    """Whether any cell starts with a plus, or with a zero that is neither alone nor before a point."""
    if cells.null_count == len(cells):
        return False
    _, offsets, data = cells.buffers()
    bounds = np.frombuffer(offsets, np.int32, len(cells) + 1, 4 * cells.offset)
    codes = np.frombuffer(data, np.uint8)
    # The three marks sort before "1", which leaves few cells to look at closely.
    suspects = np.flatnonzero(codes.take(bounds[:-1], mode="clip") <= _ZERO)
    starts, ends = bounds[suspects], bounds[suspects + 1]
    first = codes.take(starts, mode="clip")
    starts = starts + (first == _MINUS)
    padded = (codes.take(starts, mode="clip") == _ZERO) & (codes.take(starts + 1, mode="clip") != _POINT)
    return bool(((padded | (first == _PLUS)) & (ends - starts > 1)).any())


def _cast(cells: Any, target: Any, first_index: int = 0) -> Any:
    try:
        return cells.cast(target)
    except pa.ArrowInvalid:
        # Arrow does not say which cell it was, so halve until one is left.
        if half := len(cells) // 2:
            _cast(cells[:half], target, first_index)
            _cast(cells[half:], target, first_index + half)
        raise NotOfType(first_index) from None
