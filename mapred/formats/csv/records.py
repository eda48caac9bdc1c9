"""Cuts a range of a CSV file into blocks of whole records, though a quoted cell may hold newlines.

A range owns the records that start on the lines it owns. To know whether its first line starts inside
quotes, it looks back for a quote that settles the matter (see quotes.py). If there is no quote nearby and
the line looks like a record, it assumes not, rather than read other nodes' chunks. The assumption is
never trusted: the range before knows the truth where it ends, makes the same assumption there, and fails
the job if the two differ. The first range assumes nothing, so a job that succeeds has every record once (J2).
"""

from collections.abc import Iterable, Iterator
from itertools import chain

import numpy as np

from dfs.units import KIB, MIB
from mapred.formats.blocks import FIRST_OVERRUN_BYTES, Block, LineCutter, too_long
from mapred.formats.csv.layout import Layout, LayoutFinder
from mapred.formats.csv.quotes import QuoteScan, Syntax
from mapred.formats.errors import BadInput, Place, input_option
from mapred.formats.options import max_record_bytes
from mapred.formats.source import MemorySource, Piece, Source
from mapred.proto import formats_pb2 as pb

_LOOK_BACK_BYTES = 64 * KIB
_SUSPICIOUS_LOOK_BACK_BYTES = 16 * MIB
_SMALL_FILE_BYTES = 64 * KIB

_PLAIN_QUOTES = f"If quotes are plain text in this file, pass {input_option('quote', 'none')}."


class RecordCutter:
    def __init__(self, spec: pb.InputSpec, block_bytes: int) -> None:
        self._lines = LineCutter(spec, block_bytes)
        self._few_lines = LineCutter(spec, FIRST_OVERRUN_BYTES)
        self._layouts = LayoutFinder(spec)
        self._limit_bytes = max_record_bytes(spec)
        self._look_back_bytes = spec.csv.max_quoted_bytes or _LOOK_BACK_BYTES

    def blocks(self, piece: Piece) -> Iterator[tuple[Layout, Block]]:
        source, start, end = piece
        if not start and 0 < source.size <= min(end, _SMALL_FILE_BYTES):
            source = MemorySource(source.path, source.read(0, source.size))
        lines = self._lines.blocks(Piece(source, start, end))
        first = next(lines, None)
        if first is None or (found := self._layouts.find(source, None if start else first)) is None:
            return
        layout, floor = found
        inside = self._starts_inside(source, first.offset, layout, floor)
        assembler = _Assembler(layout.syntax, inside, self._limit_bytes)
        offset = 0
        for block in _from_offset(chain([first], lines), floor):
            offset = block.offset + len(block.data)
            if records := assembler.add(block):
                yield layout, records
        if 0 < offset < source.size and not self._lines.is_stream(source):
            if self._starts_inside(source, offset, layout, floor) != assembler.inside:
                raise _wrong_assumption(assembler.open_record or Place(source.path, offset))
            if records := assembler.finish(self._lines_from(source, offset)):
                yield layout, records
        if assembler.open_record:
            raise BadInput(
                f"{assembler.open_record}: a quote opens in this record and is never closed. {_PLAIN_QUOTES}"
            )

    def _lines_from(self, source: Source, offset: int) -> Iterator[Block]:
        return self._few_lines.blocks(Piece(source, offset - 1, source.size), 0)

    def _starts_inside(self, source: Source, offset: int, layout: Layout, floor: int) -> bool:
        """Whether the line at `offset` is taken to start inside quotes. `floor` is the first record."""
        if offset <= floor or not layout.syntax.quote:
            return False
        furthest_bytes = max(self._look_back_bytes, _SUSPICIOUS_LOOK_BACK_BYTES)
        window_bytes = min(FIRST_OVERRUN_BYTES, self._look_back_bytes)
        while True:
            low = max(floor, offset - window_bytes)
            window = source.read(low, offset - low)
            # The window may start in the middle of a run of quotes.
            scan = QuoteScan(window if low == floor else window.lstrip(layout.syntax.quote), layout.syntax)
            if scan.is_decisive or low == floor or window_bytes >= furthest_bytes:
                return scan.ends_inside
            quiet = window_bytes >= self._look_back_bytes and not scan.has_odd_runs
            if quiet and self._looks_like_record(source, offset, layout):
                return False
            window_bytes = min(16 * window_bytes, furthest_bytes)

    def _looks_like_record(self, source: Source, offset: int, layout: Layout) -> bool:
        line = next(self._lines_from(source, offset)).data.lstrip(b"\r\n").partition(b"\n")[0]
        return line.count(layout.syntax.delimiter) == layout.width - 1


