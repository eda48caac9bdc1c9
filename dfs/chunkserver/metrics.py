"""A chunkserver's metrics."""

import time
from collections.abc import Iterator

from dfs.chunkserver.catalog import Catalog
from dfs.chunkserver.identity import Identity
from dfs.chunkserver.session import HEARTBEAT_S, Sessions
from dfs.daemon import Daemon
from dfs.metrics.port import serve_metrics
from dfs.metrics.readings import Reading

_SILENCE_S = 5 * HEARTBEAT_S


def expose_metrics(
    daemon: Daemon, rack: str, catalog: Catalog, identity: Identity, sessions: Sessions
) -> None:
    serve_metrics(daemon, _ChunkserverVitals(catalog, identity, sessions), "chunkserver", rack)


class _ChunkserverVitals:
    def __init__(self, catalog: Catalog, identity: Identity, sessions: Sessions) -> None:
        self._catalog = catalog
        self._identity = identity
        self._sessions = sessions

    def problems(self) -> Iterator[str]:
        if time.monotonic() - self._sessions.heard_s > _SILENCE_S:
            yield "the filesystem master does not answer its heartbeats"
        if not self._catalog.live_spaces():
            yield "all its disks have failed"

    def readings(self) -> Iterator[Reading]:
        catalog = self._catalog
        capacity, used, free = {}, {}, {}
        for space, capacity_bytes, free_bytes in catalog.measure():
            disk = str(space.disk.root)
            capacity[disk], used[disk], free[disk] = capacity_bytes, space.used_bytes, free_bytes
        yield Reading("disk_capacity_bytes", "Size of a working disk.", capacity, "disk")
        yield Reading("disk_used_bytes", "Replicas on it.", used, "disk")
        yield Reading("disk_free_bytes", "Room on it, the reserve included.", free, "disk")
        failed = {str(disk.root): bool(space.failure) for disk, space in catalog.spaces.items()}
        failed |= dict.fromkeys(map(str, self._identity.lost), True)
        yield Reading("disk_failed", "1 for a disk that the node has given up on.", failed, "disk")
        yield Reading("replicas", "Replicas on this node.", len(catalog.chunk_ids()))
