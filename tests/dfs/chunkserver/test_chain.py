"""Uploads and appends down a chain."""

import contextlib
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest

from dfs.chunks.chain import ChainBroken
from dfs.chunkserver import head
from dfs.chunkserver.scrubber import verify
from dfs.errors import Conflict, Fenced, InvalidRequest
from dfs.proto import chunk_pb2 as pb
from dfs.units import MIB
from tests.dfs.chunkserver.nodes import BLOCK, CHUNK, Stall, noise, open_chunk, read, store
from tests.waiting import wait_until


def assert_identical(nodes, data):
    assert {node.path(".data").read_bytes() for node in nodes} == {data}
    assert len({node.path(".log").read_bytes() for node in nodes}) == 1


@pytest.mark.parametrize("length", [1, BLOCK, MIB + 1])
def test_an_upload_leaves_identical_sealed_replicas(chain, length):
    store(chain, noise(length))
    assert_identical(chain, noise(length))
    assert all(node.catalog.get(CHUNK).sealed for node in chain)


def test_a_sealed_replica_cannot_be_written_again(chain):
    store(chain, b"original")
    with pytest.raises(ChainBroken):
        store(chain, b"usurper")
    with pytest.raises(ChainBroken):
        open_chunk(chain)
    chain[0].cut(0)
    assert_identical(chain, b"original")


def test_bytes_damaged_on_the_way_are_not_stored(chain):
    with pytest.raises(ChainBroken, match="checksum"):
        store(chain, b"as written", CHUNK + 1, tamper=lambda _: b"as wriTten")
    assert not any(node.catalog.chunk_ids() for node in chain)
    open_chunk(chain)
    with pytest.raises(InvalidRequest, match="checksums"), chain[0].pool.connection(chain[0].address) as link:
        link.send(pb.Request(chunk_id=CHUNK, append=pb.Append(writer=1, checksums=[5])), b"record")
        link.receive(pb.AppendReply)
    assert chain[0].append(b"record", 1).HasField("offset")


@pytest.mark.parametrize("position", range(3))
def test_the_dead_member_is_the_one_blamed(chain, position):
    chain[position].stop()
    with pytest.raises(ChainBroken) as failure:
        store(chain, bytes(8 * MIB))
    assert failure.value.node == chain[position].node
    wait_until(lambda: not any(node.disk.names() for node in chain))


@pytest.mark.parametrize(("position", "length"), [(0, 1), (1, 64 * MIB), (2, 64 * MIB), (2, 1)])
def test_the_stalled_member_is_the_one_blamed(chain, position, length):
    with Stall() as chain[position].disk.fault, pytest.raises(ChainBroken) as failure:
        store(chain, bytes(length), hop_timeout_s=1)
    assert failure.value.node == chain[position].node


@pytest.mark.parametrize("length", [1, 32 * MIB], ids=["awaiting the reply", "sending"])
def test_a_member_that_has_stopped_is_not_given_the_time_of_those_after_it(chain, length):
    open_chunk(chain)  # Leaves a connection in the pool.
    with Stall() as chain[0].server._server._handle, pytest.raises(ChainBroken, match="in time") as failure:
        store([chain[0], *[chain[1]] * 2000], bytes(length), CHUNK + 1, hop_timeout_s=0.3)
    assert failure.value.node == chain[0].node


def test_an_append_is_neither_readable_nor_acknowledged_until_the_tail_has_synced(chain):
    open_chunk(chain)
    with ThreadPoolExecutor() as threads:
        with Stall() as chain[2].disk.fault:
            appending = threads.submit(chain[0].append, b"record", 1)
            wait_until(lambda: chain[0].catalog.get(CHUNK).length and chain[1].catalog.get(CHUNK).length)
            assert chain[0].readable_bytes() == 0
            assert not appending.done()
        assert appending.result().HasField("offset")
    assert chain[0].readable_bytes() == 6


def test_writers_that_wait_together_share_one_fsync(chain):
    open_chunk(chain)
    synced, stall = [], Stall()
    chain[2].disk.fault = lambda operation, name: (stall(), operation == "sync" and synced.append(name))
    chunk_head = chain[0].server._writes._heads[CHUNK]
    with ThreadPoolExecutor(9) as threads, stall:
        appends = [threads.submit(chain[0].append, b"0", 1, writer=10)]
        stall.reached.wait()
        appends += [threads.submit(chain[0].append, b"%d" % n, 1, writer=n) for n in range(1, 9)]
        wait_until(lambda: len(chunk_head._waiting) == 8)
    content = read([chain[2]], 9)
    assert [content[append.result().offset] for append in appends] == list(b"012345678")
    assert len(synced) == 4


def test_batches_that_wait_together_never_exceed_what_the_next_member_takes(chain):
    open_chunk(chain[:2])
    chunk_head = chain[0].server._writes._heads[CHUNK]
    with ThreadPoolExecutor() as threads, Stall() as chain[1].disk.fault:
        appends = [threads.submit(chain[0].append, b"0", 1, writer=10)]
        chain[1].disk.fault.reached.wait()
        appends += [threads.submit(chain[0].append, bytes(9 * MIB), 1, writer=n) for n in (1, 2)]
        wait_until(lambda: len(chunk_head._waiting) == 2)
    assert sorted(append.result().offset for append in appends) == [0, 1, 1 + 9 * MIB]


