"""Commands with their real patience, when too much is down: some of it dead, and some of it silent."""

import time
from concurrent.futures import ThreadPoolExecutor

import pytest

from tests.commands import run
from tests.dfs.chunkserver.nodes import noise


@pytest.mark.rackwise(racks=3, nodes_per_rack=1, chunk_size="256KiB", jobs=False)
def test_commands_fail_within_a_minute_name_the_cause_and_leave_nothing(rackwise_cluster, tmp_path):
    cluster, content = rackwise_cluster, noise(1_000_000)
    (tmp_path / "source").write_bytes(content)
    cluster.client.write("/stored", content)
    cluster.client.appender("/log").append(b"first\n")
    cluster.kill("rack-0")
    cluster.pause("rack-1", "rack-2")
    commands = [
        ("/stored", ["cat", "/stored"]),
        ("/stored", ["get", "/stored", str(tmp_path / "target")]),
        ("/new", ["put", str(tmp_path / "source"), "/new"]),
        ("/log", ["append", "/log"]),
        ("/log", ["cat", "/log"]),
    ]
    started = time.monotonic()
    with ThreadPoolExecutor(len(commands)) as threads:
        results = list(threads.map(lambda one: run("dfs", *one[1], status=1, input="second\n"), commands))
    assert time.monotonic() - started < 60
    for (path, _), result in zip(commands, results, strict=True):
        assert path in result.stderr and "node-" in result.stderr and "Traceback" not in result.stderr
    assert [path.name for path in tmp_path.iterdir()] == ["source"]
    assert not cluster.client.namespace.exists("/new")
