"""Disks, links and rack uplinks, and the flows that share them.

Each running attempt has one flow at a time. A flow loads some resources, each with a weight: the bytes that
cross the resource for each byte that the flow moves. Rates are shared out by filling: every flow rises by
its fair part of what is left of its tightest resource, round after round, so no resource is ever exceeded.

A reducer reads from every node that holds a run, and as it merges it can only advance as fast as the slowest
of them. So its node-to-node flows move in step, as one flow whose weight on each source is that source's
share of the runs. All reducers of a job have the same sources, so those weights are stored once.
Where their weights add up to less than one, together they still get one flow's part: a short read from a busy
disk is served as fast as any other.
"""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import pairwise

import numpy as np
from numpy.typing import NDArray

from cluster.simulator.scenario import Hardware

Floats = NDArray[np.float64]
Integers = NDArray[np.intp]

_UNLIMITED = 0
_MAX_ROUNDS = 12
_NEGLIGIBLE = 1e-6
_FULL = 1e-3


@dataclass(frozen=True, eq=False)
class Sources:
    """The load that one byte of shuffle puts on the disks, links and uplinks that it leaves by."""

    weights: Floats
    resources: Integers  # those with a weight

    def load(self, amount: float) -> Floats:
        """What shuffling `amount` puts on each of `resources`."""
        return self.weights[self.resources] * amount


@dataclass(frozen=True)
class Route:
    resources: Sequence[int]
    weights: Sequence[float] | float = 1.0
    sources: Sources | None = None


class Fabric:
    """Machines are numbered rack by rack. `speeds` scales the disks and link of each."""

    def __init__(self, hardware: Hardware, speeds: Floats) -> None:
        machines, racks = hardware.machines, len(hardware.rack_sizes)
        self.rack_of: list[int] = [rack for rack, size in enumerate(hardware.rack_sizes) for _ in range(size)]
        links, uplinks = speeds * hardware.link_bytes_per_s, np.full(racks, hardware.uplink_bytes_per_s)
        self.capacities = np.concatenate(
            [[np.inf], speeds * hardware.disk_bytes_per_s, links, links, uplinks, uplinks]
        )
        self._disk, self._send, self._receive, self._up = (1 + kind * machines for kind in range(4))
        self._down = self._up + racks

    def read(self, holder: int, reader: int) -> Route:
        return Route([self._disk + holder, *self._hop(holder, reader)])

    def write(self, chain: Sequence[int]) -> Route:
        hops = [resource for pair in pairwise(chain) for resource in self._hop(*pair)]
        return Route([*(self._disk + machine for machine in chain), *hops])

    def sources(self, runs: Iterable[tuple[int, float]]) -> Sources:
        """For runs given as (machine, bytes)."""
        machines, sizes = zip(*runs, strict=True)
        shares = np.bincount(machines, sizes, len(self.rack_of)) / sum(sizes)
        weights = np.zeros_like(self.capacities)
        weights[self._disk : self._send] = weights[self._send : self._receive] = shares
        weights[self._up : self._down] = np.bincount(self.rack_of, shares)
        return Sources(weights, np.flatnonzero(weights))

    def shuffle(self, sources: Sources, reader: int) -> Route:
        rack = self.rack_of[reader]
        send, up = self._send + reader, self._up + rack
        on_node, in_rack = sources.weights[send], sources.weights[up]
        # The negative weights take back what `sources` charges for bytes that stay in the node or the rack.
        resources = [self._receive + reader, self._down + rack, send, up]
        return Route(resources, [1 - on_node, 1 - in_rack, -on_node, -in_rack], sources)

    def _hop(self, sender: int, receiver: int) -> list[int]:
        if sender == receiver:
            return []
        hop = [self._send + sender, self._receive + receiver]
        if self.rack_of[sender] != self.rack_of[receiver]:
            hop += [self._up + self.rack_of[sender], self._down + self.rack_of[receiver]]
        return hop


