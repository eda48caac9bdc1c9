"""Blocks of CSV records as typed record batches.

A block first goes to Arrow as it is. Only if it holds rows that are not records (blank ones, or the header
again) are its rows found and filtered first.
"""

import re
from codecs import BOM_UTF8
from collections.abc import Iterable, Iterator
from itertools import groupby
from operator import itemgetter
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

from mapred.formats.blocks import Joined, gather
from mapred.formats.cells import BYTES, concatenated
from mapred.formats.csv.layout import Layout
from mapred.formats.csv.numbers import NotOfType, convert
from mapred.formats.csv.quotes import QuoteScan
from mapred.formats.csv.records import RecordCutter
from mapred.formats.errors import BadInput, Place, excerpt, input_option
from mapred.formats.rows import RowBatch
from mapred.formats.source import Piece
from mapred.proto import formats_pb2 as pb

_TYPE_NAMES = {pb.INT: "whole numbers", pb.FLOAT: "numbers", pb.BOOL: "true and false"}


def read_batches(spec: pb.InputSpec, pieces: Iterable[Piece], batch_bytes: int) -> Iterator[RowBatch]:
    if not spec.csv.delimiter:
        raise ValueError("A CSV spec must go through probe() before it is read with")
    cutter = RecordCutter(spec, batch_bytes)
    found = (pair for piece in pieces for pair in cutter.blocks(piece))
    for layout, pairs in groupby(found, itemgetter(0)):
        for group in gather(map(itemgetter(1), pairs), batch_bytes):
            records = _Records(Joined(group, spec.encoding), layout, spec.csv)
            if (rows := records.parse()) is not None:
                yield RowBatch(rows, records.place, records.files)


