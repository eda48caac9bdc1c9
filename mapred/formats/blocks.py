"""Cuts a range of a file into blocks of whole lines, for text, CSV and JSON Lines.

The range [start, end) owns the lines that follow the LFs in it, and the first line if `start` is 0. Each
line but the first follows exactly one LF, so ranges that tile a file own each line once (J2). A reader
never looks before its range, and looks past it only to finish its last line.
"""

import re
from bisect import bisect_right
from codecs import BOM_UTF8
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import accumulate, chain

from dfs.units import KIB, MIB, format_size
from mapred.formats.compression import compression_of, decompress
from mapred.formats.encoding import block_encoding, is_splittable, not_text, to_utf8
from mapred.formats.errors import BadInput, Place, input_option
from mapred.formats.options import max_record_bytes
from mapred.formats.source import Piece, Source, read_range
from mapred.proto import formats_pb2 as pb

READ_BYTES = MIB
# Past its range a reader is probably on another node's chunk, so it starts small and doubles.
FIRST_OVERRUN_BYTES = 4 * KIB

_UTF16_START = re.compile(rb"\xff\xfe.\0|\xfe\xff\0.|[ -~]\0[ -~]\0|\0[ -~]\0[ -~]", re.DOTALL)


@dataclass(slots=True)
class Block:
    """Consecutive lines of one file. The last one ends in LF, even if the file's does not."""

    data: bytes
    path: str
    offset: int
    # The number of its first line, where that is known.
    line: int | None = None

    def place(self, position: int) -> Place:
        line = self.line and self.line + self.data.count(b"\n", 0, position)
        return Place(self.path, self.offset + position, line)

    def part(self, start: int, end: int | None = None) -> Block:
        line = self.line and self.line + self.data.count(b"\n", 0, start)
        return Block(self.data[start:end], self.path, self.offset + start, line)


class Joined:
    """Blocks, perhaps of many files, as one run of bytes that remembers where each came from."""

    def __init__(self, blocks: Sequence[Block], encoding: str) -> None:
        self._blocks = blocks
        self._encoding = block_encoding(encoding)
        self.data = b"".join([block.data for block in blocks])

    def place(self, position: int) -> Place:
        starts = [0, *accumulate(len(block.data) for block in self._blocks[:-1])]
        index = bisect_right(starts, position) - 1
        return self._blocks[index].place(position - starts[index])

    def files(self, count: Callable[[bytes], int]) -> list[tuple[str, int]]:
        """Each block's file, and how many records `count` finds in the block."""
        return [(block.path, count(block.data)) for block in self._blocks]

    def line_place(self, index: int) -> Place:
        return self.place(len(self.data) - len(self.data.split(b"\n", index)[-1]))

    def text(self) -> str:
        try:
            return self.data.decode(self._encoding)
        except UnicodeDecodeError as error:
            near = self.data[max(self.data.rfind(b"\n", 0, error.start) + 1, error.start - 30) :]
            raise not_text(self.place(error.start), self._encoding, near.partition(b"\n")[0]) from None

    def recode(self, lines: bytes) -> bytes:
        """Some of these lines, already validated, as UTF-8."""
        return lines if self._encoding == "utf-8" else lines.decode(self._encoding).encode()

    def utf8(self, *, validate: bool = True) -> bytes:
        if self._encoding != "utf-8":
            return self.text().encode()
        if validate and not self.data.isascii():
            self.text()
        return self.data


def gather(blocks: Iterable[Block], batch_bytes: int) -> Iterator[list[Block]]:
    """Groups the blocks of small files. A block of nearly the full size stays alone, and is not copied."""
    group: list[Block] = []
    group_bytes = 0
    for block in blocks:
        group.append(block)
        group_bytes += len(block.data)
        if 2 * group_bytes >= batch_bytes:
            yield group
            group, group_bytes = [], 0
    if group:
        yield group


def too_long(place: Place, limit_bytes: int, other_cause: str = "") -> BadInput:
    return BadInput(
        f"{place}: this record is over the limit of {format_size(limit_bytes)}. "
        f"{other_cause}If it is meant to be that long, pass {input_option('max_record_size', 'SIZE')}."
    )


