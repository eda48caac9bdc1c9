"""The copies that are under way, indexed by node, so that a heartbeat costs the same in any cluster."""

from collections import Counter, defaultdict
from dataclasses import dataclass

from dfs.master.membership import Node, Session


@dataclass(frozen=True)
class Copy:
    target: Session
    source: Node
    length: int
    started_s: float
    relieves: Node | None
    """The node that will lose its replica, if this is a move."""


class Copies:
    """At most one for each chunk."""

    def __init__(self) -> None:
        self.by_chunk: dict[int, Copy] = {}
        self.sent_by: Counter[Node] = Counter()
        self.leaving_bytes: Counter[Node] = Counter()
        self._by_target: defaultdict[Session, dict[int, Copy]] = defaultdict(dict)

    def __len__(self) -> int:
        return len(self.by_chunk)

    def __contains__(self, chunk_id: int) -> bool:
        return chunk_id in self.by_chunk

    def to(self, target: Session) -> dict[int, Copy]:
        return dict(self._by_target.get(target, {}))

    def add(self, chunk_id: int, copy: Copy) -> None:
        self.by_chunk[chunk_id] = self._by_target[copy.target][chunk_id] = copy
        self._count(copy, 1)

    def end(self, chunk_id: int) -> None:
        copy = self.by_chunk.pop(chunk_id)
        del self._by_target[copy.target][chunk_id]
        if not self._by_target[copy.target]:
            del self._by_target[copy.target]
        self._count(copy, -1)

    def _count(self, copy: Copy, sign: int) -> None:
        self.sent_by[copy.source] += sign
        if copy.relieves:
            self.leaving_bytes[copy.relieves] += sign * copy.length
