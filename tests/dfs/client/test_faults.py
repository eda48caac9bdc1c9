"""Clients while real processes are killed, paused and full."""

import errno
import itertools
import os
import shutil
import signal
import subprocess
from concurrent.futures import ThreadPoolExecutor

import pytest

from cluster.testing import cluster_under_test
from dfs.chunks import chain
from dfs.chunks.log import BLOCK_BYTES
from dfs.client import Client, ReducedDurability, appender, attempts, reader
from dfs.client.staging import Staging
from dfs.client.upload import WriteOptions, write_packed
from dfs.errors import Corrupt, OutcomeUnknown, RackwiseError, Unavailable, path_error
from dfs.net.bulk import Connection, ConnectionLost
from dfs.proto.chunk_pb2 import AppendReply, Request
from dfs.units import KIB, MIB
from tests.commands import installed
from tests.dfs.chunkserver.nodes import noise
from tests.dfs.client.replicas import chunks_of, content_on_every_replica, data_file
from tests.waiting import wait_until

pytestmark = pytest.mark.filterwarnings("ignore::dfs.client.ReducedDurability")

DATA = noise(MIB)
NODES = [f"node-{rack}-0" for rack in range(4)]


@pytest.fixture(scope="module")
def shared_cluster():
    with cluster_under_test(
        racks=4, nodes_per_rack=1, chunk_size="256KiB", repair_delay=600, jobs=False
    ) as made:
        yield made


@pytest.fixture
def cluster(shared_cluster):
    yield shared_cluster
    shared_cluster.start("dfs-master", *NODES)
    shared_cluster.wait_healthy()


@pytest.fixture
def client(cluster, monkeypatch, request):
    if "pause" in request.node.name:
        monkeypatch.setattr(chain, "HOP_TIMEOUT_S", 1.0)
    with Client.connect(cluster.settings) as client:
        yield client


@pytest.fixture
def path(request):
    return f"/{request.node.name}"


def before_send(monkeypatch, wanted, action):
    """Call `action(connection, header)` before the first frame that `wanted` accepts is sent."""
    send, calls = Connection.send, itertools.count()

    def intercepted(connection, header, *payload):
        if wanted(header) and not next(calls):
            action(connection, header)
        send(connection, header, *payload)

    monkeypatch.setattr(Connection, "send", intercepted)


def lose_next_acknowledgement(monkeypatch, action=lambda: None):
    receive, calls = Connection.receive, itertools.count()

    def intercepted(connection, header_type, *limits):
        header = receive(connection, header_type, *limits)
        if header_type is AppendReply and not next(calls):
            assert header.HasField("offset")
            action()
            raise ConnectionLost("the acknowledgement was lost")
        return header

    monkeypatch.setattr(Connection, "receive", intercepted)


def open_chain(cluster, path):
    return [replica.node for replica in chunks_of(cluster, path)[-1].replicas]


@pytest.mark.parametrize(("fault", "position"), [("kill", 0), ("kill", 2), ("pause", 0), ("pause", 1)])
def test_a_put_goes_on_without_a_member_of_its_chain(cluster, client, path, monkeypatch, fault, position):
    victims = []

    def strike(connection, request):
        downstream = [peer.node for peer in request.store.downstream.peers]
        (head,) = [node.name for node in client.admin.status().nodes if node.address == connection.peer]
        victims.append([head, *downstream][position])
        getattr(cluster, fault)(victims[0])

    before_send(monkeypatch, lambda header: isinstance(header, Request) and header.HasField("store"), strike)
    client.write(path, DATA[: 200 * KIB])
    (chunk,) = chunks_of(cluster, path)
    assert victims[0] not in {replica.node for replica in chunk.replicas}
    assert content_on_every_replica(cluster, path) == DATA[: 200 * KIB]


@pytest.mark.parametrize(("fault", "position"), [("kill", 0), ("kill", 1), ("pause", 0), ("pause", 2)])
def test_an_append_goes_on_without_a_member_of_its_chain(cluster, client, path, fault, position):
    with client.appender(path) as log:
        log.append(b"before ")
        victim = open_chain(cluster, path)[position]
        getattr(cluster, fault)(victim)
        assert log.append_many([b"during ", b"it "]) == [7, 14]
        # A paused member now gets to the first copy of that batch, after the retry.
        cluster.start(victim)
        assert log.append(b"after") == 17
    cluster.wait_healthy()
    assert content_on_every_replica(cluster, path) == b"before during it after"


