import pytest

from tests.dfs.shared_cluster import fs, here, small_cluster  # noqa: F401


@pytest.fixture(scope="package")
def cluster():
    with small_cluster() as cluster:
        yield cluster
