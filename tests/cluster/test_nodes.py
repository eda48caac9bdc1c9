"""Growing, shrinking, mending and restoring a cluster, through the installed commands."""

import json
import os
import shutil
from pathlib import Path

import pytest

from tests.cluster.test_faults import states
from tests.commands import run

CONTENT = os.urandom(300_000)


def holders():
    return [
        {replica["node"] for replica in one["replicas"]}
        for one in json.loads(run("dfs", "locate", "/a", "--json").stdout)
    ]


@pytest.mark.rackwise(racks=2, nodes_per_rack=1, replication=2, chunk_size="64KiB", jobs=False)
def test_a_node_is_replaced_by_a_new_one_with_no_loss(rackwise_cluster):
    cluster = rackwise_cluster
    cluster.fs.pipe("/a", CONTENT)
    assert run("cluster", "add-node", "--rack", "rack-1").stdout == "node-1-1\n"
    run("cluster", "maintenance", "node-0-0", "--for", "1h")
    run("cluster", "drain", "node-1-0")
    assert states(1) == {"node-0-0": "maintenance", "node-1-0": "draining"}
    run("cluster", "maintenance", "node-0-0", "--for", "0")
    run("cluster", "undrain", "node-1-0")
    assert "node-9" in run("cluster", "drain", "node-9", status=1).stderr

    run("cluster", "remove-node", "node-1-0")
    assert not cluster.layout.data_dir("node-1-0").exists()
    assert holders() == [{"node-0-0", "node-1-1"}] * 5
    cluster.kill("node-0-0")
    assert cluster.fs.cat("/a") == CONTENT


@pytest.mark.rackwise(
    racks=2, nodes_per_rack=1, replication=2, chunk_size="64KiB", repair_delay=1, jobs=False
)
def test_a_failed_disk_is_used_again_only_once_it_is_declared_replaced(rackwise_cluster, tmp_path):
    cluster = rackwise_cluster
    disk = Path(run("cluster", "add-disk", "node-0-0", tmp_path).stdout.strip())
    assert disk.parent == tmp_path
    cluster.wait_healthy()
    cluster.fs.pipe("/a", CONTENT)
    assert "still the old disk" in run("cluster", "replace-disk", "node-0-0", disk, status=1).stderr
    assert "it has" in run("cluster", "replace-disk", "node-0-0", "disk-7", status=1).stderr

    cluster.kill("node-0-0")
    shutil.rmtree(disk)
    disk.mkdir()
    cluster.start("node-0-0")
    assert "cluster replace-disk" in run("cluster", "status", status=1).stdout
    assert os.listdir(disk) == []

    run("cluster", "replace-disk", "node-0-0", disk)
    cluster.wait_healthy()
    assert str(disk) in json.loads(run("cluster", "status", "--json").stdout)["nodes"][0]["disks"]
    cluster.kill("node-1-0")
    assert cluster.fs.cat("/a") == CONTENT


@pytest.mark.rackwise(racks=1, nodes_per_rack=1, replication=1, jobs=False)
def test_a_backup_brings_back_the_namespace_and_a_damaged_one_changes_nothing(rackwise_cluster, tmp_path):
    fs = rackwise_cluster.fs
    fs.pipe("/a", CONTENT)
    assert "no folder" in run("cluster", "backup", tmp_path / "missing/good", status=1).stderr
    run("cluster", "backup", tmp_path / "good")
    fs.mv("/a", "/b")
    (tmp_path / "bad").write_bytes((tmp_path / "good").read_bytes()[1:])
    assert "damaged" in run("cluster", "restore", tmp_path / "bad", status=1).stderr
    assert "the master serves its nodes" in run("cluster", "restore", status=1).stderr
    assert fs.exists("/b")

    run("cluster", "restore", tmp_path / "good")
    assert (fs.cat("/a"), fs.exists("/b")) == (CONTENT, False)
    assert "restore --confirm" in run("cluster", "status", status=1).stdout
    run("cluster", "restore", "--confirm")
    rackwise_cluster.wait_healthy()
    run("cluster", "status")
