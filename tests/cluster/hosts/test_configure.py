"""`cluster configure`, and `cluster host` on loopback."""

import datetime
import json
import os
import shutil
import signal
import subprocess
from pathlib import Path

import psutil
import pytest

from cluster import certificates
from cluster.hosts.configure import configure
from cluster.hosts.home import Share
from cluster.hosts.site import read_site
from cluster.plan import METRICS_OFFSET
from cluster.ports import LOOPBACK, free_addresses, is_free
from dfs.errors import InvalidRequest, RackwiseError
from dfs.net.protocol import split_address
from tests.commands import installed, run
from tests.leftovers import processes_of
from tests.waiting import wait_until


def host(name, number, extra=""):
    return f'[hosts.{name}]\naddress = "10.0.0.{number}"\nrack = "r{number}"\n{extra}\n'


ONE = 'masters = ["a"]\n' + host("a", 1)
THREE = 'masters = ["a", "b", "c"]\n' + host("a", 1) + host("b", 2) + host("c", 3)


def configured(folder, text):
    (folder / "topology.toml").write_text(text)
    return configure(read_site(folder / "topology.toml"), folder / "rackwise-setup")


def contents(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def test_a_new_host_changes_no_secret_key_or_other_host(tmp_path):
    configured(tmp_path, ONE)
    output = tmp_path / "rackwise-setup"
    before = contents(output)
    assert run("cluster", "configure", tmp_path / "topology.toml").stdout == "Nothing changed\n"
    assert contents(output) == before

    changes = configured(tmp_path, ONE + host("b", 2))
    assert (changes.new, changes.changed) == ([output / "hosts/b"], [output / "client"])
    after = contents(output)
    assert {path.name for path in before if before[path] != after[path]} == {"compose.yaml"}
    assert after[output / "hosts/b/secret"] == after[output / "client/secret"]
    keys = {str(path.relative_to(output)) for path, content in after.items() if b"PRIVATE KEY" in content}
    assert keys == {"authority/ca.key", "hosts/a/tls/host.key", "hosts/b/tls/host.key"}
    assert not any(
        path.stat().st_mode & 0o077 for path in after if path.name == "secret" or path.suffix == ".key"
    )
    assert configured(tmp_path, ONE).unused == [output / "hosts/b"]


def test_zones_listen_addresses_and_disks_reach_the_command_lines(tmp_path):
    extra = 'listen = "0.0.0.0"\ndisks = ["/mnt/x"]\nslots = 7\nport = 8000'
    configured(
        tmp_path, 'masters = ["a"]\nzones.east = ["r2"]\n' + host("a", 1, "disks = []") + host("b", 2, extra)
    )
    first, second = (Share.of_host(tmp_path / "rackwise-setup/hosts" / name) for name in "ab")
    assert [daemon.label for daemon in first.daemons()] == ["dfs-master", "mapred-master"]
    wanted = {"--listen=0.0.0.0:8003", "--advertise=10.0.0.2", "--rack=east/r2", "--disk=/mnt/x", "--slots=7"}
    assert wanted <= set(second.daemons()[1].options)
    assert '"/mnt/x:/mnt/x"' in (tmp_path / "rackwise-setup/compose.yaml").read_text()


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("masters = [", "topology.toml: "),
        ("a = " + "[" * 5000, "topology.toml: "),
        ("", "no host has a disk"),
        (host("a", 1), 'such as masters = \\["a"\\]'),
        (ONE.replace('["a"]', '["z"]'), "z, which is not among the hosts"),
        (ONE + "slot = 2", "no setting hosts.a.slot"),
        (ONE + "slots = true", "whole number"),
        (ONE + 'disks = ["data"]', "absolute path"),
        (ONE + 'data_dir = "/x\\nExecStart=/bin/sh"', "absolute path"),
        (ONE + host('"../b"', 2), "must be a name"),
        (ONE + host("b", 1), "two hosts are at 10.0.0.1"),
        (ONE + host("b", 2, "disks = []"), "would run nothing"),
        (ONE.replace("10.0.0.1", "0.0.0.0"), "that others reach"),
        (ONE + '[zones]\neast = ["r9"]', "r9, which no host is in"),
        ('chunk_size = "1GiB"\n' + ONE, "chunk size"),
        ("replication = 17\n" + ONE, "replication must be from 1 to 16"),
        (THREE.replace("r3", "r2"), "three racks"),
        (THREE + '[etcd]\nurls = ["http://10.0.0.9:2379"]\ntls = "x"', "https://"),
    ],
)
def test_a_wrong_topology_is_refused_by_name_before_anything_is_made(tmp_path, text, message):
    with pytest.raises(InvalidRequest, match=message):
        configured(tmp_path, text)
    assert os.listdir(tmp_path) == ["topology.toml"]


