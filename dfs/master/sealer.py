"""Ends an open chunk at a length that keeps every acknowledged byte (F6).

An append is acknowledged only once every replica has synced it, and a frozen replica syncs no more. So one
frozen replica stops all acknowledgements, and every intact replica's vote covers them all; the smallest keeps
the most replicas whole. A master that dies before the commit has lost nothing: the votes can be asked again.
"""

import errno
import threading
import time
from collections.abc import Collection, Sequence
from concurrent.futures import FIRST_COMPLETED, Future, ThreadPoolExecutor, wait

from dfs.errors import RackwiseError, path_error
from dfs.master.chunkservers import Chunkservers
from dfs.master.committer import Committer, now_ms
from dfs.master.fleet import Fleet
from dfs.master.membership import Node
from dfs.master.repair import best_spread, racks_of
from dfs.master.replicas import Report
from dfs.master.state import leases
from dfs.master.state.chunks import Chunks
from dfs.master.state.mutations import fewest_copies
from dfs.proto import master_pb2 as pb
from dfs.proto.chunk_pb2 import Vote
from dfs.proto.store_pb2 import Chunk, Operation, Seal

# Once the length could be decided, further votes only spare a copy.
_STRAGGLER_S = 1.0
_SEALS_AT_ONCE = 32
# A chain with too few nodes or racks gets this long: its writer may be avoiding a node for good reason.
_NARROW_MS = 4000


def sealed_length(votes: Sequence[Vote], chain_length: int) -> int | None:
    """None while the votes cannot rule out cutting acknowledged bytes.

    A torn replica crashed amid a write or has lost the end of its log. Torn votes count only when there is no
    other, and then the largest wins. One is enough if its log is whole, or if the rest of the chain has been
    removed from the cluster. Otherwise it takes two, so that one loss cuts nothing.
    """
    if intact := [vote.length for vote in votes if not vote.torn]:
        return min(intact)
    enough = len(votes) >= fewest_copies(chain_length) or any(vote.log_is_whole for vote in votes)
    return max(vote.length for vote in votes) if votes and enough else None