def test_a_repeated_batch_gets_its_first_offset_and_a_stray_one_is_refused(chain):
    open_chunk(chain)
    chain[0].append(b"one", 1)
    assert chain[0].append(b"two", 2).offset == 3
    chain[0].append(b"other", 1, writer=2)
    assert chain[0].append(b"two", 2).offset == 3
    for stray in (1, 4):
        with pytest.raises(InvalidRequest):
            chain[0].append(b"stray", stray)
    assert_identical(chain, b"onetwoother")


def test_after_one_refusal_the_head_takes_nothing_that_would_have_fitted(chain):
    open_chunk(chain, max_bytes=10)
    chain[0].append(b"123456", 1)
    assert chain[0].append(b"too long", 2).closed
    assert chain[0].append(b"7", 2).closed
    assert chain[0].readable_bytes() == 6


def test_an_empty_chunk_takes_a_record_longer_than_itself(chain):
    open_chunk(chain, max_bytes=10)
    assert chain[0].append(noise(BLOCK + 1), 1).HasField("offset")
    assert chain[0].append(b"x", 2).closed


def test_tiny_records_fill_a_chunk_by_their_number(chain, monkeypatch):
    monkeypatch.setattr(head, "MAX_ENTRIES", 2)
    open_chunk(chain)
    assert [chain[0].append(b"x", sequence).closed for sequence in range(3)] == [False, False, True]


@pytest.mark.parametrize("voter", [1, 2])
def test_a_head_that_slept_through_the_seal_cannot_write(chain, voter):
    open_chunk(chain)
    chain[0].append(b"before", 1)
    assert chain[voter].freeze().length == 6
    assert chain[0].append(b"after", 2).failure.reason
    assert chain[0].readable_bytes() == 6
    assert chain[voter].find_batch(1, 6) == 0
    assert [node.find_batch(2, 6) for node in chain] == [None] * 3
    for node in chain:
        node.cut(6)
    assert_identical(chain, b"before")


def test_a_write_that_was_on_its_way_cannot_land_after_the_vote(new_node):
    node = new_node()
    open_chunk([node])
    space, stall = node.disk.space, Stall()
    node.disk.space = lambda: (stall(), space())[1]
    with ThreadPoolExecutor() as threads, stall:
        late = threads.submit(node.append, b"late", 1)
        stall.reached.wait()
        assert node.freeze().length == 0
    assert late.result().failure.reason
    assert node.path(".data").read_bytes() == b""


@pytest.mark.parametrize("position", range(3))
def test_a_restart_freezes_an_open_replica(chain, position):
    open_chunk(chain)
    chain[0].append(b"before", 1)
    chain[position].restart()
    assert not chain[position].catalog.get(CHUNK).writable
    assert not chain[0].append(b"after", 2).HasField("offset")
    assert chain[position].freeze().length == 6
    assert chain[0].readable_bytes() == (6 if position else None)


def test_a_short_replica_cannot_deny_that_a_batch_landed(chain):
    open_chunk(chain)
    chain[2].stop()
    chain[0].append(b"landed", 1)
    chain[2].start()
    assert chain[0].find_batch(1, 6) == 0
    with pytest.raises(Conflict):
        chain[2].find_batch(1, 6)


def test_a_master_that_was_succeeded_is_refused(new_node):
    node = new_node()
    open_chunk([node])
    node.ask(pb.Length, epoch=5, ask_length=pb.AskLength())
    with pytest.raises(Fenced):
        node.ask(pb.Vote, epoch=4, freeze=pb.Freeze())
    assert node.append(b"still open", 1).HasField("offset")


def test_scrubbing_and_reading_during_odd_appends_and_a_cut_condemn_nothing(chain):
    open_chunk(chain)
    records = [noise(length, length) for length in [1, 511, 513, BLOCK - 1, 7, BLOCK + 1, 4097] * 6]
    whole, done = b"".join(records), threading.Event()

    def inspect(node):
        rounds = 0
        while not done.is_set() or not rounds:
            assert not node.verify()
            length = min(chain[0].readable_bytes() or 0, len(whole) - 4097)
            assert read([node], length) == whole[:length]
            rounds += 1

    with ThreadPoolExecutor() as threads, contextlib.ExitStack() as ending:
        ending.callback(done.set)
        inspections = [threads.submit(inspect, node) for node in chain]
        for sequence, record in enumerate(records):
            assert chain[0].append(record, sequence).HasField("offset")
        for node in chain:
            node.cut(len(whole) - 4097)
    for inspection in inspections:
        inspection.result()
    assert_identical(chain, whole[:-4097])


def test_a_scrub_that_a_cut_overtakes_condemns_nothing(new_node):
    node = new_node()
    open_chunk([node])
    for sequence in range(3):
        node.append(noise(MIB), sequence)

    class CutMeanwhile:
        def spend(self, _):
            node.cut(MIB)

    assert not verify(node.catalog, CHUNK, throttle=CutMeanwhile())
    assert node.catalog.get(CHUNK).sealed
