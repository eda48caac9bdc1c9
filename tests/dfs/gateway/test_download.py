import errno
import gc
import threading

import pytest
import requests

from dfs.gateway import Gateway
from dfs.units import MIB
from dfs.web.server import WebServer


@pytest.fixture
def download(cluster, fs, here, monkeypatch):
    """Opens a file through a gateway whose reader gives these blocks."""
    fs.pipe(f"{here}/a", b"a")
    reader = cluster.client.open(f"{here}/a")
    monkeypatch.setattr(cluster.client, "open", lambda _: reader)

    def download(blocks):
        reader.length, reader.blocks = 2**40, lambda *_: blocks()
        return requests.get(f"{server.url}/webhdfs/v1{here}/a?op=OPEN&data=true", stream=True)

    with WebServer(Gateway(cluster.client, None), "127.0.0.1", 0, None) as server:
        yield download


def test_a_client_that_hangs_up_frees_the_read_without_the_garbage_collector(download):
    freed = threading.Event()

    def endless():
        try:
            while True:
                yield memoryview(bytes(MIB))
        finally:
            freed.set()

    gc.disable()
    try:
        with download(endless) as reply:
            assert reply.raw.read(10) == bytes(10)
        assert freed.wait(60)
    finally:
        gc.enable()


def test_a_read_that_fails_half_way_never_looks_complete(download, caplog):
    def failing():
        yield from [memoryview(b"start")] * 8
        raise OSError(errno.EIO, "no replica")

    with download(failing) as reply, pytest.raises(requests.exceptions.ChunkedEncodingError):
        _ = reply.content
    assert "no replica" in caplog.text
    assert "Traceback" not in caplog.text
