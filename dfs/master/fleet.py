"""The master's knowledge of its nodes and their replicas, behind one lock.

Whoever compares replicas with stored chunks opens the transaction while holding the lock. Commits report
their changes under the same lock, so a report is judged either by the new record, or by the old one and then
again.
"""

import contextlib
import errno
import random
import threading
import time
from collections.abc import Callable, Collection, Iterable, Iterator
from dataclasses import dataclass

from dfs.errors import Conflict, NotLeader, path_error
from dfs.master.membership import Membership, Node, Session
from dfs.master.placement import Placer
from dfs.master.repair import Layout
from dfs.master.replicas import ReplicaMap, Report
from dfs.master.state import roster
from dfs.master.state.chunks import Chunks
from dfs.master.state.mutations import fewest_copies
from dfs.master.state.store import Store
from dfs.proto import master_pb2 as pb
from dfs.proto.store_pb2 import Chunk

# How long a request waits for nodes that may be restarting, before it fails.
NODE_PATIENCE_S = 5.0
# Work under the lock is cut into slices, so that heartbeats get in between.
SLICE = 500
# How long a new leader waits for the nodes that it has heard of late to accept it.
_ACCEPTANCE_S = 1.0
_OF_LATE_S = 1.5


@dataclass
class News:
    """What the repairer has yet to hear."""

    chunks: set[int]
    failed_copies: list[tuple[Session, int]]


