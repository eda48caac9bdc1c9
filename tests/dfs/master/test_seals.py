"""A seal keeps every acknowledged byte, and sealed replicas are identical for ever (F4, F5, F6)."""

import errno
import os
import sys
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest

from dfs.chunks.log import ENTRY_BYTES, block_checksums
from dfs.errors import Fenced
from dfs.master import sealer
from dfs.proto import chunk_pb2
from dfs.proto import master_pb2 as pb
from dfs.proto.store_pb2 import Operation, Seal
from tests.dfs.chunkserver.nodes import Stall, read
from tests.waiting import wait_until

pytestmark = pytest.mark.filterwarnings("ignore::dfs.client.context.ReducedDurability")
ACKNOWLEDGED = b"onetwo"


def open_log(rig):
    """The open chunk of /log, and its chain."""
    rig.append("/log", b"one", b"two")
    rig.settle()
    (chunk,) = rig.namespace.locate("/log").chunks.values()
    return chunk.chunk_id, [rig[replica.node] for replica in chunk.replicas]


def seal(rig, chunk_id):
    return rig.call("SealChunk", pb.SealRequest(chunk_id=chunk_id), pb.ChunkLocation).length


def assert_identical(rig, chunk_id, content=ACKNOWLEDGED):
    rig.pass_time(5)
    assert rig.read("/log") == content
    for node in rig.nodes.values():
        assert node.catalog.get(chunk_id).length == len(content)
        assert read([node], len(content), chunk_id=chunk_id) == content


def damage(node, chunk_id, how):
    node.kill()
    data, log = node.path(".data", chunk_id), node.path(".log", chunk_id)
    if how == "wiped":
        data.unlink()
        log.unlink()
    elif how == "data truncated":
        os.truncate(data, 4)
    elif how == "log truncated":
        os.truncate(log, 2 * ENTRY_BYTES)
    else:
        data.write_bytes(data.read_bytes() + b"half a batch")
        if how == "crashed amid its log":
            log.write_bytes(log.read_bytes()[:-ENTRY_BYTES] + b"half an entry")
    node.disks = [type(disk)(disk.root) for disk in node.disks]
    node.revive()


@pytest.mark.parametrize("how", ["wiped", "data truncated", "log truncated"])
def test_a_damaged_replica_cuts_nothing(rig, how):
    chunk_id, chain = open_log(rig)
    damage(chain[1], chunk_id, how)
    assert seal(rig, chunk_id) == len(ACKNOWLEDGED)
    assert_identical(rig, chunk_id)


@pytest.mark.parametrize("how", ["wiped", "data truncated", "log truncated"])
def test_with_only_a_damaged_replica_in_reach_readers_fail_and_never_read_short(rig, how):
    chunk_id, (head, stale, tail) = open_log(rig)
    head.kill()
    tail.kill()
    damage(stale, chunk_id, how)
    rig.restart_master()
    rig.pass_time(60)
    for attempt in (rig.read, rig.namespace.stat, lambda path: rig.namespace.rename(path, "/moved")):
        with pytest.raises(OSError, match=f"{head.node}.*/log") as refusal:
            attempt("/log")
        assert refusal.value.errno == errno.EHOSTDOWN
    assert [status.length_is_partial for status in rig.namespace.listdir("/")] == [True]
    head.revive()
    tail.revive()
    assert_identical(rig, chunk_id)


@pytest.mark.parametrize("how", ["crashed amid its data", "crashed amid its log"])
def test_a_lone_survivor_that_was_torn_by_a_crash_gives_the_file_back(rig, how):
    chunk_id, (head, survivor, tail) = open_log(rig)
    head.kill()
    tail.kill()
    damage(survivor, chunk_id, how)
    if how == "crashed amid its log":
        with pytest.raises(OSError, match="remove-node --force"):
            rig.read("/log")
        for node in (head, tail):
            rig.admin.remove_node(node.node, force=True)
    assert rig.read("/log") == ACKNOWLEDGED


def test_of_two_torn_replicas_the_longer_one_wins(rig):
    chunk_id, (head, short, tail) = open_log(rig)
    tail.kill()
    head.kill()
    damage(short, chunk_id, "log truncated")
    damage(head, chunk_id, "crashed amid its log")
    assert seal(rig, chunk_id) == len(ACKNOWLEDGED)
    tail.revive()
    assert_identical(rig, chunk_id)


def test_a_file_that_can_never_be_sealed_can_still_be_removed(rig):
    _, chain = open_log(rig)
    for node in chain:
        node.kill()
    rig.namespace.remove("/log", skip_trash=True)
    for node in chain:
        node.revive()
    rig.settle()
    assert (rig.namespace.exists("/log"), rig.stored_replicas()) == (False, 0)


