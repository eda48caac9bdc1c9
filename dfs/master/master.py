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
        self._stopping = threading.Event()
        self._writer = _start_thread(self.committer.run)
        self.committer.commit(Operation(start=Start(filesystem_id=secrets.token_hex(8), owner=user_name())))
        with store.read() as view:
            self.filesystem_id, self.epoch = view.header.filesystem_id, view.header.epoch
        chunkservers.epoch = self.epoch
        fleet.tick(0.0, now_ms())
        fleet.reload()
        chores = (self._keep_time, self._repair, self._seal, self._collect, self._copy_metadata)
        self._chores = [_start_thread(chore) for chore in chores]

    def change_nodes(self, operation: Operation) -> None:
        """Commit an operation that changes what is stored about nodes or collection."""
        self.committer.commit(operation)
        self.fleet.reload()

    def close(self) -> None:
        self._stopping.set()
        self.fleet.repair_due.set()
        self.fleet.seals_due.set()
        for chore in self._chores:
            chore.join()
        self.committer.stop()
        self._writer.join()
        self.store.close()

    def _keep_time(self) -> None:
        last = time.monotonic()
        while not self._stopping.wait(_TICK_S):
            now = time.monotonic()
            self.fleet.tick(now - last, now_ms())
            last = now

    def _repair(self) -> None:
        while not self._stopping.is_set():
            self.fleet.repair_due.clear()
            if not self.repairer.step():
                self.fleet.repair_due.wait(_CHORE_S)

    def _seal(self) -> None:
        while self.fleet.seals_due.wait() and not self._stopping.is_set():
            self.fleet.seals_due.clear()
            if not self.sealer.sweep():
                self.fleet.seals_due.wait(5 * _CHORE_S)
                self.fleet.seals_due.set()

    def _collect(self) -> None:
        busy = False
        while not self._stopping.wait(0 if busy else _CHORE_S):
            request = Collect(
                awake_ms=round(self.fleet.members.awake_s * 1000), trash_ms=round(self.options.trash_s * 1000)
            )
            with self.store.read() as view:
                busy = collector.has_work(view, now_ms(), request)
            busy = busy and self._commit_chore(Operation(collect=request))

    def _copy_metadata(self) -> None:
        while not self._stopping.wait(_CHORE_S):
            self.copier.step()

    def _commit_chore(self, operation: Operation) -> bool:
        try:
            self.change_nodes(operation)
        except (RackwiseError, OSError) as error:
            log.error("cannot record %s: %s", operation.WhichOneof("kind"), error)
            self._stopping.wait(_CHORE_S)
            return False
        return True


def _start_thread(run: Callable[[], None]) -> threading.Thread:
    thread = threading.Thread(target=run, name=run.__name__.strip("_"), daemon=True)
    thread.start()
    return thread
