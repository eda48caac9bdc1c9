"""Reading a replica's two files, for its chunkserver and for tasks on the same node."""

import bisect
import contextlib
import os
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from dfs.chunks import log
from dfs.chunks.log import ENTRY_BYTES, Entry, chunk_name
from dfs.errors import Corrupt
from dfs.units import MIB

REPLICAS_FOLDER = "replicas"
DATA = ".data"
LOG = ".log"
# Small enough to stay in a core's cache from the socket to the checksum to the next socket.
PIECE_BYTES = MIB
_ENTRIES_PER_READ = 2048


class Span(NamedTuple):
    """Consecutive whole blocks."""

    entries: bytes
    offset: int
    length: int


class StoredReplica:
    """The files as they are on disk. Appends, cuts and replacements may go on meanwhile."""

    def __init__(self, disk_root: Path, chunk_id: int) -> None:
        stem = f"{disk_root}/{REPLICAS_FOLDER}/{chunk_name(chunk_id)}"
        with contextlib.ExitStack() as opened:
            self._log = os.open(stem + LOG, os.O_RDONLY)
            opened.callback(os.close, self._log)
            self.data = os.open(stem + DATA, os.O_RDONLY)
            opened.callback(os.close, self.data)
            log.check_header(os.pread(self._log, ENTRY_BYTES, 0), chunk_id)
            self._opened = opened.pop_all()
        self.data_bytes = os.fstat(self.data).st_size
        self.log_bytes = os.fstat(self._log).st_size
        self._entry_count = self.log_bytes // ENTRY_BYTES - 1

    def __enter__(self) -> StoredReplica:
        return self

    def __exit__(self, *_: object) -> None:
        self._opened.close()

    def entries(self, first: int = 0, count: int | None = None) -> bytes:
        count = self._entry_count - first if count is None else count
        return os.pread(self._log, max(count, 0) * ENTRY_BYTES, (first + 1) * ENTRY_BYTES)

    def log_after(self, entry_count: int) -> bytes:
        start = (entry_count + 1) * ENTRY_BYTES
        return os.pread(self._log, max(self.log_bytes - start, 0), start)

    def require_data(self, length: int) -> None:
        if self.data_bytes < length:
            raise Corrupt("its data is shorter than its log")

    def sealed_length(self) -> int | None:
        last = self._entry(self._entry_count - 1) if self._entry_count else None
        return last.offset if last and last.flags & log.SEAL else None

    def entries_before(self, offset: int) -> int:
        """How many blocks end at or before `offset`."""
        # No block is longer than BLOCK_BYTES, and in an uploaded chunk hardly any is shorter.
        fewest = min(offset // log.BLOCK_BYTES, self._entry_count)
        if _block_end(self._entry(fewest)) > offset:
            return fewest
        indexes = range(self._entry_count)
        return bisect.bisect_right(indexes, offset, fewest, key=lambda index: _block_end(self._entry(index)))

    def spans(self, offset: int, end: int) -> Iterator[Span]:
        """The blocks that cover a range, in spans of at most PIECE_BYTES. They are not verified."""
        index = self.entries_before(offset)
        while offset < end:
            entries = self.entries(index, min(_ENTRIES_PER_READ, end - offset))
            span = _leading_span(entries, offset, min(end, self.data_bytes))
            yield span
            index += len(span.entries) // ENTRY_BYTES
            offset = span.offset + span.length

    def read(self, span: Span) -> memoryview:
        return memoryview(os.pread(self.data, span.length, span.offset))

    def _entry(self, index: int) -> Entry | None:
        return log.entry_at(self.entries(index, 1), 0)


def _block_end(entry: Entry | None) -> int:
    return entry.offset + entry.length if entry and entry.length else sys.maxsize


def _leading_span(entries: bytes, offset: int, end: int) -> Span:
    first = log.entry_at(entries, 0)
    if not first or not first.offset <= offset < min(first.offset + first.length, end):
        raise Corrupt(f"it has no block at byte {offset}")

    def is_left_out(index: int) -> bool:
        entry = log.entry_at(entries, index)
        return not entry or entry.offset >= end or _block_end(entry) > first.offset + PIECE_BYTES

    count = bisect.bisect_left(range(len(entries) // ENTRY_BYTES), True, 1, key=is_left_out)
    length = _block_end(log.entry_at(entries, count - 1)) - first.offset
    return Span(entries[: count * ENTRY_BYTES], first.offset, length)
