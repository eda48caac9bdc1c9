"""The replicas of one node, over all its disks, and what the master has yet to hear of them.

Trouble with a replica's files condemns that replica and puts its disk to a test; a disk that fails the test
is dropped with all it holds, and the node goes on with the others. A condemned replica is kept and still
serves its good blocks: only `delete`, on the master's order, removes one.
"""

import contextlib
import errno
import logging
import re
import threading
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field

from dfs.chunks.log import chunk_name
from dfs.chunkserver.disk import Disk
from dfs.chunkserver.replica import DAMAGED, DRAFT, Draft, Replica, remove_files
from dfs.chunkserver.space import DiskSpace
from dfs.errors import Conflict, Corrupt, RackwiseError
from dfs.reserve import Claimant

_REPLICA_FILE = re.compile(r"([0-9a-f]{16})\.(?:data|log)")
_PROBE = "probe" + DRAFT
# These say nothing about the health of a replica or a disk.
_SHORTAGES = {errno.ENOSPC, errno.EDQUOT, errno.EMFILE, errno.ENFILE, errno.ENOMEM}

log = logging.getLogger(__name__)


class NoReplica(RackwiseError):
    """This node does not hold the chunk."""


@dataclass
class Feed:
    """What one master has yet to hear."""

    changed: set[int] = field(default_factory=set)
    due: threading.Event = field(default_factory=threading.Event)
    to_leader: bool = False


