"""The filesystem master's metrics: what it would answer `cluster status` and `dfs fsck`."""

import shutil
from collections.abc import Iterator
from typing import Protocol

from dfs.daemon import Daemon
from dfs.errors import Unavailable
from dfs.master import space
from dfs.metrics.paced import Paced
from dfs.metrics.port import serve_metrics
from dfs.metrics.readings import Reading
from dfs.proto import master_pb2 as pb
from dfs.proto.wire_pb2 import Empty

_DANGERS = ("under_replicated", "misplaced", "corrupt", "missing")
_CHECK_PATIENCE_S = 2.0


class _Service(Protocol):
    def describe(self, _: Empty, /) -> pb.ClusterStatus: ...

    def check(self, request: pb.CheckRequest, /) -> pb.Health: ...


def expose_metrics(daemon: Daemon, service: _Service) -> None:
    serve_metrics(daemon, _MasterVitals(daemon, service))


class _MasterVitals:
    def __init__(self, daemon: Daemon, service: _Service) -> None:
        self._folder = daemon.data_dir
        self._service = service
        self._health = Paced(lambda: service.check(pb.CheckRequest(path="/")), _CHECK_PATIENCE_S)

    def problems(self) -> Iterator[str]:
        if (status := self._status()) and status.safe_mode:
            yield "it is waiting for nodes to report"

    def readings(self) -> Iterator[Reading]:
        status = self._status()
        yield Reading("dfs_leading", "1 on the filesystem master that leads.", status is not None)
        yield Reading(
            "metadata_free_bytes", "Room on this master's disk.", shutil.disk_usage(self._folder).free
        )
        if status:
            yield from _nodes(status)
            yield from _upkeep(status)
            if health := self._health.latest():
                yield from _safety(health)

    def _status(self) -> pb.ClusterStatus | None:
        """None on a standby."""
        try:
            return self._service.describe(Empty())
        except Unavailable:
            return None


def _nodes(status: pb.ClusterStatus) -> Iterator[Reading]:
    states = dict.fromkeys(("up", "suspect", "dead", "maintenance"), 0)
    for node in status.nodes:
        states["maintenance" if node.maintenance_until_ms else node.state] += 1
    yield Reading("nodes", "Chunkservers, as the master sees them.", states, "state")
    up = space.room((node.rack, node.disks) for node in status.nodes if node.state == "up")
    yield Reading("capacity_bytes", "Size of the disks that are up.", up.capacity_bytes)
    yield Reading("used_bytes", "Replicas on those disks.", up.used_bytes)
    yield Reading("free_bytes", "What new replicas may still take.", up.free_bytes)


def _upkeep(status: pb.ClusterStatus) -> Iterator[Reading]:
    yield Reading("chunks", "Chunks in the filesystem.", status.chunks)
    yield Reading("repair_backlog", "Chunks that wait for a copy to start.", status.repair_backlog)
    yield Reading("copies_running", "Replicas being copied.", status.copies_running)
    yield Reading("copies_ordered", "Copies to repair or rebalance.", status.copies_ordered, kind="counter")
    yield Reading("collection_paused", "1 from a restore until it is confirmed.", status.collection_paused)
    behind_s = {copy.node: copy.behind_ms / 1000 for copy in status.metadata_copies}
    yield Reading(
        "metadata_copy_behind_seconds", "Age of the oldest change that a copy lacks.", behind_s, "node"
    )


def _safety(health: pb.Health) -> Iterator[Reading]:
    endangered = {danger: getattr(health, danger) for danger in _DANGERS}
    yield Reading("endangered_chunks", "As `dfs fsck` counts them.", endangered, "danger")
    yield Reading("racks_down", "Racks with no node up.", health.racks_down)
    yield Reading(
        "rack_losses_tolerated", "Racks that can go with no data lost.", health.rack_losses_tolerated
    )