class Sealer:
    def __init__(self, committer: Committer, fleet: Fleet, chunkservers: Chunkservers) -> None:
        self._committer = committer
        self._fleet = fleet
        self._chunkservers = chunkservers
        self._seals = ThreadPoolExecutor(_SEALS_AT_ONCE, thread_name_prefix="seal")
        # Far more threads than seals, since a stalled node keeps its thread after the seal has moved on.
        self._freezes = ThreadPoolExecutor(1024, thread_name_prefix="freeze")
        self._lock = threading.RLock()
        self._running: dict[int, Future[None]] = {}

    def start(self, chunk_id: int, avoid: Collection[str] = ()) -> Future[None]:
        """A seal outlives the call that asked for it, and a retry joins it instead of starting over."""
        with self._lock:
            future = self._running.get(chunk_id)
            if future is None:
                future = self._running[chunk_id] = self._seals.submit(self._seal, chunk_id, set(avoid))
                future.add_done_callback(lambda _: self._finished(chunk_id))
            return future

    def seal(self, chunk_id: int, avoid: Collection[str] = (), patience_s: float = 0.0) -> None:
        """Raises EHOSTDOWN if no node can vote within `patience_s`."""
        deadline = time.monotonic() + patience_s
        while True:
            try:
                return self.start(chunk_id, avoid).result()
            except OSError as error:
                if error.errno != errno.EHOSTDOWN or time.monotonic() > deadline:
                    raise
            with self._fleet.lock:
                self._fleet.lock.wait(0.5)

    def sweep(self, chunk_size: int) -> bool:
        """Seal the chunks that need repair, which only sealed ones get; False if some have to wait."""
        due, waiting = [], False
        with self._fleet.looking() as chunks:
            able = self._fleet.able(chunk_size)
            for chunk_id in chunks.all_open():
                chunk = chunks.get(chunk_id)
                assert chunk is not None
                narrow = self._could_be_wider(chunk, able)
                overdue = narrow and now_ms() - chunk.allocated_ms > _NARROW_MS
                if overdue or self.is_broken(chunk_id, chunk, chunks):
                    due.append(chunk_id)
                else:
                    waiting |= narrow
        seals = [self.start(chunk_id) for chunk_id in due]
        return not any(seal.exception() for seal in seals) and not waiting

    def is_broken(self, chunk_id: int, chunk: Chunk, chunks: Chunks) -> bool:
        """Call it with the fleet's lock."""
        if leases.any_outdated(chunks.transaction, chunk.leases):
            return True
        chain = self._fleet.chain(chunk)
        reports = self._fleet.replicas.irregular(chunk_id)
        for node in chain:
            if not node.takes_work or node.session is None:
                if not self._fleet.members.settling:
                    return True
            elif report := reports.get(node.session):
                if report.state != pb.REPLICA_OPEN:
                    return True
            elif node.session.started_ms > chunk.allocated_ms:
                return True
        return len(chain) < len(chunk.chain)

    def _could_be_wider(self, chunk: Chunk, able: list[Node]) -> bool:
        chain = self._fleet.chain(chunk)
        if len(chain) < chunk.replication and any(node not in chain for node in able):
            return True
        return len(racks_of(chain)) < best_spread(len(chain), chain, racks_of(able))

    def _finished(self, chunk_id: int) -> None:
        with self._lock:
            del self._running[chunk_id]

    def _seal(self, chunk_id: int, avoid: set[str]) -> None:
        with self._fleet.looking() as chunks:
            chunk = chunks.get(chunk_id)
            if chunk is None or not chunk.open_path:
                return
            chain = self._fleet.chain(chunk)
            awaited = {n for n in chain if (n.is_up or not n.has_reported) and n.name not in avoid}
        votes = self._collect_votes(chunk_id, chunk, chain, awaited)
        length = sealed_length(list(votes.values()), len(chain))
        assert length is not None
        with self._fleet.looking() as chunks:
            length = self._earlier_seal(chunk_id) or length
            claims = [(node.name, Report(vote.length, pb.REPLICA_FROZEN)) for node, vote in votes.items()]
            self._fleet.vouch(chunk_id, claims, chunks)
        self._committer.commit(Operation(seal=Seal(chunk_id=chunk_id, length=length)))

    def _earlier_seal(self, chunk_id: int) -> int | None:
        """After a restore, the replicas may know of a seal that the metadata has forgotten. It stands."""
        reports = self._fleet.replicas.irregular(chunk_id).values()
        return max((report.length for report in reports if report.state == pb.REPLICA_SEALED), default=None)

    def _collect_votes(
        self, chunk_id: int, chunk: Chunk, chain: list[Node], awaited: set[Node]
    ) -> dict[Node, Vote]:
        pending = {self._freezes.submit(self._chunkservers.freeze, node, chunk_id): node for node in chain}
        votes: dict[Node, Vote] = {}
        excuses = [f"{name} was removed" for name in set(chunk.chain) - {node.name for node in chain}]
        decided = False
        while pending and not (decided and awaited.isdisjoint(pending.values())):
            done, _ = wait(pending, _STRAGGLER_S if decided else None, FIRST_COMPLETED)
            if not done:
                break
            for future in done:
                node = pending.pop(future)
                try:
                    votes[node] = future.result()
                except (RackwiseError, OSError) as error:
                    excuses.append(f"{node.name}: {error}")
            decided = sealed_length(list(votes.values()), len(chain)) is not None
        if not decided:
            excuses += [f"{node.name} has a torn replica" for node in votes]
            reason = f"No node can say where the file ends ({'; '.join(sorted(excuses))}); start its nodes"
            reason += ", or `cluster remove-node --force` those that are lost for good" if votes else ""
            raise path_error(errno.EHOSTDOWN, chunk.open_path, reason)
        return votes