class Catalog:
    def __init__(self, disks: Sequence[Disk], capacity_bytes: int | None = None, masters: int = 1) -> None:
        """`capacity_bytes` limits each disk."""
        self.spaces = {disk: DiskSpace(disk, capacity_bytes) for disk in disks}
        self._replicas: dict[int, Replica] = {}
        self._drafts: set[int] = set()
        self._feeds = [Feed() for _ in range(masters)]
        self._lock = threading.RLock()
        for disk in disks:
            try:
                self._scan(disk)
            except OSError as error:
                self._fail_disk(disk, error)

    def find(self, chunk_id: int) -> Replica | None:
        return self._replicas.get(chunk_id)

    def get(self, chunk_id: int) -> Replica:
        if replica := self.find(chunk_id):
            return replica
        self.note_change(chunk_id)  # Whoever asked was sent by the master, which should know better.
        raise NoReplica("it has no replica of the chunk")

    def chunk_ids(self) -> list[int]:
        with self._lock:
            return list(self._replicas)

    def note_change(self, chunk_id: int, urgent: bool = True) -> None:
        with self._lock:
            for feed in self._feeds:
                feed.changed.add(chunk_id)
        if urgent:
            self.announce()

    def announce(self) -> None:
        """The leading master should hear something before the next heartbeat."""
        for feed in self._feeds:
            if feed.to_leader:
                feed.due.set()

    def feed(self, master: int) -> Feed:
        return self._feeds[master]

    def take_changes(self, master: int = 0) -> set[int]:
        feed = self._feeds[master]
        with self._lock:
            changed, feed.changed = feed.changed, set()
        return changed

    @contextlib.contextmanager
    def locked(self, chunk_id: int) -> Iterator[Replica]:
        """A replica that nobody else changes meanwhile. An error from its files condemns it."""
        while True:
            replica = self.get(chunk_id)
            with replica.lock:
                if self.find(chunk_id) is not replica:
                    continue
                length_before = replica.length
                try:
                    yield replica
                except (Corrupt, OSError) as error:
                    if not _is_shortage(error):
                        self._condemn(replica, error)
                    raise
                finally:
                    with self._lock:
                        self.spaces[replica.disk].used_bytes += replica.length - length_before
                return

    @contextlib.contextmanager
    def drafting(self, chunk_id: int, max_bytes: int, claimant: Claimant) -> Iterator[Draft]:
        """Room for a new replica. Only repair may replace one, and the draft is gone unless installed."""
        with self._lock:
            if chunk_id in self._drafts or (chunk_id in self._replicas and claimant is not Claimant.REPAIR):
                raise Conflict(f"chunk {chunk_name(chunk_id)} is here already")
            space = self._roomiest(max_bytes, claimant)
            space.claimed_bytes += max_bytes
            self._drafts.add(chunk_id)
        draft = None
        try:
            draft = Draft(space.disk, chunk_id)
            yield draft
        except BaseException as error:
            if draft:
                with contextlib.suppress(OSError):
                    draft.discard()
            if isinstance(error, Corrupt | OSError):
                self.test_disk(space.disk)
            raise
        finally:
            with self._lock:
                space.claimed_bytes -= max_bytes
                self._drafts.remove(chunk_id)

    def install(self, draft: Draft, sealed: bool) -> Replica:
        draft.sync(sealed)
        old = self.find(draft.chunk_id)
        with old.lock if old else contextlib.nullcontext():
            replica = draft.install(sealed)
            self._replace(replica.chunk_id, replica)
            if old and old.disk is not replica.disk:
                with contextlib.suppress(OSError):
                    remove_files(old.disk, old.chunk_id)
        self.note_change(replica.chunk_id, urgent=False)
        return replica

    def delete(self, *chunk_ids: int) -> None:
        for chunk_id in chunk_ids:
            replica = self.find(chunk_id)
            with replica.lock if replica else contextlib.nullcontext():
                self._replace(chunk_id, None)
        # Every disk, as one that was away for a while may hold a second copy.
        for space in self.live_spaces():
            try:
                for chunk_id in chunk_ids:
                    remove_files(space.disk, chunk_id)
                # The master forgets a tombstone once it hears this, so the files must not come back.
                space.disk.sync_names()
            except OSError:
                self.test_disk(space.disk)
        for chunk_id in chunk_ids:
            self.note_change(chunk_id)

    def live_spaces(self) -> list[DiskSpace]:
        return [space for space in self.spaces.values() if not space.failure]

    def measure(self) -> list[tuple[DiskSpace, int, int]]:
        """Each live disk with its capacity and free bytes. One whose folder has gone fails here."""
        measures = []
        for space in self.live_spaces():
            try:
                measures.append((space, *space.measure()))
            except OSError as error:
                self._fail_disk(space.disk, error)
        return measures

    def test_disk(self, disk: Disk) -> None:
        try:
            with disk.opened(_PROBE, create=True) as descriptor:
                disk.write(descriptor, 0, b"probe")
                disk.sync(descriptor)
            disk.remove(_PROBE)
        except OSError as error:
            if not _is_shortage(error):
                self._fail_disk(disk, error)

    def _roomiest(self, needed_bytes: int, claimant: Claimant) -> DiskSpace:
        rooms = [
            (free_bytes - claimant.must_leave(capacity_bytes), -space.used_bytes, space)
            for space, capacity_bytes, free_bytes in self.measure()
        ]
        room_bytes, _, space = max(rooms, key=lambda room: room[:2], default=(0, 0, None))
        if space is None or room_bytes < max(needed_bytes, 1):
            self.announce()
            raise OSError(errno.ENOSPC, "its disks are full") if rooms else all_disks_failed()
        return space

    def _replace(self, chunk_id: int, replica: Replica | None) -> None:
        with self._lock:
            if old := self._replicas.pop(chunk_id, None):
                self.spaces[old.disk].used_bytes -= old.length
            if replica and not self.spaces[replica.disk].failure:
                self._replicas[chunk_id] = replica
                self.spaces[replica.disk].used_bytes += replica.length

    def _condemn(self, replica: Replica, error: Exception) -> None:
        replica.writable = False
        if not replica.damage:
            log.error("replica %s on %s: %s", chunk_name(replica.chunk_id), replica.disk.root, error)
            replica.damage = str(error)
            # The mark keeps a restart from offering the replica as good again.
            with contextlib.suppress(OSError), replica.disk.opened(replica.file_name(DAMAGED), create=True):
                replica.disk.sync_names()
            self.test_disk(replica.disk)
        self.note_change(replica.chunk_id)

    def _fail_disk(self, disk: Disk, error: OSError) -> None:
        log.error("the disk %s has failed: %s", disk.root, error)
        with self._lock:
            self.spaces[disk].failure = error.strerror or str(error)
            for replica in [replica for replica in self._replicas.values() if replica.disk is disk]:
                replica.writable = False
                self._replace(replica.chunk_id, None)
                self.note_change(replica.chunk_id, urgent=False)
        self.announce()

    def _scan(self, disk: Disk) -> None:
        names = set(disk.names())
        for name in names:
            if name.endswith(DRAFT):
                disk.remove(name)
        for chunk_id in {int(match[1], 16) for name in names if (match := _REPLICA_FILE.fullmatch(name))}:
            replica = Replica.load(disk, chunk_id)
            if replica.file_name(DAMAGED) in names:
                replica.damage = replica.damage or "it was found damaged before the last restart"
            rival = self.find(chunk_id)
            if not rival or _merit(replica) > _merit(rival):
                self._replace(chunk_id, replica)


def all_disks_failed() -> OSError:
    return OSError(errno.EIO, "all its disks have failed")


def _merit(replica: Replica) -> tuple[bool, bool, int]:
    return not replica.damage, replica.sealed, replica.length


def _is_shortage(error: Exception) -> bool:
    return isinstance(error, OSError) and error.errno in _SHORTAGES