class LineCutter:
    """Makes the blocks of any number of pieces."""

    def __init__(self, spec: pb.InputSpec, block_bytes: int) -> None:
        self._encoding = spec.encoding
        self._splittable_encoding = is_splittable(spec.encoding)
        self._mode = spec.line_mode
        self._skip_header = spec.skip_header and spec.format != pb.CSV
        self._limit_bytes = max_record_bytes(spec)
        # A line that fits in one block then needs no check against the limit.
        self._block_bytes = min(block_bytes, self._limit_bytes)

    def is_stream(self, source: Source) -> bool:
        """Whether the file can only be read from its start, to its end."""
        return not self._splittable_encoding or compression_of(source.path) is not None

    def blocks(self, piece: Piece, read_bytes: int = READ_BYTES) -> Iterator[Block]:
        source, start, end = piece
        is_stream = self.is_stream(source)
        if start and is_stream:
            return
        if not (start or is_stream) and 0 < source.size <= min(end, self._block_bytes):
            data = source.read(0, source.size)
            block = self._top(Block(data if data.endswith(b"\n") else data + b"\n", source.path, 0), data)
            if block.data:
                yield block
            return
        read_bytes = max(read_bytes, self._block_bytes)
        if is_stream:
            yield from self._cut(self._stream(source, read_bytes), source.path, 0)
        elif start < end:
            yield from self._range(source, start, min(end, source.size), read_bytes)

    def _stream(self, source: Source, read_bytes: int) -> Iterator[bytes]:
        compressed = compression_of(source.path)
        chunks = (
            decompress(source, read_bytes) if compressed else read_range(source, 0, source.size, read_bytes)
        )
        return chunks if self._splittable_encoding else to_utf8(chunks, self._encoding, source.path)

    def _range(self, source: Source, start: int, end: int, read_bytes: int) -> Iterator[Block]:
        chunks = read_range(source, start, end, read_bytes)
        first = b""
        if start:
            for chunk in chunks:
                cut = chunk.find(b"\n") + 1
                start += cut or len(chunk)
                if cut:
                    first = chunk[cut:]
                    break
            else:
                return
        yield from self._cut(chain([first], chunks, _rest_of_line(source, end)), source.path, start)

    def _cut(self, chunks: Iterable[bytes], path: str, offset: int) -> Iterator[Block]:
        for data in self._whole_lines(chunks, path, offset):
            block = Block(data if data.endswith(b"\n") else data + b"\n", path, offset)
            if not offset:
                block = self._top(block, data)
            if block.data:
                yield block
            offset += len(data)

    def _whole_lines(self, chunks: Iterable[bytes], path: str, offset: int) -> Iterator[bytes]:
        unfinished: list[memoryview] = []
        unfinished_bytes = 0
        for chunk in chunks:
            view = memoryview(chunk)
            for low in range(0, len(chunk), self._block_bytes):
                high = min(low + self._block_bytes, len(chunk))
                first_end = chunk.find(b"\n", low, high)
                if unfinished_bytes + (high if first_end < 0 else first_end) - low > self._limit_bytes:
                    raise too_long(Place(path, offset), self._limit_bytes)
                if first_end >= 0:
                    cut = chunk.rfind(b"\n", low, high) + 1
                    yield b"".join([*unfinished, view[low:cut]])
                    offset += unfinished_bytes + cut - low
                    unfinished, unfinished_bytes, low = [], 0, cut
                unfinished.append(view[low:high])
                unfinished_bytes += high - low
        if unfinished_bytes:
            yield b"".join(unfinished)

    def _top(self, block: Block, as_stored: bytes) -> Block:
        """A file's first block, without what comes before its first record."""
        block.line = 1
        if self._mode not in (pb.RAW, pb.BLOCKS):
            if not self._encoding and _UTF16_START.match(as_stored):
                raise BadInput(
                    f"{block.place(0)}: this looks like UTF-16, and text is UTF-8 unless the job says "
                    f"otherwise. Pass {input_option('encoding', 'utf-16')} "
                    "(utf-16-le or utf-16-be if the file has no byte-order mark)."
                )
            if self._mode == pb.DECODED and b"\n" not in as_stored:
                # A file with no LF at all ends its lines with CR, as old Macs and their Excel do.
                block.data = as_stored.removesuffix(b"\r").replace(b"\r", b"\n") + b"\n"
            if as_stored.startswith(BOM_UTF8):
                block = block.part(len(block.data) if as_stored == BOM_UTF8 else len(BOM_UTF8))
        return block.part(block.data.find(b"\n") + 1) if self._skip_header else block


def _rest_of_line(source: Source, offset: int) -> Iterator[bytes]:
    step_bytes = FIRST_OVERRUN_BYTES
    while offset < source.size:
        chunk = source.read(offset, min(step_bytes, source.size - offset))
        cut = chunk.find(b"\n") + 1
        yield chunk[: cut or None]
        if cut:
            return
        offset += len(chunk)
        step_bytes = min(2 * step_bytes, READ_BYTES)
