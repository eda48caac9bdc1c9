import dataclasses
import shutil
import socket
from urllib.parse import urljoin, urlsplit

import pytest
import requests

from cluster.dashboard import views
from cluster.dashboard.logins import issue_login
from cluster.dashboard.process import ensure_dashboard
from cluster.ports import free_addresses
from cluster.testing import cluster_under_test
from dfs.metrics.targets import metrics_token
from dfs.settings import SECRET_FILE, SETTINGS_FILE
from mapred.proto.jobs_pb2 import Attempt
from tests.commands import run
from tests.leftovers import processes_of
from tests.waiting import wait_until

VIEWS = ["", "page.js", "api/cluster", "api/path", "api/job?job=x", "api/logs?job=x", "nowhere"]


@pytest.fixture(scope="module")
def cluster():
    with cluster_under_test(racks=1, nodes_per_rack=1, replication=1, chunk_size=1024, jobs=False) as cluster:
        yield cluster


@pytest.fixture(scope="module")
def site(cluster):
    return ensure_dashboard(cluster.home)


@pytest.fixture
def visitor(cluster, site):
    with requests.Session() as session:
        session.get(site, params={"token": issue_login(cluster.home / "dashboard")}).raise_for_status()
        yield session


def new_address():
    return run("cluster", "dashboard").stdout.strip()


def servers_of(home):
    return [process for process in processes_of(home) if "cluster.dashboard" in process.cmdline()]


def test_a_login_works_once_and_not_after_its_time(cluster, site):
    address = new_address()
    assert address.startswith(site)
    first = requests.get(address, allow_redirects=False)
    assert first.status_code == 303
    assert "HttpOnly" in first.headers["set-cookie"]
    assert requests.get(site, cookies=first.cookies).ok
    assert requests.get(address).status_code == 401
    expired = issue_login(cluster.home / "dashboard", lifetime_s=-1)
    assert requests.get(site, params={"token": expired}).status_code == 401

    tokens = [address.partition("=")[2], *first.cookies.values()]
    stored = [f"{file.name} {file.read_text()}" for file in (cluster.home / "dashboard").iterdir()]
    assert not [token for token in tokens for text in stored if token in text]


def test_the_cookie_is_not_sent_to_another_port_of_the_host(site, visitor):
    def cookie_for(address):
        return visitor.prepare_request(requests.Request("GET", address)).headers.get("Cookie")

    assert cookie_for(site)
    assert not cookie_for("http://127.0.0.1:8080/")
    stranger = requests.get(urljoin(site, "/"))
    assert stranger.status_code == 401
    assert urlsplit(site).path.strip("/") not in f"{stranger.headers} {stranger.text}"


def test_nothing_is_shown_without_a_session(cluster, site, visitor):
    (cookie,) = visitor.cookies.keys()
    credentials = cluster.settings.credentials
    for offered in (
        "",
        credentials.secret,
        metrics_token(credentials),
        issue_login(cluster.home / "dashboard"),
    ):
        assert {requests.get(site + view, cookies={cookie: offered}).status_code for view in VIEWS} == {401}


def test_a_session_changes_nothing_and_cannot_see_the_reserved_folder(cluster, site, visitor):
    cluster.client.write("/.rackwise/private", b"x")
    assert {visitor.post(site + view).status_code for view in VIEWS} == {405}
    for path in ("/.rackwise", "/.rackwise/private", "//.rackwise/", "a/../.rackwise", "/../.rackwise/none"):
        assert visitor.get(site + "api/path", params={"path": path}).status_code == 403
    for after in ("", "/.", "/.rackwise", "/.rackwise/a"):
        assert "private" not in visitor.get(site + "api/path", params={"after": after}).text
    assert ".rackwise" not in visitor.get(site + "api/path").text


@pytest.mark.parametrize(
    ("view", "status"),
    [
        ("api/path?path=/absent", 404),
        ("api/path?path=/a%00b", 400),
        ("api/path?path=/" + "a" * 300, 400),
        ("api/path?offset=-1", 400),
        ("api/logs?attempt=" + "9" * 5000, 400),
        ("%2e%2e/views.py", 404),
    ],
    ids=lambda value: str(value)[:24],
)
def test_a_bad_request_gets_a_plain_refusal(site, visitor, view, status):
    reply = visitor.get(site + view)
    assert reply.status_code == status
    assert reply.headers["content-security-policy"].startswith("default-src 'none'")


