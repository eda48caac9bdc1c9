"""Cutting a step's input into splits, one for each map task.

The splits, in order, cover every byte of every file once, in input order (J2, J4). They are byte ranges:
which records belong to a range is the input format's business.
"""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import accumulate, chain, repeat
from operator import attrgetter
from typing import NamedTuple

from dfs.units import MIB

# Below this, starting a task costs more than running the work in parallel gains.
MIN_SPLIT_BYTES = MIB
# From this size on, a split ends rather than take in bytes that lie on other nodes.
WORTH_LOCALITY_BYTES = 8 * MIB
# Bounds the message that describes a task, however small the files are.
MAX_SPLIT_PIECES = 4000

_LENGTH, _REPLICAS = attrgetter("length_bytes"), attrgetter("replicas")


class Place(NamedTuple):
    node: str
    rack: str


class InputExtent(NamedTuple):
    length_bytes: int
    replicas: tuple[Place, ...]


class InputFile(NamedTuple):
    extents: Sequence[InputExtent]
    splittable: bool = True
    # Given, it stands for several small files of these sizes, which are then planned at the cost of one.
    sizes_bytes: Sequence[int] = ()


class Piece(NamedTuple):
    """Bytes [start, end) of the file at this index of the input. An empty file is an empty piece."""

    file: int
    start: int
    end: int


@dataclass(frozen=True, slots=True)
class Split:
    """A contiguous range of the input, with the nodes and racks that each hold at least half of it."""

    pieces: tuple[Piece, ...]
    nodes: tuple[str, ...] = ()
    racks: tuple[str, ...] = ()

    @property
    def size_bytes(self) -> int:
        return sum(piece.end - piece.start for piece in self.pieces)


class _Part(NamedTuple):
    """Pieces that are parted no further, and where their bytes are."""

    pieces: Sequence[Piece]
    extents: Sequence[InputExtent]


def plan_splits(files: Sequence[InputFile], slots: int, max_split_bytes: int = 64 * MIB) -> list[Split]:
    """Splits for `files`, enough to give `slots` tasks work if the input is large enough.

    `max_split_bytes` is the cluster's chunk size, or the user's choice. Only an unsplittable file exceeds it.
    """
    total_bytes = sum(extent.length_bytes for file in files for extent in file.extents)
    target_bytes = min(max_split_bytes, max(MIN_SPLIT_BYTES, -(-total_bytes // max(1, slots))))
    indexes = accumulate((len(file.sizes_bytes) or 1 for file in files), initial=0)
    parts = chain.from_iterable(map(_cut, indexes, files, repeat(target_bytes)))
    return [_join(group) for group in _pack(parts, target_bytes)]


def _cut(index: int, file: InputFile, target_bytes: int) -> Iterator[_Part]:
    if sizes_bytes := file.sizes_bytes:
        yield _Part([Piece(number, 0, size) for number, size in enumerate(sizes_bytes, index)], file.extents)
        return
    size_bytes = sum(map(_LENGTH, file.extents))
    if not file.splittable or not size_bytes or (size_bytes <= target_bytes and len(file.extents) == 1):
        yield _Part([Piece(index, 0, size_bytes)], file.extents)
        return
    offset = 0
    for length_bytes, replicas in file.extents:
        count = -(-length_bytes // target_bytes)
        for number in range(count):
            start, end = length_bytes * number // count, length_bytes * (number + 1) // count
            yield _Part([Piece(index, offset + start, offset + end)], [InputExtent(end - start, replicas)])
        offset += length_bytes


def _pack(parts: Iterable[_Part], target_bytes: int) -> Iterator[list[_Part]]:
    group: list[_Part] = []
    group_bytes = 0
    holders: frozenset[Place] = frozenset()
    for part in parts:
        size_bytes = sum(map(_LENGTH, part.extents))
        places = frozenset().union(*map(_REPLICAS, part.extents))
        too_large = group_bytes + size_bytes > target_bytes
        elsewhere = group_bytes >= WORTH_LOCALITY_BYTES and holders.isdisjoint(places)
        too_many = bool(group) and part.pieces[-1].file - group[0].pieces[0].file >= MAX_SPLIT_PIECES
        if too_many or (group_bytes and size_bytes and (too_large or elsewhere)):
            yield group
            group, group_bytes = [], 0
        if size_bytes:
            holders = holders & places if group_bytes else places
        group.append(part)
        group_bytes += size_bytes
    if group:
        yield group


def _join(parts: Sequence[_Part]) -> Split:
    pieces: list[Piece] = []
    for more, _ in parts:
        if pieces and pieces[-1].file == more[0].file:
            pieces[-1] = pieces[-1]._replace(end=more[0].end)
        else:
            pieces += more
    return _place(pieces, (extent for part in parts for extent in part.extents))


def _place(pieces: Iterable[Piece], extents: Iterable[InputExtent]) -> Split:
    """The split of `pieces`, whose bytes are `extents`."""
    # Thousands of small files lie on the same few sets of nodes.
    by_replicas: dict[tuple[Place, ...], int] = {}
    for length_bytes, replicas in extents:
        by_replicas[replicas] = by_replicas.get(replicas, 0) + length_bytes
    node_bytes: Counter[str] = Counter()
    rack_bytes: Counter[str] = Counter()
    total_bytes = sum(by_replicas.values())
    for replicas, length_bytes in by_replicas.items():
        for place in replicas:
            node_bytes[place.node] += length_bytes
        for rack in dict.fromkeys(place.rack for place in replicas):
            rack_bytes[rack] += length_bytes
    nodes, racks = (
        tuple(name for name, held_bytes in held.most_common() if 2 * held_bytes >= total_bytes)
        for held in (node_bytes, rack_bytes)
    )
    return Split(tuple(pieces), nodes, racks)
