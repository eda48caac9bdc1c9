"""A chunkserver's standing with its masters: register, report every replica, then heartbeats and orders.

Reports are states, not events, and go one at a time, each built when it is sent. Whatever goes wrong ends the
session, and the next one starts with a full report, so no lost or late message leaves the master mistaken.
With no news, and disks as they were, a second's heartbeat is a mere sign of life on a stream of its own.

Of three masters each has a session of its own. A standby only listens. When it takes the lead it sends its
epoch, and from then on no earlier leader is obeyed. A pulse that bears the epoch holds all that they deleted.
"""

import contextlib
import functools
import logging
import math
import queue
import threading
import time
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from dfs.chunkserver.catalog import Catalog
from dfs.chunkserver.identity import Identity
from dfs.chunkserver.orders import OrderRunner
from dfs.chunkserver.replica import Replica
from dfs.chunkserver.service import Service
from dfs.chunkserver.space import DiskSpace
from dfs.errors import Conflict, RackwiseError, Unavailable
from dfs.net.rpc import Replies, RpcClient
from dfs.proto import master_pb2 as pb
from dfs.proto.wire_pb2 import Empty
from dfs.reserve import Claimant
from dfs.units import MIB

HEARTBEAT_S = 1.0
_PULSE_TIMEOUT_S = 10.0
_MOST_QUIET_BEATS = 9
_REPLICAS_A_PULSE = 50_000
_RECONNECT_S = 0.1
_REFUSED_S = 1.0

log = logging.getLogger(__name__)

_Measures = Sequence[tuple[DiskSpace, int, int]]


@dataclass
class _Session:
    master: int
    stream: Replies[pb.Orders]
    runner: OrderRunner
    id: int = 0
    epoch: int = 0
    """0 while the master stands by."""
    over: threading.Event = field(default_factory=threading.Event)
    room: list[tuple[int, int]] = field(default_factory=list)
    """Roughly, as last reported."""
    signs: queue.SimpleQueue[pb.SignOfLife | None] = field(default_factory=queue.SimpleQueue)


