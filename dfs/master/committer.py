"""The one thread that writes: it applies whatever operations are waiting, and syncs them together.

A reply leaves only after its sync. A commit that fails is never tried again as if all were well: the master
stops, unless the disk is merely full. For that case a file of ballast is kept. Dropping it makes room for the
operations that free space, and the others are refused until the ballast fits again.

With three masters a group goes to their log first. From then on it has happened, whatever this disk says.
"""

import contextlib
import errno
import logging
import os
import queue
import shutil
import threading
import time
from collections.abc import Callable, Sequence
from concurrent.futures import Future
from pathlib import Path

import lmdb

from dfs.errors import InvalidRequest, NotLeader, RackwiseError, from_failure, path_error
from dfs.master.state import machine
from dfs.master.state.store import Store
from dfs.proto.store_pb2 import LogPosition, Operation
from dfs.units import MIB

MAX_OPERATION_BYTES = MIB
_MAX_REQUEST_ID_BYTES = 64
_MAX_GROUP = 256
_BALLAST_FILE = "ballast"
_BALLAST_BYTES = 8 * MIB
_NEEDS_ROOM = ("allocate", "attach", "graft", "resolve_orphans")
_FREEING = ("remove", "empty_trash", "release_hold", "require")

log = logging.getLogger(__name__)

_Waiting = tuple[Operation, "Future[machine.Applied]"]
AppendToLog = Callable[[Sequence[Operation]], LogPosition]


def now_ms() -> int:
    return time.time_ns() // 1_000_000


def is_short_of_room(store: Store) -> bool:
    """Whether a committer on this store refuses growth, or is about to."""
    ballast = _Ballast(store.file.with_name(_BALLAST_FILE))
    return ballast.free_bytes() <= (1 if ballast.is_present else 2) * _BALLAST_BYTES


class _DiskFull(Exception):
    """The operations have not happened."""


class Committer:
    def __init__(self, store: Store, replication: int, on_commit: Callable[[set[int]], None]) -> None:
        """`on_commit` hears which chunks changed, before the callers do."""
        self.append_to_log: AppendToLog | None = None
        self._store = store
        self._replication = replication
        self._on_commit = on_commit
        self._ballast = _Ballast(store.file.with_name(_BALLAST_FILE))
        # Bounded by the server's threads: each waits for its own operation.
        self._waiting: queue.SimpleQueue[_Waiting | None] = queue.SimpleQueue()
        self._stopped = False
        self._stop_lock = threading.Lock()

    def commit(self, operation: Operation) -> bytes:
        """The serialized reply, once it is durable. Raises what the operation raised, or what put it off."""
        if operation.ByteSize() > MAX_OPERATION_BYTES or len(operation.request_id) > _MAX_REQUEST_ID_BYTES:
            raise InvalidRequest("One change to the metadata takes at most 1 MiB; split it.")
        operation.time_ms = now_ms()
        operation.replication = operation.replication or self._replication
        future: Future[machine.Applied] = Future()
        with self._stop_lock:
            if self._stopped:
                raise NotLeader("this master no longer leads")
            self._waiting.put((operation, future))
        applied = future.result()
        if applied.put_off:
            raise applied.put_off
        if applied.outcome.HasField("failure"):
            raise from_failure(applied.outcome.failure)
        return applied.outcome.reply

    def run(self) -> None:
        while first := self._waiting.get():
            group = [first]
            while len(group) < _MAX_GROUP and not self._waiting.empty():
                if (waiting := self._waiting.get()) is None:
                    return self._commit_group(group)
                group.append(waiting)
            self._commit_group(group)
        return None

    def stop(self) -> None:
        """What is waiting is still answered."""
        with self._stop_lock:
            self._stopped = True
            self._waiting.put(None)

    def apply(self, operations: Sequence[Operation], position: LogPosition | None) -> list[machine.Applied]:
        """One synced transaction. A standby calls this itself, with operations from the log."""
        try:
            with self._store.write() as transaction:
                results = [machine.apply(transaction, operation) for operation in operations]
                if position is not None:
                    transaction.header.log_position.CopyFrom(position)
                    transaction.save_header()
        except lmdb.Error:
            # LMDB calls a short write an I/O error, so the disk itself is asked whether it is full.
            if self._ballast.free_bytes() > _BALLAST_BYTES // 2:
                raise
            log.error("the disk of %s is full", self._store.file)
            if position is None:
                raise _DiskFull from None
            if self._ballast.drop():
                return self.apply(operations, position)
            raise RackwiseError(f"the disk of {self._store.file} is full; make room on it") from None
        self._on_commit({chunk_id for applied in results for chunk_id in applied.changed_chunks})
        return results

    def _commit_group(self, group: list[_Waiting]) -> None:
        if not self._ballast.ensure():
            group = self._refuse_growth(group)
        operations = [operation for operation, _ in group]
        try:
            results = self.apply(operations, self.append_to_log(operations) if self.append_to_log else None)
        except NotLeader as error:
            for _, future in group:
                future.set_exception(NotLeader(str(error)))
        except _DiskFull:
            if self._ballast.drop():
                self._commit_group(group)
            else:
                for _, future in group:
                    future.set_exception(self._disk_full())
        else:
            for (_, future), applied in zip(group, results, strict=True):
                future.set_result(applied)

    def _refuse_growth(self, group: list[_Waiting]) -> list[_Waiting]:
        allowed = []
        with self._store.read() as view:
            for operation, future in group:
                if _needs_room(operation) and not machine.stored_outcome(view, operation.request_id):
                    future.set_exception(self._disk_full())
                else:
                    allowed.append((operation, future))
        return allowed

    def _disk_full(self) -> OSError:
        reason = "The master's disk is full; until room is made on it, files can only be read and removed"
        return path_error(errno.ENOSPC, str(self._store.file.parent), reason)


def _needs_room(operation: Operation) -> bool:
    kinds = (mutation.WhichOneof("kind") for mutation in operation.change.batch.mutations)
    return operation.WhichOneof("kind") in _NEEDS_ROOM or any(kind not in _FREEING for kind in kinds)


class _Ballast:
    def __init__(self, file: Path) -> None:
        self._file = file
        self.is_present = False
        with contextlib.suppress(FileNotFoundError):
            self.is_present = file.stat().st_size == _BALLAST_BYTES

    def free_bytes(self) -> int:
        return shutil.disk_usage(self._file.parent).free

    def ensure(self) -> bool:
        if not self.is_present and self.free_bytes() > 2 * _BALLAST_BYTES:
            try:
                with self._file.open("wb") as file:
                    os.posix_fallocate(file.fileno(), 0, _BALLAST_BYTES)
                self.is_present = True
            except OSError as error:
                log.warning("cannot set room aside in %s: %s", self._file, error)
                self.drop()
        return self.is_present

    def drop(self) -> bool:
        """Whether there was ballast to drop."""
        was_present, self.is_present = self.is_present, False
        self._file.unlink(missing_ok=True)
        return was_present
