"""Replicas come back to their number and spread, promptly and without storms (F2, F8)."""

import pytest

from dfs.client import ReducedDurability
from dfs.errors import Conflict, Incompatible
from dfs.master import repairer
from dfs.proto import master_pb2 as pb
from tests.dfs.chunkserver.nodes import BLOCK, noise
from tests.dfs.master.rig import CHUNK_SIZE, REPAIR_DELAY_S

DATA = noise(8 * CHUNK_SIZE)


def in_rack(rig, rack):
    return [node for node in rig.nodes.values() if node.rack == rack]


def shapes(rig, path="/a"):
    """Each distinct (replicas, racks) among the file's chunks, as found on the disks."""
    found = map(rig.holders, rig.chunk_ids(path))
    return {(len(holders), len({node.rack for node in holders})) for holders in found}


def one_chunk(rig, **options):
    rig.client.write("/a", b"data", **options)
    rig.settle()
    return rig.chunk_ids("/a")[0]


def test_a_lost_rack_is_replaced_after_the_delay_and_used_again_when_it_returns(wide_rig):
    rig = wide_rig
    rig.client.write("/a", DATA)
    for node in in_rack(rig, "rack-1"):
        node.kill()
    rig.pass_time(REPAIR_DELAY_S - 1)
    health = rig.admin.fsck()
    assert (health.under_replicated, health.racks_down, health.rack_losses_tolerated) == (8, 1, 1)
    assert {(problem.path, problem.kind) for problem in health.problems} == {("/a", "under_replicated")}
    assert rig.copies_ordered() == 0
    rig.pass_time(1)
    assert (shapes(rig), rig.admin.fsck().healthy) == ({(3, 2)}, True)
    for node in in_rack(rig, "rack-1"):
        node.revive()
    rig.settle()
    assert (shapes(rig), rig.copies_ordered(), rig.read("/a")) == ({(3, 3)}, 8, DATA)


@pytest.mark.filterwarnings("ignore::dfs.client.context.ReducedDurability")
def test_chunks_written_while_a_rack_was_down_spread_onto_it(wide_rig):
    rig = wide_rig
    for node in in_rack(rig, "rack-1"):
        node.kill()
    rig.client.write("/a", DATA)
    for node in in_rack(rig, "rack-1"):
        node.revive()
    assert (rig.admin.fsck().misplaced, rig.admin.fsck().healthy) == (8, False)
    rig.settle()
    assert shapes(rig) == {(3, 3)}


def test_a_chunk_down_to_one_replica_gets_a_second_at_once(wide_rig):
    rig = wide_rig
    rig.client.write("/a", DATA)
    rig.pass_time(5)
    for node in in_rack(rig, "rack-1") + in_rack(rig, "rack-2"):
        node.kill()
    rig.settle()
    assert shapes(rig) == {(2, 1)}


def test_the_most_endangered_are_copied_first_and_a_few_at_a_time(new_rig, monkeypatch):
    monkeypatch.setattr(repairer, "COPIES_A_NODE", 2)
    rig = new_rig(racks=4)
    rig.client.write("/first", DATA[: 3 * CHUNK_SIZE], replication=4)
    rig.client.write("/endangered", b"data", replication=1)
    rig.client.write("/last", DATA[: 3 * CHUNK_SIZE], replication=4)
    rig.namespace.set_attributes("/", pb.Attributes(replication=5), recursive=True)
    for node in rig.nodes.values():
        node.capacity_bytes = node.usage()[0].used_bytes
        node.send(node.pulse())
    spare = rig.add_node("spare", "rack-9")
    rig.think()
    copies = [order.chunk_id for order in spare.take_orders().copy]
    assert len(copies) == 2 and copies[0] == rig.chunk_ids("/endangered")[0]


def test_a_flapping_rack_starts_no_copies(wide_rig):
    rig = wide_rig
    rig.client.write("/a", DATA)
    for _ in range(3):
        for node in in_rack(rig, "rack-1"):
            node.kill()
        rig.pass_time(REPAIR_DELAY_S - 5)
        for node in in_rack(rig, "rack-1"):
            node.revive()
        rig.pass_time(1)
    assert rig.copies_ordered() == 0


