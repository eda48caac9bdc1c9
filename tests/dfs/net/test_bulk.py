import contextlib
import errno
import socket
import struct
import threading
from unittest import mock

import pytest

from dfs.errors import Conflict, Incompatible, InvalidRequest, Unauthorized, path_error
from dfs.net import bulk
from dfs.proto.wire_pb2 import Empty, Failure
from dfs.settings import Credentials

CREDENTIALS = Credentials("the secret")
Request = Failure  # Any message will do as a header.


class Echo:
    def __init__(self, listen="127.0.0.1:0"):
        self.requests = []
        self.released = threading.Event()
        self.server = bulk.BulkServer(listen, CREDENTIALS, Request, self.handle)
        self.address = f"127.0.0.1:{self.server.port}"

    def handle(self, request, connection):
        self.requests.append(request.kind)
        if request.kind == "conflict":
            raise Conflict("it changed")
        if request.kind == "missing":
            raise path_error(errno.ENOENT, "/a b")
        if request.kind == "stall":
            self.released.wait()
        connection.send(Empty(), connection.read_payload())


@pytest.fixture
def echo():
    echo = Echo()
    yield echo
    echo.released.set()
    echo.server.stop()


def exchange(connection, kind, *payload):
    connection.send(Request(kind=kind), *payload)
    connection.receive(Empty)
    return connection.read_payload()


def test_a_payload_of_many_buffers_and_a_range_of_a_file_arrive_whole(echo, tmp_path):
    pieces = [bytes([index % 251]) * (index % 7 * 1000) for index in range(3000)]
    (tmp_path / "file").write_bytes(b"0123456789")
    with bulk.ConnectionPool(CREDENTIALS).connection(echo.address) as connection:
        assert exchange(connection, "echo", *pieces) == b"".join(pieces)
        with (tmp_path / "file").open("rb") as file:
            connection.send_file(Request(), file, 2, 5)
        connection.receive(Empty)
        assert connection.read_payload() == b"23456"


def test_exceptions_cross_unchanged(echo):
    pool = bulk.ConnectionPool(CREDENTIALS)
    with pytest.raises(Conflict, match="it changed"), pool.connection(echo.address) as connection:
        exchange(connection, "conflict")
    with pytest.raises(FileNotFoundError) as raised, pool.connection(echo.address) as connection:
        exchange(connection, "missing")
    assert raised.value.filename == "/a b"


def test_a_wrong_secret_is_refused_before_any_request(echo):
    with pytest.raises(Unauthorized):
        bulk.connect(echo.address, Credentials("a guess"))
    assert echo.requests == []


def test_another_protocol_version_is_refused_by_name(echo, monkeypatch):
    monkeypatch.setattr(bulk, "PROTOCOL_VERSION", 99)
    with pytest.raises(Incompatible, match="protocol version 99"):
        bulk.connect(echo.address, CREDENTIALS)


def test_an_oversized_frame_ends_only_its_own_connection(echo):
    with socket.create_connection(("127.0.0.1", echo.server.port), 30) as stranger:
        stranger.sendall(struct.pack("<?IQ", False, 1 << 31, 0))
        while stranger.recv(4096):
            pass
    connection = bulk.connect(echo.address, CREDENTIALS)
    with pytest.raises(InvalidRequest, match="at most"):
        connection.send(Request(message="x" * bulk.MAX_HEADER_BYTES))
    assert exchange(connection, "echo", b"fine") == b"fine"


def test_a_silent_peer_times_out(echo):
    connection = bulk.connect(echo.address, CREDENTIALS)
    connection.set_timeout(0.05)
    with pytest.raises(bulk.ConnectionLost, match="did not answer"):
        exchange(connection, "stall", bytes(64 << 20))


def test_the_pool_reuses_a_connection_but_not_one_to_a_server_that_restarted(echo):
    pool = bulk.ConnectionPool(CREDENTIALS)
    with pool.connection(echo.address) as first:
        exchange(first, "echo")
    with pool.connection(echo.address) as second:
        assert second is first
    echo.server.stop()
    assert first.wait_readable(30)
    echo.server = Echo(echo.address).server
    with pool.connection(echo.address) as third:
        assert exchange(third, "echo", b"again") == b"again"


def test_the_pool_lets_go_of_connections_to_an_address_that_is_gone(echo, monkeypatch):
    monkeypatch.setattr(bulk, "_SWEEP_EVERY_S", 0)
    pool, moved = bulk.ConnectionPool(CREDENTIALS), Echo()
    with pool.connection(moved.address) as old:
        moved.server.stop()
    assert old.wait_readable(30)
    with pool.connection(echo.address):
        assert old.fileno() == -1


def test_a_pool_that_is_dropped_closes_its_connections(echo):
    with bulk.ConnectionPool(CREDENTIALS).connection(echo.address) as connection:
        exchange(connection, "echo")
    assert connection.fileno() == -1


def test_a_client_past_the_limit_is_told_so(echo, monkeypatch):
    monkeypatch.setattr(bulk, "MAX_CONNECTIONS", 1)
    first = bulk.connect(echo.address, CREDENTIALS)
    with pytest.raises(bulk.ConnectionLost, match="which is its limit"):
        bulk.connect(echo.address, CREDENTIALS)
    assert exchange(first, "echo", b"fine") == b"fine"


def test_a_server_that_was_out_of_threads_goes_on_accepting(echo):
    with (
        mock.patch.object(threading.Thread, "start", side_effect=RuntimeError("can't start new thread")),
        pytest.raises(bulk.ConnectionLost, match="closed"),
    ):
        bulk.connect(echo.address, CREDENTIALS)
    with contextlib.closing(bulk.connect(echo.address, CREDENTIALS)) as connection:
        assert exchange(connection, "echo", b"again") == b"again"
