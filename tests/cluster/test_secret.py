"""A call without the secret is refused on every port that the cluster's processes listen on."""

import dataclasses
import json

import grpc
import psutil
import pytest
import requests

from dfs.client import Client
from dfs.errors import Unauthorized
from dfs.metrics.targets import target_file
from dfs.net import bulk
from dfs.proto import master_pb2
from dfs.settings import GATEWAY_TOKEN_FILE, Credentials
from mapred.proto import jobs_pb2
from tests.commands import run
from tests.leftovers import processes_of
from tests.needs import needs_docker

METHODS = [
    f"/{service.full_name}/{method.name}"
    for module in (master_pb2, jobs_pb2)
    for service in module.DESCRIPTOR.services_by_name.values()
    for method in service.methods
]


@pytest.mark.rackwise(racks=1, nodes_per_rack=1)
def test_every_port_refuses_a_call_without_the_secret(rackwise_cluster):
    settings = rackwise_cluster.settings
    addresses = {
        f"127.0.0.1:{connection.laddr.port}"
        for process in processes_of(rackwise_cluster.home)
        for connection in process.net_connections()
        if connection.status == psutil.CONN_LISTEN
    }
    masters = {*settings.dfs_masters, *settings.mapred_masters}
    target_files = target_file(rackwise_cluster.home, "any").parent.glob("*.json")
    metrics = {json.loads(file.read_text())[0]["targets"][0] for file in target_files}
    bulk_ports = addresses - masters - metrics
    assert (len(bulk_ports), len(metrics)) == (2, 4), "a chunkserver, a worker, and every daemon's metrics"

    for address in metrics:
        for headers in ({}, {"Authorization": "Bearer a guess"}):
            assert requests.get(f"http://{address}/metrics", headers=headers, timeout=60).status_code == 401
    for address in bulk_ports:
        bulk.connect(address, settings.credentials).close()
        with pytest.raises(Unauthorized):
            bulk.connect(address, Credentials(""))
    for address in masters:
        with grpc.insecure_channel(address, [("grpc.enable_http_proxy", 0)]) as channel:
            for method in METHODS:
                for metadata in ([], [("secret", "a guess"), ("protocol", "1")]):
                    with pytest.raises(grpc.RpcError) as raised:
                        channel.unary_unary(method)(b"", metadata=metadata, timeout=60)
                    assert raised.value.code() == grpc.StatusCode.UNAUTHENTICATED


def check_rotation(cluster):
    old = cluster.settings.credentials
    cluster.fs.pipe("/kept", b"kept")
    (cluster.home / GATEWAY_TOKEN_FILE).touch()
    assert "cluster down" in run("cluster", "rotate-secret", status=1).stderr
    cluster.down()
    run("cluster", "rotate-secret")
    cluster.up()

    assert run("dfs", "cat", "/kept").stdout == "kept"
    assert not (cluster.home / GATEWAY_TOKEN_FILE).exists()
    with pytest.raises(Unauthorized):
        bulk.connect(cluster.client.admin.status().nodes[0].address, old)
    with (
        Client.connect(dataclasses.replace(cluster.settings, credentials=old)) as stale,
        pytest.raises(Unauthorized),
    ):
        stale.admin.status()


@pytest.mark.rackwise(racks=1, nodes_per_rack=1, replication=1, jobs=False)
def test_after_a_rotation_the_data_is_there_and_the_old_secret_is_refused(rackwise_cluster):
    check_rotation(rackwise_cluster)


@needs_docker
@pytest.mark.rackwise(backend="docker", nodes_per_rack=1, masters=3, jobs=False)
def test_a_rotation_gives_containers_a_new_authority(rackwise_cluster):
    authority = rackwise_cluster.settings.credentials.tls.authority
    before = authority.read_bytes()
    check_rotation(rackwise_cluster)
    assert authority.read_bytes() != before
