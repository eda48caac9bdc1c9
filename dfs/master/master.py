"""The parts of a master, wired together, and the threads that keep them going."""

import logging
import secrets
import threading
import time
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from dfs.client.namespace import user_name
from dfs.errors import RackwiseError
from dfs.master.chunkservers import Chunkservers
from dfs.master.committer import Committer, now_ms
from dfs.master.copier import MetadataCopier
from dfs.master.fleet import Fleet
from dfs.master.health import Checker
from dfs.master.reads import Reads
from dfs.master.repairer import Repairer
from dfs.master.sealer import Sealer
from dfs.master.state import collector
from dfs.master.state.edit import checked_replication
from dfs.master.state.store import FILE_NAME, Store
from dfs.master.writes import Writes
from dfs.proto.store_pb2 import Collect, Operation, Start
from dfs.proto.wire_pb2 import Empty

_TICK_S = 0.5
_CHORE_S = 1.0
_SEAL_RETRY_S = 5.0

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Options:
    chunk_size: int
    replication: int
    repair_delay_s: float
    trash_s: float = 3 * 86_400


class Master:
    def __init__(self, data_dir: Path, options: Options, chunkservers: Chunkservers) -> None:
        self.options = options
        self.store = store = Store(data_dir / FILE_NAME)
        self.fleet = fleet = Fleet(store, options.repair_delay_s)
        self.committer = Committer(store, checked_replication(options.replication), fleet.chunks_changed)
        self.sealer = Sealer(self.committer, fleet, chunkservers)
        self.reads = Reads(store, fleet, self.sealer, chunkservers)
        self.writes = Writes(
            store, self.committer, fleet, self.sealer, chunkservers, options.chunk_size, options.replication
        )
        self.repairer = Repairer(fleet, lambda: self._commit_chore(Operation(balanced=Empty())))
        self.checker = Checker(store, fleet)
        self.copier = MetadataCopier(store, fleet, chunkservers)
        self._ticked_at = time.monotonic()
        self._writer = _start_thread(self.committer.run)
        self.committer.commit(Operation(start=Start(filesystem_id=secrets.token_hex(8), owner=user_name())))
        with store.read() as view:
            self.filesystem_id, self.epoch = view.header.filesystem_id, view.header.epoch
        chunkservers.epoch = self.epoch
        fleet.tick(0.0, now_ms())
        fleet.reload()

    def start_chores(self) -> None:
        """They run for as long as the process does."""
        for chore in (self._keep_time, self._repair, self._seal, self._collect, self._copy_metadata):
            _start_thread(chore)

    def change_nodes(self, operation: Operation) -> None:
        """Commit an operation that changes what is stored about nodes or collection."""
        self.committer.commit(operation)
        self.fleet.reload()

    def collect(self) -> bool:
        """Collect a bounded amount of garbage, and say whether there was any."""
        awake_ms, trash_ms = round(self.fleet.members.awake_s * 1000), round(self.options.trash_s * 1000)
        request = Collect(awake_ms=awake_ms, trash_ms=trash_ms)
        with self.store.read() as view:
            due = collector.has_work(view, now_ms(), request)
        return due and self._commit_chore(Operation(collect=request))

    def close(self) -> None:
        self.committer.stop()
        self._writer.join()
        self.store.close()

    def _tick(self) -> None:
        """Every chore ticks before it acts: the first to wake after a stall must know of it."""
        with self.fleet.lock:
            now = time.monotonic()
            if now - self._ticked_at >= _TICK_S:
                self.fleet.tick(now - self._ticked_at, now_ms())
                self._ticked_at = now

    def _keep_time(self) -> None:
        while True:
            time.sleep(_TICK_S)
            self._tick()

    def _repair(self) -> None:
        while True:
            self.fleet.repair_due.clear()
            self._tick()
            if not self.repairer.step():
                self.fleet.repair_due.wait(_CHORE_S)

    def _seal(self) -> None:
        retry_s = None
        while True:
            self.fleet.seals_due.wait(retry_s)
            self.fleet.seals_due.clear()
            self._tick()
            retry_s = None if self.sealer.sweep(self.options.chunk_size) else _SEAL_RETRY_S

    def _collect(self) -> None:
        while True:
            self._tick()
            if not self.collect():
                time.sleep(_CHORE_S)

    def _copy_metadata(self) -> None:
        while True:
            time.sleep(_CHORE_S)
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
