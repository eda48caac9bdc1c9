"""Space comes back, and only space that nothing needs (F8)."""

import pytest

from dfs import paths
from dfs.errors import Conflict
from dfs.master import space
from dfs.master.state import collector
from dfs.proto import master_pb2 as pb
from dfs.proto.master_pb2 import Mutation
from tests.dfs.chunkserver.nodes import noise, store
from tests.dfs.master.rig import CHUNK_SIZE, DAY_S


def upload(rig, data):
    """Write a chunk as a client would, and give the mutations that would make it the file /late."""
    request = pb.AllocateRequest(hold=pb.KeepHold(name="upload", ttl_ms=60_000), count=1)
    (chunk,) = rig.call("AllocateChunks", request, pb.ChunkLocations).chunks
    rig.settle()
    names = [replica.node for replica in chunk.replicas]
    store([rig[name] for name in names], data, chunk.chunk_id)
    extent = pb.Extent(chunk_id=chunk.chunk_id, length=len(data))
    return [
        Mutation(finish_chunk=pb.FinishChunk(chunk_id=chunk.chunk_id, length=len(data), nodes=names)),
        Mutation(create_file=pb.CreateFile(path="/late", extents=[extent])),
    ]


def test_the_trash_keeps_things_for_three_days(rig):
    rig.client.write("/d/a", b"first")
    rig.client.write("/d/a", b"second", overwrite=True)
    rig.skip_time(DAY_S)
    rig.namespace.remove("/d", recursive=True)
    rig.skip_time(2 * DAY_S - 60)
    assert ([entry.path for entry in rig.namespace.trash()], rig.stored_replicas()) == (["/d/a", "/d"], 6)
    rig.skip_time(60)
    assert ([entry.path for entry in rig.namespace.trash()], rig.stored_replicas()) == (["/d"], 3)
    rig.namespace.restore("/d/a")
    rig.namespace.empty_trash()
    with pytest.raises(FileNotFoundError, match="Not in the trash"):
        rig.namespace.restore("/d")
    rig.settle()
    assert rig.read("/d/a") == b"second"


def test_collection_between_allocation_and_commit_spares_the_chunk(rig):
    commit = upload(rig, b"data")
    rig.skip_time(59)
    rig.namespace.commit(commit)
    rig.skip_time(DAY_S)
    assert rig.read("/late") == b"data"


def test_an_abandoned_upload_is_collected_and_cannot_be_committed_afterwards(rig):
    commit = upload(rig, b"data")
    rig.client.write(paths.hold_folder("upload") + "/staged", b"staged")
    rig.skip_time(61)
    assert rig.stored_replicas() == 0
    with pytest.raises(Conflict, match="abandoned"):
        rig.namespace.commit(commit)


def test_an_upload_does_not_expire_because_the_master_was_away(rig):
    commit = upload(rig, b"data")
    rig.tick(3600)
    rig.pass_time(10)
    rig.namespace.commit(commit)
    assert rig.read("/late") == b"data"


def test_collection_amid_a_snapshot_and_a_removal_spares_shared_chunks(rig, monkeypatch):
    monkeypatch.setattr(collector, "_STEP_ROWS", 2)
    data = noise(5 * CHUNK_SIZE)
    rig.client.write("/d/e/a", data)
    rig.namespace.snapshot("/d", "/first")
    rig.namespace.remove("/d", recursive=True, skip_trash=True)
    steps = 0
    while rig.master.collect():
        rig.namespace.snapshot("/first", f"/snapshots/{(steps := steps + 1)}")
        rig.audit()
    rig.namespace.remove("/first", recursive=True, skip_trash=True)
    rig.settle()
    assert steps > 3 and rig.read("/snapshots/1/e/a") == data
    rig.namespace.remove("/snapshots", recursive=True, skip_trash=True)
    rig.settle()
    assert rig.stored_replicas() == 0


def test_a_collection_that_hits_an_error_changes_nothing(rig, monkeypatch):
    rig.client.write("/a", noise(2 * CHUNK_SIZE))
    rig.namespace.copy("/a", "/b")
    rig.namespace.remove("/a", skip_trash=True)
    dismantle = collector._dismantle_file

    def fail_half_way(edit, *arguments):
        dismantle(edit, *arguments)
        raise OSError(5, "cannot read on")

    with monkeypatch.context() as patch:
        patch.setattr(collector, "_dismantle_file", fail_half_way)
        rig.settle()
        rig.audit()
    rig.settle()
    assert rig.read("/b") == noise(2 * CHUNK_SIZE)


def test_a_node_that_was_away_deletes_what_was_removed_meanwhile_and_nothing_unknown(rig):
    rig.client.write("/a", b"data")
    store([rig["node-0-0"]], b"a stranger", chunk_id=7)
    rig["node-0-0"].kill()
    rig.namespace.remove("/a", skip_trash=True)
    rig.settle()
    rig.restart_master()
    rig["node-0-0"].revive()
    rig.skip_time(40 * DAY_S)
    assert rig["node-0-0"].catalog.chunk_ids() == [7]
    assert list(rig.admin.orphans()) == [pb.Orphan(chunk_id=7, length=10, nodes=["node-0-0"])]


def test_a_replica_heard_of_before_its_allocation_is_no_orphan(rig, monkeypatch):
    """The order in which a standby that lags behind the log learns of them."""
    store([rig["node-0-0"]], b"early", chunk_id=7)
    rig.settle()
    assert [orphan.chunk_id for orphan in rig.admin.orphans()] == [7]
    monkeypatch.setattr(rig.master.writes, "_chunk_ids", iter([7]))
    request = pb.AllocateRequest(hold=pb.KeepHold(name="upload", ttl_ms=60_000), count=1)
    rig.call("AllocateChunks", request, pb.ChunkLocations)
    assert not list(rig.admin.orphans())
    rig.admin.release_orphans([7])
    rig.settle()
    assert rig["node-0-0"].holds(7)


def test_df_blames_each_byte_once(rig):
    for name, length in [("kept", 1), ("snapped", 20), ("pinned", 300), ("trashed", 4000)]:
        rig.client.write(f"/{name}", noise(length))
    rig.client.write("/source", noise(50_000))
    extent = pb.Extent(chunk_id=rig.chunk_ids("/source")[0], offset=7, length=10_000)
    rig.namespace.commit([Mutation(create_file=pb.CreateFile(path="/part", extents=[extent]))])
    for name in ("kept", "snapped"):
        rig.namespace.snapshot(f"/{name}", f"/snapshots/{name}")
    rig.namespace.pin("job", ["/kept", "/pinned"])
    rig.namespace.remove("/source", skip_trash=True)
    for name in ("snapped", "pinned", "trashed"):
        rig.namespace.remove(f"/{name}")
    rig.settle()
    space = rig.admin.df()
    shares = (space.file_bytes, space.snapshot_bytes, space.held_bytes, space.trash_bytes, space.dead_bytes)
    assert shares == (10_001, 20, 300, 4000, 40_000)
    assert space.used_bytes == 3 * sum(shares)
    assert space.free_after_rack_loss_bytes == 2 * rig["node-0-0"].capacity_bytes - space.used_bytes


def test_a_device_that_nodes_share_is_counted_once():
    def disk(device):
        return pb.DiskUsage(device=device, capacity_bytes=100, used_bytes=1, free_bytes=50)

    room = space.room([("a", [disk("shared"), disk("")]), ("b", [disk("shared")]), ("c", [disk("")])])
    assert (room.capacity_bytes, room.used_bytes, room.free_bytes) == (300, 4, 150)
    assert room.free_after_rack_loss_bytes == 150 - 50 - 2
