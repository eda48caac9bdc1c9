"""For tests that inject no fault: one small cluster for a package, and a folder of its own for each test."""

import contextlib
import itertools
import os
import random
import signal
import subprocess

import pytest

from cluster.testing import cluster_under_test
from tests.commands import installed

CHUNK_BYTES = 256 * 1024
AWKWARD_NAMES = [
    "with space",
    "café ☕",
    "100%25",
    "a+b",
    "x[1]",
    "what?",
    "*",
    "{a,b}",
    "back\\slash",
    "#=&;",
    "-f",
]

_numbers = itertools.count()


def small_cluster():
    return cluster_under_test(racks=3, nodes_per_rack=1, chunk_size=CHUNK_BYTES, jobs=False)


@pytest.fixture
def fs(cluster):
    return cluster.fs


@pytest.fixture
def here(cluster):
    path = f"/test-{next(_numbers)}"
    cluster.client.namespace.mkdir(path)
    return path


def noise(length, seed=0):
    return random.Random(seed).randbytes(length)


def make_tree(root, contents):
    """None stands for a folder."""
    for name, content in contents.items():
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        if content is None:
            (root / name).mkdir()
        else:
            (root / name).write_bytes(content)
    return root


def read_tree(root):
    leaves = (path for path in root.rglob("*") if path.is_file() or not os.listdir(path))
    return {str(path.relative_to(root)): path.read_bytes() if path.is_file() else None for path in leaves}


@contextlib.contextmanager
def running_dfs(*arguments, **options):
    pipes = dict.fromkeys(["stdin", "stdout", "stderr"], subprocess.PIPE)
    with subprocess.Popen([installed("dfs"), *map(str, arguments)], bufsize=0, **pipes | options) as process:
        try:
            yield process
        finally:
            process.send_signal(signal.SIGKILL)