@pytest.mark.parametrize("head", ["lives", "dies", "restarts"])
def test_a_batch_whose_acknowledgement_is_lost_lands_once(cluster, client, path, monkeypatch, head):
    def strike():
        if head != "lives":
            cluster.kill(victim)
        if head == "restarts":
            cluster.start(victim)

    with client.appender(path) as log:
        log.append(b"one ")
        victim = open_chain(cluster, path)[0]
        lose_next_acknowledgement(monkeypatch, strike)
        assert log.append(b"two ") == 4
        assert log.append(b"three") == 8
    assert client.open(path).read() == b"one two three"
    assert len(chunks_of(cluster, path)) == (1 if head == "lives" else 2)


def test_a_head_that_forgot_a_sealed_chunk_does_not_cause_a_duplicate(cluster, client, path, monkeypatch):
    with client.appender(path) as log:
        lose_next_acknowledgement(monkeypatch, lambda: client.namespace.snapshot(path, path + "-snapshot"))
        assert log.append(b"once") == 0
    assert client.open(path).read() == b"once"


def test_a_batch_found_on_one_replica_only_is_not_acknowledged(cluster, client, path, monkeypatch):
    monkeypatch.setattr(appender, "LEARNING_PATIENCE_S", 0.5)
    with client.appender(path) as log:
        log.append(b"one ")
        survivor = open_chain(cluster, path)[2]
        lose_next_acknowledgement(monkeypatch, lambda: cluster.kill(*set(NODES) - {survivor}))
        with pytest.raises(OutcomeUnknown, match=f"{path}.*{survivor}"):
            log.append(b"two")
        cluster.start(*NODES)
        with pytest.raises(OutcomeUnknown, match="earlier"):
            log.append(b"two")
    assert log.acknowledged == 1
    assert client.open(path).read() == b"one two"


def test_writers_and_readers_ride_through_a_master_restart(cluster, client, path):
    with (
        client.appender(path + "-log") as log,
        client.create(path) as writer,
        ThreadPoolExecutor() as threads,
    ):
        writer.write(DATA)
        log.append(DATA[: 200 * KIB])
        cluster.kill("dfs-master")
        work = [
            threads.submit(writer.write, DATA),
            threads.submit(log.append, DATA[: 200 * KIB]),
            threads.submit(lambda: client.open(path + "-log").read(0, 10)),
        ]
        cluster.start("dfs-master")
        assert [outcome.result() for outcome in work] == [len(DATA), 200 * KIB, DATA[:10]]
    assert client.open(path).read() == 2 * DATA
    assert client.open(path + "-log").read() == 2 * DATA[: 200 * KIB]


def test_reads_pass_over_a_paused_and_a_dead_replica(cluster, client, path):
    client.write(path, DATA)
    file = client.open(path)
    cluster.pause(NODES[0])
    cluster.kill(NODES[1])
    assert file.read() == DATA


def test_overwritten_bytes_are_never_served_and_the_replica_is_replaced(cluster, client, path):
    content = DATA[: 3 * BLOCK_BYTES]
    client.write(path, content)
    (chunk,) = chunks_of(cluster, path)
    for block, replica in enumerate(chunk.replicas):
        with data_file(cluster, replica.node, chunk.chunk_id).open("r+b") as file:
            file.seek(block * BLOCK_BYTES)
            file.write(b"rot")
    assert client.open(path).read() == content
    wait_until(lambda: client.admin.fsck(path, verify=True).healthy)
    assert content_on_every_replica(cluster, path) == content


def test_a_block_that_is_bad_everywhere_is_an_error_that_names_the_file(cluster, client, path):
    client.write(path, b"precious")
    (chunk,) = chunks_of(cluster, path)
    for replica in chunk.replicas:
        data_file(cluster, replica.node, chunk.chunk_id).write_bytes(b"worthles")
    with pytest.raises(Corrupt, match=f"{path}.*{chunk.replicas[0].node}"):
        client.open(path).read()
    client.namespace.remove(path, skip_trash=True)


