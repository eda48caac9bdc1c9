"""The commands after racks, or the master's disk, are lost."""

import functools
import itertools
import json

import pytest

from tests.commands import run
from tests.dfs.shared_cluster import CHUNK_BYTES, noise
from tests.waiting import wait_until

dfs = functools.partial(run, "dfs")
pytestmark = pytest.mark.rackwise(racks=3, nodes_per_rack=1, chunk_size=CHUNK_BYTES, jobs=False)


def test_a_file_comes_out_identical_with_any_two_racks_killed(rackwise_cluster):
    content = noise(6 * CHUNK_BYTES + 1)
    dfs("put", "-", "/a", input=content, text=False)
    for racks in itertools.combinations(["rack-0", "rack-1", "rack-2"], 2):
        rackwise_cluster.kill(*racks)
        assert dfs("cat", "/a", text=False).stdout == content
        rackwise_cluster.start(*racks)


def test_orphans_are_listed_and_then_saved_or_released(rackwise_cluster, tmp_path):
    fs, admin = rackwise_cluster.fs, rackwise_cluster.client.admin
    admin.backup(tmp_path / "backup")

    def orphan_of(content):
        fs.pipe("/later", content)
        run("cluster", "restore", tmp_path / "backup")
        wait_until(lambda: [len(orphan.nodes) for orphan in admin.orphans()] == [3])
        (orphan,) = json.loads(dfs("fsck", "--orphans", "--json").stdout)
        assert orphan["length"] == len(content)
        return orphan["chunk"]

    orphan_of(b"unwanted")
    dfs("fsck", "--release", status=2)
    assert dfs("fsck", "--orphans", "--release").stderr == "1 orphan released\n"
    run("cluster", "restore", "--confirm")
    wait_until(lambda: not list(admin.orphans()))
    admin.backup(tmp_path / "backup")

    chunk = orphan_of(b"wanted")
    dfs("fsck", "--orphans", "--save")
    assert fs.cat("/lost+found/*") == {f"/lost+found/{chunk}": b"wanted"}
