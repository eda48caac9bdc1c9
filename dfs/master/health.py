"""`fsck`: how the replicas that exist compare with those that should."""

import itertools
from collections.abc import Callable, Collection, Iterator
from dataclasses import dataclass, field

from dfs import paths
from dfs.errors import Conflict
from dfs.master import repair
from dfs.master.fleet import SLICE, Fleet
from dfs.master.membership import Node, Session
from dfs.master.state.chunks import Chunks
from dfs.master.state.store import Store
from dfs.master.state.tree import TRASH_ID, Entry, Tree
from dfs.proto import master_pb2 as pb
from dfs.proto.store_pb2 import Chunk

MAX_PROBLEMS = 1000
_MAX_VERIFICATIONS = 8


@dataclass
class _Verification:
    replicas: int = 0
    pending: dict[Session, set[int]] = field(default_factory=dict)
    corrupt: set[int] = field(default_factory=set)

    def count_pending(self) -> int:
        """A node that has gone will not answer, and the check that follows misses its replicas anyway."""
        return sum(len(chunk_ids) for session, chunk_ids in self.pending.items() if session.is_up)


class Checker:
    def __init__(self, store: Store, fleet: Fleet, chunk_size: int) -> None:
        self._store = store
        self._chunk_size = chunk_size
        self._fleet = fleet
        self._verifications: dict[int, _Verification] = {}
        self._verification_ids = itertools.count(1)
        fleet.listeners.append(self._hear)

    def check(self, path: str) -> pb.Health:
        self._fleet.await_reports()
        with self._fleet.lock:
            nodes = list(self._fleet.members.nodes.values())
            live_racks = repair.racks_of(node for node in nodes if node.is_up)
            open_racks = repair.OpenRacks(nodes)
        health = pb.Health(
            racks_down=len(repair.racks_of(nodes) - live_racks),
            rack_losses_tolerated=max(0, len(live_racks) - 1),
        )
        problems: dict[int, pb.Problem] = {}

        def judge(chunk_id: int, chunk: Chunk) -> None:
            layout = self._layout(chunk_id, chunk)
            roomy = open_racks.with_room(chunk.length if chunk.sealed else self._chunk_size)
            if (kind := _tally(health, layout, roomy)) and len(problems) < MAX_PROBLEMS:
                names = [node.name for node in layout.whole + layout.damaged or self._fleet.members.awaited()]
                problems[chunk_id] = pb.Problem(chunk_id=chunk_id, kind=kind, nodes=sorted(names)[:20])

        self._visit(path, judge)
        health.healthy = not problems
        health.problems.extend(self._with_paths(problems, path))
        return health

    def chunks_needing(self, node: Node) -> int:
        """How many chunks would lack a replica without the node."""
        needy = 0

        def count(chunk_id: int, chunk: Chunk) -> None:
            nonlocal needy
            layout = self._layout(chunk_id, chunk)
            others = [other for other in layout.staying if other is not node]
            # What a node holds is unknown until it has reported.
            may_hold = node in layout.whole or node in layout.damaged or not node.has_reported
            needy += may_hold and len(others) < layout.wanted

        self._visit("/", count)
        return needy

    def verify(self, request: pb.VerifyRequest) -> pb.VerifyProgress:
        number = request.id or self._start_verification(request.path)
        with self._fleet.lock:
            run = self._verifications.get(number)
            if run is None:
                raise Conflict("The master has restarted during the verification; run it again.")
            self._fleet.lock.wait_for(lambda: not run.count_pending(), timeout=1.0)
            return pb.VerifyProgress(
                id=number, replicas=run.replicas, pending=run.count_pending(), corrupt=len(run.corrupt)
            )

    def _start_verification(self, path: str) -> int:
        self._fleet.await_reports()
        run, number = _Verification(), next(self._verification_ids)
        with self._fleet.lock:
            self._verifications[number] = run
            self._verifications.pop(number - _MAX_VERIFICATIONS, None)

        def order(chunk_id: int, chunk: Chunk) -> None:
            for node in self._layout(chunk_id, chunk).readable:
                assert node.session is not None
                node.session.order().verify.append(chunk_id)
                run.pending.setdefault(node.session, set()).add(chunk_id)
                run.replicas += 1

        self._visit(path, order)
        return number

    def _hear(self, session: Session, pulse: pb.Pulse) -> None:
        for run in self._verifications.values():
            if pending := run.pending.get(session):
                states = zip(pulse.replicas.chunk_ids, pulse.replicas.states, strict=True)
                run.corrupt |= {i for i, state in states if state == pb.REPLICA_CORRUPT and i in pending}
                pending.difference_update(pulse.verified)
                self._fleet.lock.notify_all()

    def _layout(self, chunk_id: int, chunk: Chunk) -> repair.Layout:
        reports = self._fleet.replicas.irregular(chunk_id)
        corrupt = [session.node for session, report in reports.items() if report.state == pb.REPLICA_CORRUPT]
        if chunk.sealed:
            return repair.Layout(chunk.replication, self._fleet.layout(chunk_id, chunk).whole, corrupt)
        lost = [session.node for session, report in reports.items() if report.state == pb.REPLICA_GONE]
        intact = [node for node in self._fleet.chain(chunk) if node not in corrupt + lost]
        return repair.Layout(chunk.replication, intact, corrupt)

    def _visit(self, path: str, visit: Callable[[int, Chunk], None]) -> None:
        """Call `visit`, under the fleet's lock, for each chunk that a file refers to."""
        paths.check(path)
        chunk_ids = None if path == "/" else iter(self._chunk_ids_under(path))
        first_id = 0
        while True:
            with self._fleet.looking() as chunks:
                page = _next_chunks(chunks, chunk_ids, first_id)
                for chunk_id, chunk in page:
                    if chunk and chunk.references:
                        visit(chunk_id, chunk)
            if len(page) < SLICE:
                return
            first_id = page[-1][0] + 1

    def _chunk_ids_under(self, path: str) -> set[int]:
        with self._store.read() as view:
            tree = Tree(view)
            return {i for entry in tree.subtree(tree.require(path)) for i in _chunk_ids(tree, entry)}

    def _with_paths(self, problems: dict[int, pb.Problem], path: str) -> Iterator[pb.Problem]:
        if not problems:
            return
        with self._store.read() as view:
            tree = Tree(view)
            tops = [(tree.require(path), "")]
            if path == "/":
                tops += [
                    (tree.require(paths.RESERVED), ""),
                    *((top, " (trash)") for top in tree.hidden(TRASH_ID)),
                ]
            found = (
                pb.Problem(path=entry.path + note, chunk_id=i, kind=problems[i].kind, nodes=problems[i].nodes)
                for top, note in tops
                for entry in tree.subtree(top)
                for i in dict.fromkeys(_chunk_ids(tree, entry))
                if i in problems
            )
            yield from itertools.islice(found, MAX_PROBLEMS)


