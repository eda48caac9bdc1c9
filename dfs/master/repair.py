"""What to do about one sealed chunk, given where its replicas are. Pure.

A replica on a suspect node, or on one in maintenance, is expected back and is not replaced, unless the chunk
is down to one. Nothing is deleted until as many whole replicas as are wanted sit on nodes that are up and
staying.
"""

from collections.abc import Collection, Iterable
from dataclasses import dataclass, field

from dfs.master.membership import Node, State
from dfs.master.placement import Crowding, Site, surplus
from dfs.master.state.mutations import fewest_copies

# Nodes count as even when their fullness differs by less than this share of the fuller one's.
_EVEN = 0.03


@dataclass(slots=True)
class Layout:
    wanted: int
    whole: list[Node]
    damaged: list[Node]

    @property
    def readable(self) -> list[Node]:
        return [node for node in self.whole if node.is_up]

    @property
    def staying(self) -> list[Node]:
        return [node for node in self.whole if node.is_up and not node.record.draining]


@dataclass(slots=True)
class Plan:
    copy_beside: list[Node] | None = None
    """Make one more replica, placed with regard to these."""
    new_rack_only: bool = False
    delete: list[Node] = field(default_factory=list)


class OpenRacks:
    """The racks that take work. One that has no room for a chunk is, to that chunk, as good as down."""

    def __init__(self, nodes: Iterable[Node]) -> None:
        self.room_bytes: dict[str, int] = {}
        for node in nodes:
            if node.takes_work:
                self.room_bytes[node.rack] = max(node.free_bytes, self.room_bytes.get(node.rack, 0))
        self._least_room_bytes = min(self.room_bytes.values(), default=0)

    def with_room(self, length: int) -> Collection[str]:
        if length <= self._least_room_bytes:
            return self.room_bytes.keys()
        return [rack for rack, room_bytes in self.room_bytes.items() if room_bytes >= length]


def racks_of(sites: Iterable[Site]) -> set[str]:
    return {site.rack for site in sites}


def best_spread(wanted: int, holders: list[Node], open_racks: Collection[str]) -> int:
    """On how many racks a chunk could be, given the racks that can take a replica."""
    return wanted if len(open_racks) >= wanted else min(wanted, len(racks_of(holders).union(open_racks)))


def plan(layout: Layout, open_racks: Collection[str]) -> Plan:
    wanted, readable, staying = layout.wanted, layout.readable, layout.staying
    if not readable and not any(node.is_up for node in layout.damaged):
        return Plan()
    absent = [node for node in layout.whole if not node.is_up and not node.record.draining]
    resting = [node for node in absent if node.in_maintenance]
    expected = staying + [node for node in absent if node.in_maintenance or node.state is State.SUSPECT]
    if len(readable) < fewest_copies(wanted) and len(readable) + len(resting) < wanted:
        return Plan(copy_beside=readable)
    if len(expected) < wanted:
        return Plan(copy_beside=expected)
    if len(racks_of(expected)) < best_spread(wanted, expected, open_racks):
        return Plan(copy_beside=expected, new_rack_only=True)
    if len(staying) < wanted or len(racks_of(staying)) < min(wanted, len(racks_of(expected))):
        return Plan()
    kept = list(staying)
    while len(kept) > wanted:
        kept.remove(surplus(kept))
    return Plan(delete=[node for node in readable + layout.damaged if node.is_up and node not in kept])


def balancing_move(holders: list[Node], length: int, emptiest_first: list[Node]) -> tuple[Node, Node] | None:
    """A holder and an emptier node that should trade a replica, without narrowing the spread over racks."""
    for source in sorted(holders, key=lambda node: -node.fullness):
        others = Crowding(node for node in holders if node is not source)
        source_after = (source.used_bytes - length) / max(1, source.capacity_bytes)
        for target in emptiest_first:
            if target.fullness >= source.fullness * (1 - _EVEN):
                break
            fits = target not in holders and target.free_bytes >= length
            keeps_spread = others.at(target.rack) <= others.at(source.rack)
            if fits and keeps_spread and (target.used_bytes + length) / target.capacity_bytes <= source_after:
                return source, target
    return None
