import pytest

from cluster.testing import cluster_under_test


@pytest.fixture(scope="module")
def small_cluster():
    with cluster_under_test(racks=1, nodes_per_rack=2, replication=2, chunk_size="64KiB") as cluster:
        yield cluster
