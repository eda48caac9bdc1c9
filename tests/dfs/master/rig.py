"""A real master, chunkservers and client in the test's process, with the test as network and clock.

Bytes, votes and copies go over real sockets to disks that can lose what was not synced. Reports, orders and
time move only when the test says so, which lets it stage any order of events.
"""

import contextlib
import itertools
import threading
import time
from pathlib import Path
from unittest import mock

from dfs.chunkserver.scrubber import verify
from dfs.chunkserver.session import _state
from dfs.client import Client
from dfs.master import backup, committer, fleet, reads, writes
from dfs.master.chunkservers import Chunkservers
from dfs.master.master import Master, Options
from dfs.master.services import ClientService, NodeService
from dfs.master.state.store import FILE_NAME, Store
from dfs.net.rpc import _snake_case
from dfs.proto import master_pb2 as pb
from tests.dfs.chunkserver.nodes import CREDENTIALS, Node
from tests.dfs.master.audit import audit

CHUNK_SIZE = 65_536
REPAIR_DELAY_S = 30
DAY_S = 86_400


class _Stream:
    def on_close(self, callback):
        pass


class RigNode(Node):
    def __init__(self, rig, name, rack):
        super().__init__(name, rig.folder / name)
        self.rig, self.rack = rig, rack
        self.filesystem_id = ""
        self.capacity_bytes = 1 << 30
        self.session = None
        self.running = True
        self.silent = False

    def register(self):
        registration = pb.Registration(
            node=self.node,
            rack=self.rack,
            address=self.address,
            filesystem_id=self.filesystem_id,
            disks=self.usage(),
        )
        welcome = next(self.rig.node_service.register(registration, _Stream())).welcome
        self.server.service.obey(welcome.epoch)
        self.filesystem_id = welcome.filesystem_id
        self.session = self.rig.master.fleet.members.sessions[welcome.session]
        self.sequence = itertools.count(1)

    def join(self):
        self.register()
        self.catalog.take_changes()
        self.send(self.pulse(self.catalog.chunk_ids()))

    def usage(self):
        used = sum(self.catalog.get(chunk_id).length for chunk_id in self.catalog.chunk_ids())
        capacity = self.capacity_bytes
        return [
            pb.DiskUsage(path="disk", capacity_bytes=capacity, used_bytes=used, free_bytes=capacity - used)
        ]

    def pulse(self, chunk_ids=None, **fields):
        chunk_ids = sorted(self.catalog.take_changes() if chunk_ids is None else chunk_ids)
        replicas = [self.catalog.find(chunk_id) for chunk_id in chunk_ids]
        lengths = [replica.length if replica else 0 for replica in replicas]
        return pb.Pulse(
            session=self.session.id,
            sequence=next(self.sequence),
            disks=self.usage(),
            replicas=pb.ReplicaReport(chunk_ids=chunk_ids, lengths=lengths, states=map(_state, replicas)),
            report_complete=True,
            **fields,
        )

    def send(self, pulse):
        self.rig.node_service.heartbeat(pulse)

    def take_orders(self):
        with self.rig.master.fleet.lock:
            orders, self.session.orders = self.session.orders, pb.Orders()
        return orders

    def obey(self, orders):
        self.runner.start(pb.Orders(delete=orders.delete))
        self._obey(orders)
        for chunk_id in orders.verify:
            verify(self.catalog, chunk_id)
            self.catalog.note_change(chunk_id)
        self.send(self.pulse(failed_copies=self.runner.take_outcomes()[0], verified=orders.verify))

    def kill(self, crash_kind="everything"):
        self.stop()
        self.running = False
        self.disks = [disk.after_power_cut(crash_kind) for disk in self.disks]
        if self.session:
            self.rig.master.fleet.disconnect(self.session)
            self.session = None

    def revive(self, join=True):
        self.start()
        self.running = True
        if join:
            self.join()

    def holds(self, chunk_id):
        return self.catalog.find(chunk_id) is not None


