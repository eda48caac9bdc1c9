"""A large copy is one point in time, appears whole, and holds up no other change."""

import pytest

from dfs.errors import NotLeader
from dfs.master import large_copies
from dfs.proto import master_pb2 as pb
from tests.dfs.master.rig import CHUNK_SIZE, DAY_S

FILES = {"/a": b"a", "/deep/b": bytes(2 * CHUNK_SIZE + 1), "/deep/empty": b"", "/log": b"record", "/z": b"z"}


@pytest.fixture
def midway(rig, monkeypatch):
    """Makes /tree. Takes what is to happen once a copy has staged its first row."""
    monkeypatch.setattr(large_copies, "MOST_ROWS_AT_ONCE", 3)
    monkeypatch.setattr(large_copies, "_PART_BYTES", 1)
    monkeypatch.setattr(large_copies, "_NUMBERS_AT_ONCE", 2)
    for name, data in FILES.items():
        (rig.append if name == "/log" else rig.client.write)(f"/tree{name}", data)
    send, pending = large_copies.Stage._send, []

    def send_and_act(stage):
        has_rows = bool(stage._part.entries.keys)
        send(stage)
        if has_rows and pending:
            pending.pop()()

    monkeypatch.setattr(large_copies.Stage, "_send", send_and_act)
    yield pending.append
    assert not pending


def contents(rig, top):
    files = (status.path for status in rig.namespace.walk(top) if not status.is_folder)
    return {path.removeprefix(top): rig.read(path) for path in files}


def stages(rig):
    return [hold for hold in rig.namespace.holds() if hold.startswith("copy-")]


def test_the_source_changes_and_is_collected_while_its_snapshot_is_made(rig, midway):
    def meddle():
        assert not rig.namespace.exists("/tree/snapshot")
        rig.append("/tree/log", b"later")
        rig.namespace.rename("/tree/a", "/tree/zz")
        rig.namespace.remove("/tree/z", skip_trash=True)
        rig.settle()

    before = rig.namespace.stat("/tree/z")
    midway(meddle)
    rig.namespace.snapshot("/tree", "/tree/snapshot")
    rig.skip_time(DAY_S)
    assert contents(rig, "/tree/snapshot") == FILES
    assert rig.namespace.stat("/tree/snapshot/z").modified_ms == before.modified_ms
    assert not stages(rig)


def test_pins_and_copies_that_may_fail_alone_are_staged_too(rig, midway):
    midway(lambda: rig.client.write("/tree/zz", b"later"))
    rig.namespace.copy("/tree/deep/b", "/long")
    rig.namespace.pin("job", ["/long", "/tree", "/tree/deep"])
    assert rig.read("/.rackwise/holds/job/long") == FILES["/deep/b"]
    (pinned,) = rig.namespace.pinned("job", ["/tree"])
    assert {file.status.path[5:]: rig.client.open(file).read() for file in pinned} == FILES
    midway(lambda: rig.namespace.remove("/tree/zz"))
    copies = [pb.Copy(source=source, target=f"{source}-2") for source in ("/tree", "/missing")]
    copies.append(pb.Copy(source="/tree", target="/again"))
    outcomes = rig.namespace.commit_each(pb.Mutation(copy=copy) for copy in copies)
    assert list(map(type, outcomes)) == [type(None), FileNotFoundError, type(None)]
    assert contents(rig, "/tree-2") == FILES | {"/zz": b"later"}


def test_a_batch_that_copies_its_own_copy_sees_it(rig, midway):
    pairs = [("/tree/a", "/tree/new"), ("/tree", "/second")]
    rig.namespace.commit(pb.Mutation(copy=pb.Copy(source=one, target=other)) for one, other in pairs)
    assert contents(rig, "/second") == FILES | {"/new": b"a"}


def test_a_copy_that_is_cut_short_leaves_nothing(rig, midway):
    midway(rig.master.committer.stop)
    with pytest.raises(NotLeader):
        rig.namespace.snapshot("/tree", "/snapshot")
    rig.restart_master()
    assert stages(rig) and not rig.namespace.exists("/snapshot")
    rig.namespace.remove("/tree", recursive=True, skip_trash=True)
    rig.skip_time(DAY_S)
    assert (stages(rig), rig.stored_replicas()) == ([], 0)
