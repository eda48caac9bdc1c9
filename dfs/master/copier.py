"""Keeps copies of the metadata on two racks, in case the master's own disk dies."""

import logging
import time
from dataclasses import dataclass

from dfs.errors import RackwiseError
from dfs.master import backup
from dfs.master.chunkservers import Chunkservers
from dfs.master.committer import now_ms
from dfs.master.fleet import Fleet
from dfs.master.membership import Node
from dfs.master.state.store import Store
from dfs.proto import master_pb2 as pb

COPIES = 2
# Small metadata is copied often. Large metadata takes a fiftieth of the time, but is never a minute behind.
_SHORTEST_PAUSE_S = 5.0
_LONGEST_PAUSE_S = 40.0
_PAUSE_FACTOR = 50

log = logging.getLogger(__name__)


@dataclass
class _Copy:
    applied_index: int
    taken_ms: int
    current_ms: int
    """When it was last seen to lack nothing."""


class MetadataCopier:
    def __init__(self, store: Store, fleet: Fleet, chunkservers: Chunkservers) -> None:
        self._store = store
        self._fleet = fleet
        self._chunkservers = chunkservers
        self._copies: dict[Node, _Copy] = {}
        self._failed_at: dict[Node, float] = {}
        self._next_at_s = 0.0

    def status(self) -> list[pb.MetadataCopy]:
        applied_index = self._applied_index()
        return [
            pb.MetadataCopy(
                node=node.name,
                rack=node.rack,
                taken_ms=copy.taken_ms,
                behind_ms=0 if copy.applied_index == applied_index else max(1, now_ms() - copy.current_ms),
            )
            for node, copy in self._copies.items()
        ]

    def step(self, now_s: float) -> None:
        checked_ms, applied_index = now_ms(), self._applied_index()
        current = [node for node, copy in self._copies.items() if copy.applied_index == applied_index]
        for node in current:
            self._copies[node].current_ms = checked_ms
        targets = self._targets()
        if now_s >= self._next_at_s and not set(targets) <= set(current):
            started = time.monotonic()
            self._copy_to(targets)
            complete = set(targets) == set(self._copies)
            pause_s = _PAUSE_FACTOR * (time.monotonic() - started) if complete else 0
            self._next_at_s = now_s + min(max(pause_s, _SHORTEST_PAUSE_S), _LONGEST_PAUSE_S)

    def _targets(self) -> list[Node]:
        """One node in each of two racks, the same ones while they last."""
        with self._fleet.lock:
            nodes = [node for node in self._fleet.members.nodes.values() if node.takes_work]
        by_rack: dict[str, Node] = {}
        for node in sorted(nodes, key=lambda n: (self._failed_at.get(n, 0), n not in self._copies, n.name)):
            by_rack.setdefault(node.rack, node)
        return list(by_rack.values())[:COPIES]

    def _copy_to(self, targets: list[Node]) -> None:
        copies = {node: copy for node, copy in self._copies.items() if node in targets}
        try:
            file, trailer = backup.take(self._store)
        except (RackwiseError, OSError) as error:
            log.error("the copies of the metadata are falling behind: %s", error)
            return
        with file:
            for node in targets:
                try:
                    self._chunkservers.store_metadata(node, file)
                    copies[node] = _Copy(trailer.applied_index, trailer.taken_ms, trailer.taken_ms)
                except (RackwiseError, OSError) as error:
                    log.warning("cannot keep a copy of the metadata on %s: %s", node.name, error)
                    self._failed_at[node] = time.monotonic()
                    copies.pop(node, None)
        self._copies = copies

    def _applied_index(self) -> int:
        return self._store.header().applied_index
