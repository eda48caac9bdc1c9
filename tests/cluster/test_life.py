"""`cluster up`, `down` and `destroy`, through the installed commands."""

import json
import os
import socket
import subprocess
import sys

import psutil
import pytest

from cluster.local import LocalCluster
from dfs.errors import Corrupt, InvalidRequest
from dfs.net.protocol import split_address
from dfs.settings import Credentials, Settings
from tests.commands import run
from tests.leftovers import processes_of
from tests.waiting import wait_until

ONE_NODE = ["--racks", "1", "--nodes-per-rack", "1", "--replication", "1"]


@pytest.fixture
def home(tmp_path, monkeypatch):
    home = tmp_path / "a home"
    monkeypatch.setenv("RACKWISE_HOME", str(home))
    yield home
    if LocalCluster(home).exists:
        LocalCluster(home).destroy()


def test_a_cluster_goes_down_and_comes_back_with_its_data_and_is_then_destroyed(home, tmp_path):
    (tmp_path / "cluster.py").write_text("raise SystemExit('a daemon imported a file of the user')")
    run("cluster", "up", *ONE_NODE, cwd=tmp_path)
    run("dfs", "put", "-", "/kept", input="kept")
    secret = Settings.load().credentials.secret
    assert (home / "secret").stat().st_mode & 0o777 == 0o600
    for process in processes_of(home):
        assert secret not in str([process.cmdline(), process.environ()])
        listening = [c.laddr.ip for c in process.net_connections() if c.status == psutil.CONN_LISTEN]
        assert set(listening) <= {"127.0.0.1", "::ffff:127.0.0.1"}
    assert "--racks 1, not 2" in run("cluster", "up", "--racks", "2", status=1).stderr
    with pytest.raises(InvalidRequest, match=r"with --chunk-size 64.0 MiB, not 1.0 MiB"):
        LocalCluster().up(chunk_size=1 << 20)
    with pytest.raises(InvalidRequest, match="without --slots"):
        LocalCluster().up(slots=7)

    run("cluster", "down")
    assert processes_of(home) == []
    assert "cluster up" in run("dfs", "ls", "/", "--connect-timeout", "1h", status=1).stderr
    report = json.loads(run("cluster", "status", "--json", status=1).stdout)
    assert report["nodes"][0]["state"] == "down"
    assert report["problems"] == ["the cluster is stopped; start it with `cluster up`"]

    with socket.create_server(split_address(Settings.load().dfs_masters[0])):
        run("rackwise", "cluster", "up")
    assert run("rackwise", "dfs", "cat", "/kept").stdout == "kept"
    assert "Healthy" in run("cluster", "status").stdout
    assert not any(secret in log.read_text() for log in LocalCluster().layout.logs.iterdir())

    serve = [sys.executable, "-P", "-c", "from dfs.cli import main; main()", "gateway", "--port=0"]
    with subprocess.Popen(serve, stdout=subprocess.PIPE) as gateway:
        assert gateway.stdout.readline().startswith(b"http")
        gateway.terminate()
    (home / "notes.txt").write_text("the user's own")
    run("cluster", "destroy", status=2)
    run("cluster", "destroy", "--yes")
    assert processes_of(home) == []
    assert os.listdir(home) == ["notes.txt"]


def test_a_home_that_points_at_a_remote_cluster_is_left_alone(home):
    home.mkdir()
    Settings(home, "id", ("127.0.0.1:1",), ("127.0.0.1:2",), Credentials("secret")).save()
    for command in (["up"], ["down"], ["destroy", "--yes"], ["kill", "rack-1"]):
        assert "runs elsewhere" in run("cluster", *command, status=1).stderr
    assert sorted(os.listdir(home)) == ["secret", "settings.json"]


def test_wrong_flags_and_a_missing_cluster_get_one_message(home):
    assert "chunk size" in run("cluster", "up", "--chunk-size", "1GiB", status=2).stderr
    assert "at most 100 nodes" in run("cluster", "up", "--racks", "900", status=2).stderr
    assert "from 1 to 16" in run("cluster", "up", "--replication", "17", status=2).stderr
    assert "--replication 1" in run("cluster", "up", *ONE_NODE[:4], status=2).stderr
    (message,) = run("cluster", "status", status=1).stderr.splitlines()
    assert "cluster up" in message
    assert not home.exists()


def test_a_damaged_topology_is_named(tmp_path):
    cluster = LocalCluster(tmp_path)
    cluster.layout.root.mkdir()
    cluster.layout.topology.write_text('{"format": 1, "nodes": 7}')
    with pytest.raises(Corrupt, match=r"topology\.json is damaged"):
        cluster.down()


def test_a_disposable_cluster_goes_when_its_owner_is_killed():
    script = """if True:
        from cluster.testing import cluster_under_test
        with cluster_under_test(racks=1, nodes_per_rack=1, jobs=False) as cluster:
            print(cluster.home, flush=True)
            input()
    """
    with subprocess.Popen([sys.executable, "-c", script], stdin=-1, stdout=-1, text=True) as owner:
        home = owner.stdout.readline().strip()
        assert processes_of(home)
        owner.kill()
    wait_until(lambda: not os.path.exists(home) and not processes_of(home))


def test_a_users_test_that_fails_after_destroying_its_cluster_is_reported(tmp_path):
    (tmp_path / "test_theirs.py").write_text(
        "import pytest\n"
        "@pytest.mark.rackwise(racks=1, nodes_per_rack=1, replication=1, jobs=False)\n"
        "def test_it(rackwise_cluster):\n"
        "    rackwise_cluster.destroy()\n"
        "    assert False\n"
    )
    done = subprocess.run([sys.executable, "-m", "pytest"], cwd=tmp_path, capture_output=True, text=True)
    assert done.returncode == pytest.ExitCode.TESTS_FAILED and "1 failed" in done.stdout
