"""Turning a stream of bytes into sealed chunks that no file refers to yet.

A chunk is sent whole, and kept until every replica has synced it. If its chain breaks, the chunk is abandoned
and the same bytes go to a new one. The chunks belong to a hold, which expires if this process dies.
"""

import bisect
import os
import stat
from collections.abc import Callable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor, wait
from typing import Any

from dfs.chunks import log
from dfs.chunks.chain import ChainBroken, Link
from dfs.chunks.stored import PIECE_BYTES
from dfs.client.attempts import Attempts
from dfs.client.context import Context, Progress, ReducedDurability
from dfs.client.descriptors import pieces_from
from dfs.client.holds import Hold
from dfs.client.namespace import new_request_id
from dfs.errors import Conflict
from dfs.proto import master_pb2 as pb
from dfs.proto.chunk_pb2 import Piece, Request, Store
from dfs.units import KIB, MIB

_CHUNKS_AT_ONCE = 3
# Chunks from memory stay there until they are synced, so fewer of those are under way.
_BUFFERED_BYTES_AT_ONCE = 64 * MIB
_WORTH_NOT_COPYING_BYTES = 256 * KIB
_WORTH_NOT_BUFFERING_BYTES = 8 * MIB
_WORTH_NOT_CACHING_BYTES = 8 * MIB
_STOPPING_S = 1.0

Pieces = Callable[[], Iterator[memoryview]]