class Sessions:
    def __init__(
        self,
        masters: Sequence[RpcClient],
        registration: pb.Registration,
        identity: Identity,
        catalog: Catalog,
        service: Service,
        new_runner: Callable[[], OrderRunner],
    ) -> None:
        self._masters = masters
        self._registration = registration
        self._identity = identity
        self._catalog = catalog
        self._service = service
        self._new_runner = new_runner
        self._obeying = threading.Lock()
        self._has_joined = False
        self.heard_s = -math.inf
        """When a leading master last took a heartbeat."""

    def run(self, master: int, stopping: threading.Event, on_joined: Callable[[], None]) -> None:
        """Stay registered with one master. A refusal is raised only at start-up; later it may pass."""
        complaint = ""
        while not stopping.is_set():
            try:
                self._hold_session(master, on_joined)
            except RackwiseError as error:
                refused = not isinstance(error, Unavailable | Conflict)
                if refused and not self._has_joined:
                    raise
                if complaint != str(error):
                    log.warning("no session with a master: %s", complaint := str(error))
                stopping.wait(_REFUSED_S if refused else _RECONNECT_S)

    def _hold_session(self, master: int, on_joined: Callable[[], None]) -> None:
        self._catalog.take_changes(master)  # Or they would pile up for a master that is away.
        feed = self._catalog.feed(master)
        feed.to_leader = False
        disks = self._disk_usages(self._catalog.measure())
        registration = pb.Registration(filesystem_id=self._identity.filesystem_id, disks=disks)
        registration.MergeFrom(self._registration)
        stream = self._masters[master].stream("Register", registration, pb.Orders)
        with contextlib.ExitStack() as ending:
            ending.callback(stream.cancel)
            first = self._await_welcome(stream)
            session = _Session(master, stream, self._new_runner())
            ending.callback(session.runner.end)
            self._obey(session, first)
            heart = threading.Thread(
                target=self._beat, args=(session, on_joined), name="heartbeat", daemon=True
            )
            heart.start()
            for last_step in (heart.join, feed.due.set, session.over.set, stream.cancel):
                ending.callback(last_step)
            for orders in stream:
                self._obey(session, orders)
        raise Unavailable("the master ended the session")

    def _await_welcome(self, stream: Replies[pb.Orders]) -> pb.Orders:
        watchdog = threading.Timer(_PULSE_TIMEOUT_S, stream.cancel)
        watchdog.start()
        try:
            for first in stream:
                return first
        finally:
            watchdog.cancel()
        raise Unavailable("the master sent no welcome")

    def _obey(self, session: _Session, orders: pb.Orders) -> None:
        with self._obeying:
            if epoch := orders.welcome.epoch or session.epoch:
                self._service.obey(epoch)
            if orders.HasField("welcome"):
                self._identity.adopt(orders.welcome.filesystem_id)
                session.id, session.epoch = orders.welcome.session, epoch
                feed = self._catalog.feed(session.master)
                feed.to_leader = bool(epoch)
                feed.due.set()
            if epoch:
                session.runner.start(orders)

    def _beat(self, session: _Session, on_joined: Callable[[], None]) -> None:
        master = self._masters[session.master]
        signs = None
        try:
            signs = master.stream("StayAlive", _until_none(session.signs), Empty)
            for sequence, pulse in enumerate(self._pulses(session), start=1):
                pulse.session, pulse.sequence = session.id, sequence
                measures = self._catalog.measure()
                session.room = _roughly(measures)
                pulse.disks.extend(self._disk_usages(measures))
                master.call_raw(
                    "Heartbeat", pulse.SerializeToString(), timeout_s=_PULSE_TIMEOUT_S, retry=False
                )
                if session.epoch:
                    self.heard_s = time.monotonic()
                if pulse.epoch and not self._has_joined:
                    self._has_joined = True
                    on_joined()
        except RackwiseError as error:
            log.warning("a heartbeat failed: %s", error)
            session.stream.cancel()
        finally:
            session.signs.put(None)
            if signs:
                signs.cancel()

    def _pulses(self, session: _Session) -> Iterator[pb.Pulse]:
        due = self._catalog.feed(session.master).due
        epoch = session.epoch
        self._catalog.take_changes(session.master)
        chunk_ids = self._catalog.chunk_ids()
        while len(chunk_ids) > _REPLICAS_A_PULSE:
            yield pb.Pulse(replicas=self._report(chunk_ids))
        yield pb.Pulse(replicas=self._report(chunk_ids), report_complete=True, epoch=epoch)
        while not session.over.is_set():
            self._await_news(session)
            due.clear()
            # Taken before the changes, so that neither arrives ahead of the state that it led to.
            epoch, (failed_copies, verified) = session.epoch, session.runner.take_outcomes()
            chunk_ids = list(self._catalog.take_changes(session.master))
            while len(chunk_ids) > _REPLICAS_A_PULSE:
                yield pb.Pulse(replicas=self._report(chunk_ids), report_complete=True)
            report = self._report(chunk_ids)
            if not session.over.is_set():
                yield pb.Pulse(
                    replicas=report,
                    report_complete=True,
                    failed_copies=failed_copies,
                    verified=verified,
                    epoch=epoch,
                )

    def _await_news(self, session: _Session) -> None:
        feed = self._catalog.feed(session.master)
        for _ in range(_MOST_QUIET_BEATS):
            # A sign that was not picked up means that their stream has broken.
            if feed.due.wait(HEARTBEAT_S) or feed.changed or not session.signs.empty():
                return
            if _roughly(self._catalog.measure()) != session.room:
                return
            session.signs.put(pb.SignOfLife(session=session.id))
            if session.epoch:
                self.heard_s = time.monotonic()
        feed.due.wait(HEARTBEAT_S)

    def _report(self, chunk_ids: list[int]) -> pb.ReplicaReport:
        """Takes a page of ids off the list."""
        page = chunk_ids[-_REPLICAS_A_PULSE:]
        del chunk_ids[-_REPLICAS_A_PULSE:]
        replicas = [self._catalog.find(chunk_id) for chunk_id in page]
        # States first: a replica that is sealed has its final length already.
        states = [_state(replica) for replica in replicas]
        lengths = [replica.length if replica else 0 for replica in replicas]
        return pb.ReplicaReport(chunk_ids=page, lengths=lengths, states=states)

    def _disk_usages(self, measures: _Measures) -> list[pb.DiskUsage]:
        usages = [
            pb.DiskUsage(
                path=str(space.disk.root),
                capacity_bytes=capacity_bytes,
                used_bytes=space.used_bytes,
                device=_device(space.disk.root) if space.limit_bytes is None else "",
                free_bytes=max(free_bytes - Claimant.REPAIR.must_leave(capacity_bytes), 0),
            )
            for space, capacity_bytes, free_bytes in measures
        ]
        failed = [disk.root for disk, space in self._catalog.spaces.items() if space.failure]
        return usages + [
            pb.DiskUsage(path=str(root), failed=True) for root in (*failed, *self._identity.lost)
        ]


@functools.cache
def _device(folder: Path) -> str:
    """Containers share their machine's boot id."""
    with contextlib.suppress(OSError):
        return f"{Path('/proc/sys/kernel/random/boot_id').read_text().strip()}:{folder.stat().st_dev}"
    return ""


def _roughly(measures: _Measures) -> list[tuple[int, int]]:
    return [(space.used_bytes, free_bytes // MIB) for space, _, free_bytes in measures]


def _until_none(signs: queue.SimpleQueue[pb.SignOfLife | None]) -> Iterator[pb.SignOfLife]:
    while sign := signs.get():
        yield sign


def _state(replica: Replica | None) -> pb.ReplicaState:
    if replica is None:
        return pb.REPLICA_GONE
    if replica.damage:
        return pb.REPLICA_CORRUPT
    if replica.sealed:
        return pb.REPLICA_SEALED
    return pb.REPLICA_OPEN if replica.writable else pb.REPLICA_FROZEN
