import random

import pytest

from dfs.units import KIB, MIB
from mapred.scheduler import Locality
from mapred.scheduler import events as ev
from mapred.scheduler import instructions as ins
from mapred.scheduler.locality import MAX_DELAY_S
from tests.mapred.scheduler.driver import Driver, split


def places(driver):
    return [(start.worker, start.locality) for start in driver.active()]


def test_a_map_goes_to_its_node_then_after_a_delay_its_rack_then_anywhere():
    driver = Driver("b0", "a1", "a0")
    driver.submit([split("a0")] * 3)
    driver.wait(MAX_DELAY_S - 0.1)
    assert places(driver) == [("a0", Locality.NODE)]
    driver.wait(MAX_DELAY_S)
    assert places(driver)[1:] == [("a1", Locality.RACK)]
    driver.wait(0.2)
    assert places(driver)[2:] == [("b0", Locality.REMOTE)]


def test_a_map_waits_for_a_local_slot_that_comes_soon():
    driver = Driver("a0", "b0")
    driver.submit([split("a0")] * 2)
    driver.wait(1)
    driver.finish_all()
    assert driver.outcome().status.locality[Locality.NODE] == 2


def test_a_tiny_job_on_an_idle_cluster_does_not_wait():
    driver = Driver("b0", "a1", "a0")
    driver.submit([split("a0", size=MIB)] * 3)
    assert places(driver) == [("a0", Locality.NODE), ("a1", Locality.RACK), ("b0", Locality.REMOTE)]


@pytest.mark.parametrize(
    ("replica", "place"), [("a0", ("a1", Locality.RACK)), ("c0", ("b0", Locality.REMOTE))]
)
def test_a_map_does_not_wait_for_a_dead_node(replica, place):
    driver = Driver("b0", "a1")
    driver.submit([split(replica)])
    assert places(driver) == [place]


def test_maps_stop_waiting_when_their_node_dies():
    driver = Driver("a0", "b0", "b1")
    driver.submit([split("a0")] * 2)
    driver.send(ev.WorkerLost("a0"))
    assert sorted(places(driver)) == [("b0", Locality.REMOTE), ("b1", Locality.REMOTE)]


def test_a_node_takes_the_task_with_the_fewest_other_good_places():
    driver = Driver("a0", "b0")
    driver.submit([split("a0", "b0"), split("a0")])
    assert {start.task.number: start.worker for start in driver.active()} == {0: "b0", 1: "a0"}


def test_one_node_holding_all_the_data_does_not_keep_the_others_idle():
    driver = Driver("a0", "b0")
    driver.submit([split("a0")] * 100)
    for _ in range(8):
        driver.wait(1)
        driver.finish(driver.active(worker="a0")[0])
    driver.finish(driver.active(worker="b0")[0])
    assert len(driver.active(worker="b0")) == 1


def test_a_job_added_before_any_worker_starts_when_one_joins():
    driver = Driver()
    driver.submit([split("a0")])
    driver.join("a0")
    assert places(driver) == [("a0", Locality.NODE)]


def node_local_share(nodes_per_rack, slots, seed, locality):
    """200 small chunks, each on three of five racks, whose maps take an uneven time."""
    rng = random.Random(seed)
    driver = Driver(*(f"{rack}{n}" for rack in "abcde" for n in range(nodes_per_rack)), slots=slots)
    replicas = [
        [f"{rack}{rng.randrange(nodes_per_rack)}" for rack in rng.sample("abcde", 3)] for _ in range(200)
    ]
    driver.submit([split(*nodes, size=64 * KIB) for nodes in replicas], locality=locality)
    ends = {}
    while driver.running:
        for attempt in driver.running:
            ends.setdefault(attempt, driver.now + rng.uniform(0.05, 1.0))
        first = min(driver.running, key=ends.get)
        driver.wait(max(0, ends[first] - driver.now))
        driver.finish(driver.running[first])
    return driver.outcome().status.locality[Locality.NODE] / 200


@pytest.mark.parametrize(("nodes_per_rack", "slots"), [(1, 1), (2, 1), (2, 2), (4, 2)])
def test_on_five_racks_nine_maps_in_ten_are_node_local(nodes_per_rack, slots):
    assert node_local_share(nodes_per_rack, slots, seed=1, locality=True) >= 0.9
    assert node_local_share(nodes_per_rack, slots, seed=1, locality=False) < 0.7


def test_a_small_job_gets_the_next_free_slots():
    driver = Driver("a0", slots=4)
    driver.submit([split("a0")] * 100, job="large")
    driver.submit([split("a0")] * 3, job="small")
    for start in driver.active():
        driver.finish(start)
    assert (len(driver.active(job="large")), len(driver.active(job="small"))) == (2, 2)


def test_a_job_waiting_for_its_node_leaves_the_slot_to_another():
    driver = Driver("a0", "b0")
    driver.submit([split("a0"), *[split("b0")] * 5], job="large")
    driver.submit([split("a0")], job="small")
    driver.finish(driver.active(worker="b0")[0])
    driver.finish(driver.active(worker="a0")[0])
    assert {start.worker: start.task.job for start in driver.active()} == {"a0": "small", "b0": "large"}
    assert {start.locality for start in driver.seen(ins.Start)} == {Locality.NODE}
