"""Reading a list of extents: a file as it was when it was opened, or a job's pinned input."""

import bisect
import io
import itertools
import os
import random
import threading
import time
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any
lazy from concurrent.futures import ThreadPoolExecutor, as_completed

from dfs.chunks.fetch import Unreadable
from dfs.chunks.log import BLOCK_BYTES, chunk_name
from dfs.client.context import Context, Progress
from dfs.errors import Conflict, Corrupt, InvalidRequest, Unavailable
from dfs.proto.master_pb2 import ChunkLocation, Extent, FileStatus
from dfs.units import MIB

# Long enough for nodes to restart and report; short enough that a command fails within a minute.
PATIENCE_S = 15.0
_CHUNKS_AT_ONCE = 3
_LOCATED_AT_ONCE = 256
_WINDOW_BYTES = 16 * MIB
_WINDOW_FILES = 4096


class Reader:
    """Every byte is verified before it is returned. Safe to share between threads."""

    def __init__(
        self,
        context: Context,
        extents: Sequence[Extent],
        chunks: Mapping[int, ChunkLocation],
        name: str,
        status: FileStatus | None = None,
    ) -> None:
        self.name = name
        self.extents = extents
        self._status = status
        self._context = context
        self._given = chunks
        self._located: dict[int, ChunkLocation] = {}
        self._starts = [0, *itertools.accumulate(extent.length for extent in extents)]
        self.length = self._starts[-1]

    @property
    def status(self) -> FileStatus:
        return self._status or FileStatus(path=self.name, length=self.length)

    def blocks(self, offset: int = 0, length: int | None = None) -> Iterator[memoryview]:
        """A range, cut short at the end of the file, in pieces of at most 1 MiB that the caller may keep."""
        if offset < 0 or (length or 0) < 0:
            raise InvalidRequest(f"cannot read {self.name} with a negative offset or length")
        end = self.length if length is None else min(offset + length, self.length)
        while offset < end:
            index = bisect.bisect_right(self._starts, offset) - 1
            extent, count = self.extents[index], min(end, self._starts[index + 1]) - offset
            self._locate_from(index)
            yield from self.chunk_blocks(extent.chunk_id, extent.offset + offset - self._starts[index], count)
            offset += count

    def read(self, offset: int = 0, length: int | None = None) -> bytes:
        blocks = self.blocks(offset, length)
        first = list(itertools.islice(blocks, 2))
        if len(first) == 1 and type(whole := first[0].obj) is bytes and len(whole) == len(first[0]):
            return whole
        collected = io.BytesIO()
        collected.writelines(itertools.chain(first, blocks))
        return collected.getvalue()

    def readinto(self, offset: int, buffer: Any) -> int:
        view, filled = memoryview(buffer).cast("B"), 0
        for block in self.blocks(offset, len(view)):
            view[filled : filled + len(block)] = block
            filled += len(block)
        return filled

    def copy_to_fd(self, descriptor: int, progress: Progress | None = None) -> None:
        """Write the whole to a regular file, each byte at its own offset, several chunks at a time."""
        failed = threading.Event()
        shares = min(_CHUNKS_AT_ONCE, len(self.extents))

        def copy(share: int) -> None:
            for index in range(share, len(self.extents), shares):
                offset = self._starts[index]
                for block in self.blocks(offset, self.extents[index].length):
                    if failed.is_set():
                        return
                    offset += _write_all(descriptor, block, offset)
                    if progress:
                        progress(len(block))

        if shares == 1:
            copy(0)
        elif shares:
            with ThreadPoolExecutor(shares, "get") as threads:
                try:
                    for copying in as_completed([threads.submit(copy, share) for share in range(shares)]):
                        copying.result()
                finally:
                    failed.set()

    def chunk_blocks(self, chunk_id: int, offset: int, length: int) -> Iterator[memoryview]:
        """A range of a chunk. When no replica delivers, the master is asked again where they are."""
        end, stuck_since, pause_s = offset + length, time.monotonic(), 0.0
        while offset < end:
            chunk = self._location(chunk_id) or self._locate([chunk_id])
            try:
                for block in self._fetch(chunk, offset, end):
                    yield block
                    offset, stuck_since, pause_s = offset + len(block), time.monotonic(), 0.0
            except Unreadable as failure:
                time.sleep(pause_s)
                self._give_up_if_hopeless(chunk, self._locate([chunk_id]), failure, stuck_since)
                pause_s = min(2 * pause_s + 0.05, 1.0)

    def _fetch(self, chunk: ChunkLocation, offset: int, end: int) -> Iterator[memoryview]:
        context = self._context
        sources = sorted(chunk.replicas, key=lambda replica: context.distance(replica) + random.random())
        sources += chunk.fallbacks
        distances = {replica.node: context.distance(replica) for replica in sources}
        for blocks in context.fetcher.fetch(chunk.chunk_id, sources, offset, end):
            wanted = blocks.data[max(offset - blocks.offset, 0) : end - blocks.offset]
            context.count_read(distances[blocks.node], len(wanted))
            yield wanted

    def _give_up_if_hopeless(
        self, tried: ChunkLocation, latest: ChunkLocation, failure: Unreadable, stuck_since: float
    ) -> None:
        where = f"chunk {chunk_name(tried.chunk_id)} of {self.name}"
        if not latest.replication:
            raise Conflict(f"{where} is gone: the file was deleted for good while it was being read")
        if (
            failure.is_damage
            and _places(latest) <= _places(tried)
            and len(_places(tried)) >= latest.replication
        ):
            raise Corrupt(f"every replica of {where} is damaged ({failure}); see `dfs fsck`")
        if time.monotonic() - stuck_since > PATIENCE_S and _places(latest) <= _places(tried):
            raise Unavailable(f"cannot read {where} ({failure}); `cluster status` shows what is down")

    def _location(self, chunk_id: int) -> ChunkLocation | None:
        return self._located.get(chunk_id) or self._given.get(chunk_id)

    def _locate_from(self, index: int) -> None:
        if not self._location(self.extents[index].chunk_id):
            self._locate([extent.chunk_id for extent in self.extents[index : index + _LOCATED_AT_ONCE]])

    def _locate(self, chunk_ids: Sequence[int]) -> ChunkLocation:
        self._located.update(self._context.namespace.locate_chunks(chunk_ids))
        return self._located[chunk_ids[0]]


