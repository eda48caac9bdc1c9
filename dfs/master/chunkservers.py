"""The master's own requests to chunkservers: the few whose answers it has to wait for."""

from typing import BinaryIO

from dfs.chunks.chain import HOP_TIMEOUT_S, ChainBroken, Link
from dfs.errors import RackwiseError
from dfs.master.membership import Node
from dfs.net.bulk import ConnectionPool
from dfs.proto import chunk_pb2
from dfs.settings import Credentials
from dfs.units import MIB

_ASK_TIMEOUT_S = 3.0
# A command may wait out three of these, and must fail within a minute. A slower vote is asked for again.
_FREEZE_TIMEOUT_S = 10.0
_PIECE_BYTES = MIB


class Chunkservers:
    def __init__(self, credentials: Credentials) -> None:
        self.epoch = 0
        self._pool = ConnectionPool(credentials)

    def create_replicas(self, chunk_id: int, chain: list[Node], max_bytes: int) -> tuple[str, str] | None:
        """Make a chunk's empty replicas; if that fails, the node to blame and why."""
        request = self._request(chunk_id)
        try:
            with Link(self._pool, [node.as_replica() for node in chain], HOP_TIMEOUT_S) as link:
                request.open.CopyFrom(chunk_pb2.Open(downstream=link.downstream(), max_bytes=max_bytes))
                link.send(request)
                link.finish()
        except ChainBroken as failure:
            return failure.node or chain[0].name, str(failure)
        return None

    def freeze(self, node: Node, chunk_id: int) -> chunk_pb2.Vote:
        request = self._request(chunk_id)
        request.freeze.SetInParent()
        with self._pool.connection(node.record.address, _FREEZE_TIMEOUT_S) as connection:
            connection.send(request)
            return connection.receive(chunk_pb2.Vote)

    def readable_length(self, head: Node, chunk_id: int) -> int | None:
        """None if the head cannot say."""
        request = self._request(chunk_id)
        request.ask_length.SetInParent()
        try:
            with self._pool.connection(head.record.address, _ASK_TIMEOUT_S) as connection:
                connection.send(request)
                reply = connection.receive(chunk_pb2.Length)
        except RackwiseError, OSError:
            return None
        return reply.readable_bytes if reply.HasField("readable_bytes") else None

    def store_metadata(self, node: Node, backup: BinaryIO) -> None:
        request = self._request(0)
        request.store_metadata.SetInParent()
        backup.seek(0)
        with self._pool.connection(node.record.address) as connection:
            connection.send(request)
            while piece := backup.read(_PIECE_BYTES):
                connection.send(chunk_pb2.Piece(), piece)
            connection.send(chunk_pb2.Piece(last=True))
            connection.receive(chunk_pb2.Length)

    def close(self) -> None:
        self._pool.close()

    def _request(self, chunk_id: int) -> chunk_pb2.Request:
        return chunk_pb2.Request(epoch=self.epoch, chunk_id=chunk_id)
