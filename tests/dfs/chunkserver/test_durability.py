"""F1 and F6 on a disk that loses power, fills up and fails an fsync."""

import contextlib
import errno
import itertools
import os

import pytest

from dfs.chunks.chain import ChainBroken
from dfs.errors import RackwiseError
from tests.dfs.chunkserver.faulty_disk import CRASH_KINDS
from tests.dfs.chunkserver.nodes import BLOCK, CHUNK, noise, open_chunk, read, store

DATA = noise(2 * BLOCK + 100)
RECORDS = [b"first", noise(BLOCK + 1), b"third"]


def at_each_step(new_node, prepare=lambda node: None, **failure):
    """A fresh node for each disk operation, failing from there on, until one run meets no failure."""
    for step in itertools.count():
        node = new_node()
        prepare(node)
        failed = node.disk.fail_from(step, **failure)
        yield node
        if not failed:
            assert step > 1
            return


def append_until_failure(node):
    acknowledged = b""
    for sequence, record in enumerate(RECORDS):
        if not node.append(record, sequence).HasField("offset"):
            break
        acknowledged += record
    return acknowledged


@pytest.mark.parametrize("kind", CRASH_KINDS)
def test_an_upload_survives_a_power_cut_at_any_step_once_acknowledged(new_node, kind):
    for node in at_each_step(new_node):
        acknowledged = False
        with contextlib.suppress(ChainBroken):
            store([node], DATA)
            acknowledged = True
        node.restart(kind)
        replica = node.catalog.find(CHUNK)
        if acknowledged or (replica and not replica.damage):
            assert replica.sealed
            assert read([node], len(DATA)) == DATA
        assert not [name for name in node.disk.names() if name.endswith(".new")]


@pytest.mark.parametrize("kind", CRASH_KINDS)
def test_appends_survive_a_power_cut_at_any_step_once_acknowledged(new_node, kind):
    for node in at_each_step(new_node):
        try:
            open_chunk([node])
        except ChainBroken:
            continue
        acknowledged = append_until_failure(node)
        node.restart(kind)
        voted = read([node], node.freeze().length)
        assert voted.startswith(acknowledged)
        assert voted in itertools.accumulate([b"", *RECORDS])


@pytest.mark.parametrize("kind", CRASH_KINDS)
def test_a_cut_can_be_finished_after_a_power_cut_at_any_step(new_node, kind):
    def prepare(node):
        open_chunk([node])
        append_until_failure(node)

    for node in at_each_step(new_node, prepare):
        node.cut(5)
        was_sealed = (replica := node.catalog.find(CHUNK)) and replica.sealed
        node.restart(kind)
        assert node.catalog.get(CHUNK).sealed or not was_sealed
        node.cut(5)
        assert not node.verify()
        assert node.path(".data").read_bytes() == b"first"
        assert node.path(".log").stat().st_size == 3 * 40


@pytest.mark.parametrize("kind", CRASH_KINDS)
def test_a_power_cut_while_a_replica_is_replaced_loses_none_of_its_good_blocks(new_node, kind):
    source = new_node()
    store([source], DATA)

    def prepare(node):
        store([node], DATA)
        node.flip(len(DATA) - 1)
        node.restart()

    for node in at_each_step(new_node, prepare):
        copied = node.copy([source], len(DATA))
        node.restart(kind)
        length = len(DATA) if copied else 2 * BLOCK
        assert read([node], length) == DATA[:length]


def test_a_vote_outlasts_a_power_cut_though_the_writer_was_killed_before_its_fsync(new_node):
    node = new_node()
    open_chunk([node])
    node.disk.fail_from(3)
    assert node.append(b"unsynced", 1).failure.reason
    node.stop()
    node.disk.fault = lambda *_: None
    node.start()
    assert node.freeze().length == 8
    node.restart("nothing")
    assert node.freeze().length == 8