def test_long_folders_and_files_come_in_pages(cluster, site, visitor):
    names = [f"/many/{number:03}" for number in range(views.PAGE_ENTRIES + 1)]
    cluster.fs.pipe(dict.fromkeys(names, b""))
    first = visitor.get(site + "api/path?path=/many").json()
    second = visitor.get(site + "api/path", params={"path": "/many", "after": names[-2]}).json()
    assert [entry["path"] for entry in first["entries"] + second["entries"]] == names
    assert (first["more"], second["more"]) == (True, False)

    page_bytes = 1024 * views.PAGE_EXTENTS
    cluster.client.write("/long", bytes(page_bytes + 1))
    pages = [visitor.get(f"{site}api/path?path=/long&offset={start}").json() for start in (0, page_bytes)]
    assert [len(page["file"]["extents"]) for page in pages] == [views.PAGE_EXTENTS, 1]
    assert pages[1]["file"]["extents"] == [
        {"offset": page_bytes, "length": 1, "replicas": ["node-0-0"], "fallbacks": []}
    ]


def test_each_of_several_masters_is_shown_with_its_standing(cluster):
    three = (*free_addresses(2), *cluster.settings.dfs_masters)
    shown = views.Views(dataclasses.replace(cluster.settings, dfs_masters=three, mapred_masters=three[:1]))
    masters = wait_until(lambda: shown.cluster()["masters"])
    assert {each["name"]: each["standing"] for each in masters} == {
        "dfs-master-0": None,
        "dfs-master-1": None,
        "dfs-master-2": "leader",
    }


def test_the_timeline_of_a_large_job_keeps_what_went_wrong():
    attempts = [Attempt(task=task, outcome="succeeded") for task in range(2 * views.MAX_ATTEMPTS)]
    attempts[1].outcome = "killed"
    attempts += [Attempt(task=0, outcome="succeeded"), Attempt(task=1, outcome="succeeded", backup=True)]
    shown = views.timeline(attempts)
    assert len(shown) == views.MAX_ATTEMPTS
    marks = [(each["task"], each["redone"], each["again"]) for each in (*shown[:2], *shown[-2:])]
    assert marks == [(0, True, False), (1, False, False), (0, False, True), (1, False, False)]


def test_it_serves_a_cluster_that_runs_elsewhere_and_goes_with_its_home(cluster, tmp_path, monkeypatch):
    home = tmp_path / "client"
    home.mkdir()
    for name in (SETTINGS_FILE, SECRET_FILE):
        shutil.copy(cluster.home / name, home)
    monkeypatch.setenv("RACKWISE_HOME", str(home))
    try:
        assert "in the clear" in run("cluster", "dashboard", "--host", "0.0.0.0", status=1).stderr
        with socket.create_server(("127.0.0.1", 0)) as taken:
            port = taken.getsockname()[1]
            assert "cannot listen" in run("cluster", "dashboard", "--port", port, status=1).stderr
        with requests.Session() as session:
            shown = session.get(session.get(new_address()).url + "api/cluster").json()
        assert [node["name"] for node in shown["filesystem"]["nodes"]] == ["node-0-0"]
        assert shown["jobs"] is None
    finally:
        shutil.rmtree(home)
    wait_until(lambda: not processes_of(home))


@pytest.mark.rackwise(racks=1, nodes_per_rack=1, replication=1, jobs=False)
def test_the_server_runs_only_from_being_asked_for_until_the_cluster_goes(rackwise_cluster):
    home = rackwise_cluster.home
    assert not servers_of(home)
    url = ensure_dashboard(home)
    assert ensure_dashboard(home, port=urlsplit(url).port) == url
    assert len(servers_of(home)) == 1
    run("cluster", "dashboard", "--stop")
    assert not servers_of(home)
    ensure_dashboard(home)
    rackwise_cluster.down()
    assert not servers_of(home)
    assert "cluster up" in run("cluster", "dashboard", status=1).stderr
    rackwise_cluster.up()
    ensure_dashboard(home)
    rackwise_cluster.destroy()
    assert not servers_of(home)
    assert not home.exists()
