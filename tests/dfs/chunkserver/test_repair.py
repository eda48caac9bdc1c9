"""F3: reads and repair copies among damaged, short and silent replicas."""

import os
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest

from dfs.chunks import fetch
from dfs.chunks.fetch import Fetcher, Unreadable
from dfs.chunkserver import throttle
from dfs.chunkserver.scrubber import scrub
from dfs.proto.master_pb2 import Orders
from dfs.units import MIB
from tests.dfs.chunkserver.nodes import (
    BLOCK,
    CHUNK,
    Stall,
    copy_order,
    noise,
    open_chunk,
    read,
    store,
)
from tests.waiting import wait_until

DATA = noise(MIB + 3 * BLOCK + 5)


@pytest.fixture
def holders(chain):
    store(chain, DATA)
    return chain


@pytest.mark.parametrize("harm", ["data", "entry", "header", "truncated", "missing"])
def test_a_read_moves_past_a_bad_replica_and_its_node_condemns_it(holders, harm):
    bad = holders[0]
    match harm:
        case "data":
            bad.flip(MIB + 5)
        case "entry":
            bad.flip(5 * 40 + 1, ".log")
        case "header":
            bad.flip(3, ".log")
        case "truncated":
            os.truncate(bad.path(".data"), BLOCK + 1)
        case "missing":
            bad.path(".data").unlink()
    bad.catalog.take_changes()
    assert read(holders, len(DATA)) == DATA
    wait_until(lambda: CHUNK in bad.catalog.take_changes())
    assert bad.catalog.get(CHUNK).damage
    assert not any(node.catalog.get(CHUNK).damage for node in holders[1:])


def test_a_direct_read_is_verified_too(holders):
    own = holders[0]
    own.flip(BLOCK)
    own.stop()
    fetcher = Fetcher(own.pool, own.node, [own.folder / "another-disk", own.disk.root])
    blocks = list(fetcher.fetch(CHUNK, holders, 0, len(DATA)))
    assert b"".join(block.data for block in blocks) == DATA
    assert (blocks[0].node, len(blocks[0].data)) == (own.node, BLOCK)


def test_with_a_different_bad_block_in_each_replica_the_chunk_reads_and_is_repaired(holders):
    for node, blocks in zip(holders, [(0, 2, 3), (1, 2, 17), (0, 1, 3, 19)], strict=True):
        for block in blocks:
            node.flip(block * BLOCK)
    assert read(holders, len(DATA)) == DATA
    for node in holders:
        assert node.verify()
        assert node.copy(holders, len(DATA))
        node.restart("nothing")
        assert not node.verify()
        assert node.path(".data").read_bytes() == DATA
    assert len({node.path(".log").read_bytes() for node in holders}) == 1


def test_repair_does_not_spread_the_damage_of_the_last_replica(holders, new_node):
    holders[0].flip(MIB)
    for node in holders[1:]:
        node.stop()
    target = new_node()
    assert not target.copy(holders, len(DATA))
    assert target.disk.names() == []
    assert read(holders, MIB) == DATA[:MIB]


def test_a_stale_replica_serves_its_prefix_and_never_passes_for_the_whole(chain):
    open_chunk(chain)
    chain[0].append(b"early ", 1)
    stale = chain[2]
    stale.stop()
    chain[0].append(b"late", 2)
    stale.start()
    stale.cut(10)
    assert read([stale], 6) == b"early "
    with pytest.raises(Unreadable):
        read([stale], 10)
    assert read([stale, chain[0]], 10) == b"early late"
    assert not stale.catalog.get(CHUNK).sealed
    assert stale.copy([stale, chain[0]], 10)
    assert read([stale], 10) == b"early late"


def test_a_silent_replica_is_passed_over_and_then_asked_last(holders, monkeypatch):
    monkeypatch.setattr(fetch, "PATIENCES_S", (1.0,))
    fetcher, asked = Fetcher(holders[0].pool), []
    with Stall() as stall:
        holders[0].catalog.get = lambda chunk_id: (asked.append(chunk_id), stall())
        for _ in range(2):
            assert b"".join(blocks.data for blocks in fetcher.fetch(CHUNK, holders, 0, len(DATA))) == DATA
        stall.reached.wait()
        assert len(asked) == 1


def test_a_slow_replica_is_waited_for_when_it_is_the_only_one(holders, monkeypatch):
    monkeypatch.undo()
    node, get, asked_again = holders[0], holders[0].catalog.get, threading.Barrier(2)
    node.catalog.get = lambda chunk_id: (asked_again.wait(), get(chunk_id))[1]
    assert read([node], 10) == DATA[:10]


def test_the_scrubber_finds_damage_that_nobody_reads(holders):
    holders[1].flip(len(DATA) - 1)
    stopping = threading.Event()
    with ThreadPoolExecutor() as threads:
        for node in holders[:2]:
            threads.submit(scrub, node.catalog, 0.02, stopping)
        try:
            wait_until(lambda: holders[1].catalog.get(CHUNK).damage)
        finally:
            stopping.set()
    assert not holders[0].catalog.get(CHUNK).damage


def test_repair_keeps_to_its_rate(holders, new_node, monkeypatch):
    class Clock:
        now = 0.0

        def monotonic(self):
            return self.now

        def sleep(self, seconds):
            self.now += seconds

    monkeypatch.setattr(throttle, "time", clock := Clock())
    assert new_node(repair_bytes_per_s=MIB // 4).copy(holders, len(DATA))
    assert clock.now == 4


def test_no_order_outlives_its_session(holders, new_node):
    target = new_node()
    with ThreadPoolExecutor() as threads:
        with Stall() as target.disk.fault:
            target.runner.start(copy_order(holders, len(DATA)))
            target.disk.fault.reached.wait()
            ending = threads.submit(target.runner.end)
            wait_until(lambda: target.runner._ended)
            assert not ending.done()
        ending.result()
    assert target.disk.names() == []


def test_a_delete_is_done_before_a_copy_that_was_ordered_with_it(holders):
    node, orders = holders[0], copy_order(holders[1:], len(DATA))
    orders.MergeFrom(Orders(delete=[CHUNK]))
    node.runner.start(orders)
    wait_until(lambda: node.catalog.find(CHUNK))
    assert read([node], len(DATA)) == DATA
