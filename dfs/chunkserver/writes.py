"""A chunkserver as a member of a chain: it passes each write on first, then stores its own copy."""

import contextlib
import errno
import functools
import mmap
from collections.abc import Iterator, Sequence

from dfs.chunks import log
from dfs.chunks.chain import HOP_TIMEOUT_S, ChainBroken, Link
from dfs.chunks.peers import describe
from dfs.chunks.stored import PIECE_BYTES
from dfs.chunkserver.catalog import Catalog
from dfs.chunkserver.head import Head
from dfs.errors import Conflict, InvalidRequest, RackwiseError
from dfs.net.bulk import Connection, ConnectionLost, ConnectionPool
from dfs.proto.chunk_pb2 import (
    AppendReply,
    ChainReply,
    Downstream,
    Extend,
    Length,
    Open,
    Piece,
    Request,
    Store,
)
from dfs.reserve import Claimant

_LONGEST_WAIT_S = 20.0


class Writes:
    def __init__(self, node: str, catalog: Catalog, pool: ConnectionPool) -> None:
        self._node = node
        self._catalog = catalog
        self._pool = pool
        self._heads: dict[int, Head] = {}
        self._downstreams: dict[int, Downstream] = {}

    def store(self, request: Request, connection: Connection) -> None:
        pieces = _pieces(connection, request.store)
        try:
            self._store(request.chunk_id, request.store, pieces)
        except ChainBroken as failure:
            connection.send(failure.to_reply())
            # A sender that was left blocked would blame this node, whoever failed.
            for _ in pieces:
                pass
        else:
            connection.send(ChainReply())

    def open(self, request: Request) -> ChainReply:
        chunk_id, order = request.chunk_id, request.open
        try:
            with self._link(order.downstream) as link:
                link.send(Request(chunk_id=chunk_id, open=Open(downstream=link.downstream(), forwarded=True)))
                with self._catalog.drafting(chunk_id, 0, Claimant.WRITER) as draft:
                    self._catalog.install(draft, sealed=False)
                link.finish()
        except ChainBroken as failure:
            return failure.to_reply()
        self._downstreams[chunk_id] = order.downstream
        if not order.forwarded:
            self._heads[chunk_id] = Head(order.max_bytes, functools.partial(self._commit, chunk_id))
        return ChainReply()

    def append(self, request: Request, payload: memoryview) -> AppendReply:
        head = self._heads.get(request.chunk_id)
        return head.append(request.append, payload) if head else AppendReply(closed=True)

    def extend(self, request: Request, payload: memoryview) -> ChainReply:
        try:
            self._commit(request.chunk_id, request.extend.entries, [payload])
        except ChainBroken as failure:
            return failure.to_reply()
        return ChainReply()

    def ask_length(self, request: Request) -> Length:
        head, question = self._heads.get(request.chunk_id), request.ask_length
        wait_s = min(question.wait_s, _LONGEST_WAIT_S)
        return Length(readable_bytes=head.readable_bytes(question.known_bytes, wait_s) if head else None)

    def leave_chain(self, chunk_id: int) -> None:
        self._downstreams.pop(chunk_id, None)
        if head := self._heads.pop(chunk_id, None):
            head.retire()

    def _store(self, chunk_id: int, order: Store, pieces: Iterator[tuple[Piece, memoryview]]) -> None:
        with (
            self._link(order.downstream) as link,
            self._catalog.drafting(chunk_id, order.max_bytes, Claimant.WRITER) as draft,
        ):
            onward = Store(downstream=link.downstream(), max_bytes=order.max_bytes, uncached=order.uncached)
            link.send(Request(chunk_id=chunk_id, store=onward))
            if order.uncached:
                draft.bypass_cache()
            for piece, data in pieces:
                log.verify(piece.entries, draft.length, data)
                link.send(piece, data)
                draft.add(piece.entries, data)
            self._catalog.install(draft, sealed=True)
            link.finish()

    def _commit(self, chunk_id: int, entries: bytes, payloads: Sequence[memoryview]) -> None:
        data = payloads[0] if len(payloads) == 1 else memoryview(b"".join(payloads))
        downstream = self._downstreams.get(chunk_id)
        with self._link(downstream or Downstream()) as link:
            if downstream is None:
                raise Conflict("the chunk is being sealed")
            replica = self._catalog.get(chunk_id)
            log.verify(entries, replica.length, data)
            if self._catalog.spaces[replica.disk].room_bytes(Claimant.WRITER) < len(data):
                raise OSError(errno.ENOSPC, "its disk is full")
            link.send(Request(chunk_id=chunk_id, extend=Extend(entries=entries)), data)
            with self._catalog.locked(chunk_id) as replica:
                replica.extend(entries, data)
            link.finish()

    @contextlib.contextmanager
    def _link(self, downstream: Downstream) -> Iterator[Link]:
        """A link to the next member. Any failure within comes out as ChainBroken, with a node to blame."""
        try:
            with Link(self._pool, downstream.peers, downstream.hop_timeout_s or HOP_TIMEOUT_S) as link:
                yield link
        except ChainBroken, ConnectionLost:
            raise
        except Conflict as error:
            raise ChainBroken(str(error)) from None
        except (RackwiseError, OSError) as error:
            out_of_space = isinstance(error, OSError) and error.errno in (errno.ENOSPC, errno.EDQUOT)
            raise ChainBroken(describe(error), self._node, out_of_space) from None


def _pieces(connection: Connection, order: Store) -> Iterator[tuple[Piece, memoryview]]:
    """Each piece's bytes are good until the next is asked for."""
    max_bytes = order.max_bytes
    if order.uncached:  # Direct I/O needs memory that is aligned to a page.
        buffer = memoryview(mmap.mmap(-1, PIECE_BYTES, mmap.MAP_PRIVATE))
    else:
        buffer = memoryview(bytearray(min(max_bytes, PIECE_BYTES)))
    while True:
        piece = connection.receive(Piece)
        max_bytes -= connection.unread_bytes
        if connection.unread_bytes > len(buffer) or max_bytes < 0:
            raise InvalidRequest("the writer sent more than it announced")
        data = buffer[: connection.unread_bytes]
        connection.read_into(data)
        yield piece, data
        if piece.last:
            return
