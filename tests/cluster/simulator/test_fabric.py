import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from cluster.simulator.fabric import Fabric, Flows
from cluster.simulator.scenario import Hardware

MB = 1e6
# Machines 0 to 2 are in one rack, and 3 to 5 in the other.
FABRIC = Fabric(
    Hardware((3, 3), 1, disk_bytes_per_s=100 * MB, link_bytes_per_s=80 * MB, uplink_bytes_per_s=30 * MB),
    np.ones(6),
)


def rates(routes, limit=1000 * MB):
    flows = Flows(FABRIC.capacities, len(routes), max_chain=3)
    for flow, route in enumerate(routes):
        flows.start(flow, route, 1000 * MB, limit)
    flows.until_next_end_s()
    return flows.rates / MB


def test_a_read_is_limited_by_the_disk_the_link_or_the_uplink():
    assert [rates([FABRIC.read(0, reader)])[0] for reader in (0, 1, 3)] == pytest.approx([100, 80, 30])
    assert rates([FABRIC.read(0, 0)], limit=5 * MB) == pytest.approx([5])


def test_flows_share_an_uplink_and_what_they_leave_of_a_disk_is_used():
    assert rates([FABRIC.read(0, 3), FABRIC.read(1, 4), FABRIC.read(0, 0)]) == pytest.approx([15, 15, 85])


def test_only_the_part_of_a_shuffle_that_leaves_its_rack_loads_the_uplink():
    sources = FABRIC.sources((machine, 1.0) for machine in range(6))
    assert rates([FABRIC.shuffle(sources, reader) for reader in range(6)]) == pytest.approx([20] * 6)


def test_a_busy_disk_holds_a_shuffle_back_only_by_what_is_read_from_it():
    def shuffle_rate(bytes_on_busy_disk):
        sources = FABRIC.sources([(0, bytes_on_busy_disk), (1, 100 - bytes_on_busy_disk)])
        return rates([FABRIC.shuffle(sources, 2), *[FABRIC.write([0])] * 9])[0]

    assert [shuffle_rate(1), shuffle_rate(50), shuffle_rate(100)] == pytest.approx([80, 20, 10])


machines = st.integers(0, 5)


@given(
    st.lists(st.lists(machines, min_size=1, max_size=3, unique=True), max_size=8),
    st.lists(machines, min_size=1, max_size=5),
    st.lists(machines, min_size=1, max_size=8),
)
def test_no_resource_is_exceeded_when_a_shuffle_is_spelt_out_node_to_node(chains, holders, readers):
    sources = FABRIC.sources((holder, 1.0) for holder in holders)
    writes = [FABRIC.write(chain) for chain in chains]
    shared = rates([*writes, *(FABRIC.shuffle(sources, reader) for reader in readers)]) * MB
    load = np.zeros_like(FABRIC.capacities)
    for route, rate in zip(writes, shared, strict=False):
        np.add.at(load, route.resources, rate)
    for reader, rate in zip(readers, shared[len(writes) :], strict=True):
        for holder in holders:
            np.add.at(load, FABRIC.read(holder, reader).resources, rate / len(holders))
    assert shared.min() > 0
    assert (load / FABRIC.capacities).max() == pytest.approx(1)