def _next_chunks(
    chunks: Chunks, chunk_ids: Iterator[int] | None, first_id: int
) -> list[tuple[int, Chunk | None]]:
    rows = chunks.scan(first_id) if chunk_ids is None else ((i, chunks.get(i)) for i in chunk_ids)
    return list(itertools.islice(rows, SLICE))


def _chunk_ids(tree: Tree, entry: Entry) -> Iterator[int]:
    for _, extent in tree.extents(entry.inode):
        yield extent.chunk_id
    if entry.inode.open_chunk_id:
        yield entry.inode.open_chunk_id


def _tally(health: pb.Health, layout: repair.Layout, open_racks: Collection[str]) -> str | None:
    """Count a chunk, and name the worst that is wrong with it."""
    readable = layout.readable
    spread = len(repair.racks_of(readable))
    corrupt = any(node.is_up for node in layout.damaged)
    faults = {
        "missing": not readable and not corrupt,
        "corrupt": corrupt,
        "under_replicated": 0 < len(readable) < layout.wanted,
        "misplaced": spread < repair.best_spread(min(layout.wanted, len(readable)), readable, open_racks),
    }
    health.chunks += 1
    health.over_replicated += len(readable) > layout.wanted
    health.rack_losses_tolerated = min(health.rack_losses_tolerated, max(0, spread - 1))
    kinds = [kind for kind, present in faults.items() if present]
    for kind in kinds:
        setattr(health, kind, getattr(health, kind) + 1)
    return kinds[0] if kinds else None