class Flows:
    """A table of `count` flows, of which those with bytes left are active."""

    def __init__(self, capacities: Floats, count: int, max_chain: int) -> None:
        self.left_bytes = np.zeros(count)
        self.rates = np.zeros(count)
        self._capacities = capacities
        self._limits = np.zeros(count)
        # A remote read loads five resources; a chain, a disk for each replica and four for each hop.
        self._resources = np.full((max(5, 5 * max_chain - 4), count), _UNLIMITED, dtype=np.intp)
        self._weights = np.zeros(self._resources.shape)
        self._shuffling: dict[int, Sources] = {}
        self._stale = False

    def start(self, flow: int, route: Route, size_bytes: float, limit_bytes_per_s: float) -> None:
        self.stop(flow)
        length = len(route.resources)
        self._resources[:length, flow], self._resources[length:, flow] = route.resources, _UNLIMITED
        self._weights[:length, flow] = route.weights
        self.left_bytes[flow], self._limits[flow] = size_bytes, limit_bytes_per_s
        if route.sources:
            self._shuffling[flow] = route.sources

    def stop(self, flow: int) -> None:
        self.left_bytes[flow] = 0
        self._shuffling.pop(flow, None)
        self._stale = True

    def until_next_end_s(self) -> float:
        """Brings `rates` up to date."""
        if self._stale:
            self._share()
            self._stale = False
        moving = self.rates > 0
        return float((self.left_bytes[moving] / self.rates[moving]).min(initial=np.inf))

    def advance(self, seconds: float) -> tuple[Floats, list[int]]:
        """The bytes that each flow moved, and the flows that ended."""
        offered = self.rates * seconds
        ended = np.flatnonzero((self.left_bytes > 0) & (offered >= self.left_bytes * (1 - _NEGLIGIBLE)))
        moved = offered.copy()
        moved[ended] = self.left_bytes[ended]
        self.left_bytes -= moved
        return moved, ended.tolist()

    def _share(self) -> None:
        self.rates[:] = 0
        spare = self._capacities.copy()
        rising = np.flatnonzero(self.left_bytes)
        shuffles = self._flows_by_sources()
        for _ in range(_MAX_ROUNDS):
            if not rising.size:
                break
            rising = self._fill(rising, spare, shuffles)

    def _flows_by_sources(self) -> dict[Sources, NDArray[np.bool_]]:
        flows = np.fromiter(self._shuffling, dtype=np.intp)
        owners = np.fromiter(map(id, self._shuffling.values()), dtype=np.intp)
        masks = {
            sources: np.zeros(len(self.rates), dtype=np.bool_)
            for sources in dict.fromkeys(self._shuffling.values())
        }
        for sources, mask in masks.items():
            mask[flows[owners == id(sources)]] = True
        return masks

    def _fill(self, rising: Integers, spare: Floats, shuffles: dict[Sources, NDArray[np.bool_]]) -> Integers:
        """One round: raise the `rising` flows, take that from `spare`, and return those with room left."""
        resources, weights = self._resources.take(rising, axis=1), self._weights.take(rising, axis=1)
        groups = [(sources, mask[rising]) for sources, mask in shuffles.items() if mask[rising].any()]
        claims = np.bincount(resources.ravel(), weights.ravel(), len(spare)).astype(float)
        for sources, members in groups:
            claims[sources.resources] += np.maximum(1.0, sources.load(float(members.sum())))
        idle = claims < _NEGLIGIBLE
        fair_part = np.where(idle, np.inf, spare / np.where(idle, 1, claims))

        headroom = self._limits[rising] - self.rates[rising]
        gains = np.minimum(fair_part[resources].min(axis=0), headroom)
        for sources, members in groups:
            at_sources = fair_part[sources.resources] / np.minimum(1.0, sources.load(float(members.sum())))
            gains[members] = np.minimum(gains[members], at_sources.min())
            spare[sources.resources] -= sources.load(gains[members].sum())
        self.rates[rising] += gains
        spare -= np.bincount(resources.ravel(), (weights * gains).ravel(), len(spare))
        np.maximum(spare, 0, out=spare)

        full = ~idle & (spare < self._capacities * _FULL)
        stopped: NDArray[np.bool_] = full[resources].any(axis=0) | (gains >= headroom)
        for sources, members in groups:
            stopped[members] |= full[sources.resources].any()
        return rising[~stopped]
