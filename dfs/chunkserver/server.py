"""A chunkserver's parts, put together."""

from collections.abc import Sequence

from dfs.chunks.fetch import Fetcher
from dfs.chunkserver.catalog import Catalog
from dfs.chunkserver.disk import Disk
from dfs.chunkserver.orders import OrderRunner
from dfs.chunkserver.service import Service
from dfs.chunkserver.throttle import Throttle
from dfs.chunkserver.writes import Writes
from dfs.metrics.latencies import timed_by_kind
from dfs.net.bulk import BulkServer, ConnectionPool
from dfs.proto.chunk_pb2 import Request
from dfs.settings import Credentials
from dfs.units import MIB

DEFAULT_REPAIR_BYTES_PER_S = 512 * MIB


class ChunkServer:
    """Serves from the moment it is made. It knows no master: `Sessions` brings the orders."""

    def __init__(
        self,
        node: str,
        listen: str,
        credentials: Credentials,
        disks: Sequence[Disk],
        capacity_bytes: int | None = None,
        repair_bytes_per_s: int = DEFAULT_REPAIR_BYTES_PER_S,
        masters: int = 1,
    ) -> None:
        self.catalog = Catalog(disks, capacity_bytes, masters)
        self._pool = ConnectionPool(credentials)
        self._writes = Writes(node, self.catalog, self._pool)
        self._repair_throttle = Throttle(repair_bytes_per_s)
        self.service = Service(self.catalog, self._writes)
        self._server = BulkServer(listen, credentials, Request, timed_by_kind(self.service.handle))
        self.port = self._server.port

    def new_runner(self) -> OrderRunner:
        return OrderRunner(self.catalog, self._writes, Fetcher(self._pool), self._repair_throttle)

    def stop(self) -> None:
        self._server.stop()
        self._pool.close()
