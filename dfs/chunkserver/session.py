"""A chunkserver's standing with the master: register, report every replica, then heartbeats and orders.

Reports are states, not events, and go one at a time, each built when it is sent. Whatever goes wrong ends the
session, and the next one starts with a full report, so no lost or late message leaves the master mistaken.
"""

import contextlib
import itertools
import logging
import math
import threading
import time
from collections.abc import Callable, Iterator

from dfs.chunkserver.catalog import Catalog
from dfs.chunkserver.identity import Identity
from dfs.chunkserver.orders import OrderRunner
from dfs.chunkserver.replica import Replica
from dfs.chunkserver.service import Service
from dfs.errors import Conflict, RackwiseError, Unavailable
from dfs.net.rpc import Replies, RpcClient
from dfs.proto import master_pb2 as pb
from dfs.reserve import Claimant

HEARTBEAT_S = 1.0
_PULSE_TIMEOUT_S = 10.0
_REPLICAS_A_PULSE = 50_000
_RECONNECT_S = 0.1
_REFUSED_S = 1.0

log = logging.getLogger(__name__)


class Sessions:
    def __init__(
        self,
        master: RpcClient,
        registration: pb.Registration,
        identity: Identity,
        catalog: Catalog,
        service: Service,
        new_runner: Callable[[], OrderRunner],
    ) -> None:
        self._master = master
        self._registration = registration
        self._identity = identity
        self._catalog = catalog
        self._service = service
        self._new_runner = new_runner
        self._has_joined = False
        self.heard_s = -math.inf
        """When the master last answered a heartbeat."""

    def run(self, stopping: threading.Event, on_joined: Callable[[], None]) -> None:
        """Stay registered. A refusal is raised only at start-up; later the right master may come back."""
        complaint = ""
        while not stopping.is_set():
            try:
                self._hold_session(on_joined)
            except RackwiseError as error:
                refused = not isinstance(error, Unavailable | Conflict)
                if refused and not self._has_joined:
                    raise
                if complaint != str(error):
                    log.warning("no session with the master: %s", complaint := str(error))
                stopping.wait(_REFUSED_S if refused else _RECONNECT_S)

    def _hold_session(self, on_joined: Callable[[], None]) -> None:
        self._registration.filesystem_id = self._identity.filesystem_id
        del self._registration.disks[:]
        self._registration.disks.extend(self._disk_usages())
        stream = self._master.stream("Register", self._registration, pb.Orders)
        with contextlib.ExitStack() as ending:
            ending.callback(stream.cancel)
            first = self._await_welcome(stream)
            self._service.obey(first.welcome.epoch)
            self._identity.adopt(first.welcome.filesystem_id)
            runner, over = self._new_runner(), threading.Event()
            ending.callback(runner.end)
            arguments = (first.welcome.session, runner, over, stream, on_joined)
            heart = threading.Thread(target=self._beat, args=arguments, name="heartbeat", daemon=True)
            heart.start()
            for last_step in (heart.join, self._catalog.news.set, over.set, stream.cancel):
                ending.callback(last_step)
            for orders in itertools.chain([first], stream):
                runner.start(orders)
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

    def _beat(
        self,
        session: int,
        runner: OrderRunner,
        over: threading.Event,
        stream: Replies[pb.Orders],
        on_joined: Callable[[], None],
    ) -> None:
        try:
            for sequence, pulse in enumerate(self._pulses(runner, over), start=1):
                pulse.session, pulse.sequence = session, sequence
                pulse.disks.extend(self._disk_usages())
                request = pulse.SerializeToString()
                self._master.call_raw("Heartbeat", request, timeout_s=_PULSE_TIMEOUT_S, retry=False)
                self.heard_s = time.monotonic()
                if pulse.report_complete and not self._has_joined:
                    self._has_joined = True
                    on_joined()
        except RackwiseError as error:
            log.warning("a heartbeat failed: %s", error)
            stream.cancel()

    def _pulses(self, runner: OrderRunner, over: threading.Event) -> Iterator[pb.Pulse]:
        self._catalog.take_changes()
        chunk_ids = self._catalog.chunk_ids()
        while len(chunk_ids) > _REPLICAS_A_PULSE:
            yield pb.Pulse(replicas=self._report(chunk_ids))
        yield pb.Pulse(replicas=self._report(chunk_ids), report_complete=True)
        while not over.is_set():
            self._catalog.news.wait(HEARTBEAT_S)
            self._catalog.news.clear()
            # Taken before the changes, so that an outcome never arrives ahead of the state that it led to.
            failed_copies, verified = runner.take_outcomes()
            chunk_ids = list(self._catalog.take_changes())
            while len(chunk_ids) > _REPLICAS_A_PULSE:
                yield pb.Pulse(replicas=self._report(chunk_ids), report_complete=True)
            report = self._report(chunk_ids)
            if not over.is_set():
                yield pb.Pulse(
                    replicas=report, report_complete=True, failed_copies=failed_copies, verified=verified
                )

    def _report(self, chunk_ids: list[int]) -> pb.ReplicaReport:
        """Takes a page of ids off the list."""
        page = chunk_ids[-_REPLICAS_A_PULSE:]
        del chunk_ids[-_REPLICAS_A_PULSE:]
        replicas = [self._catalog.find(chunk_id) for chunk_id in page]
        # States first: a replica that is sealed has its final length already.
        states = [_state(replica) for replica in replicas]
        lengths = [replica.length if replica else 0 for replica in replicas]
        return pb.ReplicaReport(chunk_ids=page, lengths=lengths, states=states)

    def _disk_usages(self) -> list[pb.DiskUsage]:
        usages = [
            pb.DiskUsage(
                path=str(space.disk.root),
                capacity_bytes=capacity_bytes,
                used_bytes=space.used_bytes,
                free_bytes=max(free_bytes - Claimant.REPAIR.must_leave(capacity_bytes), 0),
            )
            for space, capacity_bytes, free_bytes in self._catalog.measure()
        ]
        failed = [disk.root for disk, space in self._catalog.spaces.items() if space.failure]
        return usages + [
            pb.DiskUsage(path=str(root), failed=True) for root in (*failed, *self._identity.lost)
        ]


def _state(replica: Replica | None) -> pb.ReplicaState:
    if replica is None:
        return pb.REPLICA_GONE
    if replica.damage:
        return pb.REPLICA_CORRUPT
    if replica.sealed:
        return pb.REPLICA_SEALED
    return pb.REPLICA_OPEN if replica.writable else pb.REPLICA_FROZEN
