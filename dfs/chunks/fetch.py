"""Verified reads of a chunk, from whichever replica delivers.

A read takes its sources in order and stays with one until it fails, then carries on from the same block at
the next. It comes back to a source once it has moved past that source's bad block, so a chunk reads whole as
long as each block is good somewhere. A source that is silent for a moment is passed over for the next too,
and gets more patience only when no other has done better.
"""

import contextlib
from collections.abc import Generator, Iterator, Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

from dfs.chunks import log
from dfs.chunks.peers import Peer, RecentFailures, ask, describe
from dfs.chunks.stored import PIECE_BYTES, StoredReplica
from dfs.errors import Corrupt, Incompatible, RackwiseError, Unauthorized
from dfs.net.bulk import ConnectionLost, ConnectionPool
from dfs.proto.chunk_pb2 import Piece, Read, Request, Verdict, Verify

# How long a source may be silent, in each round over them all.
PATIENCES_S = (0.25, 1.5, 8.0)


class Blocks(NamedTuple):
    """Consecutive whole blocks, and the node that they came from."""

    entries: bytes
    offset: int
    data: memoryview
    node: str


class Unreadable(RackwiseError):
    """No source has the next block."""

    def __init__(self, failures: Mapping[str, Exception]) -> None:
        reasons = "; ".join(f"{node}: {describe(error)}" for node, error in failures.items())
        super().__init__(reasons or "no node is known to hold it")
        self.is_damage = bool(failures) and all(isinstance(error, Corrupt) for error in failures.values())


class Fetcher:
    """Safe to share between threads. It remembers for a while which nodes failed, and asks those last."""

    def __init__(
        self, pool: ConnectionPool, local_node: str | None = None, local_disks: Sequence[Path] = ()
    ) -> None:
        self._pool = pool
        self._local_node = local_node
        self._local_disks = local_disks
        self._silent = RecentFailures()

    def fetch(self, chunk_id: int, sources: Sequence[Peer], offset: int, end: int) -> Iterator[Blocks]:
        """The verified blocks that cover a range. The first and the last may reach beyond it."""
        shunned = self._silent.nodes()
        untried = sorted(sources, key=lambda peer: peer.node in shunned)
        ordered, lap = list(untried), 0
        failures: dict[str, Exception] = {}
        while offset < end:
            if not untried:
                untried = [peer for peer in ordered if isinstance(failures[peer.node], ConnectionLost)]
                lap += 1
            if not untried or lap == len(PATIENCES_S):
                raise Unreadable(failures)
            peer = untried.pop(0)
            try:
                for blocks in self._verified(chunk_id, peer, offset, end, PATIENCES_S[lap]):
                    yield blocks
                    offset = blocks.offset + len(blocks.data)
                    untried = [other for other in ordered if other is not peer]
                    lap = 0
            except Unauthorized, Incompatible:
                raise
            except (RackwiseError, OSError) as error:
                failures[peer.node] = error
                self._note_failure(chunk_id, peer, offset, error)

    def _note_failure(self, chunk_id: int, peer: Peer, offset: int, error: Exception) -> None:
        if isinstance(error, ConnectionLost):
            self._silent.add(peer.node)
            return
        # The fault may be this reader's or the network's, so the node checks for itself.
        with contextlib.suppress(RackwiseError, OSError):
            request = Request(chunk_id=chunk_id, verify=Verify(offset=offset, length=1))
            ask(self._pool, peer, request, Verdict, timeout_s=1.0)

    def _verified(
        self, chunk_id: int, peer: Peer, offset: int, end: int, patience_s: float
    ) -> Iterator[Blocks]:
        stored = self._open_local(chunk_id) if peer.node == self._local_node else None
        if stored:
            pieces = _read_local(stored, offset, end)
        else:
            pieces = self._read_remote(chunk_id, peer, offset, end, patience_s)
        with contextlib.closing(pieces):
            for entries, data in pieces:
                first = log.entry_at(entries, 0)
                if not first or not first.offset <= offset < first.offset + first.length:
                    raise log.bad_block(offset)
                entry_count, good_bytes = log.verified_prefix(entries, first.offset, data)
                offset = first.offset + good_bytes
                if good_bytes:
                    yield Blocks(
                        entries[: entry_count * log.ENTRY_BYTES], first.offset, data[:good_bytes], peer.node
                    )
                if not good_bytes or good_bytes < len(data):
                    raise log.bad_block(offset)
        if offset < end:
            raise Corrupt(f"it ends at byte {offset}")

    def _open_local(self, chunk_id: int) -> StoredReplica | None:
        for disk_root in self._local_disks:
            with contextlib.suppress(FileNotFoundError):
                return StoredReplica(disk_root, chunk_id)
        return None

    def _read_remote(
        self, chunk_id: int, peer: Peer, offset: int, end: int, patience_s: float
    ) -> Generator[tuple[bytes, memoryview]]:
        with self._pool.connection(peer.address, patience_s) as connection:
            connection.send(Request(chunk_id=chunk_id, read=Read(offset=offset, length=end - offset)))
            while True:
                piece = connection.receive(Piece)
                if connection.unread_bytes > PIECE_BYTES:
                    raise Corrupt("it sent a piece over the size limit")
                data = memoryview(connection.read_payload())
                if piece.last:
                    break
                yield piece.entries, data
        # The connection is back in the pool first, as the caller may stop at the last piece.
        yield piece.entries, data


def _read_local(stored: StoredReplica, offset: int, end: int) -> Generator[tuple[bytes, memoryview]]:
    with stored:
        for span in stored.spans(offset, end):
            yield span.entries, stored.read(span)
