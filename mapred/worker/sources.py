"""A map's input files, read from the job's pinned copies (J9)."""

import io
from functools import cached_property

from dfs.client import Client, Reader
from dfs.errors import RackwiseError
from dfs.units import KIB
from mapred.formats import MemorySource, Source
from mapred.proto import jobs_pb2 as pb
from mapred.proto.task_pb2 import Piece

# When so little is left around a piece, one read serves both the piece and the end of its last record.
_READ_AHEAD_BYTES = 16 * KIB


class StoredSource:
    """A piece's whole file. The master sends only the extents around the piece; others are looked up."""

    def __init__(self, filesystem: Client, piece: Piece, locator: pb.Locator, near: Reader) -> None:
        self.path = piece.path
        self.size = piece.file_bytes
        self._filesystem = filesystem
        self._locator = locator
        self._near = near
        self._tail = b""

    def read(self, offset: int, length: int) -> bytes:
        start = offset - self._locator.extents_offset
        left_bytes = self._near.length - start
        if start < 0 or length > left_bytes:
            return self._whole.read(self._locator.stored_offset + offset, length)
        if left_bytes > _READ_AHEAD_BYTES:
            return self._near.read(start, length)
        if left_bytes > len(self._tail):
            self._tail = self._near.read(start)
        return self._tail[len(self._tail) - left_bytes :][:length]

    @cached_property
    def _whole(self) -> Reader:
        whole = self._filesystem.open(self._locator.stored)
        whole.name = self.path
        return whole


class PieceSources:
    """Opens each of an assignment's pieces once, in order. Small files are read ahead together."""

    def __init__(self, filesystem: Client, assignment: pb.Assignment) -> None:
        self._filesystem = filesystem
        self._chunks = {chunk.chunk_id: chunk for chunk in assignment.chunks}
        self._ranges = filesystem.read_many(
            filesystem.reader([extent], "a small input file", self._chunks)
            for extent in assignment.small_files
        )
        self._range = io.BytesIO()
        self._unopened = iter(assignment.spec.pieces)

    def open(self, piece: Piece) -> Source:
        if piece != next(self._unopened):
            raise AssertionError("pieces are opened once each, in order")
        if not piece.locator:
            return MemorySource(piece.path, self._read_small_file(piece))
        locator = pb.Locator.FromString(piece.locator)
        near = self._filesystem.reader(locator.extents, piece.path, self._chunks)
        return StoredSource(self._filesystem, piece, locator, near)

    def _read_small_file(self, piece: Piece) -> bytes:
        data = self._range.read(piece.file_bytes)
        while len(data) < piece.file_bytes:
            try:
                self._range = io.BytesIO(next(self._ranges))
            except RackwiseError as error:
                error.add_note(f"It is {piece.path}, or one of those after it")
                raise
            data += self._range.read(piece.file_bytes - len(data))
        return data
