"""A map's input files, read from the job's pinned copies (J9)."""

from collections.abc import Iterator
from functools import cached_property

from dfs.client import Client, Reader
from dfs.units import KIB
from mapred.formats import MemorySource, Source
from mapred.proto import jobs_pb2 as pb
from mapred.proto.task_pb2 import Piece

_SMALL_FILE_BYTES = 256 * KIB


class StoredSource:
    """A piece's whole file. The master sends only the extents around the piece; others are looked up."""

    def __init__(self, filesystem: Client, piece: Piece, locator: pb.Locator, near: Reader) -> None:
        self.path = piece.path
        self.size = piece.file_bytes
        self._filesystem = filesystem
        self._locator = locator
        self._near = near

    def read(self, offset: int, length: int) -> bytes:
        start = offset - self._locator.extents_offset
        if start >= 0 and start + length <= self._near.length:
            return self._near.read(start, length)
        return self._whole.read(self._locator.stored_offset + offset, length)

    @cached_property
    def _whole(self) -> Reader:
        whole = self._filesystem.open(self._locator.stored)
        whole.name = self.path
        return whole


class PieceSources:
    """Opens an assignment's pieces. Small files are read ahead together, since many share a chunk."""

    def __init__(self, filesystem: Client, assignment: pb.Assignment) -> None:
        self._filesystem = filesystem
        self._chunks = {chunk.chunk_id: chunk for chunk in assignment.chunks}
        self._small = [piece for piece in assignment.spec.pieces if _is_small_file(piece)]
        self._next = 0
        self._contents: Iterator[bytes] = filesystem.read_many(
            self._reader(piece, pb.Locator.FromString(piece.locator)) for piece in self._small
        )

    def open(self, piece: Piece) -> Source:
        if self._next < len(self._small) and piece == self._small[self._next]:
            self._next += 1
            return MemorySource(piece.path, next(self._contents))
        locator = pb.Locator.FromString(piece.locator)
        return StoredSource(self._filesystem, piece, locator, self._reader(piece, locator))

    def _reader(self, piece: Piece, locator: pb.Locator) -> Reader:
        return self._filesystem.reader(locator.extents, piece.path, self._chunks)


def _is_small_file(piece: Piece) -> bool:
    return piece.end - piece.start == piece.file_bytes <= _SMALL_FILE_BYTES
