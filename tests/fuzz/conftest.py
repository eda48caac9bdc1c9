import pytest

from cluster.testing import cluster_under_test


@pytest.fixture(scope="package")
def cluster():
    with cluster_under_test(racks=1, nodes_per_rack=1, replication=1, jobs=False) as cluster:
        yield cluster