def test_changes_that_would_strand_the_data_are_refused(tmp_path):
    configured(tmp_path, ONE)
    with pytest.raises(InvalidRequest, match="a holds the metadata"):
        configured(tmp_path, THREE.replace('"a", "b"', '"b", "a"'))
    configured(tmp_path, THREE)
    with pytest.raises(InvalidRequest, match="cannot be changed"):
        configured(tmp_path, ONE)
    shutil.rmtree(tmp_path / "rackwise-setup/authority")
    with pytest.raises(RackwiseError, match="put that folder back"):
        configured(tmp_path, THREE)


def test_one_master_may_move_but_not_one_of_three(tmp_path):
    configured(tmp_path, ONE.replace("10.0.0.1", "10.0.0.9"))
    configured(tmp_path, ONE)
    configured(tmp_path, THREE + host("d", 4))
    configured(tmp_path, THREE + host("d", 5))
    before = contents(tmp_path / "rackwise-setup")
    for moved in (THREE.replace("10.0.0.3", "10.0.0.9"), THREE + "port = 8000"):
        with pytest.raises(InvalidRequest, match=r"c is one of three masters.* from 10\.0\.0\.3:7400 to"):
            configured(tmp_path, moved)
    assert contents(tmp_path / "rackwise-setup") == before


def test_rotating_the_secret_replaces_every_credential_and_nothing_else(tmp_path):
    configured(tmp_path, THREE)
    output = tmp_path / "rackwise-setup"
    before = contents(output)
    printed = run("cluster", "configure", tmp_path / "topology.toml", "--rotate-secret").stdout
    assert printed.count("changed") == 4
    after = contents(output)
    credentials = {path for path in before if path.name == "secret" or path.suffix in (".key", ".pem")}
    assert {path for path in after if before[path] != after[path]} == credentials
    for name in ("secret", "ca.pem"):
        assert len({content for path, content in after.items() if path.name == name}) == 1
    assert configured(tmp_path, THREE).changed == []


def free_ports():
    while True:
        first = split_address(*free_addresses(1))[1]
        if all(
            is_free(f"{LOOPBACK}:{first + base + step}") for base in (0, METRICS_OFFSET) for step in range(4)
        ):
            return first


def test_a_host_warns_of_its_certificate_restarts_a_daemon_and_takes_them_all_with_it(tmp_path, monkeypatch):
    text = (
        f'masters = ["a"]\nreplication = 1\n[hosts.a]\naddress = "{LOOPBACK}"\nrack = "r"\nslots = 1\n'
        f'port = {free_ports()}\ndata_dir = "{tmp_path}/data"\n'
    )
    with monkeypatch.context() as patch:
        patch.setattr(certificates, "HOST_LIFE", datetime.timedelta(days=10))
        configured(tmp_path, text)
    home, log = tmp_path / "rackwise-setup/hosts/a", tmp_path / "log"
    on_host = {"env": {**os.environ, "RACKWISE_HOME": str(home)}}
    monkeypatch.setenv("RACKWISE_HOME", str(tmp_path / "rackwise-setup/client"))
    assert "not the home of a host" in run("cluster", "host", status=1).stderr

    with (
        log.open("w") as file,
        subprocess.Popen([installed("cluster"), "host"], stderr=file, **on_host) as process,
    ):
        try:
            wait_until(lambda: "of this host is ready" in log.read_text())
            run("cluster", "backup", tmp_path / "backup")
            for command in (["host"], ["restore", tmp_path / "backup"]):
                assert "stop it first" in run("cluster", *command, status=1, **on_host).stderr
            warnings = json.loads(run("cluster", "status", "--json").stdout)["warnings"]
            assert [warning.split(" expires in 10.0 days")[0] for warning in warnings] == [
                f"the certificate of {name}" for name in ("dfs-master", "mapred-master", "a")
            ]
            assert configured(tmp_path, text).changed == [home]
            assert certificates.time_left(certificates.read_certificate(home / "tls/host.pem")).days > 700

            daemons = psutil.Process(process.pid).children()
            next(daemon for daemon in daemons if "dfs.chunkserver" in daemon.cmdline()).kill()
            wait_until(lambda: log.read_text().count("of this host is ready") == 2)
            run("dfs", "put", "-", "/a", input="a")
        finally:
            process.send_signal(signal.SIGKILL)
    wait_until(lambda: not processes_of(home))
    assert "start them all" in run("cluster", "restore", tmp_path / "backup", **on_host).stdout
    assert list(Path(tmp_path, "data/dfs-master").glob("*.replaced-*"))
