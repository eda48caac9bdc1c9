"""One replica's life on disk.

A log entry is written only after its block is synced, so the log never speaks of bytes that a power cut could
take. An open log ends in a mark, which tells data that a crash left unlogged from a log that lost its end.
A replica takes appends only from the process that created it: one that is found at start-up is frozen
already, so freezing is not recorded. Whole chunks are written under draft names and renamed.
"""

import contextlib
import threading
from collections.abc import Iterator

from dfs.chunks import log
from dfs.chunks.log import ENTRY_BYTES, chunk_name
from dfs.chunks.stored import DATA, LOG, StoredReplica
from dfs.chunkserver.disk import Disk
from dfs.errors import Conflict, Corrupt
from dfs.proto.chunk_pb2 import Vote
from dfs.units import KIB

DRAFT = ".new"
DAMAGED = ".damaged"
_WORTH_EARLY_SYNC_BYTES = 256 * KIB


class SyncFailed(Corrupt):
    """The kernel may have dropped the unwritten pages, and a second fsync would report success."""


class Replica:
    """`length` counts synced bytes only. Hold `lock` to call anything that changes the replica."""

    __slots__ = ("chunk_id", "damage", "disk", "entry_count", "length", "lock", "sealed", "torn", "writable")

    def __init__(self, disk: Disk, chunk_id: int, length: int = 0, sealed: bool = False) -> None:
        self.disk = disk
        self.chunk_id = chunk_id
        self.length = length
        self.sealed = sealed
        self.entry_count = 0
        self.writable = False
        self.torn = False
        self.damage = ""
        self.lock = threading.RLock()

    @classmethod
    def load(cls, disk: Disk, chunk_id: int) -> Replica:
        replica = cls(disk, chunk_id)
        try:
            with replica.stored() as stored:
                replica._take_state(stored)
        except (Corrupt, OSError) as error:
            replica.damage = str(error)
        return replica

    def stored(self) -> StoredReplica:
        return StoredReplica(self.disk.root, self.chunk_id)

    def file_name(self, suffix: str) -> str:
        return chunk_name(self.chunk_id) + suffix

    def extend(self, entries: bytes, data: memoryview) -> None:
        if not self.writable:
            raise Conflict("the chunk is being sealed")
        try:
            with self._synced(DATA) as descriptor:
                self.disk.write(descriptor, self.length, data)
            with self._synced(LOG) as descriptor:
                marked = entries + log.end_mark(self.length + len(data))
                self.disk.write(descriptor, (self.entry_count + 1) * ENTRY_BYTES, marked)
        except BaseException:
            self.writable = False
            raise
        self.length += len(data)
        self.entry_count += len(entries) // ENTRY_BYTES

    def freeze(self) -> Vote:
        """Take no more writes, and say how much is here. Raises if the files have lost any of it."""
        self.writable = False
        entry_count = len(self.intact_entries(self.length)) // ENTRY_BYTES
        if not self.damage and not self.sealed:
            # The process that wrote the log may have been killed before it synced.
            with self._synced(LOG):
                pass
        with self.stored() as stored:
            log_is_whole = stored.log_after(entry_count) == log.end_mark(self.length)
        return Vote(length=self.length, torn=self.torn, log_is_whole=log_is_whole)

    def intact_entries(self, length: int) -> bytes:
        """The log entries of the first `length` bytes, which must end a batch."""
        with self.stored() as stored:
            entries = stored.entries(0, stored.entries_before(length))
            if log.summarize(entries).length != length:
                raise Corrupt(f"its log is damaged before byte {length}")
            stored.require_data(length)
        return entries

    def cut(self, length: int) -> None:
        """Seal at `length`. A shorter replica stays as it is, and serves its prefix."""
        self.writable = False
        if self.sealed and self.length > length:
            raise Conflict(f"the replica was sealed at {self.length} bytes, and cannot be cut to {length}")
        if self.sealed or self.length < length:
            return
        log_bytes = ENTRY_BYTES + len(self.intact_entries(length))
        with self.stored() as stored:
            surplus = stored.log_bytes > log_bytes + ENTRY_BYTES or stored.data_bytes > length
        if surplus:
            for suffix, size in ((LOG, log_bytes), (DATA, length)):
                with self._synced(suffix) as descriptor:
                    self.disk.truncate(descriptor, size)
        self.length = length
        with self._synced(LOG) as descriptor:
            self.disk.write(descriptor, log_bytes, log.seal(length))
        self.sealed, self.torn = True, False

    def _take_state(self, stored: StoredReplica) -> None:
        if (sealed_length := stored.sealed_length()) is not None:
            self.length, self.sealed = sealed_length, True
        else:
            summary = log.summarize(stored.entries())
            self.length, self.sealed = summary.length, summary.sealed
            ends_well = stored.log_after(summary.entry_count) in (b"", log.end_mark(summary.length))
            self.torn = not ends_well or stored.data_bytes != summary.length
        stored.require_data(self.length)

    @contextlib.contextmanager
    def _synced(self, suffix: str) -> Iterator[int]:
        with self.disk.opened(self.file_name(suffix)) as descriptor:
            yield descriptor
            _sync(self.disk, descriptor)


