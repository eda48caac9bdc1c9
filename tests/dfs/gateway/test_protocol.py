import base64
import shutil
import socket
from urllib.parse import urlsplit

import pytest
import requests

from cluster.certificates import Authority
from dfs.gateway import Gateway, turns
from dfs.settings import TlsFiles
from dfs.web.server import WebServer
from tests.commands import run
from tests.dfs.shared_cluster import CHUNK_BYTES, noise, running_dfs
from tests.waiting import wait_until


@pytest.fixture
def ask(url, session):
    def ask(method, path, query, **options):
        return session.request(method, f"{url}/webhdfs/v1{path}?{query}", allow_redirects=False, **options)

    return ask


def failure(response):
    return response.status_code, response.json()["RemoteException"]["exception"]


def test_only_the_gateways_own_token_is_admitted(cluster, url, token):
    def status(delegation):
        return requests.get(f"{url}/webhdfs/v1/", {"op": "LISTSTATUS", "delegation": delegation}).status_code

    as_hadoop_sends_it = base64.urlsafe_b64encode(b"\0" + bytes([len(token)]) + token.encode() + b"\1k\1s")
    assert [status(each) for each in [token, as_hadoop_sends_it.rstrip(b"=")]] == [200, 200]
    assert {status(each) for each in [None, "", "é", token[:-1], cluster.settings.credentials.secret]} == {
        401
    }
    assert (cluster.home / "gateway.token").stat().st_mode & 0o777 == 0o600


def test_the_reserved_folder_is_out_of_reach(ask, fs, here):
    fs.pipe({f"{here}/a": b"a", f"{here}/.rackwise/x": b"x"})
    for method, path, query in [
        ("GET", "/.rackwise", "op=LISTSTATUS"),
        ("GET", "/x%2F..%2F.rackwise/holds", "op=LISTSTATUS"),
        ("PUT", "//.rackwise/x", "op=CREATE"),
        ("PUT", f"{here}/a", "op=RENAME&destination=/.rackwise/a"),
        ("PUT", f"{here}/.rackwise", "op=RENAME&destination=/"),
        ("POST", f"{here}/a", "op=CONCAT&sources=/.rackwise/a"),
    ]:
        assert failure(ask(method, path, query)) == (403, "AccessControlException")
    assert ".rackwise" not in ask("GET", "/", "op=LISTSTATUS").text


def test_failures_come_before_the_redirection(ask, fs, here):
    fs.pipe(f"{here}/a", b"abc")
    missing = ask("GET", f"{here}/missing", "op=OPEN")
    assert failure(missing) == (404, "FileNotFoundException")
    assert "does not exist" in missing.text
    assert failure(ask("GET", f"{here}/missing", "op=LISTSTATUS"))[0] == 404
    assert failure(ask("POST", f"{here}/missing", "op=APPEND"))[0] == 404
    assert failure(ask("GET", f"{here}/a", "op=OPEN&offset=4")) == (403, "EOFException")
    assert failure(ask("PUT", f"{here}/a", "op=CREATE")) == (403, "FileAlreadyExistsException")
    for query in ["op=OPEN&offset=-1", "op=OPEN&length=x", "op=NOSUCH", "op=DELETE", ""]:
        assert failure(ask("GET", f"{here}/a", query)) == (400, "IllegalArgumentException")
    for query in ["op=SETOWNER&owner=a%0Ab", "op=MKDIRS&user.name=%1B", f"op=SETTIMES&accesstime={2**62}"]:
        assert failure(ask("PUT", f"{here}/a", query)) == (400, "IllegalArgumentException")


def test_a_redirection_keeps_the_host_and_the_path_as_the_client_wrote_them(ask, here):
    query = "OP=create&overwrite=TRUE&unknown=1"
    redirected = ask("PUT", f"{here}/a+b%25%3F", query, headers={"Host": "proxy.test:1234"})
    assert redirected.status_code == 307
    assert redirected.headers["Location"].startswith(
        f"http://proxy.test:1234/webhdfs/v1{here}/a+b%25%3F?{query}"
    )


def test_an_upload_that_breaks_off_leaves_nothing(cluster, url, token, fs, here):
    def holds():
        return set(cluster.client.namespace.holds()) - before

    before = set(cluster.client.namespace.holds())
    with socket.create_connection(("127.0.0.1", urlsplit(url).port)) as connection:
        address = f"/webhdfs/v1{here}/a?op=CREATE&data=true&delegation={token}"
        connection.sendall(
            f"PUT {address} HTTP/1.1\r\nHost: localhost\r\nContent-Length: {2**40}\r\n\r\n".encode()
        )
        while not holds():
            connection.sendall(noise(CHUNK_BYTES))
    wait_until(lambda: not holds())
    assert fs.ls(here) == []