def append_without_the_tail(chunk_id, chain):
    head, _, tail = chain
    tail.kill()
    batch = chunk_pb2.Append(writer=9, sequence=1, checksums=block_checksums(memoryview(b"extra")))
    with head.pool.connection(head.address) as connection:
        connection.send(chunk_pb2.Request(chunk_id=chunk_id, append=batch), b"extra")
        assert connection.receive(chunk_pb2.AppendReply).HasField("failure")
    wait_until(lambda: head.catalog.get(chunk_id).length > len(ACKNOWLEDGED))


def test_bytes_that_only_some_replicas_have_are_cut(rig):
    chunk_id, chain = open_log(rig)
    append_without_the_tail(chunk_id, chain)
    chain[2].revive()
    assert seal(rig, chunk_id) == len(ACKNOWLEDGED)
    assert_identical(rig, chunk_id)


def test_a_seal_that_a_restored_master_has_forgotten_still_stands(rig, tmp_path):
    chunk_id, chain = open_log(rig)
    rig.admin.backup(tmp_path / "backup")
    append_without_the_tail(chunk_id, chain)
    chain[1].kill()
    rig.pass_time(5)
    assert rig.read("/log") == ACKNOWLEDGED + b"extra"
    rig.restart_master(from_backup=tmp_path / "backup", join=False)
    for node in chain[1:]:
        node.revive(join=False)
    for node in chain:
        node.join()
    assert_identical(rig, chunk_id, ACKNOWLEDGED + b"extra")


def test_a_stale_replica_that_returns_first_is_never_read_as_the_whole_chunk(rig):
    chunk_id, chain = open_log(rig)
    rig.namespace.copy("/log", "/sealed")
    for node in chain:
        node.kill()

    chain[0].revive(join=False)
    damage(chain[0], chunk_id, "log truncated")
    rig.restart_master()
    rig.pass_time(60)
    assert (rig.located(chunk_id), rig.namespace.stat("/log").length) == ([], len(ACKNOWLEDGED))
    for node in chain[1:]:
        node.revive()
    assert_identical(rig, chunk_id)


def test_a_master_that_dies_between_the_votes_and_the_commit_cuts_nothing(rig, monkeypatch):
    chunk_id, chain = open_log(rig)
    with monkeypatch.context() as patch, pytest.raises(SystemExit):
        patch.setattr(rig.master.committer, "commit", sys.exit)
        seal(rig, chunk_id)
    assert [node.catalog.get(chunk_id).length for node in chain] == [len(ACKNOWLEDGED)] * 3
    rig.restart_master()
    rig.settle()
    assert rig.namespace.stat_many(["/log"], sealed_only=True)[0].length == len(ACKNOWLEDGED)
    assert_identical(rig, chunk_id)


def test_the_first_length_committed_is_final(rig):
    chunk_id, _ = open_log(rig)
    seal(rig, chunk_id)
    rig.master.committer.commit(Operation(seal=Seal(chunk_id=chunk_id, length=3)))
    assert_identical(rig, chunk_id)


def test_a_slow_seal_is_joined_by_retries_and_finishes(rig, monkeypatch):
    chunk_id, _ = open_log(rig)
    freeze, asked = rig.chunkservers.freeze, []
    with Stall() as stall:
        monkeypatch.setattr(
            rig.chunkservers, "freeze", lambda *of: (asked.append(of), stall(), freeze(*of))[2]
        )
        retries = [rig.master.sealer.start(chunk_id) for _ in range(5)]
        stall.reached.wait()
    assert [retry.result() for retry in retries] == [None] * 5
    assert len(asked) == 3
    rig.append("/log", b"three")
    assert rig.read("/log") == b"onetwothree"


def test_a_stalled_node_does_not_hold_up_a_seal_and_is_sealed_when_it_wakes(rig, monkeypatch):
    monkeypatch.setattr(sealer, "_STRAGGLER_S", 0.05)
    chunk_id, (head, _, _) = open_log(rig)
    appender = rig.client.appender("/log")
    head.silent, freeze = True, rig.chunkservers.freeze

    def freeze_all_but_the_head(node, chunk_id):
        if node.name == head.node:
            stall()
            raise OSError("never arrived")
        return freeze(node, chunk_id)

    with Stall() as stall, monkeypatch.context() as patch:
        patch.setattr(rig.chunkservers, "freeze", freeze_all_but_the_head)
        rig.namespace.rename("/log", "/rotated")
    head.silent = False
    assert appender.append(b"three") == 0
    rig.pass_time(5)
    assert (rig.read("/rotated"), rig.read("/log")) == (ACKNOWLEDGED, b"three")
    assert head.catalog.get(chunk_id).length == len(ACKNOWLEDGED)


