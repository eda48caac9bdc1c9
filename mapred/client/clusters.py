"""Which cluster a job runs on: the user's, or a temporary one."""

import contextlib
import functools
import importlib
import os
import subprocess
import sys
from collections.abc import Iterator

from dfs.errors import RackwiseError
from dfs.settings import Settings
from mapred.client.job_client import JobClient


def shared_client(settings: Settings) -> JobClient:
    """Kept for the next job, so that a loop of small ones connects once."""
    return _client(settings, os.getpid())


@functools.lru_cache(maxsize=1)
def _client(settings: Settings, _pid: int) -> JobClient:
    return JobClient(settings)


@contextlib.contextmanager
def temporary_cluster() -> Iterator[JobClient]:
    """It belongs to a child process, which destroys it when its stdin closes: also if we are killed."""
    command = [sys.executable, "-P", "-m", "cluster.temporary"]
    with subprocess.Popen(
        command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, start_new_session=True
    ) as owner:
        assert owner.stdin and owner.stdout
        try:
            importlib.import_module("dfs.net.rpc")  # Slow, and there is nothing else to do yet.
            home = os.fsdecode(owner.stdout.readline().removesuffix(b"\n"))
            if not home:
                raise RackwiseError("the temporary cluster did not start; `cluster up` starts a lasting one")
            with contextlib.closing(JobClient(Settings.load(home))) as client:
                yield client
        finally:
            owner.stdin.close()
            owner.wait()
