"""Which nodes are up. Pure: time arrives through `tick`.

Silence is measured on a clock that only runs while the master does, so a master that was paused or starved
does not blame its nodes. For a while after such a stall, as after a start, it is `settling`: nodes may be
reconnecting, and nothing is copied or sealed for their absence.
"""

import enum
from dataclasses import dataclass, field

from dfs.master.placement import Site
from dfs.proto import master_pb2 as pb
from dfs.proto import store_pb2

SUSPECT_AFTER_S = 3.0
SETTLE_S = 5.0
_LONGEST_TICK_S = 1.0
_STALL_S = 2.0


class State(enum.StrEnum):
    UP = "up"
    SUSPECT = "suspect"
    DEAD = "dead"


@dataclass(eq=False, slots=True)
class Node(Site):
    record: store_pb2.Node = field(default_factory=store_pb2.Node)
    state: State = State.SUSPECT
    in_maintenance: bool = False
    session: Session | None = None
    earlier_sessions: list[Session] = field(default_factory=list)
    has_reported: bool = False
    """To this master, in full, at some time."""
    absent_since_s: float = 0.0
    disks: list[pb.DiskUsage] = field(default_factory=list)
    free_bytes: int = 0

    @property
    def is_up(self) -> bool:
        return self.state is State.UP

    @property
    def takes_work(self) -> bool:
        return self.state is State.UP and not self.record.draining and not self.in_maintenance

    def expect(self, more_bytes: int) -> None:
        """Count a replica that is on its way in or out, until the next heartbeat has the facts."""
        self.used_bytes += more_bytes
        self.free_bytes -= more_bytes

    def set_disks(self, disks: list[pb.DiskUsage]) -> None:
        self.disks = disks
        working = [disk for disk in disks if not disk.failed]
        self.capacity_bytes = sum(disk.capacity_bytes for disk in working)
        self.used_bytes = sum(disk.used_bytes for disk in working)
        self.free_bytes = sum(disk.free_bytes for disk in working)

    def as_replica(self) -> pb.Replica:
        return pb.Replica(node=self.name, rack=self.rack, address=self.record.address)


@dataclass(eq=False, slots=True)
class Session:
    """One registration of a node. Replicas are recorded by session, so a full report starts from nothing."""

    id: int
    node: Node
    started_ms: int
    heard_s: float
    has_mail: set[Session]
    """Shared by all sessions: those with orders to send, or that have ended."""
    sequence: int = 0
    connected: bool = True
    report_complete: bool = False
    awaited_epoch: int = 0
    """After a takeover the report is complete again once a pulse bears this."""
    superseded: bool = False
    """What it reported no longer counts."""
    deleting: set[int] = field(default_factory=set)
    sealing: set[int] = field(default_factory=set)
    orders: pb.Orders = field(default_factory=pb.Orders)

    def order(self) -> pb.Orders:
        """The next message to the node, to add to."""
        self.has_mail.add(self)
        return self.orders

    @property
    def is_up(self) -> bool:
        return self.node.state is State.UP and self.node.session is self


class Membership:
    def __init__(self, repair_delay_s: float) -> None:
        self.nodes: dict[str, Node] = {}
        self.sessions: dict[int, Session] = {}
        self.has_mail: set[Session] = set()
        self.clock_s = 0.0
        self.awake_s = 0.0
        """Since the start or the last stall."""
        self.changes = 0
        """Rises whenever something happens to a node that may call for repair."""
        self._repair_delay_s = repair_delay_s
        self._wall_ms = 0

    @property
    def settling(self) -> bool:
        return self.awake_s < SETTLE_S and any(node.state is not State.UP for node in self.nodes.values())

    def awaited(self) -> list[Node]:
        """The nodes whose replicas this master does not know yet."""
        return [node for node in self.nodes.values() if not node.has_reported]

    def count_talking(self) -> int:
        """Needs no lock."""
        return sum(map(self._is_talking, list(self.sessions.values())))

    def tick(self, elapsed_s: float, wall_ms: int) -> None:
        self.clock_s += min(elapsed_s, _LONGEST_TICK_S)
        self.awake_s = 0.0 if elapsed_s > _STALL_S else self.awake_s + elapsed_s
        self._wall_ms = wall_ms
        for node in self.nodes.values():
            self._judge(node)

    def set_records(self, records: list[store_pb2.Node]) -> None:
        for record in records:
            node = self.nodes.get(record.name)
            if record.removed:
                if node:
                    self._forget(node)
            elif node is None or node.record != record:
                node = node or Node(record.name, record.rack, capacity_bytes=0, absent_since_s=self.clock_s)
                node.record, node.rack = record, record.rack
                self.nodes[node.name] = node
                self.changes += 1
                self._judge(node)

    def register(self, name: str, session_id: int, wall_ms: int) -> Session:
        node = self.nodes[name]
        if node.session:
            self.disconnect(node.session)
            node.earlier_sessions.append(node.session)
        node.session = self.sessions[session_id] = Session(
            session_id, node, wall_ms, self.clock_s, self.has_mail
        )
        return node.session

    def heard(self, session: Session, report_complete: bool) -> None:
        session.heard_s = self.clock_s
        node = session.node
        if report_complete and not session.report_complete:
            session.report_complete = node.has_reported = True
            while node.earlier_sessions:
                node.earlier_sessions.pop().superseded = True
        self._judge(node)

    def await_epoch(self, session: Session, epoch: int) -> None:
        session.awaited_epoch, session.report_complete = epoch, False
        self._judge(session.node)

    def disconnect(self, session: Session) -> None:
        if self.sessions.pop(session.id, None):
            session.connected = False
            self.has_mail.add(session)
            self._judge(session.node)

    def _forget(self, node: Node) -> None:
        for session in filter(None, [node.session, *node.earlier_sessions]):
            self.disconnect(session)
            session.superseded = True
        del self.nodes[node.name]
        self.changes += 1

    def _is_talking(self, session: Session) -> bool:
        return session.connected and self.clock_s - session.heard_s <= SUSPECT_AFTER_S

    def _judge(self, node: Node) -> None:
        session = node.session
        talking = session is not None and self._is_talking(session)
        if talking and session and session.report_complete:
            state = State.UP
        else:
            # A node that is part of the way through a long report is not absent.
            if node.state is State.UP or (talking and node.state is State.SUSPECT):
                node.absent_since_s = self.clock_s
            state = (
                State.DEAD if self.clock_s - node.absent_since_s >= self._repair_delay_s else State.SUSPECT
            )
        in_maintenance = node.record.maintenance_until_ms > self._wall_ms
        if (state, in_maintenance) != (node.state, node.in_maintenance):
            node.state, node.in_maintenance = state, in_maintenance
            self.changes += 1
