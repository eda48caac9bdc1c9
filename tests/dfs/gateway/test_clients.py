"""WebHDFS clients that others wrote, against `dfs gateway`."""

import json
import os
from urllib.parse import urlsplit

import fsspec
import pyhdfs
import pytest
lazy import hdfs

from tests.commands import run
from tests.dfs.shared_cluster import AWKWARD_NAMES, CHUNK_BYTES, make_tree, noise, read_tree

CONTENT = noise(2 * CHUNK_BYTES + 5)


def test_hdfs(url, token, fs, here, tmp_path):
    client = hdfs.TokenClient(url, token)
    client.write(f"{here}/a", iter([CONTENT[:10], CONTENT[10:]]), permission="640", replication=2)
    client.write(f"{here}/a", b"more", append=True)
    with client.read(f"{here}/a", offset=7, length=len(CONTENT)) as reader:
        assert reader.read() == CONTENT[7:] + b"more"
    with pytest.raises(hdfs.HdfsError, match="already exists"):
        client.write(f"{here}/a", b"again")
    client.set_times(f"{here}/a", modification_time=1234)
    client.set_owner(f"{here}/a", owner="ada")
    status = client.status(f"{here}/a")
    assert [status[key] for key in ["permission", "replication", "modificationTime", "owner"]] == [
        "640",
        2,
        1234,
        "ada",
    ]
    assert client.status(f"{here}/missing", strict=False) is None
    contents = {f"sub/{name}": name.encode() for name in AWKWARD_NAMES}
    client.upload(f"{here}/tree", str(make_tree(tmp_path / "in", contents)))
    assert fs.cat(f"{here}/tree/sub/a+b") == b"a+b"
    client.download(f"{here}/tree", str(tmp_path / "out"))
    assert read_tree(tmp_path / "out") == contents
    assert [client.delete(f"{here}/tree", recursive=True) for _ in range(2)] == [True, False]


def test_pyhdfs(url, session, here):
    client = pyhdfs.HdfsClient(urlsplit(url).netloc, user_name="ada", requests_session=session)
    assert client.mkdirs(f"{here}/sub")
    for name, content in {"a": CONTENT[:100], "b": CONTENT[100:], "whole": CONTENT}.items():
        client.create(f"{here}/{name}", content)
    client.concat(f"{here}/a", [f"{here}/b"])
    assert client.open(f"{here}/a").read() == CONTENT
    assert client.get_file_checksum(f"{here}/a") == client.get_file_checksum(f"{here}/whole")
    client.append(f"{here}/whole", b"!")
    assert client.get_file_checksum(f"{here}/a") != client.get_file_checksum(f"{here}/whole")
    assert not client.rename(f"{here}/a", f"{here}/whole")
    assert client.rename(f"{here}/a", f"{here}/sub")
    assert [each.pathSuffix for path in (here, f"{here}/sub/a") for each in client.list_status(path)] == [
        "sub",
        "whole",
        "",
    ]
    summary = client.get_content_summary(here)
    assert (summary.directoryCount, summary.fileCount, summary.length) == (2, 2, 2 * len(CONTENT) + 1)
    assert client.get_home_directory() == "/user/ada"
    with pytest.raises(pyhdfs.HdfsFileNotFoundException):
        client.open(f"{here}/missing")
    with pytest.raises(pyhdfs.HdfsPathIsNotEmptyDirectoryException):
        client.delete(f"{here}/sub")


def test_fsspec(url, token, here):
    webhdfs = fsspec.filesystem("webhdfs", host="127.0.0.1", port=urlsplit(url).port, token=token)
    with webhdfs.open(f"{here}/a", "wb", block_size=100_000) as file:
        for start in range(0, len(CONTENT), 100_000):
            file.write(CONTENT[start : start + 100_000])
    assert webhdfs.ls(here) == [f"{here}/a"]
    assert webhdfs.cat_file(f"{here}/a", 5, -5) == CONTENT[5:-5]
    with pytest.raises(FileNotFoundError):
        webhdfs.info(f"{here}/missing")


def test_sync_moves_data_over_webhdfs_both_ways_and_resumes(url, token, fs, here):
    def sync(source, target):
        done = run(
            "dfs",
            "sync",
            "--json",
            "--delete",
            source,
            target,
            env=os.environ | {"FSSPEC_WEBHDFS_TOKEN": token},
        )
        return json.loads(done.stdout)["copied"]

    remote = url.replace("http", "webhdfs") + f"{here}/remote"
    fs.pipe({f"{here}/first/a b": CONTENT, f"{here}/first/sub/c": b"c", f"{here}/remote/stale/d": b"d"})
    assert sync(f"dfs://{here}/first", remote) == ["a b", "sub/c"]
    assert sync(f"dfs://{here}/first", remote) == []
    assert sync(remote, f"dfs://{here}/second") == ["a b", "sub/c"]
    fs.rm(f"{here}/second/sub/c")
    assert sync(remote, f"dfs://{here}/second") == ["sub/c"]
    assert list(fs.cat(f"{here}/second", recursive=True).values()) == [CONTENT, b"c"]
