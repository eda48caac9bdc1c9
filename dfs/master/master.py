"""The parts of a master, wired together, and the threads that keep them going."""

import logging
import secrets
import threading
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass

from dfs.client.namespace import user_name
from dfs.errors import RackwiseError
from dfs.master.chunkservers import Chunkservers
from dfs.master.committer import AppendToLog, Committer, now_ms
from dfs.master.copier import MetadataCopier
from dfs.master.fleet import Fleet
from dfs.master.health import Checker
from dfs.master.reads import Reads
from dfs.master.repairer import Repairer
from dfs.master.sealer import Sealer
from dfs.master.state import collector
from dfs.master.state.edit import checked_replication
from dfs.master.state.store import Store
from dfs.master.writes import Writes
from dfs.proto.master_pb2 import Welcome
from dfs.proto.store_pb2 import Collect, LogPosition, Operation, Start
from dfs.proto.wire_pb2 import Empty

_TICK_S = 0.5
_CHORE_S = 1.0
_SEAL_RETRY_S = 5.0
_FILE_OPERATIONS = ("change", "allocate", "attach", "seal", "lease", "graft")

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Options:
    chunk_size: int
    replication: int
    repair_delay_s: float
    trash_s: float = 3 * 86_400


def start_operation() -> Operation:
    return Operation(time_ms=now_ms(), start=Start(filesystem_id=secrets.token_hex(8), owner=user_name()))


class Master:
    """Stands by until `lead`, and is of no more use after `retire`."""

    def __init__(self, store: Store, options: Options, chunkservers: Chunkservers) -> None:
        self.options = options
        self.store = store
        self.fleet = fleet = Fleet(store, options.repair_delay_s)
        self.committer = Committer(store, checked_replication(options.replication), fleet.chunks_changed)
        self.sealer = Sealer(self.committer, fleet, chunkservers)
        self.reads = Reads(store, fleet, self.sealer, chunkservers)
        self.writes = Writes(
            store, self.committer, fleet, self.sealer, chunkservers, options.chunk_size, options.replication
        )
        self.repairer = Repairer(fleet, lambda: self._commit_chore(Operation(balanced=Empty())))
        self.checker = Checker(store, fleet, options.chunk_size)
        self.copier = MetadataCopier(store, fleet, chunkservers)
        self._ticked_at = time.monotonic()
        self._chunkservers = chunkservers
        self._writer: threading.Thread | None = None
        self._retired = threading.Event()
        self._leads_since_ms = 0
        fleet.tick(0.0, now_ms())
        fleet.reload()

    @property
    def epoch(self) -> int:
        return self.fleet.epoch

    def welcome(self, epoch: int, session_id: int = 0) -> Welcome:
        filesystem_id = self.store.header().filesystem_id
        return Welcome(
            session=session_id, filesystem_id=filesystem_id, epoch=epoch, chunk_size=self.options.chunk_size
        )

    def follow(self, operations: Sequence[Operation], position: LogPosition) -> None:
        """Apply what a leader has logged."""
        self.committer.apply(operations, position)
        if any(operation.WhichOneof("kind") not in _FILE_OPERATIONS for operation in operations):
            self.fleet.reload()
        with self.fleet.lock:
            self.fleet.news.chunks.clear()  # A new leader looks at every chunk.

    def lead(self, append_to_log: AppendToLog | None = None) -> None:
        self.committer.append_to_log = append_to_log
        self._writer = _start_thread(self.committer.run)
        self.committer.commit(start_operation())
        self._chunkservers.epoch = epoch = self.store.header().epoch
        self._leads_since_ms = now_ms()
        self.fleet.take_command(self.welcome(epoch))

    def start_clock(self) -> None:
        _start_thread(self._keep_time)

    def start_chores(self) -> None:
        for chore in (self._repair, self._seal, self._collect, self._copy_metadata):
            _start_thread(chore)

    def change_nodes(self, operation: Operation) -> None:
        """Commit an operation that changes what is stored about nodes or collection."""
        self.committer.commit(operation)
        self.fleet.reload()

    def collect(self) -> bool:
        """Collect a bounded amount of garbage, and say whether there was any."""
        # Time spent as a standby does not count: holders may have found no leader to renew with.
        awake_ms = min(round(self.fleet.members.awake_s * 1000), max(0, now_ms() - self._leads_since_ms))
        request = Collect(awake_ms=awake_ms, trash_ms=round(self.options.trash_s * 1000))
        with self.store.read() as view:
            due = collector.has_work(view, now_ms(), request)
        if not (due and self.writes.freeing_chunks.acquire(blocking=False)):
            return False
        try:
            return self._commit_chore(Operation(collect=request))
        finally:
            self.writes.freeing_chunks.release()

    def retire(self) -> None:
        """From its return on, nothing of this master writes to the store."""
        self._retired.set()
        self.committer.stop()
        if self._writer:
            self._writer.join()
        self.fleet.retire()
        self._chunkservers.close()

    def close(self) -> None:
        self.retire()
        self.store.close()

    def _tick(self) -> None:
        """Every chore ticks before it acts: the first to wake after a stall must know of it."""
        with self.fleet.lock:
            now = time.monotonic()
            if now - self._ticked_at >= _TICK_S:
                self.fleet.tick(now - self._ticked_at, now_ms())
                self._ticked_at = now

    def _keep_time(self) -> None:
        while not self._retired.wait(_TICK_S):
            self._tick()

    def _repair(self) -> None:
        while not self._retired.is_set():
            self.fleet.repair_due.clear()
            self._tick()
            if not self.repairer.step():
                self.fleet.repair_due.wait(_CHORE_S)

    def _seal(self) -> None:
        retry_s = None
        while not self._retired.is_set():
            self.fleet.seals_due.wait(retry_s)
            self.fleet.seals_due.clear()
            if self._retired.is_set():
                return
            self._tick()
            retry_s = None if self.sealer.sweep(self.options.chunk_size) else _SEAL_RETRY_S

    def _collect(self) -> None:
        while not self._retired.is_set():
            self._tick()
            if not self.collect():
                self._retired.wait(_CHORE_S)

    def _copy_metadata(self) -> None:
        while not self._retired.wait(_CHORE_S):
            self.copier.step(time.monotonic())

    def _commit_chore(self, operation: Operation) -> bool:
        try:
            self.change_nodes(operation)
        except (RackwiseError, OSError) as error:
            log.error("cannot record %s: %s", operation.WhichOneof("kind"), error)
            return False
        return True


def _start_thread(run: Callable[[], None]) -> threading.Thread:
    thread = threading.Thread(target=run, name=run.__name__.strip("_"), daemon=True)
    thread.start()
    return thread
