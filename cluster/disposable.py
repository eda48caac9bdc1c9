"""A cluster that lasts for one `with` block, even if the process in the block is killed."""

import contextlib
import os
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from typing import Any

from cluster.local import LocalCluster
from dfs.settings import HOME_VARIABLE


@contextlib.contextmanager
def disposable[Cluster: LocalCluster](kind: type[Cluster], **shape: Any) -> Iterator[Cluster]:
    """A running cluster in a new temporary home, with these fields of `Shape`."""
    cluster = kind(tempfile.mkdtemp(prefix="rackwise-"))
    # If this process dies, the pipe closes without a line and the shell destroys the cluster.
    destroy = [sys.executable, "-P", "-m", "cluster", "destroy", "--yes"]
    janitor = subprocess.Popen(
        ["/bin/sh", "-c", 'read -r line || exec "$@"', "janitor", *destroy],
        stdin=subprocess.PIPE,
        stdout=subprocess.DEVNULL,
        stderr=subprocess.DEVNULL,
        env={**os.environ, HOME_VARIABLE: str(cluster.home)},
        cwd="/",
        start_new_session=True,
    )
    try:
        cluster.up(**shape)
        yield cluster
    finally:
        if cluster.exists:
            cluster.destroy()
        with contextlib.suppress(OSError):
            cluster.home.rmdir()
        janitor.communicate(b"\n")
