"""What each run of a mapper reads, under Hadoop's input formats.

A task may hold many small files, where Hadoop starts a mapper for each. Mappers rely on that: they read the
file's name from the environment once, or drop their first line. So here too each piece gets a run of its own,
unless the job asks for CombineTextInputFormat, under which Hadoop too feeds many files to one mapper.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from itertools import chain, islice

import numpy as np
import pyarrow as pa

from mapred import formats
from mapred.formats.blocks import Block, Joined, LineCutter, gather
from mapred.formats.text import LineBatch
from mapred.frontends.streaming.environment import TaskEnvironment
from mapred.frontends.streaming.jobconf import InputFormat, JobConf
from mapred.frontends.streaming.lines import as_block, cut, lengths, split_lines
from mapred.frontends.streaming.process import block_bytes
from mapred.task.inputs import MapInput


@dataclass(frozen=True)
class Lines:
    data: bytes
    """Whole lines, each ending in LF."""
    place: Callable[[int], object]
    """Where the line of that index came from."""


@dataclass(frozen=True)
class Feed:
    path: str
    batches: Iterator[Lines]

    def blocks(self) -> Iterator[bytes]:
        return (lines.data for lines in self.batches)

    def unknown_place(self, index: int) -> str:
        """A command does not say which line it was at."""
        return f"an unknown place in {self.path}"


class Feeder:
    def __init__(self, inputs: MapInput, conf: JobConf, batch_bytes: int) -> None:
        self._inputs = inputs
        self._conf = conf
        self._spec = inputs.task.plan.inputs[0].spec
        self._batch_bytes = min(batch_bytes, block_bytes(inputs.task))
        self._cutter = LineCutter(self._spec, self._batch_bytes)

    def feeds(self, environment: TaskEnvironment) -> Iterator[Feed]:
        """The environment describes each from when it is given until the next is asked for."""
        pieces = self._inputs.task.spec.pieces
        if not pieces:
            yield Feed("the empty input", iter(()))
        elif self._conf.input_format is InputFormat.COMBINED_TEXT:
            parts = (formats.Piece(source, piece.start, piece.end) for piece, source in self._inputs.files())
            yield Feed(f"the files from {pieces[0].path} to {pieces[-1].path}", self._read_together(parts))
            return
        for piece, source in self._inputs.files():
            environment.enter_piece(piece)
            part = formats.Piece(source, piece.start, piece.end)
            if self._conf.input_format is InputFormat.N_LINE:
                yield from self._n_line_feeds(part)
            else:
                yield Feed(piece.path, self._read(part))

    def _read(self, piece: formats.Piece) -> Iterator[Lines]:
        for block in self._cutter.blocks(piece):
            batch = LineBatch(Joined([block], self._spec.encoding), self._spec.line_mode)
            yield Lines(self._as_records(batch.data, block), batch.place)

    def _read_together(self, pieces: Iterator[formats.Piece]) -> Iterator[Lines]:
        if not self._conf.ignores_input_key:
            yield from chain.from_iterable(map(self._read, pieces))
            return
        for blocks in gather(chain.from_iterable(map(self._cutter.blocks, pieces)), self._batch_bytes):
            batch = LineBatch(Joined(blocks, self._spec.encoding), self._spec.line_mode)
            yield Lines(batch.data, batch.place)

    def _as_records(self, data: bytes, block: Block) -> bytes:
        """A record's key is the text before a separator, or else the line's offset in its file."""
        conf = self._conf
        if conf.input_format is InputFormat.KEY_VALUE:
            keys, values = cut(split_lines(data), conf.input_separator)
            columns = [keys, values.fill_null(b"")]
        elif conf.ignores_input_key:
            return data
        else:
            sizes = lengths(split_lines(block.data)) + 1
            offsets = pa.array(block.offset + np.cumsum(sizes) - sizes)
            columns = [offsets.cast(pa.string()), split_lines(data)]
        return bytes(as_block(columns[1:] if conf.ignores_input_key else columns, conf.map_input_separator))

    def _n_line_feeds(self, piece: formats.Piece) -> Iterator[Feed]:
        """A feed for each N lines of the file, of which the piece has the first."""
        source, start, _ = piece
        count = self._conf.lines_per_map
        lines_before = self._count_lines(formats.Piece(source, 0, start)) if start and count > 1 else 0
        left_over = -lines_before % count
        onward = self._read(formats.Piece(source, start, source.size))
        lines = islice(chain.from_iterable(batch.data.split(b"\n")[:-1] for batch in onward), left_over, None)
        for _ in range(left_over, self._count_lines(piece), count):
            group = Lines(b"\n".join([*islice(lines, count), b""]), lambda _: source.path)
            yield Feed(source.path, iter([group]))

    def _count_lines(self, piece: formats.Piece) -> int:
        return sum(block.data.count(b"\n") for block in self._cutter.blocks(piece))
