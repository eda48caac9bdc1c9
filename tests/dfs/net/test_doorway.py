"""Strangers on a bulk or a web port, with and without TLS, with small limits."""

import contextlib
import http.client
import socket
import ssl

import pytest
from starlette.requests import Request
from starlette.responses import Response

from cluster.certificates import Authority
from dfs.net import bulk, doorway
from dfs.proto.wire_pb2 import Empty
from dfs.settings import Credentials, TlsFiles
from dfs.web import server as web
from dfs.web.tokens import vouch_for
from tests.waiting import wait_until

STRANGERS = 4


@contextlib.contextmanager
def bulk_port(tls):
    def exchange():
        member.send(Empty())
        return member.receive(Empty) == Empty()

    def join():
        nonlocal member
        member = bulk.connect(f"127.0.0.1:{server.port}", credentials)

    member, credentials = None, Credentials("secret", tls)
    server = bulk.BulkServer("127.0.0.1:0", credentials, Empty, lambda header, client: client.send(header))
    try:
        yield server.port, join, exchange
    finally:
        server.stop()


@contextlib.contextmanager
def web_port(tls):
    async def application(scope, receive, send):
        vouch_for(Request(scope))
        await Response()(scope, receive, send)

    def exchange():
        member.request("GET", "/")
        with member.getresponse() as reply:
            return reply.status == 200

    with web.WebServer(application, "127.0.0.1", 0, tls) as server:
        member = http.client.HTTPConnection("127.0.0.1", server.port)
        if tls:
            context = ssl.create_default_context(cafile=tls.authority)
            member = http.client.HTTPSConnection("127.0.0.1", server.port, context=context)
        with contextlib.closing(member):
            yield server.port, exchange, exchange


def is_cut_off(stranger):
    try:
        while stranger.recv(4096, socket.MSG_DONTWAIT):
            pass
    except BlockingIOError:
        return False
    except ConnectionResetError:
        pass
    return True


@pytest.mark.parametrize("secure", [False, True])
@pytest.mark.parametrize("serving", [bulk_port, web_port])
def test_strangers_make_room_and_run_out_of_time_but_members_stay(serving, secure, tmp_path, monkeypatch):
    tls = TlsFiles(tmp_path / "host") if secure else None
    if tls:
        Authority(tmp_path / "authority").issue(tls, "host", ["127.0.0.1"])
    monkeypatch.setattr(bulk, "MAX_STRANGERS", STRANGERS)
    monkeypatch.setattr(web, "MAX_STRANGERS", STRANGERS)
    monkeypatch.setattr(doorway, "_FAIR_MOMENT_S", 0.01)
    monkeypatch.setattr(doorway, "STRANGER_TIMEOUT_S", 3600)
    with serving(tls) as (port, join, exchange), contextlib.ExitStack() as stack:

        def stranger():
            return stack.enter_context(socket.create_connection(("127.0.0.1", port)))

        crowd = [stranger() for _ in range(3 * STRANGERS)]
        join()
        assert exchange()
        assert list(map(is_cut_off, crowd)) == [True] * (2 * STRANGERS + 1) + [False] * (STRANGERS - 1)

        monkeypatch.setattr(doorway, "STRANGER_TIMEOUT_S", 0.1)
        slow = stranger()
        slow.sendall(b"\x16\3\1\x10\0" if tls else b"GET /" if serving is web_port else b"\0\0\4" + bytes(10))

        def trickles_until_cut_off():
            with contextlib.suppress(ConnectionError):
                slow.sendall(b"\1" if tls else b"a")
            return exchange() and is_cut_off(slow)

        wait_until(trickles_until_cut_off, 15)
        assert all(map(is_cut_off, crowd))
        assert exchange()


def test_a_web_client_past_the_limit_gets_status_503(monkeypatch):
    monkeypatch.setattr(web, "MAX_CONNECTIONS", 1)
    with web_port(None) as (port, _, exchange):
        assert exchange()
        with socket.create_connection(("127.0.0.1", port)) as second:
            second.sendall(b"GET / HTTP/1.1\r\nHost: localhost\r\n\r\n")
            assert second.recv(4096).startswith(b"HTTP/1.1 503")
        assert exchange()
