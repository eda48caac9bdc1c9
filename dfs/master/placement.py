"""Which nodes get a chunk's replicas, and which replica goes when there is one too many. Pure.

Racks come first: a replica goes to a rack that has the fewest of the chunk's replicas so far. Among such
nodes it goes to the emptier of two picked at random, which evens usage out without swamping a new node.
"""

import random
from collections import Counter
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass
from typing import Generic, TypeVar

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


SiteT = TypeVar("SiteT", bound=Site)


class Placer(Generic[SiteT]):
    """Chooses among the sites that can take a replica now."""

    def __init__(self, sites: Iterable[SiteT], rng: random.Random) -> None:
        self._rng = rng
        self._sites = {site.name: site for site in sites}
        self._all = list(self._sites.values())
        self._racks: dict[str, list[SiteT]] = {}
        for site in self._sites.values():
            self._racks.setdefault(site.rack, []).append(site)

    def chain(self, replication: int, writer_node: str = "") -> list[SiteT]:
        """Up to `replication` sites on as many racks as possible, the writer's own first."""
        chain = [self._sites[writer_node]] if writer_node in self._sites else []
        while len(chain) < replication and (site := self.next_site(chain)):
            chain.append(site)
        return chain

    def next_site(self, holders: Sequence[Site], excluded: Collection[str] = ()) -> SiteT | None:
        """The best place for one more replica beside `holders`."""
        taken = {site.name for site in holders}.union(excluded)
        in_rack = Counter(site.rack for site in holders)
        if len(self._all) > _SMALL_CLUSTER:
            drawn = self._rng.sample(self._all, _DRAWS)
            if (
                len(fit := [site for site in drawn if site.rack not in in_rack and site.name not in taken])
                > 1
            ):
                return min(fit[:2], key=lambda site: site.fullness)
        for level in sorted({in_rack[rack] for rack in self._racks}):
            racks = (sites for rack, sites in self._racks.items() if in_rack[rack] == level)
            free = [site for sites in racks for site in sites if site.name not in taken]
            if free:
                return min(self._rng.sample(free, min(2, len(free))), key=lambda site: site.fullness)
        return None


def surplus(holders: Sequence[SiteT]) -> SiteT:
    """The replica that is missed least: on the fullest node of the racks that have the most."""
    in_rack = Counter(site.rack for site in holders)
    return max(holders, key=lambda site: (in_rack[site.rack], site.fullness))
