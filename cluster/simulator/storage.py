"""The simulated filesystem: chunks placed by the real placement code, and read from the nearest replica."""

import random
from collections.abc import Collection, Sequence

from cluster.simulator.scenario import CHUNK_BYTES, INPUT_REPLICAS
from dfs.errors import RackwiseError
from dfs.master.placement import Placer, Site
from mapred.scheduler import InputExtent, InputFile, Place

_DISK_BYTES = 2 * 160 * 10**9


class Storage:
    """Machines are known by number here; the name of a node or a rack is its number as text."""

    def __init__(self, rack_of: Sequence[int], rng: random.Random) -> None:
        self.down: frozenset[int] = frozenset()
        self._rack_of = rack_of
        self._rng = rng
        self._sites = [Site(str(machine), str(rack), 0, _DISK_BYTES) for machine, rack in enumerate(rack_of)]
        self._placer = Placer(self._sites, rng)

    def set_down(self, machines: Collection[int]) -> None:
        self.down = frozenset(machines)
        self._placer = Placer((site for site in self._sites if int(site.name) not in self.down), self._rng)

    def create_input(self, chunks: int) -> InputFile:
        """A file written from outside the cluster."""
        chains = (self._place(CHUNK_BYTES, INPUT_REPLICAS, "") for _ in range(chunks))
        return InputFile(
            [InputExtent(CHUNK_BYTES, tuple(Place(s.name, s.rack) for s in chain)) for chain in chains]
        )

    def chain(self, size_bytes: float, replicas: int, writer: int) -> list[int]:
        return [int(site.name) for site in self._place(int(size_bytes), replicas, str(writer))]

    def nearest(self, replicas: Sequence[str], reader: int) -> int:
        alive = [machine for machine in map(int, replicas) if machine not in self.down]
        if reader in alive:
            return reader
        if not alive:
            raise RackwiseError("every replica of an input chunk is on a killed rack; kill fewer racks")
        return self._rng.choice([m for m in alive if self._rack_of[m] == self._rack_of[reader]] or alive)

    def _place(self, size_bytes: int, replicas: int, writer: str) -> list[Site]:
        chain = self._placer.chain(replicas, writer)
        for site in chain:
            site.used_bytes += size_bytes
        return chain