class Staging:
    """For one thread at a time."""

    def __init__(
        self, context: Context, replication: int, progress: Progress | None = None, uncached: bool = False
    ) -> None:
        self.hold = Hold(context.caller)
        self.path = ""
        """What errors and warnings name."""
        self.position = 0
        self.shortfall: ReducedDurability | None = None
        self.progress = progress
        self._context = context
        self._replication = replication
        self._uncached = uncached
        self._buffered: list[memoryview] = []
        self._tail = bytearray()
        self._starts = [0]
        self._chunks: list[Future[pb.FinishChunk]] = []
        self._awaited = 0
        self._senders: ThreadPoolExecutor | None = None

    @property
    def buffered_bytes(self) -> int:
        return self.position - self._starts[-1]

    def write(self, data: Any, frozen: bool = False) -> int:
        """Bytes that will not change are kept without a copy. Only a chunk's last block is ever short."""
        view, frozen = memoryview(data).cast("B"), frozen or type(data) is bytes
        length, chunk_bytes = len(view), self._context.chunk_bytes if view else 0
        while view:
            if self.buffered_bytes == chunk_bytes:
                self.cut(length if type(data) is bytes else 0)
            taken = self._buffer(view[: min(chunk_bytes - self.buffered_bytes, PIECE_BYTES)], frozen)
            self.position += taken
            view = view[taken:]
        return length

    def write_from(self, descriptor: int) -> None:
        """Everything from the descriptor's position on. A large regular file is not buffered."""
        status = os.fstat(descriptor)
        if stat.S_ISREG(status.st_mode) and status.st_size >= _WORTH_NOT_BUFFERING_BYTES:
            self.cut()
            chunk_bytes = self._context.chunk_bytes
            for offset in range(os.lseek(descriptor, 0, os.SEEK_CUR), status.st_size, chunk_bytes):
                length = min(chunk_bytes, status.st_size - offset)
                self.position += length
                self._start(self._file_range(descriptor, offset, length), _CHUNKS_AT_ONCE)
            self._await(0)
            os.lseek(descriptor, status.st_size, os.SEEK_SET)
        for data in pieces_from(descriptor):
            self.write(data)

    def cut(self, borrowed_bytes: int = 0) -> None:
        """End the current chunk, and send it in the background. The caller's own bytes cost no memory."""
        if self.buffered_bytes:
            budget_bytes = max(_BUFFERED_BYTES_AT_ONCE, borrowed_bytes)
            at_once = min(max(budget_bytes // self.buffered_bytes, 1), _CHUNKS_AT_ONCE)
            self._start(self._take_buffered(), at_once)

    def finish(self) -> list[pb.FinishChunk]:
        """Wait until every byte is durable."""
        if self.buffered_bytes:
            last: Future[pb.FinishChunk] = Future()
            last.set_result(self._store(self._take_buffered(), self.buffered_bytes, self.path))
            self._chunks.append(last)
            self._starts.append(self.position)
        return [chunk.result() for chunk in self._chunks]

    def extents(self, chunks: list[pb.FinishChunk], start: int, end: int) -> list[pb.Extent]:
        """Where a range of the stream is, given what `finish` returned."""
        extents = []
        while start < end:
            index = bisect.bisect_right(self._starts, start) - 1
            length = min(end, self._starts[index + 1]) - start
            offset = start - self._starts[index]
            extents.append(pb.Extent(chunk_id=chunks[index].chunk_id, offset=offset, length=length))
            start += length
        return extents

    def end(self) -> None:
        """Stop sending, and let go of whatever no file has come to refer to."""
        self.hold.ended.set()
        self._buffered, self._tail = [], bytearray()
        if self._senders:
            self._senders.shutdown(wait=False, cancel_futures=True)
            # One that is waiting for an absent master gives up when the client is closed, and sends nothing.
            wait([chunk for chunk in self._chunks if not chunk.done()], _STOPPING_S)
        self.hold.release()

    def _buffer(self, part: memoryview, frozen: bool) -> int:
        """Takes some of the leading bytes, and says how many."""
        if not frozen or len(part) < _WORTH_NOT_COPYING_BYTES:
            part = part[: PIECE_BYTES - len(self._tail)]
        elif to_end_of_block := -len(self._tail) % log.BLOCK_BYTES:
            part = part[:to_end_of_block]
        else:
            self._close_tail()
            self._buffered.append(part[: len(part) - len(part) % log.BLOCK_BYTES])
            return len(self._buffered[-1])
        self._tail += part
        if len(self._tail) == PIECE_BYTES:
            self._close_tail()
        return len(part)

    def _close_tail(self) -> None:
        if self._tail:
            self._buffered.append(memoryview(self._tail))
            self._tail = bytearray()

    def _take_buffered(self) -> Pieces:
        self._close_tail()
        pieces, self._buffered = self._buffered, []
        return pieces.__iter__

    def _file_range(self, descriptor: int, start: int, length: int) -> Pieces:
        path = self.path

        def pieces() -> Iterator[memoryview]:
            buffer = memoryview(bytearray(min(PIECE_BYTES, length)))
            offset, end = start, start + length
            while offset < end:
                if not (count := os.preadv(descriptor, [buffer[: end - offset]], offset)):
                    raise Conflict(f"the source of {path} shrank while it was being read; try again")
                yield buffer[:count]
                offset += count

        return pieces

    def _start(self, pieces: Pieces, at_once: int) -> None:
        if not self._senders:
            self._senders = ThreadPoolExecutor(_CHUNKS_AT_ONCE, "put")
            self.hold.start_renewing()
        self._await(at_once - 1)
        self._chunks.append(self._senders.submit(self._store, pieces, self.buffered_bytes, self.path))
        self._starts.append(self.position)

    def _await(self, most_under_way: int) -> None:
        while len(self._chunks) - self._awaited > most_under_way:
            self._chunks[self._awaited].result()
            self._awaited += 1

    def _store(self, pieces: Pieces, length: int, path: str) -> pb.FinishChunk:
        attempts, told_bytes = Attempts(path, self._context.failed_writes), 0
        while True:
            try:
                chunk = self._allocate(path)
            except OSError as error:
                attempts.master_refused(error)
                continue
            try:
                for sent_bytes in self._send(chunk, pieces, length, attempts.hop_timeout_s):
                    if self.progress and sent_bytes > told_bytes:
                        self.progress(sent_bytes - told_bytes)
                        told_bytes = sent_bytes
            except ChainBroken as failure:
                attempts.chain_broke(failure)
                continue
            self.shortfall = self.shortfall or self._context.shortfall(path, chunk)
            nodes = [replica.node for replica in chunk.replicas]
            return pb.FinishChunk(chunk_id=chunk.chunk_id, length=length, nodes=nodes)

    def _allocate(self, path: str) -> pb.ChunkLocation:
        request = pb.AllocateRequest(
            request_id=new_request_id(),
            hold=self.hold.keeping(),
            count=1,
            placement=self._context.placement(self._replication),
            path=path,
        )
        chunk = self._context.caller.call("AllocateChunks", request, pb.ChunkLocations).chunks[0]
        self.hold.is_taken = True
        return chunk

    def _send(
        self, chunk: pb.ChunkLocation, pieces: Pieces, length: int, hop_timeout_s: float
    ) -> Iterator[int]:
        """Yields how much has been sent."""
        with Link(self._context.pool, chunk.replicas, hop_timeout_s) as link:
            uncached = self._uncached and length >= _WORTH_NOT_CACHING_BYTES
            store = Store(downstream=link.downstream(), max_bytes=length, uncached=uncached)
            link.send(Request(chunk_id=chunk.chunk_id, store=store))
            offset = 0
            for data in pieces():
                if self.hold.ended.is_set():
                    raise Conflict("the upload was abandoned")
                entries = log.batch_entries(offset, len(data), log.block_checksums(data))
                offset += len(data)
                link.send(Piece(entries=entries, last=offset == length), data)
                yield offset
            link.finish()
