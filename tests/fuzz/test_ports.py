"""The real limits, on a real node and gateway: clear refusals, bounded memory, and clients carry on."""

import contextlib
import http.client
import resource
import socket
import struct
from urllib.parse import urlsplit

import psutil
import pytest
import requests
from hypothesis import given
from hypothesis import strategies as st

from dfs.errors import InvalidRequest
from dfs.gateway.operations import OPERATIONS
from dfs.net import bulk
from dfs.net.protocol import split_address
from dfs.proto.chunk_pb2 import Append, Piece, Request
from dfs.proto.master_pb2 import Mutation, Remove
from dfs.transfer.layout import pieces_of
from dfs.units import MIB
from dfs.web import server as web
from tests.dfs.shared_cluster import running_dfs
from tests.fuzz.strategies import fuzzing, texts_of

MEMORY_CAP_BYTES = 64 * MIB
PARAMETERS = st.sampled_from(
    [
        "offset",
        "length",
        "replication",
        "permission",
        "owner",
        "user.name",
        "destination",
        "sources",
        "startafter",
        "renameoptions",
        "modificationtime",
        "recursive",
        "overwrite",
        "noredirect",
        "data",
    ]
)
VALUES = texts_of(*"/,.-07a", "/fuzz", "true", "%00", "%ff", "%", "9" * 18, "n" * 256, max_size=3)


@pytest.fixture(scope="module")
def node(cluster):
    """Its bulk address."""
    cluster.client.write("/file", b"content")
    return pieces_of(cluster.client, "/file")[0].replicas[0].address


@pytest.fixture(scope="module")
def gateway(cluster, node):
    with running_dfs("gateway", "--port", 0) as process:
        url = process.stdout.readline().decode().strip()
        token = (cluster.home / "gateway.token").read_text().strip()

        def ask(path, query="op=OPEN", **options):
            return requests.get(f"{url}/webhdfs/v1{path}?{query}&delegation={token}", **options)

        yield process.pid, urlsplit(url).netloc, ask
        process.terminate()
        assert b"Traceback" not in process.stderr.read()


@contextlib.contextmanager
def crowding(pid, address, count, opening):
    _, most_files = resource.getrlimit(resource.RLIMIT_NOFILE)
    resource.setrlimit(resource.RLIMIT_NOFILE, (most_files, most_files))
    before_bytes = psutil.Process(pid).memory_info().rss
    with contextlib.ExitStack() as crowd:
        for _ in range(count):
            crowd.enter_context(socket.create_connection(split_address(address))).sendall(opening)
        yield
        assert psutil.Process(pid).memory_info().rss - before_bytes < MEMORY_CAP_BYTES


def test_a_node_serves_through_a_crowd_of_strangers(cluster, node):
    port = split_address(node)[1]
    (pid,) = {
        each.pid for each in psutil.net_connections() if each.status == "LISTEN" and each.laddr.port == port
    }
    with crowding(pid, node, bulk.MAX_STRANGERS + 50, b"\0"):
        bulk.connect(node, cluster.settings.credentials).close()
        assert cluster.client.open("/file").read() == b"content"


def test_a_gateway_serves_through_more_strangers_than_it_takes_connections(gateway):
    pid, address, ask = gateway
    with crowding(pid, address, web.MAX_CONNECTIONS + 1, b"GET / HTTP/1.1\r\nX: " + b"x" * 30_000):
        assert ask("/file").content == b"content"


@pytest.mark.parametrize(
    ("header", "header_bytes", "payload_bytes", "reason"),
    [
        (b"", bulk.MAX_HEADER_BYTES + 1, 0, "over the size limit"),
        (b"", 0, 1 << 60, "over the size limit"),
        (b"\xff", 1, 0, "cannot be read"),
        (Request(append=Append()).SerializeToString(), None, 17 * MIB, "at most 16 MiB"),
    ],
)
def test_a_node_says_why_it_refuses_a_frame(cluster, node, header, header_bytes, payload_bytes, reason):
    with contextlib.closing(bulk.connect(node, cluster.settings.credentials)) as connection:
        with socket.fromfd(connection.fileno(), socket.AF_INET, socket.SOCK_STREAM) as raw:
            raw.sendall(struct.pack("<?IQ", False, header_bytes or len(header), payload_bytes) + header)
        with pytest.raises(InvalidRequest, match=reason):
            connection.receive(Piece)
    assert cluster.client.open("/file").read() == b"content"


def test_a_gateway_says_why_it_refuses_a_request(gateway):
    _, address, ask = gateway
    assert "A name has at most 255 bytes" in ask("/" + "n" * 256).text
    assert "256 levels" in ask("/d" * 257).text
    assert "at most 64 parameters" in ask("/file", "op=OPEN" + "&a=1" * 64).text
    assert "whole number" in ask("/file", "op=OPEN&offset=" + "9" * 5000).text
    with socket.create_connection(split_address(address)) as client:
        client.sendall(b"GET /".ljust(web.MAX_HEAD_BYTES + 1, b"x"))
        assert client.recv(4096).startswith(b"HTTP/1.1 400")
    assert ask("/file").content == b"content"


@fuzzing
@given(
    operation=st.sampled_from(sorted(OPERATIONS)),
    path=st.sampled_from(["/fuzz", "/fuzz/a"]) | VALUES.map("/fuzz/x".__add__),
    parameters=st.dictionaries(PARAMETERS, VALUES, max_size=4),
    host=st.sampled_from(["localhost", "[", "a:b", ""]),
)
def test_no_request_makes_a_gateway_fail(cluster, gateway, operation, path, parameters, host):
    cluster.client.write("/fuzz/a", b"a", overwrite=True)
    token = (cluster.home / "gateway.token").read_text().strip()
    query = "&".join(map("=".join, {"op": operation[1], **parameters}.items()))
    with contextlib.closing(http.client.HTTPConnection(gateway[1])) as client:
        headers = {"Host": host, "Authorization": f"Bearer {token}"}
        client.request(operation[0], f"/webhdfs/v1{path}?{query}", headers=headers)
        reply = client.getresponse()
        body = reply.read()
    assert reply.status < 400 or (reply.status < 500 and b"RemoteException" in body)
    assert b"Error:" not in body
    cluster.client.namespace.commit([Mutation(remove=Remove(path="/fuzz", recursive=True, missing_ok=True))])
