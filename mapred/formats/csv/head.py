"""Reads the top of a CSV file as a person would: its delimiter, any title, and whether it has a header."""

import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass

import pyarrow as pa
import pyarrow.compute as pc

from dfs.units import KIB, MIB
from mapred.formats.blocks import Block, Joined, LineCutter
from mapred.formats.csv.numbers import is_missing, looks_numeric
from mapred.formats.encoding import block_encoding
from mapred.formats.errors import BadInput, excerpt, input_option
from mapred.formats.source import Piece, Source
from mapred.proto import formats_pb2 as pb

HEAD_BYTES = 16 * KIB
_LONG_HEAD_BYTES = 4 * MIB
_HEAD_ROWS = 60
_DELIMITERS = ",;\t|"
_NEEDS_QUOTES = re.compile(r"""[,;\t|"'\r\n]""")
# Dates, codes, addresses and truth values.
_NO_NAME = re.compile(r"(?i)[0-9@]|://|^\s*(true|false)\s*$")


class UnclearHeader(BadInput):
    """Nothing in the file says whether its first row is a header."""


@dataclass(frozen=True, slots=True)
class Row:
    cells: list[str]
    quoted: list[bool]
    # Whether a space follows each of its delimiters.
    spaced: bool
    # Where it lies in the head.
    start: int
    end: int

    @property
    def filled(self) -> int:
        return sum(1 for cell in self.cells if cell.strip())

    @property
    def has_bare_cr(self) -> bool:
        return any("\r" in cell and not quoted for cell, quoted in zip(self.cells, self.quoted, strict=True))

    @property
    def has_numbers(self) -> bool:
        return any(map(looks_numeric, self.cells))


@dataclass(frozen=True, slots=True)
class Table:
    """The rows of a head, from the header (or the first record) on."""

    delimiter: str
    rows: list[Row]
    has_header: bool