def test_a_master_that_was_paused_does_not_blame_its_nodes(wide_rig):
    rig = wide_rig
    rig.client.write("/a", DATA)
    rig.pass_time(10)
    rig.tick(10 * REPAIR_DELAY_S)
    assert {node.state for node in rig.admin.status().nodes} == {"up"}
    for node in rig.nodes.values():  # Their heartbeats had timed out, so they register again, one by one.
        rig.master.fleet.disconnect(node.session)
    for node in rig.nodes.values():
        node.join()
        rig.settle()
    assert rig.copies_ordered() == 0


def test_a_silent_node_gets_no_new_chunks_after_three_seconds(wide_rig):
    rig = wide_rig
    rig["node-0-0"].silent = True
    rig.pass_time(4)
    rig.client.write("/a", DATA)
    assert (rig["node-0-0"].catalog.chunk_ids(), shapes(rig)) == ([], {(3, 3)})


def test_safe_mode_is_ended_by_reports_and_not_by_time(new_rig):
    rig = new_rig(racks=5)
    rig.client.write("/a", DATA, replication=2)
    early = next(node for node in rig.nodes.values() if 0 < len(node.catalog.chunk_ids()) < 8)
    rig.restart_master(join=False)
    early.join()
    rig.add_node("empty", "rack-9")
    rig.pass_time(5 * REPAIR_DELAY_S)
    assert (rig.admin.status().safe_mode, rig.copies_ordered()) == (True, 0)
    for node in rig.nodes.values():
        if not node.session:
            node.join()
    rig.settle()
    assert (rig.admin.status().safe_mode, rig.admin.fsck().healthy) == (False, True)


def test_a_restarted_master_repairs_without_a_node_that_never_returns(wide_rig):
    rig = wide_rig
    rig.client.write("/a", DATA)
    rig["node-0-0"].kill()
    rig.restart_master()
    assert rig.copies_ordered() == 0
    rig.pass_time(REPAIR_DELAY_S)
    assert (shapes(rig), rig.admin.status().safe_mode) == ({(3, 3)}, False)


def test_a_late_delete_order_leaves_three_replicas(new_rig):
    rig = new_rig(racks=4)
    chunk_id = one_chunk(rig, replication=4)
    rig.namespace.set_attributes("/a", pb.Attributes(replication=3))
    rig.think()
    ((slow, late_orders),) = [(n, orders) for n in rig.nodes.values() if (orders := n.take_orders()).delete]
    other = next(node for node in rig.nodes.values() if node is not slow)
    other.capacity_bytes = 1000  # Now this one would be the replica to go.
    slow.send(slow.pulse([chunk_id]))
    slow.silent = True
    rig.settle()
    slow.obey(late_orders)
    assert len(rig.holders(chunk_id)) == 3


def test_a_surplus_replica_stays_while_another_is_in_doubt(new_rig):
    rig = new_rig(racks=4)
    chunk_id = one_chunk(rig, replication=4)
    rig["node-0-0"].kill()
    rig.namespace.set_attributes("/a", pb.Attributes(replication=3))
    rig.settle()
    assert len(rig.holders(chunk_id)) == 3


def test_repeated_and_reordered_reports_leave_locations_right(rig):
    chunk_id = one_chunk(rig)
    node = rig["node-0-0"]
    has_it = node.pulse([chunk_id])
    node.send(has_it)
    node.catalog.delete(chunk_id)
    node.send(node.pulse())
    node.send(has_it)
    assert rig.located(chunk_id) == ["node-1-0", "node-2-0"]
    for restart in (node.join, rig.restart_master):
        restart()
        has_it.sequence += 100
        with pytest.raises(Conflict):
            node.send(has_it)
        assert rig.located(chunk_id) == ["node-1-0", "node-2-0"]


def test_what_a_node_lost_while_it_was_away_is_replaced(rig):
    chunk_id = one_chunk(rig)
    rig["node-0-0"].catalog.delete(chunk_id)
    rig["node-0-0"].kill()
    rig["node-0-0"].revive()
    assert rig.located(chunk_id) == ["node-1-0", "node-2-0"]
    rig.settle()
    assert len(rig.holders(chunk_id)) == 3


def test_replicas_with_different_bad_blocks_are_kept_and_heal_each_other(rig):
    data = noise(3 * BLOCK)
    rig.append("/a", data)
    rig.namespace.copy("/a", "/sealed")
    rig.settle()
    (chunk_id,) = rig.chunk_ids("/a")
    for block, node in enumerate(rig.nodes.values()):
        node.flip(block * BLOCK, chunk_id=chunk_id)
    found = rig.admin.fsck(verify=True)
    assert (found.corrupt, found.healthy) == (1, False)
    assert (rig.admin.fsck(verify=True).healthy, rig.read("/a")) == (True, data)