class Fleet:
    def __init__(self, store: Store, repair_delay_s: float) -> None:
        self.lock = threading.Condition()
        """Notified when a node changes state, and when a verification advances."""
        self.members = Membership(repair_delay_s)
        self.replicas = ReplicaMap()
        self.news = News(set(), [])
        self.repair_due = threading.Event()
        self.seals_due = threading.Event()
        self.listeners: list[Callable[[Session, pb.Pulse], None]] = []
        """Hear each heartbeat, under the lock."""
        self.epoch = 0
        """0 on a standby, which hears reports and sends no orders."""
        self._retired = False
        self._store = store
        self._rng = random.Random()
        self._mailboxes: dict[Session, threading.Event] = {}
        self._changes_announced = 0

    @contextlib.contextmanager
    def looking(self) -> Iterator[Chunks]:
        """The lock, and the stored chunks as they are now. Orders given meanwhile are sent afterwards."""
        with self.lock, self._store.read() as view:
            try:
                yield Chunks(view)
            finally:
                self._announce()

    def reload(self) -> None:
        """Take over what is stored about nodes, and whether collection is paused."""
        with self.looking() as chunks, self._store.read() as view:
            self.members.set_records(roster.all_nodes(view))
            if self.replicas.collection_paused != view.header.collection_paused:
                self.replicas.collection_paused = view.header.collection_paused
                self.members.changes += 1
                for chunk_id in self.replicas.irregular_chunks():
                    self.replicas.refile(chunk_id, chunks)

    def take_command(self, welcome: pb.Welcome) -> None:
        """Until a node has accepted the epoch, an earlier leader may delete its replicas: it is not up."""
        with self.looking() as chunks:
            self.epoch = welcome.epoch
            sessions = list(self.members.sessions.values())
            lively = [s for s in sessions if s.is_up and self.members.clock_s - s.heard_s <= _OF_LATE_S]
            for session in sessions:
                self.members.await_epoch(session, welcome.epoch)
                orders = session.order()
                orders.CopyFrom(pb.Orders(welcome=welcome, delete=session.deleting))
                orders.welcome.session = session.id
                for chunk_id in session.sealing:
                    if chunk := chunks.get(chunk_id):
                        orders.seal.add(chunk_id=chunk_id, length=chunk.length)
        with self.lock:
            self.lock.wait_for(lambda: all(s.is_up or not s.connected for s in lively), _ACCEPTANCE_S)

    def retire(self) -> None:
        """End every session, and wake whoever waits."""
        with self.lock:
            self._retired = True
            for session in list(self.members.sessions.values()):
                self.members.disconnect(session)
            self.members.changes += 1
            self._announce()

    def tick(self, elapsed_s: float, wall_ms: int) -> None:
        with self.lock:
            was_settling = self.members.settling
            self.members.tick(elapsed_s, wall_ms)
            self.members.changes += was_settling != self.members.settling
            self._announce()

    def chunks_changed(self, chunk_ids: set[int]) -> None:
        if chunk_ids:
            with self.looking() as chunks:
                for chunk_id in chunk_ids:
                    self.replicas.refile(chunk_id, chunks)
                self.news.chunks |= chunk_ids

    def register(self, registration: pb.Registration, wall_ms: int) -> Session:
        with self.looking():
            if self._retired:
                raise NotLeader("this master is starting over as a standby")
            session = self.members.register(registration.node, self._rng.getrandbits(63) + 1, wall_ms)
            session.node.set_disks(list(registration.disks))
            self._mailboxes[session] = threading.Event()
            return session

    def disconnect(self, session: Session) -> None:
        with self.lock:
            self.members.disconnect(session)
            self._announce()

    def next_orders(self, session: Session) -> pb.Orders | None:
        """Wait for a node's orders; None when its session is over."""
        while mailbox := self._mailboxes.get(session):
            mailbox.wait()
            with self.lock:
                mailbox.clear()
                if session.connected and session.orders.ByteSize():
                    orders, session.orders = session.orders, pb.Orders()
                    if self.epoch:
                        return orders
        return None

    def heartbeat(self, pulse: pb.Pulse) -> None:
        report = pulse.replicas
        rows = list(zip(report.chunk_ids, report.lengths, report.states, strict=True))
        for start in range(0, len(rows) + 1, SLICE):
            with self.looking() as chunks:
                session = self.members.sessions.get(pulse.session)
                if session is None:
                    raise Conflict("This session is over; register again.")
                # A repeat may overtake the original part of the way. Then it finishes the same work first.
                if pulse.sequence <= session.sequence:
                    return
                self._note_all(session, rows[start : start + SLICE], chunks)
                self.members.heard(session, report_complete=False)
                if start + SLICE > len(rows):
                    self._finish_pulse(session, pulse)

    def note_alive(self, session_id: int) -> None:
        with self.lock:
            if session := self.members.sessions.get(session_id):
                self.members.heard(session, report_complete=False)
                self._announce()

    def vouch(self, chunk_id: int, claims: Iterable[tuple[str, Report]], chunks: Chunks) -> None:
        """Take a vote or a writer's word for an unsealed chunk, ahead of the nodes' own reports."""
        chunk = chunks.get(chunk_id)
        if chunk is None or chunk.sealed:
            return
        reported = self.replicas.irregular(chunk_id)
        for name, claim in claims:
            node = self.members.nodes.get(name)
            if node is None or (session := node.session) is None:
                continue
            own = reported.get(session)
            if own is None or own.state < claim.state:
                self.replicas.note(session, chunk_id, claim, chunks)
            if own is None and session.started_ms >= chunk.allocated_ms:
                # The node has restarted since, perhaps with an empty disk.
                session.order().verify.append(chunk_id)

    def layout(self, chunk_id: int, chunk: Chunk) -> Layout:
        whole = [session.node for session in self.replicas.whole(chunk_id)]
        return Layout(
            chunk.replication, whole, [session.node for session in self.replicas.irregular(chunk_id)]
        )

    def chain(self, chunk: Chunk) -> list[Node]:
        return [self.members.nodes[name] for name in chunk.chain if name in self.members.nodes]

    def locate_now(self, chunk_ids: Iterable[int]) -> list[pb.ChunkLocation]:
        with self.looking() as chunks:
            return [self._location(chunk_id, chunks) for chunk_id in chunk_ids]

    def locate(self, chunk_ids: Collection[int]) -> list[pb.ChunkLocation]:
        """Just after a start, this waits for the reports instead of calling a chunk lost."""
        while chunk_ids:
            starting = self._starting()
            located = self.locate_now(chunk_ids)
            if not starting or all(len(chunk.replicas) >= chunk.replication for chunk in located):
                return located
            with self.lock:
                self.lock.wait(0.5)
        return []

    def await_reports(self) -> None:
        with self.lock:
            self.lock.wait_for(lambda: not self._starting())

    def place(self, placement: pb.Placement, count: int, chunk_size: int, path: str) -> list[list[Node]]:
        """Chains for new chunks, as long as the nodes allow but never too short to acknowledge (F1, F2)."""
        fewest = fewest_copies(placement.replication)
        deadline = time.monotonic() + NODE_PATIENCE_S
        with self.lock:
            while self._starting() or len(able := self.able(chunk_size)) < fewest:
                if self._retired:
                    raise NotLeader("this master no longer leads")
                if not self._starting() and (time.monotonic() > deadline or len(self.able(0)) >= fewest):
                    raise self._too_few_nodes(fewest, chunk_size, path)
                self.lock.wait(0.5)
            preferred = [node for node in able if node.name not in placement.avoid]
            placer = Placer(preferred if len(preferred) >= fewest else able, self._rng)
            chains = []
            for _ in range(count):
                chains.append(placer.chain(placement.replication, placement.writer_node))
                for node in chains[-1]:
                    node.used_bytes += chunk_size
            return chains

    def able(self, room_bytes: int) -> list[Node]:
        """The nodes that can take a new replica. Call it with the lock."""
        return [
            node for node in self.members.nodes.values() if node.takes_work and node.free_bytes >= room_bytes
        ]

    def _too_few_nodes(self, fewest: int, chunk_size: int, path: str) -> OSError:
        able = self.able(chunk_size)
        unable = [f"{n.name} is {_excuse(n)}" for n in self.members.nodes.values() if n not in able]
        full = len(self.able(0)) >= fewest
        way_out = "remove files, run `dfs trash empty` or add a node" if full else "start or add nodes"
        reason = f"A write needs {fewest} of the nodes, and {len(able)} can take it"
        if unable:
            reason += f" ({', '.join(unable[:20])})"
        elif able:
            way_out = "add a node, or ask for one copy with --replication 1"
        return path_error(errno.ENOSPC if full else errno.EHOSTDOWN, path, f"{reason}; {way_out}")

    def _starting(self) -> bool:
        with self.lock:
            return not self._retired and self.members.settling and bool(self.members.awaited())

    def _location(self, chunk_id: int, chunks: Chunks) -> pb.ChunkLocation:
        chunk = chunks.get(chunk_id)
        if chunk is None:
            return pb.ChunkLocation(chunk_id=chunk_id)
        first, second = self.chain(chunk), []
        if chunk.sealed:
            if self.replicas.irregular(chunk_id):
                self.replicas.refile(chunk_id, chunks)  # The seal may be committed and not yet announced.
            layout = self.layout(chunk_id, chunk)
            first = layout.readable
            second = layout.damaged + [node for node in layout.whole if not node.is_up]
            if not first:
                second += self.members.awaited()[:20]
            second.sort(key=lambda node: not node.is_up)
        return pb.ChunkLocation(
            chunk_id=chunk_id,
            sealed=chunk.sealed,
            length=chunk.length,
            replication=chunk.replication,
            replicas=[node.as_replica() for node in first],
            fallbacks=[node.as_replica() for node in second],
        )

    def _note_all(
        self, session: Session, rows: list[tuple[int, int, pb.ReplicaState]], chunks: Chunks
    ) -> None:
        for chunk_id, length, state in rows:
            chunk = self.replicas.note(session, chunk_id, Report(length, state), chunks)
            # Every chunk is looked at anyway when a full report ends.
            if chunk is not None and session.report_complete:
                if chunk.sealed:
                    self.news.chunks.add(chunk_id)
                elif chunk.open_path and state != pb.REPLICA_OPEN:
                    self.seals_due.set()

    def _finish_pulse(self, session: Session, pulse: pb.Pulse) -> None:
        session.sequence = pulse.sequence
        session.node.set_disks(list(pulse.disks))
        self.members.heard(session, pulse.report_complete and pulse.epoch >= session.awaited_epoch)
        self.news.failed_copies += [(session, chunk_id) for chunk_id in pulse.failed_copies]
        for listener in self.listeners:
            listener(session, pulse)

    def _announce(self) -> None:
        if self._changes_announced != self.members.changes:
            self._changes_announced = self.members.changes
            self.lock.notify_all()
            self.repair_due.set()
            self.seals_due.set()
        elif self.news.chunks or self.news.failed_copies:
            self.repair_due.set()
        while self.members.has_mail:
            session = self.members.has_mail.pop()
            if mailbox := self._mailboxes.get(session):
                if not session.connected:
                    del self._mailboxes[session]
                mailbox.set()


def _excuse(node: Node) -> str:
    if not node.is_up:
        return "down"
    return "draining" if node.record.draining else "in maintenance" if node.in_maintenance else "full"