class _Assembler:
    """Turns blocks of lines into blocks of records."""

    def __init__(self, syntax: Syntax, inside: bool, limit_bytes: int) -> None:
        self.inside = inside
        self._syntax = syntax
        self._limit_bytes = limit_bytes
        # The lines so far of a record that is still open. One that began before the range is not kept.
        self._open: list[Block] = []
        self._open_bytes = 0

    @property
    def open_record(self) -> Place | None:
        return self._open[0].place(0) if self._open else None

    def add(self, block: Block, *, only_open_record: bool = False) -> Block | None:
        if not self.inside and not self._syntax.has_quotes(block.data):
            return block
        scan = QuoteScan(block.data, self._syntax, self.inside)
        ends = scan.record_ends()[: 1 if only_open_record else None]
        cut = int(ends[-1]) if len(ends) else 0
        stray = scan.stray_text()
        if stray is not None and not (only_open_record and 0 < cut <= stray):
            raise BadInput(
                f"{block.place(stray)}: text follows the quote that closes a cell. {_PLAIN_QUOTES}"
            )
        is_foreign = self.inside and not self._open
        self.inside = scan.ends_inside
        if is_foreign and not cut:
            return None
        records = None
        if cut:
            low = int(ends[0]) if is_foreign else 0
            self._check_lengths(block, ends)
            records = _joined([*self._open, block.part(low, cut)])
            self._open, self._open_bytes = [], 0
        if cut < len(block.data) and not (only_open_record and cut):
            self._open.append(block.part(cut))
            self._open_bytes += len(block.data) - cut
            if self._open_bytes > self._limit_bytes:
                raise self._too_long(self._open[0].place(0))
        return records if records and records.data else None

    def finish(self, following: Iterable[Block]) -> Block | None:
        """Completes the open record, if there is one, from the lines after the range."""
        for block in following if self._open else ():
            if record := self.add(block, only_open_record=True):
                return record
        return None

    def _check_lengths(self, block: Block, ends: np.ndarray) -> None:
        if self._open_bytes + len(block.data) > self._limit_bytes:
            lengths = np.diff(ends, prepend=-self._open_bytes) - 1
            for index in np.flatnonzero(lengths > self._limit_bytes):
                start = int(ends[index - 1]) if index else 0
                raise self._too_long((not index and self.open_record) or block.place(start))

    def _too_long(self, place: Place) -> BadInput:
        return too_long(place, self._limit_bytes, "A quote in it may lack its closing quote. ")


def _joined(blocks: list[Block]) -> Block:
    first = blocks[0]
    return Block(b"".join([block.data for block in blocks]), first.path, first.offset, first.line)


def _from_offset(blocks: Iterable[Block], offset: int) -> Iterator[Block]:
    for block in blocks:
        if block.offset >= offset:
            yield block
        elif block.offset + len(block.data) > offset:
            yield block.part(offset - block.offset)


def _wrong_assumption(place: Place) -> BadInput:
    return BadInput(
        f"{place}: a quoted cell here is so long that the next task cannot tell where it began. "
        f"Pass {input_option('max_quoted_size', 'SIZE')} with at least its length. "
        "If there is no such cell, a quote lacks its closing quote."
    )
