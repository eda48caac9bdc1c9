"""Sending to a chain of chunkservers, and learning which member failed.

Each sender talks only to the next member, and waits one `hop_timeout_s` for every member beyond itself. So
when a member stalls, the one just before it gives up first, and its report reaches the writer before the
others run out of patience. A `Watch` cuts the wait short for a member that has stopped altogether.
Nobody repairs a chain: the writer moves on to a new chunk.
"""

from collections.abc import Sequence

from google.protobuf.message import Message

from dfs.chunks.peers import Peer
from dfs.chunks.watchdog import Watch
from dfs.errors import RackwiseError, Unauthorized
from dfs.net.bulk import Connection, ConnectionPool
from dfs.proto.chunk_pb2 import ChainReply, Downstream
from dfs.units import MIB

HOP_TIMEOUT_S = 3.0
_SLOWEST_SYNC_BYTES_PER_S = 16 * MIB


def reply_timeout_s(hop_timeout_s: float, members: int, sent_bytes: int) -> float:
    """A busy disk is silent while it syncs, and must not be taken for a stalled one."""
    return members * (hop_timeout_s + sent_bytes / _SLOWEST_SYNC_BYTES_PER_S)


class ChainBroken(RackwiseError):
    def __init__(self, reason: str, node: str = "", out_of_space: bool = False) -> None:
        super().__init__(reason)
        self.node = node
        self.out_of_space = out_of_space

    @classmethod
    def from_reply(cls, reply: ChainReply) -> ChainBroken:
        return cls(reply.reason, reply.failed_node, reply.out_of_space)

    def to_reply(self) -> ChainReply:
        return ChainReply(failed_node=self.node, reason=str(self), out_of_space=self.out_of_space)


class Link:
    """One exchange with the first of `peers`, which answers for them all. With no peers it does nothing."""

    def __init__(self, pool: ConnectionPool, peers: Sequence[Peer], hop_timeout_s: float) -> None:
        self._pool = pool
        self._peers = peers
        self._hop_timeout_s = hop_timeout_s
        self._connection: Connection | None = None
        self._sent_bytes = 0

    def __enter__(self) -> Link:
        return self

    def __exit__(self, *_: object) -> None:
        if self._connection:
            self._connection.close()

    def downstream(self) -> Downstream:
        downstream = Downstream(hop_timeout_s=self._hop_timeout_s)
        for peer in self._peers[1:]:
            downstream.peers.add(node=peer.node, address=peer.address)
        return downstream

    def send(self, header: Message, payload: bytes | memoryview = b"") -> None:
        if not self._peers:
            return
        try:
            if not self._connection:
                timeout_s = self._hop_timeout_s * len(self._peers)
                # A member shakes hands without the help of those after it.
                self._connection = self._pool.take(self._peers[0].address, self._hop_timeout_s)
                self._connection.set_timeout(timeout_s)
            elif self._connection.wait_readable(0):
                self._await_reply(self._connection)  # Only a failure comes early.
            with self._watch(self._connection):
                self._connection.send(header, payload)
            self._sent_bytes += len(payload)
        except ChainBroken, Unauthorized:
            raise
        except RackwiseError as error:
            raise ChainBroken(str(error), self._peers[0].node) from None

    def finish(self) -> None:
        """Wait until all that was sent is durable on every peer."""
        if self._connection:
            self._await_reply(self._connection)
            self._pool.give_back(self._connection)
            self._connection = None

    def _watch(self, connection: Connection) -> Watch:
        return Watch(self._pool, self._peers[0], connection, self._hop_timeout_s)

    def _await_reply(self, connection: Connection) -> None:
        try:
            connection.set_timeout(reply_timeout_s(self._hop_timeout_s, len(self._peers), self._sent_bytes))
            with self._watch(connection):
                reply = connection.receive(ChainReply)
        except (RackwiseError, OSError) as error:
            raise ChainBroken(str(error), self._peers[0].node) from None
        if reply.reason:
            raise ChainBroken.from_reply(reply)
