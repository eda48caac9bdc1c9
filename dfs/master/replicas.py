"""Where replicas are: soft state, rebuilt from reports and never stored. Pure.

Nearly every replica is a whole copy of a sealed chunk, and costs one slot in a tuple. The rest (open, short,
corrupt, unknown) are kept apart with their details, and sorted again whenever their chunk's record changes.
A replica stops counting the moment its deletion is ordered, so an order that is slow to arrive does no harm.
"""

from collections.abc import Iterable
from typing import NamedTuple

from dfs.master.membership import Session
from dfs.master.state.chunks import Chunks
from dfs.proto import master_pb2 as pb
from dfs.proto.store_pb2 import Chunk

_UNFINISHED = (pb.REPLICA_OPEN, pb.REPLICA_FROZEN)
_UNUSABLE = (pb.REPLICA_CORRUPT, pb.REPLICA_GONE)


class Report(NamedTuple):
    length: int
    state: pb.ReplicaState


class ReplicaMap:
    def __init__(self) -> None:
        self.collection_paused = False
        self._whole: dict[int, tuple[Session, ...]] = {}
        self._irregular: dict[int, dict[Session, Report]] = {}

    def whole(self, chunk_id: int) -> list[Session]:
        return [session for session in self._whole.get(chunk_id, ()) if not session.superseded]

    def irregular(self, chunk_id: int) -> dict[Session, Report]:
        """Of a sealed chunk, the short and corrupt replicas; of any other, all."""
        reports = self._irregular.get(chunk_id)
        return {session: r for session, r in reports.items() if not session.superseded} if reports else {}

    def irregular_chunks(self) -> list[int]:
        return list(self._irregular)

    def note(self, session: Session, chunk_id: int, report: Report, chunks: Chunks) -> Chunk | None:
        """Take in what a node says of a replica, and give the orders that follow from it."""
        chunk = chunks.get(chunk_id)
        if chunk_id in session.deleting:
            if report.state != pb.REPLICA_GONE:
                # Either the order is still on its way, or a late write has made the replica again.
                session.order().delete.append(chunk_id)
                return chunk
            session.deleting.remove(chunk_id)
        if report.state in _UNFINISHED and self._is_outdated(session, chunk_id, report):
            return chunk
        self._drop(session, chunk_id)
        self._file(session, chunk_id, report, chunk, chunks)
        return chunk

    def refile(self, chunk_id: int, chunks: Chunks) -> None:
        """The chunk's record has changed, or is gone."""
        chunk = chunks.get(chunk_id)
        reports = self.irregular(chunk_id)
        self._irregular.pop(chunk_id, None)
        if chunk is None:
            reports |= dict.fromkeys(self.whole(chunk_id), Report(0, pb.REPLICA_SEALED))
            self._whole.pop(chunk_id, None)
        for session, report in reports.items():
            self._file(session, chunk_id, report, chunk, chunks)

    def delete(self, sessions: Iterable[Session], chunk_id: int) -> None:
        for session in sessions:
            self._drop(session, chunk_id)
            if session.connected:
                session.deleting.add(chunk_id)
                session.order().delete.append(chunk_id)

    def _is_outdated(self, session: Session, chunk_id: int, report: Report) -> bool:
        """A vote or a writer's word can overtake a heartbeat, but a replica's state only moves forward."""
        known = self._irregular.get(chunk_id, {}).get(session)
        if known:
            return report.state < known.state <= pb.REPLICA_SEALED
        return report.state == pb.REPLICA_OPEN and session in self._whole.get(chunk_id, ())

    def _file(
        self, session: Session, chunk_id: int, report: Report, chunk: Chunk | None, chunks: Chunks
    ) -> None:
        if chunk is not None and not chunk.sealed:
            self._keep_apart(session, chunk_id, report)
            return
        if report.state not in _UNFINISHED:
            session.sealing.discard(chunk_id)
        if report.state == pb.REPLICA_GONE:
            return
        if chunk is None:
            self._file_unknown(session, chunk_id, report, chunks)
            return
        if report.state in _UNUSABLE or report.length < chunk.length:
            self._keep_apart(session, chunk_id, report)
        else:
            self._whole[chunk_id] = (*self._whole.get(chunk_id, ()), session)
        if report.state in _UNFINISHED and chunk_id not in session.sealing and session.connected:
            session.sealing.add(chunk_id)
            session.order().seal.add(chunk_id=chunk_id, length=chunk.length)

    def _file_unknown(self, session: Session, chunk_id: int, report: Report, chunks: Chunks) -> None:
        if chunks.has_tombstone(chunk_id) and not self.collection_paused:
            self.delete([session], chunk_id)
        else:
            self._keep_apart(session, chunk_id, report)

    def _keep_apart(self, session: Session, chunk_id: int, report: Report) -> None:
        self._irregular.setdefault(chunk_id, {})[session] = report

    def _drop(self, session: Session, chunk_id: int) -> None:
        """Forget what this node has said of the chunk, in any session, and what no longer counts."""
        node = session.node
        if holders := self._whole.get(chunk_id):
            self._whole[chunk_id] = tuple([s for s in holders if s.node is not node and not s.superseded])
        if reports := self._irregular.get(chunk_id):
            for stale in [s for s in reports if s.node is node or s.superseded]:
                del reports[stale]
            if not reports:
                del self._irregular[chunk_id]
