"""The commands' side of three masters."""

import json
import shutil
from pathlib import Path

import pytest

from cluster.testing import cluster_under_test
from tests.cluster.test_faults import states
from tests.commands import run
from tests.needs import needs_etcd

pytestmark = needs_etcd


def roles():
    masters = json.loads(run("cluster", "status", "--json", status=None).stdout)["masters"]
    return {master["name"]: master["role"] for master in masters if master["role"]}


@pytest.mark.rackwise(nodes_per_rack=1, slots=1)
def test_a_cluster_is_converted_and_three_job_masters_take_over_from_one(rackwise_cluster):
    run("dfs", "put", "-", "/kept", input="kept")
    assert "cluster down" in run("cluster", "up", "--masters", "3", status=1).stderr
    run("cluster", "down")
    run("cluster", "up", "--masters", "3")
    assert "--masters 3, not 1" in run("cluster", "up", "--masters", "1", status=1).stderr
    assert sorted(roles().values()) == 2 * ["leader"] + 4 * ["standby"]
    assert rackwise_cluster.fs.cat("/kept") == b"kept"


@pytest.mark.rackwise(nodes_per_rack=1, masters=3, jobs=False)
def test_a_cluster_loses_a_machine_for_good_and_is_restored(rackwise_cluster, tmp_path):
    cluster = rackwise_cluster
    cluster.fs.pipe("/kept", b"kept")
    leader = cluster.leader()
    run("cluster", "kill", "dfs-master")
    assert cluster.leader() != leader
    assert states(1) == {leader: "down"}
    run("cluster", "start", "dfs-master")
    assert roles()[leader] == "standby"

    cluster.kill("rack-0")
    for daemon in cluster.daemons("dfs-master-0", "etcd-0"):
        shutil.rmtree(daemon.data_dir)
    cluster.start("rack-0")
    cluster.kill("rack-1")
    assert run("dfs", "cat", "/kept").stdout == "kept"

    run("cluster", "backup", tmp_path / "backup")
    run("dfs", "mv", "/kept", "/moved")
    cluster.down()
    key = Path(cluster.plan.etcd_tls, "host.key")
    old_key = key.read_bytes()
    cluster.rotate_secret()
    run("cluster", "restore", tmp_path / "backup")
    assert key.read_bytes() != old_key
    cluster.kill("dfs-master")
    assert run("dfs", "cat", "/kept").stdout == "kept"


@pytest.mark.rackwise(nodes_per_rack=1, masters=3, jobs=False)
def test_a_second_cluster_can_use_an_etcd_that_already_runs(rackwise_cluster):
    rackwise_cluster.fs.pipe("/first", b"")
    plan = rackwise_cluster.plan
    urls = tuple(f"https://{address}" for address in plan.addresses("etcd"))
    with cluster_under_test(
        nodes_per_rack=1, masters=3, jobs=False, etcd=urls, etcd_tls=plan.etcd_tls
    ) as second:
        assert not second.plan.of_kind("etcd")
        second.fs.pipe("/second", b"")
        assert second.fs.ls("/", detail=False) == ["/second"]
    assert rackwise_cluster.fs.ls("/", detail=False) == ["/first"]
