"""The `rackwise_cluster` fixture. Every pytest run loads this module, so it imports Rackwise only on use."""

from collections.abc import Iterator

import pytest

lazy from cluster.testing import ClusterUnderTest, cluster_under_test


def pytest_configure(config: pytest.Config) -> None:
    config.addinivalue_line(
        "markers",
        "rackwise(racks=3, nodes_per_rack=2, chunk_size='64MiB', repair_delay=30, replication=3, slots=None, "
        "capacity=None, jobs=True, masters=1, backend='process', uplink=None): "
        "the shape of the rackwise_cluster fixture",
    )


@pytest.fixture
def rackwise_cluster(request: pytest.FixtureRequest) -> Iterator[ClusterUnderTest]:
    """A fresh cluster, which `dfs://` URLs, `mapred.run` and the commands reach while the test runs."""
    shape = {}
    for marker in reversed(list(request.node.iter_markers("rackwise"))):
        if marker.args:
            raise pytest.UsageError("the rackwise marker takes keywords only, such as racks=3")
        shape.update(marker.kwargs)
    with cluster_under_test(**shape) as cluster:
        yield cluster


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport(item: pytest.Item) -> Iterator[None]:
    report: pytest.TestReport = yield  # type: ignore[assignment]
    cluster = getattr(item, "funcargs", {}).get("rackwise_cluster")
    if cluster and report.when == "call" and report.failed and cluster.exists:
        report.sections.append(("Rackwise daemon logs", cluster.log_tails()))
    return report  # type: ignore[return-value]
