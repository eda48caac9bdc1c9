"""What the readers, writers and appenders of one client share."""

import functools
import threading
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path

from dfs.chunks.fetch import Fetcher
from dfs.chunks.peers import RecentFailures
from dfs.client.admin import Admin
from dfs.client.namespace import Namespace
from dfs.net.bulk import ConnectionPool
from dfs.net.caller import Caller
from dfs.proto.master_pb2 import ChunkLocation, ClusterStatus, Placement, Replica
from dfs.settings import Credentials

Progress = Callable[[int], object]
"""Is told of each further amount of bytes, possibly from other threads."""


class ReducedDurability(UserWarning):
    """Data went to fewer nodes or racks than it should have. Repair makes up for it when they are back."""


@dataclass
class BytesRead:
    """By where they came from: the reader's own node, its rack, or beyond."""

    node: int = 0
    rack: int = 0
    remote: int = 0


class Context:
    def __init__(
        self,
        caller: Caller,
        credentials: Credentials,
        local_node: str | None,
        local_rack: str | None,
        local_disks: Sequence[Path],
    ) -> None:
        self.caller = caller
        self.namespace = Namespace(caller)
        self.pool = ConnectionPool(credentials)
        self.fetcher = Fetcher(self.pool, local_node, local_disks)
        self.failed_writes = RecentFailures()
        self.bytes_read = BytesRead()
        self._local_node = local_node
        self._local_rack = local_rack
        self._counting = threading.Lock()

    @functools.cached_property
    def _cluster(self) -> ClusterStatus:
        return Admin(self.caller).status()

    @property
    def chunk_bytes(self) -> int:
        return self._cluster.chunk_size

    def placement(self, replication: int) -> Placement:
        return Placement(
            writer_node=self._local_node, avoid=self.failed_writes.nodes(), replication=replication
        )

    def distance(self, replica: Replica) -> int:
        return 0 if replica.node == self._local_node else 1 if replica.rack == self._local_rack else 2

    def count_read(self, distance: int, length_bytes: int) -> None:
        with self._counting:
            if distance == 0:
                self.bytes_read.node += length_bytes
            elif distance == 1:
                self.bytes_read.rack += length_bytes
            else:
                self.bytes_read.remote += length_bytes

    def shortfall(self, path: str, chunk: ChunkLocation) -> ReducedDurability | None:
        copies, racks = len(chunk.replicas), len({replica.rack for replica in chunk.replicas})
        if racks >= chunk.replication:
            return None
        wanted_racks = min(chunk.replication, len({node.rack for node in self._cluster.nodes}))
        if copies >= chunk.replication and racks >= wanted_racks:
            return None
        return ReducedDurability(
            f"{path} got {copies} of {chunk.replication} copies, on {racks} of {wanted_racks} racks; "
            "it is copied further when nodes can take it (see `cluster status`)"
        )
