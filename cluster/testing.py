"""A cluster for a test to use and break."""

import contextlib
import functools
import os
from collections.abc import Iterator
from typing import Any
from unittest import mock

from cluster.disposable import disposable
from cluster.local import LocalCluster
from cluster.status import wait_healthy
from cluster.topology import parse_rate
from dfs.settings import HOME_VARIABLE
from dfs.units import parse_duration, parse_size
lazy from dfs.client import Client
lazy from dfs.filesystem import RackwiseFileSystem
lazy from mapred.client import JobHandle, submit

_PARSERS = {
    "chunk_size": parse_size,
    "capacity": parse_size,
    "repair_delay": parse_duration,
    "uplink": parse_rate,
}


class ClusterUnderTest(LocalCluster):
    """Adds clients and waiting to the fault commands of `LocalCluster`."""

    @functools.cached_property
    def fs(self) -> RackwiseFileSystem:
        return RackwiseFileSystem(home=str(self.home), skip_instance_cache=True)

    @functools.cached_property
    def client(self) -> Client:
        return Client.connect(self.settings)

    def submit(self, *arguments: Any, **options: Any) -> JobHandle:
        """`mapred.submit`; the job that it returns has `wait_for(phase)` and `wait()`."""
        return submit(*arguments, cluster=self.settings, **options)

    def wait_healthy(self, timeout_s: float = 60.0) -> None:
        """Until the masters agree on which nodes run, and each chunk is as safe as those nodes allow."""
        wait_healthy(self, timeout_s)

    def log_tails(self, lines: int = 15) -> str:
        tails = {name: "\n".join(log.splitlines()[-lines:]) for name, log in self.logs().items()}
        return "\n".join(f"--- {name}\n{tail}" for name, tail in tails.items() if tail)


@contextlib.contextmanager
def cluster_under_test(**shape: Any) -> Iterator[ClusterUnderTest]:
    """What the fixture gives, for fixtures of a wider scope. Takes the marker's keywords."""
    for field, parse in _PARSERS.items():
        if isinstance(shape.get(field), str):
            shape[field] = parse(shape[field])
    with (
        disposable(ClusterUnderTest, **shape) as cluster,
        mock.patch.dict(os.environ, {HOME_VARIABLE: str(cluster.home)}),
    ):
        try:
            yield cluster
        finally:
            if "client" in vars(cluster):
                cluster.client.close()
