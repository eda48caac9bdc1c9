"""Chunkservers as a caller sees them."""

import time
from typing import Protocol

from google.protobuf.message import Message

from dfs.net.bulk import ConnectionPool
from dfs.proto.chunk_pb2 import Request

_REMEMBERED_S = 10.0


class Peer(Protocol):
    @property
    def node(self) -> str: ...

    @property
    def address(self) -> str: ...


def ask[Reply: Message](
    pool: ConnectionPool, peer: Peer, request: Request, reply_type: type[Reply], timeout_s: float
) -> Reply:
    with pool.connection(peer.address, timeout_s) as connection:
        connection.send(request)
        return connection.receive(reply_type)


def describe(error: Exception) -> str:
    return error.strerror if isinstance(error, OSError) and error.strerror else str(error)


class RecentFailures:
    """The nodes that have just failed a caller, which is sooner than the master can know."""

    def __init__(self) -> None:
        self._failed_at: dict[str, float] = {}

    def add(self, node: str) -> None:
        self._failed_at[node] = time.monotonic()

    def nodes(self) -> list[str]:
        since = time.monotonic() - _REMEMBERED_S
        return [node for node, failed_at in list(self._failed_at.items()) if failed_at > since]