def read_many(readers: Iterable[Reader]) -> Iterator[bytes]:
    """The content of each, in order. Neighbours in a packed chunk are fetched together."""
    window: list[Reader] = []
    window_bytes = 0
    for reader in readers:
        window.append(reader)
        window_bytes += reader.length
        if window_bytes >= _WINDOW_BYTES or len(window) >= _WINDOW_FILES:
            yield from _read_window(window)
            window, window_bytes = [], 0
    yield from _read_window(window)


def _read_window(readers: Sequence[Reader]) -> Iterator[bytes]:
    by_chunk: defaultdict[int, list[tuple[int, int, int]]] = defaultdict(list)
    for index, reader in enumerate(readers):
        if len(reader.extents) == 1 and 0 < reader.length <= MIB:
            extent = reader.extents[0]
            by_chunk[extent.chunk_id].append((extent.offset, extent.offset + extent.length, index))
    contents: dict[int, bytes] = {}
    for chunk_id, ranges in by_chunk.items():
        for run in _runs(sorted(ranges)):
            start, end = run[0][0], max(end for _, end, _ in run)
            data = b"".join(readers[run[0][2]].chunk_blocks(chunk_id, start, end - start))
            contents.update((index, data[first - start : last - start]) for first, last, index in run)
    for index, reader in enumerate(readers):
        yield contents.pop(index) if index in contents else reader.read()


def _runs(ranges: Sequence[tuple[int, int, int]]) -> list[list[tuple[int, int, int]]]:
    runs = [[ranges[0]]]
    for before, after in itertools.pairwise(ranges):
        if after[0] - before[1] > BLOCK_BYTES:
            runs.append([])
        runs[-1].append(after)
    return runs


def _places(chunk: ChunkLocation) -> set[str]:
    return {replica.address for replica in (*chunk.replicas, *chunk.fallbacks)}


def _write_all(descriptor: int, block: memoryview, offset: int) -> int:
    written = 0
    while written < len(block):
        written += os.pwrite(descriptor, block[written:], offset + written)
    return written
