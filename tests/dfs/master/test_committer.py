"""A reply means that the change is on disk, whatever the disk does (F1)."""

import contextlib
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import lmdb
import pytest

from dfs.master.committer import Committer
from dfs.master.state.store import FILE_NAME, Store
from dfs.proto import master_pb2 as pb
from dfs.proto.store_pb2 import Operation, Start
from tests.dfs.chunkserver.nodes import Stall
from tests.dfs.master.rig import Rig
from tests.needs import needs_root
from tests.waiting import wait_until


def create(path):
    return pb.Mutation(create_file=pb.CreateFile(path=path))


def test_lmdb_is_told_to_sync_every_commit(rig):
    flags = rig.master.store.environment.flags()
    assert (flags["sync"], flags["metasync"], flags["writemap"]) == (True, True, False)


def test_waiting_operations_share_one_commit_and_none_is_answered_before_it(rig, monkeypatch):
    write, commits = rig.master.store.write, []

    @contextlib.contextmanager
    def slow_to_sync():
        with write() as transaction:
            yield transaction
            commits.append(None)
            stall()

    monkeypatch.setattr(rig.master.store, "write", slow_to_sync)
    with ThreadPoolExecutor(9) as pool, Stall() as stall:
        calls = [pool.submit(rig.namespace.commit, [create("/0")])]
        stall.reached.wait()
        calls += [pool.submit(rig.namespace.commit, [create(f"/{index}")]) for index in range(8)]
        wait_until(lambda: rig.master.committer._waiting.qsize() == 8)
        assert not any(call.done() for call in calls) and not rig.namespace.exists("/0")
    assert [type(call.exception()) for call in calls] == [type(None), FileExistsError, *[type(None)] * 7]
    assert (len(commits), rig.namespace.stat("/").children) == (2, 8)


def test_a_sync_that_fails_once_stops_the_master_and_is_not_acknowledged(tmp_path, monkeypatch):
    store = Store(tmp_path / FILE_NAME)
    write, failures = store.write, [lmdb.Error("mdb_txn_commit: Input/output error")]

    @contextlib.contextmanager
    def failing_once():
        with write() as transaction:
            yield transaction
            if failures:
                raise failures.pop()

    monkeypatch.setattr(store, "write", failing_once)
    committer = Committer(store, 3, lambda _: committer.stop())
    caller = threading.Thread(
        target=committer.commit, args=[Operation(start=Start(filesystem_id="f"))], daemon=True
    )
    caller.start()
    with pytest.raises(lmdb.Error, match="Input/output"):
        committer.run()
    assert caller.is_alive()
    store.close()


@needs_root
def test_on_a_full_disk_writes_fail_clearly_and_removing_still_works(tmp_path):
    script = 'mount -t tmpfs -o size=24m tmpfs "$0" && exec "$@"'
    code = f"from {__name__} import fill_the_disk; fill_the_disk({str(tmp_path)!r})"
    command = ["unshare", "--mount", "sh", "-c", script, tmp_path, sys.executable, "-c", code]
    done = subprocess.run(command, capture_output=True, text=True, cwd=Path(__file__).parents[3], timeout=120)
    assert done.returncode == 0, done.stderr


def fill_the_disk(folder):
    rig = Rig(Path(folder), racks=0)
    rig.namespace.commit(create(f"/old/{index}") for index in range(1000))
    with pytest.raises(OSError), open(f"{folder}/filler", "wb", buffering=0) as filler:
        while True:
            filler.write(bytes(4096))
    with pytest.raises(OSError, match="master's disk is full"):
        for batch in range(100):
            rig.namespace.commit(create(f"/new/{batch}/{index}") for index in range(1000))
    assert not rig.namespace.exists(f"/new/{batch}")
    rig.restart_master()
    rig.namespace.remove("/old", recursive=True)
    rig.namespace.empty_trash()
    rig.settle()
    Path(folder, "filler").unlink()
    rig.namespace.mkdir("/again")
    assert not rig.namespace.exists("/old")
    rig.audit()