class _Records:
    def __init__(self, stored: Joined, layout: Layout, dialect: pb.CsvDialect) -> None:
        self._stored = stored
        self._layout = layout
        self._dialect = dialect
        self._data = stored.utf8()
        # Among few columns of text, a row that reads like the header may well be a record.
        is_distinct = layout.width > 2 or any(column.type != pb.STRING for column in dialect.columns)
        self._header = layout.header if is_distinct else b""

    def parse(self) -> Any:
        """A record batch; None if there are no records."""
        cells = self._parse_as_is() or self._parse_filtered()
        if cells is None or not len(cells):
            return None
        for position in self._layout.spare:
            self._check_empty(cells[str(position)].combine_chunks(), position)
        columns = [
            self._typed(cells[str(position)].chunk(0), column)
            for position, column in zip(self._layout.positions, self._dialect.columns, strict=True)
        ]
        return pa.RecordBatch.from_arrays(columns, [column.name for column in self._dialect.columns])

    def place(self, index: int) -> Place:
        rows, is_record = self._rows()
        indices = np.flatnonzero(is_record)
        row = int(indices[min(index, len(indices) - 1)])
        return self._stored.place(len(concatenated(rows[:row])))

    def files(self) -> list[tuple[str, int]]:
        rows, is_record = self._rows()
        ends = np.cumsum(pc.binary_length(rows).to_numpy())[is_record]
        paths, sizes = zip(*self._stored.files(len), strict=True)
        counts = np.diff(ends.searchsorted(np.cumsum(sizes), "right"), prepend=0)
        return list(zip(paths, counts.tolist(), strict=True))

    def _parse_as_is(self) -> Any:
        if self._dialect.skip_pattern or self._layout.width == 1 or self._has_header_again():
            return None
        try:
            cells = self._split_cells(self._data)
        except pa.ArrowInvalid:
            return None
        may_be_blank = np.ones(len(cells), bool)
        for column in cells.columns:
            # Only cells that are empty, or start with a space or a control character, sort before "!".
            may_be_blank &= pc.less(column, "!").to_numpy()
            if not may_be_blank.any():
                return cells
        return None

    def _has_header_again(self) -> bool:
        return bool(self._header) and self._header in self._stored.data

    def _parse_filtered(self) -> Any:
        rows, is_record = self._rows()
        records = rows.filter(is_record)
        if not len(records):
            return None
        misshapen: list[Any] = []

        def refuse(row: Any) -> str:
            misshapen.append(row)
            return "error"

        try:
            return self._split_cells(self._stored.recode(bytes(concatenated(records))), refuse)
        except pa.ArrowInvalid:
            if not misshapen:
                raise
        row = misshapen[0]
        raise BadInput(
            f"{self.place(row.number - 1)}: {excerpt(row.text)} should have {row.expected_columns} cells, "
            f"not {row.actual_columns}. A cell that holds {self._layout.syntax.delimiter.decode()!r} needs "
            f"quotes. To drop such rows, pass {input_option('skip_pattern', 'REGEX')}."
        )

    def _rows(self) -> tuple[Any, Any]:
        """Every row as stored, with its line end, and which of them are records."""
        data, syntax = self._stored.data, self._layout.syntax
        bounds = np.concatenate(([0], QuoteScan(data, syntax).record_ends()))
        rows = pa.Array.from_buffers(BYTES, len(bounds) - 1, [None, pa.py_buffer(bounds), pa.py_buffer(data)])
        dropped = pc.match_substring_regex(rows, rf"^[\s\x{syntax.delimiter[0]:02x}]*$")
        if self._dialect.skip_pattern or self._has_header_again():
            bare = pc.replace_substring_regex(rows, r"^\xef\xbb\xbf|\r*\n$", "")
            if self._header:
                dropped = pc.or_(dropped, pc.equal(bare, pa.scalar(self._header, BYTES)))
            if self._dialect.skip_pattern:
                dropped = pc.or_(dropped, pc.match_substring_regex(bare, self._dialect.skip_pattern))
        return rows, pc.invert(dropped).to_numpy(zero_copy_only=False)

    def _split_cells(self, data: bytes, on_misshapen_row: Any = None) -> Any:
        layout, syntax = self._layout, self._layout.syntax
        if syntax.spaced:
            data = QuoteScan(data, syntax).without_padding()
        if data.startswith(BOM_UTF8):
            data = b"\n" + data  # Arrow would drop it here, and keep it anywhere else.
        wanted = [str(position) for position in (*layout.positions, *layout.spare)]
        return pyarrow.csv.read_csv(
            pa.BufferReader(data),
            pyarrow.csv.ReadOptions(
                use_threads=False, block_size=len(data) + 1, column_names=list(map(str, range(layout.width)))
            ),
            pyarrow.csv.ParseOptions(
                delimiter=syntax.delimiter.decode(),
                quote_char=syntax.quote.decode() or False,
                newlines_in_values=True,
                invalid_row_handler=on_misshapen_row,
            ),
            pyarrow.csv.ConvertOptions(
                include_columns=wanted, column_types=dict.fromkeys(wanted, pa.string()), check_utf8=False
            ),
        )

    def _check_empty(self, cells: Any, position: int) -> None:
        index = pc.index(pc.equal(pc.utf8_trim_whitespace(cells), ""), False).as_py()
        if index >= 0:
            raise BadInput(
                f"{self.place(index)}: cell {position + 1} holds {excerpt(cells[index].as_py())}, and the "
                "header has no name for it. Choose the columns to read with "
                f"{input_option('columns', 'NAME,NAME')}; this one is f{position}."
            )

    def _typed(self, cells: Any, column: pb.Column) -> Any:
        try:
            return convert(cells, column, self._dialect)
        except NotOfType as misfit:
            cell = cells[misfit.index].as_py()
            is_fraction = column.type == pb.INT and re.fullmatch(r"\s*-?\d*\.\d+\s*", cell)
            better = f"{column.name}:{'float' if is_fraction else 'string'}"
            raise BadInput(
                f"{self.place(misfit.index)}: column {column.name!r} holds {_TYPE_NAMES[column.type]}, but "
                f"here it has {excerpt(cell)}. A column has one type for the whole job: pass "
                f"{input_option('types', better)}, or {input_option('missing', 'TEXT')} if that means no "
                "value."
            ) from None