class Head:
    """The first lines of a file, below those that the job skips."""

    def __init__(self, spec: pb.InputSpec, source: Source) -> None:
        self._spec = spec
        self._dialect = spec.csv
        self.quote = spec.csv.quote if spec.csv.HasField("quote") else '"'
        self.block = self._read(source, HEAD_BYTES)
        if len(self.block.data) >= HEAD_BYTES and len(self.rows(spec.csv.delimiter or ",", 2)) < 2:
            self.block = self._read(source, _LONG_HEAD_BYTES)

    def _read(self, source: Source, length_bytes: int) -> Block:
        head = Block(b"", source.path, 0, 1)
        unskipped = self._dialect.skip_rows
        for block in LineCutter(self._spec, length_bytes).blocks(Piece(source, 0, source.size), 0):
            if head.data:
                head.data += block.data
            else:
                head = Block(block.data, block.path, block.offset, self._dialect.skip_rows - unskipped + 1)
                *skipped, rest = block.data.split(b"\n", unskipped)
                unskipped -= len(skipped)
                head = head.part(len(block.data) - len(rest))
            if len(head.data) >= length_bytes:
                break
        return head

    def rows(self, delimiter: str, limit: int = _HEAD_ROWS) -> list[Row]:
        """Its first rows that are not blank."""
        rows: list[Row] = []
        position = 0
        while len(rows) < limit and (row := self._row_at(position, delimiter)):
            if row.filled or any(row.quoted):
                rows.append(row)
            position = row.end
        return rows

    def _row_at(self, start: int, delimiter: str) -> Row | None:
        separator, quote = re.escape(delimiter).encode(), self.quote.encode() or b"\xff"
        padding = b"" if delimiter == " " else b" ?"
        body = b"(?:[^%s]++|%s)*+" % (quote, 2 * quote)
        # A quote that is never closed belongs to a record that goes on past the head.
        pattern = re.compile(
            rb"(%s)(?:%s(%s)%s|(?!%s%s\Z)([^%s\n]*?))(%s|\r*\n)"
            % (padding + b"+" * bool(padding), quote, body, quote, quote, body, separator, separator)
        )
        found = []
        position = start
        while match := pattern.match(self.block.data, position):
            found.append(match)
            position = match.end()
            if match[4].endswith(b"\n"):
                cells = [cell[3] if cell[2] is None else cell[2].replace(2 * quote, quote) for cell in found]
                quoted = [cell[2] is not None for cell in found]
                spaced = len(found) > 1 and all(cell[1] for cell in found[1:])
                return Row(
                    [cell.decode(self._encoding, "replace") for cell in cells],
                    quoted,
                    spaced,
                    start,
                    position,
                )
        return None

    @property
    def _encoding(self) -> str:
        return block_encoding(self._spec.encoding)

    def complaint(self, row: Row, problem: str) -> BadInput:
        line = self.block.data[row.start : row.end].rstrip(b"\r\n")
        return BadInput(f"{self.block.place(row.start)}: {excerpt(line)} {problem}")

    def table(self) -> Table | None:
        """None for a file with no rows."""
        delimiter = self._delimiter()
        rows = self.rows(delimiter)
        if rows and rows[0].has_bare_cr:
            raise self.complaint(
                rows[0], "has lines that end in CR, and others end in LF. Convert them all to LF."
            )
        if pattern := self._dialect.skip_pattern:
            rows = [row for row in rows if not matches(pattern, self.block.data[row.start : row.end])]
        if not rows:
            return None
        stated = self._dialect.header if self._dialect.HasField("header") else None
        if stated is not False and not self._dialect.skip_rows:
            rows = rows[self._title_rows(rows) :]
        has_header = self._has_header(rows) if stated is None else stated
        if has_header:
            Joined([self.block.part(rows[0].start, rows[0].end)], self._spec.encoding).text()
        return Table(delimiter, rows, has_header)

    def _has_header(self, rows: list[Row]) -> bool:
        """A row is dropped as the header only on evidence. A table of words alone may offer none."""
        if _heads_numbers(rows):
            return True
        if rows[0].has_numbers:
            if not _numbers_may_be_names(rows):
                return False
        elif self._names_columns(rows[0]) or _stands_apart(rows):
            return True
        unclear = self.complaint(
            rows[0],
            f"could be the header or the first record. Pass {input_option('header', 'true')} (or false).",
        )
        raise UnclearHeader(*unclear.args)

    def _names_columns(self, row: Row) -> bool:
        """Whether it has the names by which the job asks for columns."""
        names = {*self._spec.columns, *self._dialect.types} - {"*"} or {*self._dialect.names}
        cells = {cell.strip().casefold() for cell in row.cells}
        return bool(names) and all(name.casefold() in cells for name in names)

    def _delimiter(self) -> str:
        if self._dialect.delimiter and not self._dialect.delimiter_inferred:
            return self._dialect.delimiter
        if hint := re.match(rb'"?sep=([,;\t|])"?\r?\n', self.block.data):
            return hint[1].decode()
        scores = {delimiter: _evenness(self.rows(delimiter)) for delimiter in _DELIMITERS}
        best, second = sorted(scores, key=scores.__getitem__, reverse=True)[:2]
        if scores[best] and scores[best] == scores[second]:
            raise self.complaint(
                self.rows(best)[0],
                f"splits as evenly at {best!r} as at {second!r}. "
                f"Say which is the delimiter: {input_option('delimiter', repr(best))} (or {second!r}).",
            )
        return best

    def _title_rows(self, rows: list[Row]) -> int:
        width = _usual_width(rows)
        used = {
            i for row in rows if len(row.cells) == width for i, cell in enumerate(row.cells) if cell.strip()
        }
        for index, row in enumerate(rows):
            # The first name may be missing: that is how pandas and R write a row index.
            if len(row.cells) == width and all(row.cells[i].strip() for i in used - {0}):
                titles = all(
                    above.filled == 1 and (len(above.cells) == 1 or width > 2) for above in rows[:index]
                )
                if index == 0 or (not row.has_numbers and (titles or _heads_numbers(rows[index:]))):
                    return index
                break
        if len(rows[0].cells) == width or rows[0].filled > 1:
            return 0
        raise self.complaint(
            rows[0],
            f"is not like the rows below it, which have {width} cells and no clear header. If it is a title, "
            f"pass {input_option('skip_rows', 'N')} with the number of lines above the table; "
            f"if the file has one column, pass {input_option('delimiter', 'tab')}.",
        )


