import json

import pytest
import requests

from tests.commands import run
from tests.dfs.shared_cluster import CHUNK_BYTES, make_tree, noise, read_tree, running_dfs


@pytest.mark.rackwise(racks=3, nodes_per_rack=1, chunk_size=CHUNK_BYTES, jobs=False)
def test_a_damaged_file_is_named_and_never_passed_off_as_whole(rackwise_cluster, tmp_path):
    fs, good, bad = rackwise_cluster.fs, noise(100), noise(6 * CHUNK_BYTES, seed=1)
    fs.pipe("/tree/good", good)
    fs.pipe("/tree/bad", bad)
    marker = bad[-64:]
    for path in rackwise_cluster.home.rglob("*"):
        if path.is_file() and path.stat().st_size <= CHUNK_BYTES and path.read_bytes().endswith(marker):
            path.write_bytes(path.read_bytes().replace(marker, bytes(64)))
    make_tree(tmp_path, {"bad": b"old"})

    assert "/tree/bad" in run("dfs", "get", "/tree", tmp_path, status=1).stderr
    assert read_tree(tmp_path) == {"bad": b"old"}
    assert "/tree/bad" in run("dfs", "get", "-f", "/tree/*", tmp_path, status=1).stderr
    assert read_tree(tmp_path) == {"bad": b"old", "good": good}
    with running_dfs("gateway", "--no-auth", "--port", 0) as gateway:
        url = gateway.stdout.readline().decode().strip()
        with pytest.raises(requests.exceptions.ChunkedEncodingError):
            requests.get(f"{url}/webhdfs/v1/tree/bad?op=OPEN")
        assert b"/tree/bad" in gateway.stderr.readline()
    health = json.loads(run("dfs", "fsck", "--verify", "--json", status=1).stdout)
    assert (health["corrupt"], {problem["path"] for problem in health["problems"]}) == (1, {"/tree/bad"})
