import errno
from concurrent.futures import ThreadPoolExecutor

import pytest

from dfs import paths
from dfs.client import grouping
from dfs.client import namespace as namespace_module
from dfs.errors import Conflict, Fenced, InvalidRequest
from dfs.master import reads
from dfs.master.state.machine import apply
from dfs.master.state.store import Store
from dfs.proto import master_pb2 as pb
from dfs.proto.master_pb2 import Mutation
from tests.dfs.chunkserver.nodes import noise
from tests.dfs.master.rig import CHUNK_SIZE, DAY_S


def create(path):
    return Mutation(create_file=pb.CreateFile(path=path))


def everything(rig, top="/"):
    return [status.path for status in rig.namespace.walk(top)]


def test_a_batch_takes_effect_whole_or_not_at_all(rig):
    rig.namespace.create_empty("/taken")
    with pytest.raises(FileExistsError, match="/taken"):
        rig.namespace.commit([create("/a/new"), create("/taken")])
    assert everything(rig) == ["/taken"]


def test_independent_mutations_each_have_their_own_outcome(rig):
    outcomes = rig.namespace.commit_each(map(create, ["/a", "/a", "/a/b", "bad", "/c/d"]))
    assert list(map(type, outcomes)) == [
        type(None),
        FileExistsError,
        NotADirectoryError,
        InvalidRequest,
        type(None),
    ]
    assert everything(rig) == ["/a", "/c", "/c/d"]


def test_a_folder_replaces_another_only_while_the_precondition_holds(rig):
    rig.namespace.commit([create("/out/old"), create("/draft/new")])
    draft_id, old_id = rig.namespace.stat("/draft").id, rig.namespace.stat("/out").id
    publish = Mutation(rename=pb.Rename(source="/draft", target="/out", overwrite=True))
    with pytest.raises(Conflict, match="/out has been replaced"):
        rig.namespace.commit([Mutation(require=pb.Require(path="/out", id=draft_id)), publish])
    rig.namespace.commit([Mutation(require=pb.Require(path="/out", id=old_id)), publish])
    assert everything(rig) == ["/out", "/out/new"]
    assert rig.namespace.stat("/out").id == draft_id
    rig.namespace.restore("/out")
    assert everything(rig) == ["/out", "/out/old"]


def test_a_retry_gets_the_first_result_also_from_a_restarted_master(rig):
    rig.lose_replies = True
    rig.client.write("/a", b"data")
    rig.namespace.rename("/a", "/b")
    lease = rig.leases.acquire("leader", "me", 10)
    assert (rig.read("/b"), rig.admin.status().chunks, lease.number) == (b"data", 1, 1)
    rig.lose_replies = False
    remove = pb.Batch(request_id=b"once", mutations=[Mutation(remove=pb.Remove(path="/b"))])
    rig.call("Commit", remove, pb.BatchReply)
    rig.restart_master()
    rig.namespace.create_empty("/b")
    rig.call("Commit", remove, pb.BatchReply)
    assert everything(rig) == ["/b"]


def test_stored_replies_and_tombstones_do_not_pile_up(rig):
    rig.client.write("/a", b"data")
    rig.namespace.remove("/a", skip_trash=True)
    rig.settle()
    rig.skip_time(31 * DAY_S)
    with rig.master.store.read() as view:
        assert [view.count(table) for table in ("replies", "tombstones", "tombstone_ages")] == [0, 0, 0]


def test_the_same_operations_give_the_same_bytes(new_rig, monkeypatch, tmp_path):
    operations = []

    def record(transaction, operation):
        operations.append(type(operation).FromString(operation.SerializeToString()))
        return apply(transaction, operation)

    monkeypatch.setattr("dfs.master.state.machine.apply", record)
    rig = new_rig()
    rig.client.write("/a/file", noise(2 * CHUNK_SIZE))
    rig.append("/a/log", b"record")
    rig.namespace.snapshot("/a", "/b")
    rig.namespace.set_attributes("/b", pb.Attributes(replication=2), recursive=True)
    rig.namespace.remove("/a", recursive=True)
    rig.skip_time(4 * DAY_S)
    standby = Store(tmp_path / "standby.mdb")
    with standby.write() as copy, rig.master.store.read() as original:
        for operation in operations:
            apply(copy, operation)
        assert all(list(copy.scan(table)) == list(original.scan(table)) for table in standby.tables)
    standby.close()