class Draft:
    """A replica being written whole. Nothing but a start-up's sweep ever looks at its files."""

    def __init__(self, disk: Disk, chunk_id: int) -> None:
        self.length = 0
        self._disk = disk
        self.chunk_id = chunk_id
        self._name = chunk_name(chunk_id)
        self._log = bytearray(log.header(chunk_id))
        self._is_direct = False
        self._opened = contextlib.ExitStack()
        self.descriptor = self._opened.enter_context(disk.opened(self._name + DATA + DRAFT, create=True))

    def bypass_cache(self) -> None:
        """Call it first, and then add only buffers that begin at a page boundary."""
        self._is_direct = self._disk.bypass_cache(self.descriptor, True)

    def add(self, entries: bytes, data: memoryview) -> None:
        """Add blocks that the caller has verified."""
        if self._is_direct and len(data) % log.BLOCK_BYTES:
            self._is_direct = self._disk.bypass_cache(self.descriptor, False)
        self._disk.write(self.descriptor, self.length, data)
        if len(data) >= _WORTH_EARLY_SYNC_BYTES and not self._is_direct:
            self._disk.start_sync(self.descriptor, self.length, len(data))
        self.length += len(data)
        self._log += entries

    def sync(self, sealed: bool) -> None:
        with self._disk.opened(self._name + LOG + DRAFT, create=True) as log_descriptor:
            ending = log.seal(self.length) if sealed else log.end_mark(self.length)
            self._disk.write(log_descriptor, 0, bytes(self._log) + ending)
            # On a journaling filesystem, the data's commit then covers the log as well.
            self._disk.start_sync(log_descriptor, 0, 0)
            _sync(self._disk, self.descriptor)
            _sync(self._disk, log_descriptor)

    def install(self, sealed: bool) -> Replica:
        """Give the synced files their real names, in place of any that have them."""
        for suffix in (DATA, LOG):
            self._disk.rename(self._name + suffix + DRAFT, self._name + suffix)
        self._disk.remove(self._name + DAMAGED)
        self._disk.sync_names()
        self._opened.close()
        replica = Replica(self._disk, self.chunk_id, self.length, sealed)
        replica.writable = not sealed
        return replica

    def discard(self) -> None:
        self._opened.close()
        for suffix in (DATA, LOG):
            self._disk.remove(self._name + suffix + DRAFT)


def remove_files(disk: Disk, chunk_id: int) -> None:
    for suffix in (LOG, DATA, DAMAGED):
        disk.remove(chunk_name(chunk_id) + suffix)


def _sync(disk: Disk, descriptor: int) -> None:
    try:
        disk.sync(descriptor)
    except OSError as error:
        raise SyncFailed(f"an fsync failed: {error.strerror}") from None
