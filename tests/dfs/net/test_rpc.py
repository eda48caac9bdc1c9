import errno
import threading
from collections import defaultdict

import pytest

from dfs.errors import Incompatible, InvalidRequest, NotLeader, RackwiseError, Unavailable, path_error
from dfs.net import rpc
from dfs.proto import master_pb2 as pb
from dfs.proto.wire_pb2 import Empty
from dfs.settings import STOPPED_FILE, ClusterStopped, Credentials, Settings

CREDENTIALS = Credentials("the secret")
SERVICE = pb.DESCRIPTOR.services_by_name["Nodes"]


class Handler:
    def __init__(self, *failures):
        self.failures = list(failures)
        self.calls = 0
        self.stream_closed = threading.Event()

    def heartbeat(self, request):
        self.calls += 1
        if self.failures:
            raise self.failures.pop(0)
        return Empty()

    def register(self, request, stream):
        stream.on_close(self.stream_closed.set)
        yield pb.Orders(delete=[7])
        self.stream_closed.wait()


@pytest.fixture
def connect(tmp_path):
    opened = defaultdict(list)

    def connect(*handlers):
        servers = [rpc.RpcServer("127.0.0.1:0", CREDENTIALS, {SERVICE: handler}) for handler in handlers]
        settings = Settings(tmp_path, "id", (), (), CREDENTIALS)
        client = rpc.RpcClient(settings, [f"127.0.0.1:{s.port}" for s in servers], SERVICE, "the master")
        opened[client] = servers
        return client, servers

    yield connect
    for client, servers in opened.items():
        client.close()
        for server in servers:
            server.stop()


def beat(client, **options):
    return client.call("Heartbeat", pb.Pulse(), Empty, **options)


def test_a_failure_is_raised_as_itself_and_not_retried(connect):
    handler = Handler(path_error(errno.EEXIST, "/é" * 2000))
    client, _ = connect(handler)
    with pytest.raises(FileExistsError) as raised:
        beat(client)
    assert (raised.value.filename, handler.calls) == ("/é" * 2000, 1)


def test_a_client_finds_the_leader_and_stays_with_it(connect):
    standby, leader = Handler(*[NotLeader("not me")] * 9), Handler(Unavailable("starting"))
    client, _ = connect(standby, leader)
    beat(client)
    beat(client)
    assert (standby.calls, leader.calls) == (1, 3)


def test_a_client_gives_up_in_time_and_at_once_on_a_stopped_cluster(connect, tmp_path):
    client, (server,) = connect(Handler())
    server.stop()
    with pytest.raises(Unavailable, match=rf"the master at 127\.0\.0\.1:{server.port}"):
        beat(client, timeout_s=0.1)
    (tmp_path / STOPPED_FILE).touch()
    with pytest.raises(ClusterStopped, match="cluster up"):
        beat(client, timeout_s=3600)


def test_the_server_hears_that_a_stream_was_cancelled(connect):
    handler = Handler()
    client, _ = connect(handler)
    replies = client.stream("Register", pb.Registration(), pb.Orders)
    assert list(next(replies).delete) == [7]
    replies.cancel()
    assert handler.stream_closed.wait(60)
    with pytest.raises(Unavailable):
        next(replies)


def test_another_protocol_version_is_refused_by_name(connect, monkeypatch):
    monkeypatch.setattr(rpc, "PROTOCOL_VERSION", 99)
    client, _ = connect(Handler())
    with pytest.raises(Incompatible, match="protocol version 99"):
        beat(client)


def test_an_oversized_message_is_refused(connect):
    client, _ = connect(Handler())
    with pytest.raises(InvalidRequest, match="64 MiB"):
        client.call_raw("Heartbeat", bytes(rpc.MAX_MESSAGE_BYTES + 1))


def test_two_servers_cannot_share_a_port(connect):
    _, (server,) = connect(Handler())
    with pytest.raises(RackwiseError, match="cannot listen"):
        rpc.RpcServer(f"127.0.0.1:{server.port}", CREDENTIALS, {})