def test_a_copy_that_cannot_succeed_is_tried_less_and_less_often(rig):
    chunk_id = one_chunk(rig)
    for node in rig.nodes.values():
        node.flip(0, chunk_id=chunk_id)
    rig.admin.fsck(verify=True)
    for _ in range(30):
        rig.pass_time(1)
    assert 3 < rig.copies_ordered() < 10
    assert (len(rig.holders(chunk_id)), rig.admin.fsck("/a").problems[0].kind) == (3, "corrupt")


def test_a_shared_chunk_has_the_highest_replication_of_its_files(wide_rig):
    rig = wide_rig
    one_chunk(rig)
    rig.namespace.copy("/a", "/b")
    for path, replication, shape in [("/a", 5, (5, 3)), ("/a", 1, (3, 3)), ("/b", 2, (2, 2))]:
        rig.namespace.set_attributes(path, pb.Attributes(replication=replication))
        rig.settle()
        assert shapes(rig) == {shape}


def test_maintenance_holds_off_copying_until_it_ends(wide_rig):
    rig = wide_rig
    node = rig.holders(one_chunk(rig))[0]
    rig.admin.maintenance(node.node, 1800)
    node.kill()
    rig.pass_time(2 * REPAIR_DELAY_S)
    assert rig.copies_ordered() == 0
    rig.skip_time(1800)
    assert shapes(rig) == {(3, 3)}


def test_a_node_can_be_removed_only_once_no_chunk_needs_it(rig):
    rig.client.write("/a", DATA)
    rig.append("/log", b"open")
    leaving = rig["node-0-0"]
    with pytest.raises(Conflict, match="in service"):
        rig.admin.remove_node("node-0-0")
    rig.admin.drain("node-0-0")
    rig.restart_master()
    rig.settle()
    with pytest.raises(Conflict, match="9 chunks"):
        rig.admin.remove_node("node-0-0")
    rig.add_node("node-0-1", "rack-0")
    rig.settle()
    rig.admin.remove_node("node-0-0")
    assert (leaving.catalog.chunk_ids(), shapes(rig), shapes(rig, "/log")) == ([], {(3, 3)}, {(3, 3)})
    with pytest.raises(Incompatible, match="was removed"):
        leaving.join()
    rig.admin.undrain("node-0-0")
    leaving.join()
    rig.settle()
    assert len(leaving.catalog.chunk_ids()) in (4, 5)


def test_data_spreads_onto_new_nodes_and_new_racks(rig):
    rig.client.write("/a", noise(20 * CHUNK_SIZE))
    rig.add_node("node-0-1", "rack-0")
    rig.add_node("node-3-0", "rack-3")
    rig.restart_master()
    rig.settle()
    counts = [len(node.catalog.chunk_ids()) for node in rig.nodes.values()]
    assert max(counts[0], counts[3]) - min(counts[0], counts[3]) <= 1 and min(counts) >= 9
    assert (shapes(rig), rig.admin.status().rebalancing) == ({(3, 3)}, False)
    assert rig.copies_ordered() <= 30


def test_neither_writes_nor_repair_go_to_a_full_node(wide_rig):
    rig = wide_rig
    full = rig["node-0-0"]
    full.capacity_bytes = CHUNK_SIZE - 1
    rig.settle()
    rig.client.write("/a", DATA)
    rig["node-0-1"].kill()
    rig.pass_time(REPAIR_DELAY_S)
    assert (full.catalog.chunk_ids(), shapes(rig)) == ([], {(3, 2)})
    assert rig.admin.fsck().healthy


def test_a_full_rack_holds_up_neither_health_nor_deletions_and_is_used_once_it_has_room(wide_rig):
    rig = wide_rig
    for node in in_rack(rig, "rack-0"):
        node.capacity_bytes = CHUNK_SIZE - 1
    rig.settle()
    with pytest.warns(ReducedDurability):
        rig.client.write("/a", DATA, replication=4)
        rig.append("/log", b"record")
    rig.namespace.set_attributes("/a", pb.Attributes(replication=3))
    rig.settle()
    health = rig.admin.fsck()
    assert (shapes(rig), health.healthy, health.rack_losses_tolerated) == ({(3, 2)}, True, 1)
    rig["node-0-0"].capacity_bytes = 1 << 30
    rig.pass_time(31)
    assert shapes(rig) == {(3, 3)}
