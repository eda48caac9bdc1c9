"""The fault commands, and what `cluster status` makes of them."""

import json
import subprocess
from pathlib import Path

import psutil
import pytest

from tests.commands import run


def states(status):
    report = json.loads(run("cluster", "status", "--json", status=status).stdout)
    return {one["name"]: one["state"] for one in report["masters"] + report["nodes"] if one["state"] != "up"}


@pytest.mark.rackwise(nodes_per_rack=1)
def test_status_follows_every_fault(rackwise_cluster):
    nodes = json.loads(run("cluster", "status", "--json").stdout)["nodes"]
    assert [(node["name"], node["rack"]) for node in nodes] == [
        (f"node-{r}-0", f"rack-{r}") for r in range(3)
    ]
    assert all(Path(node["data_dir"]).is_dir() for node in nodes)
    assert "choose from rack-0" in run("cluster", "kill", "rack-9", status=1).stderr

    worker = psutil.Process(rackwise_cluster.pid("node-2-0.worker"))
    run("cluster", "kill", "rack-1")
    run("cluster", "pause", "node-2-0")
    assert states(1) == {"node-1-0": "down", "node-2-0": "paused"}
    assert {process.status() for process in worker.children(recursive=True)} == {psutil.STATUS_STOPPED}

    run("cluster", "resume", "node-2-0")
    run("cluster", "kill", "dfs-master", "mapred-master")
    assert states(1)["dfs-master"] == "down"
    run("cluster", "start", "rack-1")
    run("cluster", "start", "dfs-master", "mapred-master")
    rackwise_cluster.wait_healthy()
    assert states(0) == {}


@pytest.mark.rackwise(racks=1, nodes_per_rack=1, jobs=False)
def test_a_stale_pid_file_never_hits_another_process(rackwise_cluster):
    rackwise_cluster.kill("node-0-0")
    with subprocess.Popen(["cat"], stdin=subprocess.PIPE) as stranger:
        (rackwise_cluster.layout.pids / "node-0-0.chunkserver").write_text(str(stranger.pid))
        rackwise_cluster.kill("node-0-0")
        rackwise_cluster.down()
    assert stranger.returncode == 0
