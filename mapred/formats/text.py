"""Text lines in, and lines of key, tab, value out."""

from array import array
from collections.abc import Iterable, Iterator
from functools import cached_property
from itertools import pairwise
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc

from dfs.units import KIB
from mapred.formats.blocks import Block, Joined, LineCutter, gather
from mapred.formats.cells import as_text, concatenated, contains, first_containing, join_lines
from mapred.formats.errors import BadOutput, Place, excerpt
from mapred.formats.reading import Batch
from mapred.formats.source import Piece
from mapred.formats.writing import Column, Writer
from mapred.proto import formats_pb2 as pb

_RUN_BYTES = 16 * KIB
_WAY_OUT = "Pass --output-format jsonl, which can hold any text."


class LineBatch:
    """The Batch of text input. It also gives its lines as one block, for a command or a search."""

    def __init__(self, lines: Joined, mode: pb.LineMode) -> None:
        self._lines = lines
        self._mode = mode

    @cached_property
    def data(self) -> bytes:
        """The lines, each followed by one LF."""
        data = self._lines.utf8(validate=self._mode == pb.DECODED)
        return data.replace(b"\r\n", b"\n") if self._mode != pb.RAW and b"\r" in data else data

    def __len__(self) -> int:
        return self._lines.data.count(b"\n")

    def arrow(self) -> Any:
        bounds = pa.array([0, len(self.data) - 1], pa.int32()).buffers()[1]
        kind = pa.string() if self._mode == pb.DECODED else pa.binary()
        whole = pa.Array.from_buffers(kind, 1, [None, bounds, pa.py_buffer(self.data)])
        return pc.split_pattern(whole, "\n").values

    def objects(self) -> list[Any]:
        lines: list[Any]
        if self._mode == pb.DECODED:
            text = self._lines.text()
            lines = (text.replace("\r\n", "\n") if "\r" in text else text).split("\n")
        else:
            lines = self.data.split(b"\n")
        lines.pop()
        return lines

    def place(self, index: int) -> Place:
        return self._lines.line_place(index)

    def files(self) -> list[tuple[str, int]]:
        return self._lines.files(lambda data: data.count(b"\n"))


class BlockBatch:
    """Its records are runs of raw lines with their LFs, for code that need not split them all."""

    def __init__(self, block: Block) -> None:
        self._block = block
        self._bounds = [0]
        while self._bounds[-1] < len(block.data):
            self._bounds.append(block.data.find(b"\n", self._bounds[-1] + _RUN_BYTES) + 1 or len(block.data))

    def __len__(self) -> int:
        return len(self._bounds) - 1

    def arrow(self) -> Any:
        buffers = [None, pa.py_buffer(array("i", self._bounds)), pa.py_buffer(self._block.data)]
        return pa.Array.from_buffers(pa.binary(), len(self), buffers)

    def objects(self) -> list[Any]:
        return [self._block.data[start:end] for start, end in pairwise(self._bounds)]

    def place(self, index: int) -> Place:
        return self._block.place(self._bounds[index])

    def files(self) -> list[tuple[str, int]]:
        return [(self._block.path, len(self))]


def read_batches(spec: pb.InputSpec, pieces: Iterable[Piece], batch_bytes: int) -> Iterator[Batch]:
    cutter = LineCutter(spec, batch_bytes)
    blocks = (block for piece in pieces for block in cutter.blocks(piece))
    if spec.line_mode == pb.BLOCKS:
        return map(BlockBatch, blocks)
    return (LineBatch(Joined(group, spec.encoding), spec.line_mode) for group in gather(blocks, batch_bytes))


class TextWriter(Writer):
    def _write(self, keys: Column | None, values: Column | None) -> None:
        columns = [] if keys is None else [as_text(keys)]
        if values is not None:
            if columns and contains(columns[0], b"\t"):
                key = excerpt(first_containing(columns[0], b"\t"))
                raise BadOutput(f"The key {key} holds a tab, which ends a key in text output. {_WAY_OUT}")
            columns.append(as_text(values).fill_null(b"null"))
        for column in columns:
            if contains(column, b"\n"):
                text = excerpt(first_containing(column, b"\n"))
                raise BadOutput(f"{text} holds a newline, which ends a record in text output. {_WAY_OUT}")
        if len(columns) == 1:
            columns = [columns[0].fill_null(b"null")]
        self.write_bytes(concatenated(join_lines(columns, b"\t")))
