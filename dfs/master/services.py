"""The two gRPC services of master.proto."""

import heapq
import itertools
import logging
import os
import threading
from collections.abc import Iterable, Iterator
from typing import BinaryIO

from dfs import paths
from dfs.errors import Conflict, InvalidRequest, NotLeader
from dfs.master import backup, space
from dfs.master.committer import now_ms
from dfs.master.master import Master
from dfs.master.membership import Node
from dfs.master.reads import PAGE_EXTENTS, PAGE_ROWS
from dfs.master.state import roster
from dfs.master.state.chunks import Chunks
from dfs.master.state.store import key_of, number_at_end
from dfs.net.rpc import Stream
from dfs.proto import master_pb2 as pb
from dfs.proto.store_pb2 import Enrol, Operation, ResolveOrphans
from dfs.proto.wire_pb2 import Empty
from dfs.units import MIB

_BACKUP_PIECE_BYTES = 2 * MIB

log = logging.getLogger(__name__)


class ClientService:
    def __init__(self, master: Master) -> None:
        self._master = master
        self._fleet = master.fleet
        self.stat = master.reads.stat
        self.list = master.reads.list
        self.commit = master.writes.commit
        self.allocate_chunks = master.writes.allocate
        self.open_chunk = master.writes.open_chunk
        self.seal_chunk = master.writes.seal_chunk
        self.verify = master.checker.verify
        self.read_backup = _Downloads(master).read

    def summarize(self, request: pb.PathRequest) -> pb.Summary:
        return self._master.reads.summarize(request.path)

    def list_trash(self, request: pb.PageRequest) -> pb.TrashPage:
        return self._master.reads.trash(request.start, round(self._master.options.trash_s * 1000))

    def list_holds(self, request: pb.PageRequest) -> pb.HoldPage:
        return self._master.reads.holds(request.start)

    def locate_chunks(self, request: pb.ChunkIds) -> pb.ChunkLocations:
        if len(request.chunk_ids) > PAGE_EXTENTS:
            raise InvalidRequest(f"One call locates at most {PAGE_EXTENTS:,} chunks.")
        located = self._fleet.locate(request.chunk_ids)
        return pb.ChunkLocations(chunks=located, chunk_size=self._master.options.chunk_size)

    def change_lease(self, request: pb.LeaseRequest) -> pb.Lease:
        return self._master.writes.change_lease(request)

    def describe(self, _: Empty) -> pb.ClusterStatus:
        master, repairer = self._master, self._master.repairer
        with master.store.read() as view:
            chunks = view.count("chunks")
        with self._fleet.lock:
            return pb.ClusterStatus(
                chunk_size=master.options.chunk_size,
                replication=master.options.replication,
                nodes=[_node_status(node) for _, node in sorted(self._fleet.members.nodes.items())],
                safe_mode=repairer.in_safe_mode,
                collection_paused=self._fleet.replicas.collection_paused,
                metadata_copies=master.copier.status(),
                chunks=chunks,
                repair_backlog=repairer.backlog,
                copies_running=len(repairer.copies),
                copies_ordered=repairer.copies_ordered,
                rebalancing=repairer.rebalancing,
                epoch=master.epoch,
            )

    def check(self, request: pb.CheckRequest) -> pb.Health:
        health = self._master.checker.check(request.path)
        with self._fleet.lock:
            health.safe_mode = self._master.repairer.in_safe_mode
            health.collection_paused = self._fleet.replicas.collection_paused
        return health

    def measure_space(self, _: Empty) -> pb.Space:
        return space.measure(self._master.store, self._fleet)

    def change_node(self, request: pb.NodeChange) -> Empty:
        node = self._fleet.members.nodes.get(request.node)
        if node and request.action == pb.NodeChange.REMOVE and not request.force:
            self._require_dispensable(node)
        self._master.change_nodes(Operation(request_id=request.request_id, node_change=request))
        return Empty()

    def list_orphans(self, request: pb.PageRequest) -> pb.OrphanPage:
        self._fleet.await_reports()
        first = number_at_end(request.start)
        with self._fleet.looking() as chunks:
            chunk_ids = heapq.nsmallest(
                PAGE_ROWS + 1, (i for i in self._fleet.replicas.irregular_chunks() if i >= first)
            )
            orphans = self._orphans_among(chunk_ids[:PAGE_ROWS], chunks)
            return pb.OrphanPage(orphans=orphans, next=b"".join(map(key_of, chunk_ids[PAGE_ROWS:])))

    def resolve_orphans(self, request: pb.OrphanRequest) -> Empty:
        if request.save_to:
            paths.check(request.save_to)
        with self._fleet.looking() as chunks:
            orphans = self._orphans_among(set(request.chunk_ids), chunks)
        change = ResolveOrphans(orphans=orphans, save_to=request.save_to)
        self._master.committer.commit(Operation(request_id=request.request_id, resolve_orphans=change))
        if not request.save_to:
            # Naming them is the operator's word for these chunks, also while collection is paused.
            with self._fleet.looking():
                for orphan in orphans:
                    self._fleet.replicas.delete(
                        self._fleet.replicas.irregular(orphan.chunk_id), orphan.chunk_id
                    )
        return Empty()

    def resume_collection(self, _: Empty) -> Empty:
        self._master.change_nodes(Operation(resume_collection=Empty()))
        return Empty()

    def _require_dispensable(self, node: Node) -> None:
        if node.is_up and not node.record.draining:
            raise Conflict(f"{node.name} is in service; `cluster drain {node.name}` comes first.")
        if needy := self._master.checker.chunks_needing(node):
            raise Conflict(
                f"{needy:,} chunks would lack a replica without {node.name}; wait for their copies."
            )

    def _orphans_among(self, chunk_ids: Iterable[int], chunks: Chunks) -> list[pb.Orphan]:
        """Judged now, not when reported: a standby may hear of a replica before it applies the allocation."""
        return list(filter(None, (self._orphan(i) for i in chunk_ids if not chunks.is_known(i))))

    def _orphan(self, chunk_id: int) -> pb.Orphan | None:
        reports = self._fleet.replicas.irregular(chunk_id)
        if not reports:
            return None
        # A seal gives the length. Without one, the shortest intact replica has all that was acknowledged.
        sealed = [report.length for report in reports.values() if report.state == pb.REPLICA_SEALED]
        intact = [report.length for report in reports.values() if report.state != pb.REPLICA_CORRUPT]
        length = max(sealed) if sealed else min(intact or [report.length for report in reports.values()])
        return pb.Orphan(chunk_id=chunk_id, length=length, nodes=sorted(s.node.name for s in reports))


