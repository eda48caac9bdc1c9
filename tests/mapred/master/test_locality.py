"""Each of the three tiers, forced by which workers are alive."""

import pytest

import mapred
from cluster.testing import cluster_under_test
from tests.mapred.master.gate import EXPECTED, TEXT, read_output


@pytest.fixture(scope="module")
def cluster():
    with cluster_under_test(racks=2, nodes_per_rack=2, replication=1, slots=1) as cluster:
        yield cluster


def run(cluster, source, output, **options):
    status = mapred.run("wordcount", f"dfs://{source}", output=f"dfs://{output}", **options)
    assert read_output(cluster, output) == EXPECTED["WordCount"][0]
    return status


def test_a_map_runs_on_the_node_else_in_the_rack_else_anywhere(cluster):
    cluster.client.write("/text", TEXT)
    (chunk,) = cluster.client.namespace.locate("/text").chunks.values()
    (holder,) = chunk.replicas
    (neighbour,) = (
        node for node in cluster.topology.nodes if node.rack == holder.rack and node.name != holder.node
    )
    nothing = {"node": 0, "rack": 0, "remote": 0}

    for tier, next_to_go in [("node", holder.node), ("rack", neighbour.name), ("remote", None)]:
        status = run(cluster, "/text", f"/{tier}")
        assert status.locality == nothing | {tier: 1}
        assert status.bytes_read == nothing | {tier: len(TEXT)}
        if next_to_go:
            cluster.kill(f"{next_to_go}.worker")
            cluster.wait_healthy()