def matches(pattern: str, row: bytes) -> bool:
    return bool(pc.match_substring_regex(pa.scalar(row.rstrip(b"\r\n")), pattern).as_py())


def _usual_width(rows: list[Row]) -> int:
    # Counted from the bottom, so that a tie goes to the records and not to the title.
    return Counter(len(row.cells) for row in reversed(rows)).most_common(1)[0][0]


def _evenness(rows: list[Row]) -> float:
    """The share of rows that have the usual number of cells, if that is more than one."""
    width = _usual_width(rows) if rows else 1
    return sum(len(row.cells) == width for row in rows) / len(rows) if width > 1 else 0


def _columns(rows: list[Row]) -> Iterator[tuple[str, list[str]]]:
    """Each cell of the first row, with the values below it in rows that do not repeat the first."""
    first = rows[0].cells
    others = (row.cells for row in rows if [row.cells[0].lstrip("\ufeff"), *row.cells[1:]] != first)
    below = [cells for cells in others if len(cells) == len(first)]
    for index, top in enumerate(first):
        yield top, [cells[index] for cells in below if not is_missing(cells[index])]


def _heads_numbers(rows: list[Row]) -> bool:
    """Whether the first row has a word above a column of numbers."""
    return any(
        below and all(map(looks_numeric, below)) and not (looks_numeric(top) or is_missing(top))
        for top, below in _columns(rows)
    )


def _numbers_may_be_names(rows: list[Row]) -> bool:
    under_numbers = [cell for top, below in _columns(rows) if looks_numeric(top) for cell in below]
    are_over_words = len(under_numbers) > 1 and not any(map(looks_numeric, under_numbers))
    return len(rows) > 1 and (_are_years(rows) or are_over_words)


def _stands_apart(rows: list[Row]) -> bool:
    """Whether a first row of words is written unlike the rows below it."""
    if _is_bare_over_quoted(rows) or _heads_row_index(rows):
        return True
    columns = [(top, below) for top, below in _columns(rows) if below]
    # A name is seldom one of its column's values, or shaped like them as dates and codes are.
    if any(_shape(top) in map(_shape, below) for top, below in columns):
        return False
    return any(_is_name_over_codes(top, below) for top, below in columns)


def _is_name_over_codes(top: str, below: list[str]) -> bool:
    values = [cell for cell in below if re.search(r"\w", cell)]  # not `?` or `-`
    is_name = re.search(r"\w", top) and not (is_missing(top) or _NO_NAME.search(top))
    return bool(is_name and values) and all(map(_NO_NAME.search, values))


def _heads_row_index(rows: list[Row]) -> bool:
    """As pandas writes one: no name, and the numbers from 0."""
    return len(rows) > 1 and [row.cells[0] for row in rows] == ["", *map(str, range(len(rows) - 1))]


def _is_bare_over_quoted(rows: list[Row]) -> bool:
    """As our own output is. Quotes that a cell needs prove nothing, unless every cell has them."""
    first, *below = (row for row in rows if len(row.cells) == len(rows[0].cells))
    if below and not any(first.quoted) and all(all(row.quoted) for row in below):
        return True
    for index, is_quoted in enumerate(first.quoted):
        filled = [row for row in below if row.cells[index] or row.quoted[index]]
        has_needless = any(not _NEEDS_QUOTES.search(row.cells[index]) for row in filled)
        if not is_quoted and has_needless and all(row.quoted[index] for row in filled):
            return True
    return False


def _shape(cell: str) -> str:
    return re.sub("[0-9]", "9", cell)


def _are_years(rows: list[Row]) -> bool:
    """Whether the first row, and no other, has only years for numbers, as in `country,2023,2024`."""

    def only_years(row: Row) -> bool:
        numbers = [cell.strip() for cell in row.cells if looks_numeric(cell)]
        return bool(numbers) and all(re.fullmatch(r"(19|20)\d\d", number) for number in numbers)

    return only_years(rows[0]) and not any(map(only_years, rows[1:]))
