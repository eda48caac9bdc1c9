"""A real chunkserver between two masters, which share a store as they would a log. The first never learns."""

import contextlib
import threading

import pytest

from dfs.chunkserver import session as node_session
from dfs.chunkserver.identity import Identity
from dfs.chunkserver.session import Sessions
from dfs.client import Client
from dfs.errors import Fenced
from dfs.master.chunkservers import Chunkservers
from dfs.master.master import Master, Options
from dfs.master.services import ClientService, NodeService
from dfs.master.state.store import Store
from dfs.net.rpc import RpcClient, RpcServer
from dfs.proto import master_pb2 as pb
from dfs.settings import Settings
from tests.dfs.chunkserver.nodes import CREDENTIALS, Node
from tests.waiting import wait_until

FOR_CLIENTS, FOR_NODES = (pb.DESCRIPTOR.services_by_name[name] for name in ("Master", "Nodes"))


@pytest.fixture
def scene(tmp_path, monkeypatch):
    """The leader, a standby, the node, and the one chunk that it holds."""
    monkeypatch.setattr(node_session, "HEARTBEAT_S", 0.02)
    monkeypatch.setattr(node_session, "_MOST_QUIET_BEATS", 10**6)
    with contextlib.ExitStack() as ending:
        store = ending.enter_context(contextlib.closing(Store(tmp_path / "store")))
        node = Node("node", tmp_path, masters=2)
        ending.callback(node.stop)
        masters, addresses = (
            [Master(store, Options(1 << 16, 1, 30), Chunkservers(CREDENTIALS)) for _ in "ab"],
            [],
        )
        for master in masters:
            handlers = {FOR_CLIENTS: ClientService(master), FOR_NODES: NodeService(master)}
            server = RpcServer("127.0.0.1:0", CREDENTIALS, handlers)
            ending.callback(server.stop)
            addresses.append(f"127.0.0.1:{server.port}")
        masters[0].lead()
        settings = Settings(tmp_path, "cluster", tuple(addresses[:1]), (), CREDENTIALS)
        sessions = Sessions(
            [RpcClient(settings, [address], FOR_NODES, "a master") for address in addresses],
            pb.Registration(node="node", rack="rack", address=node.address),
            Identity("node", "cluster", tmp_path, [node.disk.root]),
            node.catalog,
            node.server.service,
            node.server.new_runner,
        )
        stopping = threading.Event()
        for index, master in enumerate(masters):
            thread = threading.Thread(target=sessions.run, args=(index, stopping, lambda: None))
            thread.start()
            for step in (thread.join, master.retire, stopping.set):
                ending.callback(step)
        with Client.connect(settings) as client:
            client.write("/file", b"content")
        (chunk_id,) = node.catalog.chunk_ids()
        wait_until(lambda: holders(masters[1], chunk_id))
        yield *masters, node, chunk_id


def holders(master, chunk_id):
    return [replica.node for replica in master.fleet.locate_now([chunk_id])[0].replicas]


def order_deletion(master, chunk_id):
    with master.fleet.looking():
        session = master.fleet.members.nodes["node"].session
        session.order().delete.append(chunk_id)
    return session


def test_a_standby_knows_the_replicas_and_the_node_then_refuses_the_old_leader(scene):
    old, new, node, chunk_id = scene
    session = order_deletion(new, chunk_id)
    wait_until(lambda: not session.orders.delete)
    new.lead()
    wait_until(lambda: holders(new, chunk_id))
    assert new.fleet.members.nodes["node"].session is session

    refused = order_deletion(old, chunk_id)
    wait_until(lambda: not refused.connected)
    assert node.catalog.find(chunk_id)
    with pytest.raises(Fenced):
        old.sealer._chunkservers.freeze(refused.node, chunk_id)
    order_deletion(new, chunk_id)
    wait_until(lambda: not node.catalog.find(chunk_id))


def test_a_new_leader_counts_no_replica_that_the_old_one_may_be_deleting(scene):
    old, new, node, chunk_id = scene
    replica = node.catalog.get(chunk_id)
    with replica.lock:
        entered, delete = threading.Event(), node.catalog.delete
        node.catalog.delete = lambda *chunk_ids: (entered.set(), delete(*chunk_ids))
        order_deletion(old, chunk_id)
        entered.wait()
        new.lead()
        session = new.fleet.members.nodes["node"].session
        heard = session.sequence
        node.catalog.feed(1).due.set()
        wait_until(lambda: session.sequence > heard)
        assert not holders(new, chunk_id)
    wait_until(lambda: session.is_up)
    assert not holders(new, chunk_id)


def test_a_quiet_node_stays_up_without_pulses_and_reports_a_change_on_its_disk(scene, monkeypatch):
    master, _, node, _ = scene
    session = master.fleet.members.nodes["node"].session
    monkeypatch.setattr(node.disk, "space", lambda: (1 << 40, 1 << 39))
    wait_until(lambda: session.node.capacity_bytes == 1 << 40)
    master.fleet.tick(1, 0)
    wait_until(lambda: session.heard_s == 1)
    sequence = session.sequence
    for clock_s in range(2, 7):
        master.fleet.tick(1, 0)
        wait_until(lambda: session.heard_s == clock_s)  # noqa: B023
    assert session.is_up and session.sequence <= sequence + 1