@pytest.mark.parametrize("page_rows", [1, 2, 3])
def test_listings_go_on_across_pages_in_the_order_of_names(rig, monkeypatch, page_rows):
    monkeypatch.setattr(reads, "PAGE_ROWS", page_rows)
    rig.namespace.commit(map(create, ["/é", "/a/b/c", "/a/b/d", "/a b", "/a/z", "/ab/x", "/b"]))
    expected = ["/a", "/a/b", "/a/b/c", "/a/b/d", "/a/z", "/a b", "/ab", "/ab/x", "/b", "/é"]
    assert everything(rig) == expected
    assert [status.path for status in rig.namespace.listdir("/", prefix="a")] == ["/a", "/a b", "/ab"]
    assert [status.path for status in rig.namespace.listdir("/", after="/aa")] == ["/ab", "/b", "/é"]
    found = rig.namespace.stat_many([*expected, "/none", "/b/below"])
    assert [status and status.path for status in found] == [*expected, None, None]
    rig.namespace.commit(Mutation(remove=pb.Remove(path=path)) for path in ["/b", "/é", "/a b", "/a/z"])
    assert [entry.path for entry in rig.namespace.trash()] == ["/b", "/é", "/a b", "/a/z"]


def test_a_file_with_many_extents_is_located_in_pages_and_by_range(rig, monkeypatch):
    monkeypatch.setattr(reads, "PAGE_EXTENTS", 3)
    rig.client.write("/source", b"0123456789")
    (chunk_id,) = rig.chunk_ids("/source")
    extents = [pb.Extent(chunk_id=chunk_id, offset=offset, length=2) for offset in (8, 6, 4, 2, 0, 1, 3)]
    rig.namespace.commit([Mutation(create_file=pb.CreateFile(path="/many", extents=extents))])
    rig.append("/many", b"open")
    assert rig.read("/many") == b"89674523011234open"
    assert [len(file.status.extents) for file in rig.namespace.walk_located("/")] == [8, 1]
    for offset, length, first, count in [(3, 9, 2, 5), (4, 2, 4, 1), (13, 2, 12, 2), (15, 1, 14, 1)]:
        status = rig.namespace.locate("/many", offset, length).status
        assert (status.extents_offset, len(status.extents), status.length) == (first, count, 18)


def test_attributes_are_kept_by_a_snapshot_and_renewed_by_a_copy(rig):
    rig.client.write(
        "/a", b"data", attributes=pb.Attributes(modified_ms=5, owner="ann", mode=0o600, tag=b"t")
    )
    rig.namespace.snapshot("/a", "/snapshot")
    rig.namespace.copy("/a", "/copy")
    rig.namespace.concatenate("/a", ["/copy"])
    snapshot, grown = rig.namespace.stat_many(["/snapshot", "/a"])
    assert (snapshot.modified_ms, snapshot.owner, snapshot.mode, snapshot.tag) == (5, "ann", 0o600, b"t")
    assert (grown.modified_ms > 5, grown.tag, rig.read("/a")) == (True, b"", b"datadata")
    assert rig.namespace.summarize("/") == pb.Summary(length=12, replicated_length=36, files=2, folders=1)
    assert rig.stored_replicas() == 3


def test_a_pin_keeps_what_was_there_when_it_was_first_made(rig):
    rig.client.write("/in/a", b"old")
    rig.append("/in/sub/log", b"one")
    rig.namespace.pin("job", ["/in/a", "/in"])
    rig.client.write("/in/a", b"new", overwrite=True, skip_trash=True)
    rig.append("/in/sub/log", b"two")
    rig.client.write("/in/sub/late", b"late")
    rig.namespace.pin("job", ["/in", "/in/sub/late"])
    rig.namespace.remove("/in", recursive=True, skip_trash=True)
    rig.restart_master()
    rig.skip_time(10 * DAY_S)
    (files,) = rig.namespace.pinned("job", ["/in"])
    assert {f.status.path: rig.client.open(f).read() for f in files} == {
        "/in/a": b"old",
        "/in/sub/log": b"one",
    }
    assert list(rig.namespace.holds()) == ["job"]
    rig.namespace.release("job")
    rig.settle()
    assert rig.stored_replicas() == 0


def test_a_hold_that_has_ended_takes_no_more_files(rig):
    folder = paths.hold_folder("job")
    rig.namespace.hold("job", None)
    appender = rig.client.appender(f"{folder}/journal")
    appender.append(b"entry")
    rig.namespace.release("job")
    rig.settle()
    assert rig.stored_replicas() == 0
    with pytest.raises(Conflict, match="hold job"):
        rig.namespace.create_empty(f"{folder}/late")
    with pytest.raises(Conflict, match="hold job"):
        rig.append(f"{folder}/journal", b"late")


