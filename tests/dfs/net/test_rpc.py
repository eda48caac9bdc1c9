import contextlib
import errno
import gc
import socket
import threading
import weakref
from collections import defaultdict

import grpc
import pytest

from dfs.errors import Incompatible, InvalidRequest, NotLeader, RackwiseError, Unavailable, path_error
from dfs.net import rpc
from dfs.proto import master_pb2 as pb
from dfs.proto.wire_pb2 import Empty
from dfs.settings import STOPPED_FILE, ClusterStopped, Credentials, Settings
from tests.waiting import wait_until

CREDENTIALS = Credentials("the secret")
HTTP2_GREETING = b"PRI * HTTP/2.0\r\n\r\nSM\r\n\r\n" + b"\0\0\0\x04\0\0\0\0\0"
SERVICE = pb.DESCRIPTOR.services_by_name["Nodes"]


class Handler:
    def __init__(self, *failures):
        self.failures = list(failures)
        self.calls = 0
        self.stalled = []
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

    def stay_alive(self, requests, stream):
        self.stalled.append(stream)
        yield Empty()
        list(requests)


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


def dial(server):
    return socket.create_connection(("127.0.0.1", server.port), timeout=60)


def read_to_end(connection):
    with contextlib.suppress(ConnectionResetError):
        return b"".join(iter(lambda: connection.recv(4096), b""))


def test_a_failure_is_raised_as_itself_and_not_retried(connect):
    handler = Handler(path_error(errno.EEXIST, "/é" * 2000))
    client, _ = connect(handler)
    with pytest.raises(FileExistsError) as raised:
        beat(client)
    assert (raised.value.filename, handler.calls) == ("/é" * 2000, 1)


def test_a_refusal_is_freed_without_waiting_for_the_collector(connect):
    client, _ = connect(Handler(InvalidRequest("no")))
    gc.disable()
    try:
        beat(client)
    except InvalidRequest as error:
        refusal = weakref.ref(error)
    finally:
        gc.enable()
    assert refusal() is None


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


def test_silent_connections_are_closed_while_a_client_carries_on(connect, monkeypatch):
    monkeypatch.setattr(rpc, "HANDSHAKE_MS", 300)
    monkeypatch.setattr(rpc, "IDLE_CONNECTION_MS", 300)
    client, (server,) = connect(Handler())
    with contextlib.ExitStack() as ending:
        flood = [ending.enter_context(dial(server)) for _ in range(150)]
        for index, connection in enumerate(flood):
            connection.sendall([b"", HTTP2_GREETING[:10], HTTP2_GREETING][index % 3])
        beat(client)
        for connection in flood:
            read_to_end(connection)
    beat(client)


def test_connections_past_the_limit_are_closed_at_once(connect, monkeypatch):
    monkeypatch.setattr(rpc, "MAX_CONNECTIONS", 2)
    monkeypatch.setattr(rpc, "HANDSHAKE_MS", 3_600_000)
    client, (server,) = connect(Handler())
    beat(client)
    with dial(server) as admitted:
        assert admitted.recv(1)
        with dial(server) as refused:
            assert not read_to_end(refused)
        beat(client)


def test_one_client_cannot_take_every_thread_and_a_full_server_says_so(connect, monkeypatch):
    monkeypatch.setattr(rpc, "MAX_CALLS_A_CONNECTION", 3)
    monkeypatch.setattr(rpc, "MAX_CONCURRENT_CALLS", 5)
    greedy, _ = connect(handler := Handler())
    ended = threading.Event()

    def stall(client):
        return client.stream("StayAlive", iter(ended.wait, True), Empty)

    beat(greedy)
    streams = [stall(greedy) for _ in range(20)]
    wait_until(lambda: len(handler.stalled) == 3)
    with contextlib.closing(rpc.RpcClient(greedy._settings, greedy._addresses, SERVICE, "it")) as other:
        beat(other)

        def is_refused():
            streams.append(stall(other))
            try:
                next(streams[-1])
            except Unavailable as error:
                return "limit of 5 calls" in str(error)

        wait_until(is_refused)
        ended.set()
        beat(other)


def test_grpc_still_has_the_private_setting_that_lets_idle_streams_sleep():
    assert "MAXIMUM_WAIT_TIMEOUT" in grpc._common.wait.__code__.co_names
