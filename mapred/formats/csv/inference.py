"""Chooses each CSV column's type from a sample, and refuses a sample that could be read in two ways."""

import re
from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc

from mapred.formats.csv.numbers import NotOfType, convert, fit, group_marks, trimmed
from mapred.formats.errors import BadInput, Place, excerpt, input_option
from mapred.proto import formats_pb2 as pb

# A number with a sign, a currency, a unit or digits that Arrow cannot read, or a spreadsheet's error.
_DRESSED_NUMBER = (
    r"^(?:(?:\pL+\.? )?[\p{Sc}(−–~<>≈ -]*\p{Nd}[\p{Nd}.,．]*[\p{Sc})% -]*(?: \pL+)?|#[A-Z/0]+[!?])$"
)
_TOTALS = r"(?i)^\W*(grand |sub)?(totals?|sum)\b"
_ROWS_NEAR_TOP = 10


@dataclass(frozen=True)
class Sample:
    """Rows from here and there in the input, with every cell as text."""

    rows: Any
    place: Callable[[int], Place]
    # Which rows end a file.
    last_rows: Sequence[int]


def infer_types(sample: Sample, dialect: pb.CsvDialect, quoted: Collection[str]) -> None:
    """Sets the dialect's column types and decimal mark. `quoted` are columns that the file marks as text."""
    values = {}
    for column in dialect.columns:
        stated = dialect.types.get(column.name, dialect.types.get("*"))
        if stated is not None:
            column.type = stated
        elif column.name not in quoted:
            cells = trimmed(sample.rows[column.name].combine_chunks(), [*dialect.missing, column.name])
            if pc.any(pc.match_substring_regex(cells, "[0-9]")).as_py():
                values[column.name] = cells
    _refuse_second_header(sample, values, dialect)
    _refuse_totals(sample, values, dialect)
    is_decimal_stated = bool(dialect.decimal)
    dialect.decimal = dialect.decimal or _decimal_mark(values.values(), dialect.delimiter)
    for column in dialect.columns:
        if column.name in values:
            if not is_decimal_stated:
                _refuse_unclear_marks(sample, column.name, values[column.name], dialect.decimal)
            column.type = _type_of(sample, column.name, values[column.name], dialect)


def _all(flags: Any) -> bool:
    return bool(pc.all(flags).as_py())


def _first(cells: Any, pattern: str) -> int:
    return int(pc.index(pc.match_substring_regex(cells, pattern), True).as_py())


def _decimal_mark(columns: Collection[Any], delimiter: str) -> str:
    """The mark that some column's numbers prove, if they are not all plain."""
    for cells in columns:
        if _all(fit(cells, pb.FLOAT, "")):
            continue
        by_point, by_comma = (_all(fit(cells, pb.FLOAT, mark)) for mark in ".,")
        if by_comma and not by_point and delimiter != "," and _first(cells, ",") >= 0:
            return ","
        if by_point and not by_comma and _first(cells, "[.]") >= 0:
            return "."
    return ""


def _refuse_unclear_marks(sample: Sample, name: str, cells: Any, decimal: str) -> None:
    other = "." if decimal == "," else ","
    if _all(fit(cells, pb.FLOAT, decimal)) and (decimal != "." or _first(cells, "[.]") >= 0):
        return
    index = _first(cells, group_marks(decimal))
    if index >= 0 and any(_all(fit(cells, pb.FLOAT, mark)) for mark in ".,"):
        raise BadInput(
            f"{sample.place(index)}: in column {name!r}, the {other!r} of {excerpt(cells[index].as_py())} "
            f"could mark decimals or thousands. Pass {input_option('decimal', '.')} or "
            f"{input_option('decimal', ',')} for the decimal mark, or "
            f"{input_option('types', name + ':string')} if it is text."
        )


def _type_of(sample: Sample, name: str, cells: Any, dialect: pb.CsvDialect) -> pb.ColumnType:
    if _all(fit(cells, pb.INT, dialect.decimal, padded=True)):
        try:
            convert(cells, pb.Column(name=name, type=pb.INT), dialect)
        except NotOfType:
            return pb.STRING  # Ids: they have leading zeros, or too many digits.
        return pb.INT
    is_number = fit(cells, pb.FLOAT, dialect.decimal)
    if _all(is_number):
        return pb.FLOAT
    numbers, others = cells.filter(is_number), cells.filter(pc.invert(is_number))
    if not len(numbers):
        return pb.STRING
    # Whole numbers among words are common as ids and labels. Fractions among words are a column gone wrong.
    has_fractions = not _all(fit(numbers, pb.INT, dialect.decimal, padded=True))
    is_dressed = _all(pc.match_substring_regex(others, _DRESSED_NUMBER)) and _first(others, "^[0-9]+$") < 0
    if is_dressed or (has_fractions and len(numbers) >= len(others)):
        index = pc.index(is_number, False).as_py()
        raise BadInput(
            f"{sample.place(index)}: column {name!r} holds numbers, but here it has "
            f"{excerpt(cells[index].as_py())}. Pass {input_option('types', name + ':string')} to read it all "
            f"as text, or {input_option('missing', 'TEXT')} if that means no value."
        )
    return pb.STRING


def _refuse_second_header(sample: Sample, values: dict[str, Any], dialect: pb.CsvDialect) -> None:
    """A row near the top that is the only one with words in the columns of numbers: units, or names."""
    odd_rows = set()
    for cells in values.values():
        is_word = pc.invert(pc.match_substring_regex(cells, "^[-+.,]?[0-9]"))
        if pc.sum(is_word).as_py() == 1 and len(cells) - cells.null_count > 2:
            odd_rows.add(pc.index(is_word, True).as_py())
    for index in sorted(odd_rows):
        is_near_top = index < (1 if dialect.header else min(_ROWS_NEAR_TOP, len(sample.rows) - 2))
        cells = [column[index].as_py() for column in sample.rows.columns]
        if is_near_top and not any(re.search("[0-9]", cell) for cell in cells):
            raise BadInput(
                f"{sample.place(index)}: {excerpt(dialect.delimiter.join(cells))} has words where the other "
                f"rows have numbers. If it is the header, pass {input_option('skip_rows', 'N')} with the "
                f"number of lines above it; to drop it, {input_option('skip_pattern', 'REGEX')}; if it is a "
                f"record, {input_option('types', 'NAME:string')}."
            )


def _refuse_totals(sample: Sample, values: dict[str, Any], dialect: pb.CsvDialect) -> None:
    """A last row of totals would be counted twice. A record that only happens to say "total" is let be."""
    for index in () if dialect.HasField("skip_pattern") else sample.last_rows:
        cells = [column[index].as_py().strip() for column in sample.rows.columns]
        label = next(filter(None, cells), "")
        if (
            re.fullmatch(_TOTALS + r"\W*", label)
            and values
            and (not all(cells) or _is_largest(values, index))
        ):
            raise BadInput(
                f"{sample.place(index)}: the last row, {excerpt(dialect.delimiter.join(cells))}, looks like "
                f"totals. Drop it with {input_option('skip_pattern', repr(label))}, "
                f"or keep it with {input_option('skip_pattern', '')}."
            )


def _is_largest(values: dict[str, Any], index: int) -> bool:
    for cells in values.values():
        numbers = pc.if_else(fit(cells, pb.FLOAT, ""), cells, pa.scalar(None, pa.string())).cast(pa.float64())
        if (
            len(numbers) > 2
            and numbers[index].is_valid
            and pc.index(numbers, pc.max(numbers)).as_py() == index
        ):
            return True
    return False
