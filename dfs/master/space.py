"""`df`: the room on the disks, and what keeps each stored byte alive."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator

from dfs import paths
from dfs.master.fleet import Fleet
from dfs.master.state.chunks import Chunks
from dfs.master.state.store import Store, Transaction
from dfs.master.state.tree import TRASH_ID, Entry, Tree
from dfs.proto import master_pb2 as pb

# In the order in which they take the blame for a byte.
_FILES, _SNAPSHOTS, _HELD, _TRASH = range(4)


def measure(store: Store, fleet: Fleet) -> pb.Space:
    with fleet.lock:
        space = room((node.rack, node.disks) for node in fleet.members.nodes.values() if node.is_up)
    with store.read() as view:
        totals = _attribute(view)
        stored_bytes = 0
        for _, chunk in Chunks(view).scan():
            stored_bytes += chunk.length
            if not chunk.references:
                totals[_HELD] += chunk.length
    space.file_bytes, space.snapshot_bytes, space.held_bytes, space.trash_bytes = totals
    space.dead_bytes = stored_bytes - sum(totals)
    return space


def room(nodes: Iterable[tuple[str, Iterable[pb.DiskUsage]]]) -> pb.Space:
    """Of each node's rack and disks. A device that several share counts once."""
    space = pb.Space()
    lost_with_rack: Counter[str] = Counter()
    devices: dict[object, tuple[pb.DiskUsage, set[str]]] = {}
    for rack, disks in nodes:
        for disk in (disk for disk in disks if not disk.failed):
            space.used_bytes += disk.used_bytes
            lost_with_rack[rack] += disk.used_bytes
            devices.setdefault(disk.device or len(devices), (disk, set()))[1].add(rack)
    for disk, racks in devices.values():
        space.capacity_bytes += disk.capacity_bytes
        space.free_bytes += disk.free_bytes
        if len(racks) == 1:
            lost_with_rack[racks.pop()] += disk.free_bytes
    space.free_after_rack_loss_bytes = max(0, space.free_bytes - max(lost_with_rack.values(), default=0))
    return space


def _attribute(view: Transaction) -> list[int]:
    tree = Tree(view)
    ranges: defaultdict[int, list[tuple[int, int, int]]] = defaultdict(list)
    for keeper, entry in _keepers(view, tree):
        for _, extent in tree.extents(entry.inode):
            ranges[extent.chunk_id].append((extent.offset, extent.offset + extent.length, keeper))
    totals = [0, 0, 0, 0]
    for of_chunk in ranges.values():
        of_chunk.sort()
        counted = 0
        for keeper in sorted({keeper for _, _, keeper in of_chunk}):
            covered = _union_length([(start, end) for start, end, other in of_chunk if other <= keeper])
            totals[keeper] += covered - counted
            counted = covered
    return totals


def _keepers(view: Transaction, tree: Tree) -> Iterator[tuple[int, Entry]]:
    snapshot: str | None = None
    for entry in tree.walk(tree.require("/")):
        if snapshot is None or not paths.is_within(entry.path, snapshot):
            snapshot = entry.path if entry.inode.is_snapshot else None
        yield _FILES if snapshot is None else _SNAPSHOTS, entry
    for entry in tree.walk(tree.require(paths.RESERVED)):
        yield _HELD, entry
    for top in tree.hidden(TRASH_ID, view.header.trash_floor):
        for entry in tree.subtree(top):
            yield _TRASH, entry


def _union_length(sorted_ranges: list[tuple[int, int]]) -> int:
    length = reached = 0
    for start, end in sorted_ranges:
        length += max(0, end - max(start, reached))
        reached = max(reached, end)
    return length