@pytest.mark.parametrize("opens_the_chunk", [True, False])
def test_the_next_grant_of_a_lease_stops_its_appender_and_no_other(rig, opens_the_chunk):
    if not opens_the_chunk:
        rig.append("/log")
    leased = rig.client.appender("/log", lease=rig.leases.acquire("writer", "first", 60))
    free = rig.client.appender("/log")
    leased.append(b"one")
    rig.restart_master()
    rig.leases.acquire("unrelated", "second", 60)
    leased.append(b"two")
    assert len(rig.chunk_ids("/log")) == 1
    rig.skip_time(61)
    rig.leases.acquire("writer", "second", 60)
    with pytest.raises(Fenced, match="passed to second"):
        leased.append(b"late")
    assert free.append(b"three") == len(ACKNOWLEDGED)


def test_an_idle_open_chunk_is_sealed_and_repaired_when_a_member_goes(wide_rig):
    rig = wide_rig
    chunk_id, chain = open_log(rig)
    chain[2].kill()
    rig.pass_time(30)
    assert (len(rig.holders(chunk_id)), rig.admin.fsck().healthy) == (3, True)


@pytest.mark.parametrize("nodes_per_rack", [1, 2])
def test_a_chunk_opened_while_a_rack_was_down_spreads_onto_it(new_rig, nodes_per_rack):
    rig = new_rig(nodes_per_rack=nodes_per_rack)
    away = [node for node in rig.nodes.values() if node.rack == "rack-1"]
    for node in away:
        node.kill()
    chunk_id, _ = open_log(rig)
    rig.pass_time(10)
    assert rig.namespace.stat("/log").open_chunk_id == chunk_id
    for node in away:
        node.revive()
    rig.settle()
    assert sorted(node.rack for node in rig.holders(chunk_id)) == ["rack-0", "rack-1", "rack-2"]


def test_an_open_chunk_outlives_a_master_restart(rig):
    chunk_id, _ = open_log(rig)
    rig.restart_master()
    rig.pass_time(10)
    rig.append("/log", b"three")
    assert rig.chunk_ids("/log") == [chunk_id]


def test_a_new_chunk_leaves_out_the_node_that_cannot_make_its_replica(new_rig):
    rig = new_rig(racks=4)
    rig["node-1-0"].stop()
    for index in range(6):
        chunk = rig.call("OpenChunk", pb.OpenChunkRequest(path=f"/{index}"), pb.OpenChunkReply).chunk
        assert {replica.node for replica in chunk.replicas} == {"node-0-0", "node-2-0", "node-3-0"}


def test_a_snapshot_is_one_point_in_time_while_a_writer_appends(rig):
    stop = threading.Event()

    def write_in_turn():
        appenders = [rig.client.appender(f"/logs/{index}") for index in range(3)]
        while not stop.is_set():
            for appender in appenders:
                appender.append(b"x")

    with ThreadPoolExecutor() as pool:
        writer = pool.submit(write_in_turn)
        try:
            for index in range(8):
                wait_until(lambda index=index: writer.done() or length_of(rig, "/logs/2") > index * 2)
                rig.namespace.snapshot("/logs", f"/snapshots/{index}")
        finally:
            stop.set()
        writer.result()
    for index in range(8):
        first, second, third = (length_of(rig, f"/snapshots/{index}/{name}") for name in range(3))
        assert first >= second >= third >= first - 1 and third > index * 2


def test_a_snapshot_keeps_appenders_from_opening_chunks_until_it_is_done(rig, monkeypatch):
    open_log(rig)
    seal_all, waiting = rig.master.writes._seal_all, []

    def race_for_a_new_chunk(*arguments):
        seal_all(*arguments)
        waiting.append(pool.submit(rig.append, "/log", b"late"))
        wait_until(lambda: waiting[-1].done() or rig.master.writes._gate._changed._waiters)

    monkeypatch.setattr(rig.master.writes, "_seal_all", race_for_a_new_chunk)
    with ThreadPoolExecutor() as pool:
        rig.namespace.snapshot("/", "/snapshot")
    assert (rig.read("/snapshot/log"), rig.read("/log")) == (ACKNOWLEDGED, ACKNOWLEDGED + b"late")


def length_of(rig, path):
    (status,) = rig.namespace.stat_many([path])
    return status.length if status else 0