class Rig:
    def __init__(self, folder: Path, racks=3, nodes_per_rack=1, replication=3):
        self.folder = folder
        self.data_dir = folder / "master"
        self.data_dir.mkdir(parents=True)
        self.options = Options(CHUNK_SIZE, replication, REPAIR_DELAY_S)
        self.lose_replies = False
        """Each call is made twice, as by a client that did not get the first reply."""
        self.nodes = {}
        self._ahead_s = 0
        self._settling = threading.RLock()
        self.patches = contextlib.ExitStack()
        clock = mock.Mock(time_ns=lambda: time.time_ns() + round(self._ahead_s * 1e9))
        self.patches.enter_context(mock.patch.object(committer, "time", clock))
        for module in (fleet, reads, writes):
            self.patches.enter_context(mock.patch.object(module, "NODE_PATIENCE_S", 0))
        self.start_master()
        for rack, index in itertools.product(range(racks), range(nodes_per_rack)):
            self.add_node(f"node-{rack}-{index}", f"rack-{rack}")
        self.client = Client(self, CREDENTIALS)
        self.namespace, self.admin, self.leases = self.client.namespace, self.client.admin, self.client.leases
        self.settle()

    def __getitem__(self, name):
        return self.nodes[name]

    def close(self):
        self.client.close()
        for node in self.running():
            node.stop()
        self.master.close()
        self.patches.close()

    def call(self, method, request, reply_type, *, timeout_s=None):
        handle = getattr(self.service, _snake_case(method))
        if self.lose_replies:
            with contextlib.suppress(Exception):
                handle(type(request).FromString(request.SerializeToString()))
        reply = handle(type(request).FromString(request.SerializeToString()))
        if method in ("SealChunk", "Verify"):  # Their callers go on to wait for the nodes.
            self.settle()
        return reply

    def add_node(self, name, rack):
        node = self.nodes[name] = RigNode(self, name, rack)
        node.join()
        return node

    def running(self):
        return [node for node in self.nodes.values() if node.running]

    def talking(self):
        return [
            node for node in self.running() if node.session and node.session.connected and not node.silent
        ]

    def start_master(self):
        self.chunkservers = Chunkservers(CREDENTIALS)
        self.master = Master(Store(self.data_dir / FILE_NAME), self.options, self.chunkservers)
        self.master.lead()
        self.service, self.node_service = ClientService(self.master), NodeService(self.master)

    def restart_master(self, from_backup=None, join=True):
        """The master is told nothing first, so this is as a kill between two commits."""
        self.master.close()
        if from_backup:
            backup.restore(from_backup, self.data_dir)
        self.start_master()
        for node in self.nodes.values():
            node.session = None
        for node in self.running() if join else ():
            node.join()
        if join and len(self.running()) < len(self.nodes):
            self.pass_time(5)

    def tick(self, seconds):
        self._ahead_s += seconds
        self.master.fleet.tick(seconds, committer.now_ms())

    def pass_time(self, seconds):
        """With heartbeats, and with the master's chores at the end."""
        for _ in range(seconds):
            self.tick(1)
            for node in self.talking():
                node.send(node.pulse())
        self.settle()

    def skip_time(self, seconds):
        """Move the calendar on, with the master awake throughout and nothing happening to the nodes."""
        self._ahead_s += seconds
        self.master.fleet.members.awake_s += seconds
        self.tick(0)
        self.settle()

    def think(self):
        self.master.sealer.sweep(CHUNK_SIZE)
        while self.master.collect():
            pass
        while self.master.repairer.step():
            pass

    def settle(self):
        """Exchange reports and orders until a round of heartbeats brings none."""
        with self._settling:
            busy = []
            for _ in range(500):
                if after_heartbeats := not busy:
                    for node in self.talking():
                        node.send(node.pulse())
                self.think()
                busy = [
                    (node, orders) for node in self.talking() if (orders := node.take_orders()).ByteSize()
                ]
                if after_heartbeats and not busy:
                    return
                for node, orders in busy:
                    node.obey(orders)
            raise AssertionError("the master keeps giving orders")

    def read(self, path):
        return self.client.open(path).read()

    def append(self, path, *records, **options):
        with self.client.appender(path, **options) as appender:
            for record in records:
                appender.append(record)

    def chunk_ids(self, path):
        return [extent.chunk_id for extent in self.namespace.locate(path).status.extents]

    def holders(self, chunk_id):
        """The running nodes that have a replica on disk."""
        return [node for node in self.running() if node.holds(chunk_id)]

    def located(self, chunk_id):
        return sorted(replica.node for replica in self.namespace.locate_chunks([chunk_id])[chunk_id].replicas)

    def stored_replicas(self):
        return sum(len(node.catalog.chunk_ids()) for node in self.running())

    def copies_ordered(self):
        return self.admin.status().copies_ordered

    def audit(self):
        with self.master.store.read() as view:
            audit(view)