class NodeService:
    def __init__(self, master: Master) -> None:
        self._master = master
        self._fleet = master.fleet

    def register(self, registration: pb.Registration, stream: Stream) -> Iterator[pb.Orders]:
        self._enrol(registration)
        session = self._fleet.register(registration, now_ms())
        log.info("%s of %s registered at %s", registration.node, registration.rack, registration.address)
        # Not on gRPC's own thread, which must never wait for the lock.
        stream.on_close(threading.Thread(target=self._fleet.disconnect, args=(session,), daemon=True).start)
        yield pb.Orders(welcome=self._master.welcome(self._fleet.epoch, session.id))
        while orders := self._fleet.next_orders(session):
            yield orders

    def heartbeat(self, pulse: pb.Pulse) -> Empty:
        report = pulse.replicas
        if not len(report.chunk_ids) == len(report.lengths) == len(report.states):
            raise InvalidRequest("The columns of a replica report differ in length.")
        session = self._fleet.members.sessions.get(pulse.session)
        if session and self._fleet.epoch and not session.node.record.labelled:
            self._master.change_nodes(Operation(labelled_node=session.node.name))
        self._fleet.heartbeat(pulse)
        return Empty()

    def stay_alive(self, signs: Iterator[pb.SignOfLife], _: Stream) -> Iterator[Empty]:
        for sign in signs:
            self._fleet.note_alive(sign.session)
        yield from ()

    def _enrol(self, registration: pb.Registration) -> None:
        master = self._master
        if not self._fleet.epoch:
            with master.store.read() as view:
                if not roster.is_enrolled(view, registration):
                    raise NotLeader("a standby takes a node's reports once the leader has enrolled it")
            self._fleet.reload()
            return
        known = self._fleet.members.nodes.get(registration.node)
        working = [disk for disk in registration.disks if not disk.failed]
        gained_room = known is not None and len(working) > sum(not disk.failed for disk in known.disks) > 0
        master.change_nodes(Operation(enrol=Enrol(registration=registration, gained_room=gained_room)))


class _Downloads:
    """Keeps the latest backup that a client asked for, so that a piece can be fetched again."""

    def __init__(self, master: Master) -> None:
        self._master = master
        self._lock = threading.Lock()
        self._ids = itertools.count(now_ms())
        self._id = 0
        self._file: BinaryIO | None = None

    def read(self, request: pb.BackupRequest) -> pb.BackupPiece:
        with self._lock:
            if not request.id:
                if self._file:
                    self._file.close()
                self._id, self._file = next(self._ids), backup.take(self._master.store)[0]
            if self._file is None or request.id not in (0, self._id):
                raise Conflict("The master has restarted, or begun another backup; run the backup again.")
            data = os.pread(self._file.fileno(), _BACKUP_PIECE_BYTES, min(request.offset, 1 << 62))
            return pb.BackupPiece(id=self._id, data=data, more=len(data) == _BACKUP_PIECE_BYTES)


def _node_status(node: Node) -> pb.NodeStatus:
    working = [disk for disk in node.disks if not disk.failed]
    return pb.NodeStatus(
        name=node.name,
        rack=node.rack,
        address=node.record.address,
        state=node.state,
        draining=node.record.draining,
        maintenance_until_ms=node.record.maintenance_until_ms if node.in_maintenance else 0,
        disks=node.disks,
        capacity_bytes=node.capacity_bytes,
        used_bytes=sum(disk.used_bytes for disk in working),
        free_bytes=sum(disk.free_bytes for disk in working),
    )