def test_an_upload_behind_silent_ones_is_refused_and_other_requests_are_not(cluster, fs, here, monkeypatch):
    monkeypatch.setattr(turns, "MAX_UPLOADS", 1)
    monkeypatch.setattr(turns, "STANDSTILL_LIMIT_S", 0.05)
    with WebServer(Gateway(cluster.client, None), "127.0.0.1", 0, None) as server:

        def upload():
            return requests.put(f"{server.url}/webhdfs/v1{here}/b?op=CREATE&overwrite=true&data=true", b"b")

        with socket.create_connection(("127.0.0.1", server.port)) as silent:
            head = f"PUT /webhdfs/v1{here}/a?op=CREATE&data=true HTTP/1.1\r\nHost: localhost\r\n"
            silent.sendall(f"{head}Expect: 100-continue\r\nContent-Length: 1\r\n\r\n".encode())
            assert b"100 Continue" in silent.recv(4096)
            refused = upload()
            assert (refused.status_code, "all of them are silent" in refused.text) == (503, True)
            assert requests.get(f"{server.url}/webhdfs/v1{here}?op=LISTSTATUS").ok
        wait_until(lambda: upload().status_code == 201)
    assert fs.cat(f"{here}/*") == {f"{here}/b": b"b"}


def test_long_listings_and_block_locations(ask, fs, here):
    names = [f"{number:04}" for number in range(1200)]
    fs.pipe({f"{here}/{name}": b"" for name in names})
    listed = ask("GET", here, "op=LISTSTATUS").json()["FileStatuses"]["FileStatus"]
    assert [each["pathSuffix"] for each in listed] == names
    batch = ask("GET", here, "op=LISTSTATUS_BATCH&startAfter=0099").json()["DirectoryListing"]
    assert (batch["partialListing"]["FileStatuses"]["FileStatus"], batch["remainingEntries"]) == (
        listed[100:1100],
        1,
    )
    fs.pipe(f"{here}/a", noise(2 * CHUNK_BYTES))
    located = ask("GET", f"{here}/a", f"op=GETFILEBLOCKLOCATIONS&offset={CHUNK_BYTES + 1}").json()
    (block,) = located["BlockLocations"]["BlockLocation"]
    assert (block["offset"], len({path.split("/")[1] for path in block["topologyPaths"]})) == (CHUNK_BYTES, 3)


def test_without_a_token_it_serves_only_local_programs(cluster):
    assert "only for loopback" in run("dfs", "gateway", "--no-auth", "--host", "0.0.0.0", status=2).stderr
    with running_dfs("gateway", "--no-auth", "--port", 0) as gateway:
        root = gateway.stdout.readline().decode().strip() + "/webhdfs/v1/?op=LISTSTATUS"
        visitors = [{}, {"Origin": "http://page.test"}, {"Host": "rebound.test"}]
        assert [requests.get(root, headers=headers).status_code for headers in visitors] == [200, 401, 401]


def test_hadoops_own_client_gets_what_it_needs(ask):
    defaults = ask("GET", "/", "op=GETSERVERDEFAULTS", headers={"User-Agent": "Java/17.0.15"})
    assert defaults.json()["FsServerDefaults"] == {
        "blockSize": CHUNK_BYTES,
        "replication": 3,
        "trashInterval": 0,
    }
    assert "Content-Type" not in defaults.headers


def test_a_disk_that_nodes_share_counts_once(cluster, ask):
    capacity = ask("GET", "/", "op=GETSTATUS").json()["FsStatus"]["capacity"]
    assert 0 < capacity <= shutil.disk_usage(cluster.home).total


def test_with_certificates_both_steps_are_https(cluster, fs, here, tmp_path):
    fs.pipe(f"{here}/a", b"private")
    tls = TlsFiles(tmp_path / "host")
    Authority(tmp_path / "authority").issue(tls, "gateway", ["127.0.0.1"])
    with WebServer(Gateway(cluster.client, None), "127.0.0.1", 0, tls) as server:
        address = f"{server.url}/webhdfs/v1{here}/a?op=OPEN"
        opened = requests.get(address, verify=str(tls.authority), headers={"Connection": "close"})
    assert opened.content == b"private"
    assert [urlsplit(step.url).scheme for step in [*opened.history, opened]] == ["https", "https"]
