import random
from collections import Counter

from hypothesis import given
from hypothesis import strategies as st

from dfs.master.placement import Placer, Site, surplus, zone_of


@given(st.lists(st.integers(1, 12), min_size=1, max_size=6), st.integers(1, 6), st.integers(0, 99))
def test_a_chain_starts_at_the_writer_and_covers_as_many_racks_as_it_can(rack_sizes, replication, seed):
    sites = [
        Site(f"{rack}-{index}", str(rack)) for rack, size in enumerate(rack_sizes) for index in range(size)
    ]
    writer = sites[seed % len(sites)]
    chain = Placer(sites, random.Random(seed)).chain(replication, writer.name)
    assert chain[0] is writer
    assert len(set(chain)) == len(chain) == min(replication, len(sites))
    assert len({site.rack for site in chain}) == min(replication, len(rack_sizes))


def test_an_empty_node_is_preferred_but_not_swamped():
    sites = [Site(str(index), "rack", used_bytes=index, capacity_bytes=100) for index in range(10)]
    placer = Placer(sites, random.Random(0))
    chosen = Counter(placer.chain(1)[0].name for _ in range(1000))
    assert 150 < chosen["0"] < 250 and chosen["9"] == 0


@given(st.integers(1, 20), st.integers(0, 99))
def test_replicas_go_to_different_zones_and_a_surplus_one_leaves_a_shared_zone(nodes_per_rack, seed):
    racks = ["east/1", "east/2", "east/3", "west/1", "north/1"]
    sites = [Site(f"{rack}-{index}", rack) for rack in racks for index in range(nodes_per_rack)]
    chain = Placer(sites, random.Random(seed)).chain(4)
    assert {zone_of(site.rack) for site in chain[:3]} == {"east", "west", "north"}
    assert zone_of(surplus(chain).rack) == "east"