@pytest.mark.parametrize("step", [0, 1], ids=["data", "log"])
def test_an_fsync_that_fails_once_fails_the_replica(chain, step):
    open_chunk(chain)
    assert chain[0].append(b"kept", 1).HasField("offset")
    chain[1].disk.fail_from(step, operations={"sync"}, times=1)
    assert chain[0].append(b"in doubt", 2).failure.failed_node == chain[1].node
    assert chain[0].append(b"refused", 3).closed
    assert "fsync" in chain[1].verify()
    assert chain[1].freeze().length == 4
    chain[1].restart()
    assert chain[1].catalog.get(CHUNK).damage


@pytest.mark.parametrize("step", range(3))
def test_an_fsync_that_fails_once_fails_the_upload(chain, step):
    chain[2].disk.fail_from(step, operations={"sync", "sync_names"}, times=1)
    with pytest.raises(ChainBroken) as failure:
        store(chain, DATA)
    assert failure.value.node == chain[2].node
    assert not chain[2].catalog.find(CHUNK)
    assert chain[2].catalog.live_spaces()


def test_a_disk_that_fills_at_any_write_of_an_upload_says_so_and_keeps_nothing(new_node):
    for node in at_each_step(new_node, code=errno.ENOSPC, operations={"create", "write"}):
        try:
            store([node], DATA)
        except ChainBroken as failure:
            assert failure.out_of_space and failure.node == node.node
            assert node.disk.names() == []
        assert node.catalog.live_spaces()


def test_a_disk_that_fills_at_any_write_of_an_append_still_votes_and_deletes(new_node):
    full = {"code": errno.ENOSPC, "operations": {"create", "write"}}
    for node in at_each_step(new_node, lambda node: open_chunk([node]), **full):
        acknowledged = append_until_failure(node)
        vote = node.freeze()
        assert (vote.length, vote.torn) == (len(acknowledged), False)
        assert not node.verify()
        node.catalog.delete(CHUNK)
        node.restart("nothing")
        assert node.disk.names() == []


@pytest.mark.parametrize("restarted", [False, True])
@pytest.mark.parametrize("harm", ["truncate data", "wipe data", "wipe log", "empty log", "wipe both"])
def test_a_replica_that_lost_bytes_has_no_vote(new_node, harm, restarted):
    node = new_node()
    open_chunk([node])
    append_until_failure(node)
    if harm == "truncate data":
        os.truncate(node.path(".data"), 5)
    elif harm == "empty log":
        os.truncate(node.path(".log"), 0)
    else:
        for suffix in {"wipe data": [".data"], "wipe log": [".log"], "wipe both": [".data", ".log"]}[harm]:
            node.path(suffix).unlink()
    if restarted:
        node.stop()
        node.start()
    with pytest.raises((RackwiseError, OSError)):
        node.freeze()


@pytest.mark.parametrize("kind", CRASH_KINDS)
def test_a_crash_before_a_batch_is_logged_is_told_from_a_log_that_lost_its_end(new_node, kind):
    node = new_node()
    open_chunk([node])
    node.append(b"kept", 1)
    node.disk.fail_from(2)
    assert node.append(b"synced, never logged", 2).failure.reason
    node.restart(kind)
    vote = node.freeze()
    assert (vote.length, vote.torn, vote.log_is_whole) == (4, True, True)


def test_an_open_log_without_an_end_mark_votes_if_it_ends_with_its_data(new_node):
    node = new_node()
    open_chunk([node])
    node.append(b"kept", 1)
    node.stop()
    os.truncate(node.path(".log"), 2 * 40)
    node.start()
    assert (node.freeze().length, node.freeze().torn) == (4, False)


@pytest.mark.parametrize("log_bytes", [40, 80, 100])
def test_a_truncated_log_never_casts_a_vote_that_could_win(new_node, log_bytes):
    running, restarted = new_node(), new_node()
    for node in (running, restarted):
        open_chunk([node])
        append_until_failure(node)
        os.truncate(node.path(".log"), log_bytes)
    restarted.restart()
    assert restarted.freeze().torn and not restarted.freeze().log_is_whole
    with pytest.raises(RackwiseError, match="log is damaged"):
        running.freeze()