def test_a_lease_passes_on_only_once_expired_and_then_fences_its_old_holder(rig):
    first = rig.leases.acquire("leader", "ann", 10)
    with pytest.raises(Conflict, match="ann holds"):
        rig.leases.acquire("leader", "bob", 10)
    rig.restart_master()
    rig.skip_time(11)
    assert rig.leases.renew(first, 10).number == first.number
    rig.skip_time(11)
    second = rig.leases.acquire("leader", "bob", 10)
    rig.leases.release(first)
    rig.append("/journal", b"bob", lease=second)
    for attempt in (
        lambda: rig.leases.renew(first, 10),
        lambda: rig.namespace.commit([create("/a")], lease=first),
        lambda: rig.append("/journal", b"ann", lease=first),
    ):
        with pytest.raises(Fenced, match="passed to bob"):
            attempt()
    assert rig.leases.acquire("leader", "bob", 10).number > second.number > first.number


def test_bad_requests_are_refused_by_name_and_change_nothing(rig):
    rig.client.write("/d/f", b"data")
    ns, (chunk_id,) = rig.namespace, rig.chunk_ids("/d/f")
    beyond = pb.CreateFile(path="/x", extents=[pb.Extent(chunk_id=chunk_id, length=5)])
    for attempt, message in [
        (lambda: ns.remove("/", recursive=True), "cannot be moved"),
        (lambda: ns.rename(paths.RESERVED, "/x"), "cannot be moved"),
        (lambda: ns.rename("/d", "/d/e"), "into itself"),
        (lambda: ns.rename("/d/f", "/d", overwrite=True), "which it holds"),
        (lambda: ns.mkdir("/" + "é" * 128), "255 bytes"),
        (lambda: ns.mkdir("/a" * 257, parents=True), "256 levels"),
        (lambda: ns.mkdir("/a\0"), "NUL"),
        (lambda: ns.mkdir("/\udcff"), "UTF-8"),
        (lambda: ns.commit([create("/d/../x")]), "normalized"),
        (lambda: ns.commit([Mutation()]), "does not know"),
        (lambda: ns.commit([Mutation(create_file=beyond)]), "not within a sealed chunk"),
        (lambda: ns.commit([create("/x" * 200)] * (namespace_module.MAX_BATCH_BYTES // 400)), "split it"),
        (lambda: ns.set_attributes("/d/f", pb.Attributes(replication=0)), "from 1 to 16"),
        (lambda: ns.concatenate("/d/f", ["/d/f"]), "itself"),
        (lambda: ns.hold("a/b", 1), "hold's name"),
        (lambda: rig.admin.drain("node-9"), "no node called"),
    ]:
        with pytest.raises((OSError, InvalidRequest), match=message):
            attempt()
    assert (everything(rig), rig.read("/d/f")) == (["/d", "/d/f"], b"data")


def test_nothing_is_acknowledged_on_one_copy_unless_asked(rig):
    request = pb.AllocateRequest(hold=pb.KeepHold(name="upload"), count=1)
    (chunk,) = rig.call("AllocateChunks", request, pb.ChunkLocations).chunks
    finish = pb.FinishChunk(chunk_id=chunk.chunk_id, length=1, nodes=["node-0-0"])
    with pytest.raises(InvalidRequest, match="too few nodes"):
        rig.namespace.commit([Mutation(finish_chunk=finish)])
    rig["node-1-0"].kill()
    rig["node-2-0"].kill()
    rig.pass_time(5)
    request.path = "/wanted"
    with pytest.raises(OSError, match=r"node-1-0 is down, node-2-0 is down.*/wanted") as refusal:
        rig.call("AllocateChunks", request, pb.ChunkLocations)
    assert refusal.value.errno == errno.EHOSTDOWN
    rig.client.write("/single", b"data", replication=1)
    assert rig.read("/single") == b"data"


def test_threads_that_share_a_call_get_their_own_outcomes(rig, monkeypatch):
    rig.client.write("/file", b"sealed")
    rig.append("/log", b"open")
    namespace = rig.namespace

    def together(grouper, act, many):
        monkeypatch.setattr(grouping, "_LINGER_S", 60)
        grouper._expected = len(many)
        with ThreadPoolExecutor(len(many)) as threads:
            calls = [threads.submit(act, path) for path in many]
        return [type(call.exception()) if call.exception() else call.result() for call in calls]

    applied = rig.master.store.header().applied_index
    outcomes = together(namespace._creations, namespace.create_empty, ["/a/new", "/file", "/file/x", "/b"])
    assert outcomes == [None, FileExistsError, NotADirectoryError, None]
    assert rig.master.store.header().applied_index == applied + 1
    outcomes = together(namespace._openings, rig.read, ["/file", "/log", "/a", "/missing", "/a/new"])
    assert outcomes == [b"sealed", b"open", IsADirectoryError, FileNotFoundError, b""]