def test_with_too_few_nodes_calls_fail_and_name_the_file_and_the_nodes(cluster, client, path, monkeypatch):
    monkeypatch.setattr(reader, "PATIENCE_S", 0.3)
    # A chunk that is down to one of several replicas would be copied to a survivor at once.
    client.write(path, b"content", replication=1)
    (holder,) = open_chain(cluster, path)
    others = [node for node in NODES if node != holder][:2]
    cluster.kill(*others)
    with pytest.warns(ReducedDurability, match=f"{path}-two got 2 of 3 copies"):
        client.write(path + "-two", b"content")
    monkeypatch.setattr(attempts, "_PATIENCE_S", 0.0)
    file = client.open(path)
    cluster.kill(holder)
    calls = {
        path: file.read,
        path + "-put": lambda: client.write(path + "-put", DATA),
        path + "-log": lambda: client.appender(path + "-log").append(b"record"),
    }
    with ThreadPoolExecutor() as threads:
        errors = {name: threads.submit(call) for name, call in calls.items()}
    for name, outcome in errors.items():
        assert isinstance(outcome.exception(), Unavailable | OSError)
        assert name in str(outcome.exception())
        assert any(node in str(outcome.exception()) for node in (holder, *others))
    assert not client.namespace.exists(path + "-put")


def test_small_writes_that_fail_together_each_name_their_own_file(cluster, client, monkeypatch):
    def refuse(staging, path):
        raise failure(path)

    monkeypatch.setattr(Staging, "_allocate", refuse)
    files = [(path, b"content", WriteOptions()) for path in ("/one", "/two")]
    for failure in (lambda path: path_error(errno.ENOSPC, path), lambda path: Unavailable(f"no {path}!")):
        errors = write_packed(client._context, 0, files)
        assert list(map(repr, errors)) == [repr(failure(path)) for path, _, _ in files]
        assert list(map(str, errors)) == [str(failure(path)) for path, _, _ in files]


def test_an_interrupted_put_does_not_wait_for_a_master_that_is_down(cluster, client, path):
    command = [installed("dfs"), "put", "--connect-timeout", "1h", "-", path]
    environment = {**os.environ, "RACKWISE_HOME": str(cluster.settings.home)}
    holds = set(client.namespace.holds())
    with subprocess.Popen(command, stdin=subprocess.PIPE, env=environment, bufsize=0) as put:
        try:
            put.stdin.write(DATA[: 300 * KIB])
            wait_until(lambda: set(client.namespace.holds()) - holds)
            cluster.kill("dfs-master")
            put.stdin.write(DATA[: 400 * KIB])  # More than the pipe holds, so the next chunk is on its way.
            put.terminate()
            wait_until(lambda: put.poll() is not None)
        finally:
            put.kill()
    assert put.returncode == 128 + signal.SIGTERM


@pytest.mark.rackwise(racks=3, nodes_per_rack=1, chunk_size="256KiB", capacity="2MiB", jobs=False)
def test_full_nodes_are_left_out_and_a_full_cluster_says_so_and_can_be_emptied(rackwise_cluster):
    cluster, client = rackwise_cluster, rackwise_cluster.client
    with client.appender("/log") as log:
        log.append(b"first")
        with Client(client.namespace._caller, cluster.settings.credentials, "node-0-0") as on_node:
            on_node.write("/ballast", noise(1800 * KIB), replication=1)
        assert log.append_many([DATA[: 200 * KIB]] * 2) == [5, 5 + 200 * KIB]
    client.write("/fits", DATA)
    with pytest.raises(OSError, match="/too-much") as failure:
        client.write("/too-much", 2 * DATA)
    assert failure.value.errno == errno.ENOSPC
    assert not client.namespace.exists("/too-much")
    assert client.open("/log").read() == b"first" + 2 * DATA[: 200 * KIB]
    client.namespace.remove("/fits", skip_trash=True)
    wait_until(lambda: sum(node.free_bytes > 800 * KIB for node in client.admin.status().nodes) == 2)
    client.write("/again", DATA[: 300 * KIB])


@pytest.mark.rackwise(racks=3, nodes_per_rack=1, chunk_size="64KiB", repair_delay=600, jobs=False)
def test_a_node_loses_one_disk_and_refuses_to_start_on_empty_mount_points(rackwise_cluster):
    cluster, client = rackwise_cluster, rackwise_cluster.client
    second = cluster.add_disk("node-0-0")
    client.write("/file", DATA)
    first, _ = cluster.layout.disks(cluster.topology.node("node-0-0"))
    assert list(first.glob("replicas/*.data")) and list(second.glob("replicas/*.data"))
    shutil.rmtree(first)
    wait_until(lambda: len(list(second.glob("replicas/*.data"))) == 16 and client.admin.fsck().healthy)
    assert [disk.failed for disk in client.admin.status().nodes[0].disks] == [False, True]
    cluster.kill("node-0-0")
    second.rename(second.with_name("unmounted"))
    second.mkdir()
    with pytest.raises(RackwiseError, match="mount that disk"):
        cluster.start("node-0-0")
    assert client.open("/file").read() == DATA
