"""Which nodes get a chunk's replicas, and which replica goes when there is one too many. Pure.

Racks come first: a replica goes to a rack that has the fewest of the chunk's replicas so far, and then to the
zone that has. Among such nodes it goes to the emptier of two picked at random, which evens usage out without
swamping a new node. A rack called `ZONE/RACK` is in a zone; the other racks all share one.
"""

import random
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass

# In a larger cluster, a few random draws nearly always find new racks, and spare a pass over every node.
_SMALL_CLUSTER = 32
_DRAWS = 8


@dataclass(eq=False, slots=True)
class Site:
    """A node, as placement sees it."""

    name: str
    rack: str
    used_bytes: int = 0
    capacity_bytes: int = 1

    @property
    def fullness(self) -> float:
        return self.used_bytes / max(1, self.capacity_bytes)


def zone_of(rack: str) -> str:
    return rack.rpartition("/")[0]


class Crowding:
    def __init__(self, holders: Iterable[Site]) -> None:
        self._racks = [site.rack for site in holders]
        self._zones = [zone_of(rack) for rack in self._racks]

    def at(self, rack: str) -> tuple[int, int]:
        """How many of the holders are in a rack, and how many in its zone."""
        return self._racks.count(rack), self._zones.count(zone_of(rack))


class Placer[SiteT: Site]:
    """Chooses among the sites that can take a replica now."""

    def __init__(self, sites: Iterable[SiteT], rng: random.Random) -> None:
        self._rng = rng
        self._sites = {site.name: site for site in sites}
        self._all = list(self._sites.values())
        self._racks: dict[str, list[SiteT]] = {}
        for site in self._sites.values():
            self._racks.setdefault(site.rack, []).append(site)
        self._has_zones = any(map(zone_of, self._racks))

    def chain(self, replication: int, writer_node: str = "") -> list[SiteT]:
        """Up to `replication` sites on as many racks as possible, the writer's own first."""
        chain = [self._sites[writer_node]] if writer_node in self._sites else []
        while len(chain) < replication and (site := self.next_site(chain)):
            chain.append(site)
        return chain

    def next_site(self, holders: Sequence[Site], excluded: Collection[str] = ()) -> SiteT | None:
        """The best place for one more replica beside `holders`."""
        taken = {site.name for site in holders}.union(excluded)
        crowding = Crowding(holders)
        if len(self._all) > _SMALL_CLUSTER:
            ideal = (0, 0 if self._has_zones else len(holders))
            drawn = self._rng.sample(self._all, _DRAWS)
            if len(fit := [s for s in drawn if crowding.at(s.rack) <= ideal and s.name not in taken]) > 1:
                return min(fit[:2], key=lambda site: site.fullness)
        levels = {rack: crowding.at(rack) for rack in self._racks}
        for level in sorted(set(levels.values())):
            racks = (sites for rack, sites in self._racks.items() if levels[rack] == level)
            free = [site for sites in racks for site in sites if site.name not in taken]
            if free:
                return min(self._rng.sample(free, min(2, len(free))), key=lambda site: site.fullness)
        return None


def surplus[SiteT: Site](holders: Sequence[SiteT]) -> SiteT:
    """The replica that is missed least: on the fullest node of the racks and zones that have the most."""
    crowding = Crowding(holders)
    return max(holders, key=lambda site: (crowding.at(site.rack), site.fullness))
