"""Clusters in containers, on a real engine."""

import json
import os
import socket

import pytest
lazy import docker

from cluster.backends.docker import engine
from cluster.backends.docker.image import ensure_image
from dfs.errors import RackwiseError
from dfs.net.protocol import split_address
from tests.cluster.test_faults import states
from tests.commands import run
from tests.needs import needs_docker
from tests.waiting import wait_until

MIB = 1 << 20


def containers(cluster):
    found = docker.from_env().containers.list(
        all=True, filters={"label": f"rackwise.cluster={cluster.settings.cluster_id}"}
    )
    return {container.labels["rackwise.member"]: container for container in found}


def address(cluster, name):
    return split_address(cluster.daemons(name)[0].member.addresses[0])


def reaches(cluster, source, target):
    script = f"import socket; socket.create_connection({address(cluster, target)}, 2)"
    done = containers(cluster)[source].exec_run(["python", "-c", script])
    assert done.exit_code == 0 or b"timed out" in done.output, done.output
    return done.exit_code == 0


def uplink_bytes(cluster):
    """What the racks' switches have shaped so far."""
    total = 0
    for name, container in containers(cluster).items():
        if name.startswith("switch-"):
            (queue,) = json.loads(container.exec_run("tc -s -j qdisc show dev eth0").output)
            assert (queue["kind"], queue["options"]["rate"]) == ("tbf", 200_000_000 // 8)
            total += queue["bytes"]
    return total


def test_with_no_engine_there_is_one_message_and_nothing_is_left(tmp_path):
    environment = {
        **os.environ,
        "DOCKER_HOST": f"unix://{tmp_path}/none",
        "RACKWISE_HOME": f"{tmp_path}/home",
    }
    (message,) = run("cluster", "up", "--backend", "docker", env=environment, status=1).stderr.splitlines()
    assert "no Docker engine answers" in message
    assert "--backend docker" in run("cluster", "up", "--uplink", "200Mbit", env=environment, status=2).stderr
    assert os.listdir(tmp_path) == []


@needs_docker
@pytest.mark.rackwise(backend="docker", racks=2, replication=2, jobs=False)
def test_every_fault_command_works_on_containers_and_destroy_leaves_nothing(rackwise_cluster):
    cluster = rackwise_cluster
    label = {"label": f"rackwise.cluster={cluster.settings.cluster_id}"}
    running = containers(cluster)
    assert sorted(running) == ["dfs-master", "node-0-0", "node-0-1", "node-1-0", "node-1-1"]
    assert len({address(cluster, name)[0] for name in running}) == 5
    assert len({container.attrs["Mounts"][0]["Name"] for container in running.values()}) == 5
    assert running["node-0-0"].exec_run("id -u").output == b"10001\n"
    assert b"not permitted" in running["node-0-0"].exec_run("nft flush ruleset").output
    assert cluster.settings.credentials.secret not in str([one.attrs for one in running.values()])
    run("dfs", "put", "-", "/kept", input="kept")

    run("cluster", "isolate", "rack-1")
    run("cluster", "kill", "node-0-0")
    run("cluster", "pause", "node-0-1")
    assert states(1) == {
        "node-0-0": "down",
        "node-0-1": "paused",
        "node-1-0": "isolated",
        "node-1-1": "isolated",
    }
    assert reaches(cluster, "node-1-0", "node-1-1")
    assert not reaches(cluster, "node-1-0", "dfs-master")
    with pytest.raises(TimeoutError):
        socket.create_connection(address(cluster, "node-1-0"), 1)
    run("cluster", "heal", "rack-1")
    run("cluster", "resume", "node-0-1")
    run("cluster", "start", "node-0-0")
    cluster.wait_healthy()
    assert states(0) == {}

    assert run("cluster", "add-node", "--rack", "rack-2").stdout == "node-2-0\n"
    run("cluster", "backup", backup := cluster.layout.root / "backup")
    run("dfs", "mkdir", "/later")
    run("cluster", "restore", backup)
    assert run("dfs", "cat", "/kept").stdout == "kept"
    run("dfs", "ls", "/later", status=1)

    # As if the base image had declared a volume.
    engine, twin = docker.from_env(), running["node-0-0"]
    labels = {**twin.labels, "rackwise.member": "twin"}
    twin = engine.containers.create(twin.image, labels=labels, network="none", volumes=["/unnamed"])
    run("cluster", "destroy", "--yes")
    assert twin.attrs["Mounts"][0]["Name"] not in [volume.name for volume in engine.volumes.list()]
    assert not engine.containers.list(all=True, filters=label)
    assert not engine.volumes.list(filters=label) and not engine.networks.list(filters=label)


@needs_docker
@pytest.mark.rackwise(backend="docker", nodes_per_rack=1, chunk_size="512KiB", uplink="200Mbit", slots=1)
def test_locality_keeps_a_scan_off_the_uplinks(rackwise_cluster, tmp_path):
    size = 24 * MIB
    (tmp_path / "lines").write_bytes((b"x" * 63 + b"\n") * (size // 64 - 1) + b"needle".ljust(63) + b"\n")
    run("dfs", "put", "--replication", "1", tmp_path / "lines", "/lines")

    def scan(*options):
        before, report = uplink_bytes(rackwise_cluster), tmp_path / "report.json"
        job = ["grep", "--pattern", "needle", "dfs:///lines", "--split-size", "512KiB", "--report", report]
        assert run("mapred", "run", *job, *options).stdout.count("needle") == 1
        read = json.loads(report.read_text())["bytes_read"]
        assert read["rack"] == 0 and read["node"] + read["remote"] >= size
        assert uplink_bytes(rackwise_cluster) - before >= read["remote"]
        return read

    near, anywhere = scan(), scan("-D", "rackwise.locality=off")
    assert near["node"] > near["remote"]
    assert anywhere["remote"] > max(near["remote"], size / 3)


@needs_docker
@pytest.mark.rackwise(backend="docker", nodes_per_rack=1, masters=3, jobs=False)
def test_an_isolated_leader_is_replaced_and_comes_back_as_a_standby(rackwise_cluster):
    cluster = rackwise_cluster
    cluster.fs.pipe("/before", b"1")
    old = cluster.leader()
    cluster.isolate("dfs-master")
    cluster.fs.pipe("/after", b"2")
    assert states(1) == {old: "isolated"}
    cluster.heal("dfs-master")
    wait_until(lambda: run("cluster", "status", status=None).stdout.count("up, standby") == 2)
    assert cluster.leader() != old
    assert cluster.fs.cat(["/before", "/after"]) == {"/before": b"1", "/after": b"2"}


@needs_docker
def test_killing_a_container_that_has_just_ended_is_no_error():
    client = engine.connect()
    container = client.containers.create(ensure_image(client), ["true"], network="none")
    try:
        container.start()
        container.wait()
        engine.kill(container)
        assert container.wait()["StatusCode"] == 0
    finally:
        engine.remove(container)


def test_an_engine_that_goes_away_is_named(tmp_path):
    client = docker.DockerClient(f"unix://{tmp_path}/gone", version="1.41")
    with pytest.raises(RackwiseError, match="stopped answering"), engine.refusals_explained():
        client.containers.list()
