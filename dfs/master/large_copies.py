"""Makes a large copy or snapshot in many small operations, so that other changes go on between them.

One read transaction is the copy's point in time. Its rows are grafted into a hold's folder, which expires
if this master dies; the client's own batch then moves the finished copy into place, all at once. The source
may change meanwhile. Only the collector frees a chunk that a file has referred to, so only it has to wait.
"""

import secrets
from collections import Counter
from collections.abc import Iterable, Iterator

from dfs import paths
from dfs.master.committer import Committer, now_ms
from dfs.master.state.cloning import Cloner, source_of
from dfs.master.state.store import Transaction
from dfs.master.state.tree import Tree
from dfs.proto import master_pb2 as pb
from dfs.proto.store_pb2 import Change, Graft, Grafted, Inode, Operation
from dfs.units import KIB

MOST_ROWS_AT_ONCE = 20_000
_PART_BYTES = 256 * KIB
_ROW_OVERHEAD_BYTES = 32
_NUMBERS_AT_ONCE = 10_000
_HOLD_MS = 120_000
_COPYING = {"copy", "pin", "keep_hold"}


def only_copies(batch: pb.Batch) -> bool:
    return all(mutation.WhichOneof("kind") in _COPYING for mutation in batch.mutations)


def feeds_itself(batch: pb.Batch) -> bool:
    """Whether the batch changes what it copies, so that the copies cannot be made ahead of it."""
    sources = [source for source in map(source_of, batch.mutations) if source]
    targets = [mutation.copy.target for mutation in batch.mutations if mutation.copy.target]
    return _any_within(sources, targets) or (len(sources) > 1 and _any_within(targets, sources))


class Stage:
    def __init__(self, committer: Committer) -> None:
        self._committer = committer
        self._hold = pb.KeepHold(name=f"copy-{secrets.token_hex(8)}", ttl_ms=_HOLD_MS)
        self._part = Graft()
        self._part_bytes = 0
        self._references: Counter[tuple[int, int]] = Counter()
        self._numbers = self._draw_numbers()

    def fill(self, view: Transaction, change: Change) -> None:
        """Stage the copies of a batch whose sources have no open chunk, and note in the change where."""
        tree, batch = Tree(view), change.batch
        maker = Inode(modified_ms=now_ms(), owner=batch.owner, group=batch.group)
        # A source that is named twice is staged for its first mutation.
        done = {""}
        for mutation in batch.mutations:
            source, top_id = source_of(mutation), 0
            paths.check(source or "/")
            if source not in done and (original := tree.find(source)):
                keeps_attributes = mutation.HasField("pin") or mutation.copy.snapshot
                cloner = Cloner(tree, self._numbers.__next__, None if keeps_attributes else maker)
                top = cloner.top(original)
                self._part.tops.append(top)
                self._count(top.ByteSize(), top.first_extent.chunk_id, top.replication)
                for table, key, value, chunk_id, replication in cloner.rows(original, top_id := top.id):
                    rows = getattr(self._part, table)
                    rows.keys.append(key)
                    rows.values.append(value)
                    self._count(len(key) + len(value), chunk_id, replication)
            done.add(source)
            change.staged_ids.append(top_id)
        self._send()
        change.stage = self._hold.name

    def release(self) -> None:
        batch = pb.Batch(mutations=[pb.Mutation(release_hold=pb.ReleaseHold(name=self._hold.name))])
        self._committer.commit(Operation(change=Change(batch=batch)))

    def _count(self, row_bytes: int, chunk_id: int, replication: int) -> None:
        self._references[chunk_id, replication] += 1
        self._part_bytes += row_bytes + _ROW_OVERHEAD_BYTES
        if self._part_bytes >= _PART_BYTES:
            self._send()

    def _send(self) -> None:
        for (chunk_id, replication), count in self._references.items():
            if chunk_id:
                self._part.references.add(chunk_id=chunk_id, replication=replication, count=count)
        self._graft(self._part)
        self._part, self._part_bytes, self._references = Graft(), 0, Counter()

    def _draw_numbers(self) -> Iterator[int]:
        while True:
            first = self._graft(Graft(numbers_wanted=_NUMBERS_AT_ONCE)).first_number
            yield from range(first, first + _NUMBERS_AT_ONCE)

    def _graft(self, part: Graft) -> Grafted:
        part.hold.CopyFrom(self._hold)
        reply = self._committer.commit(Operation(graft=part))
        self._hold.must_exist = True
        return Grafted.FromString(reply)


def _any_within(many: Iterable[str], folders: Iterable[str]) -> bool:
    tops = set(folders)
    for path in many:
        while path not in tops and path != "/":
            path = paths.parent(path)
        if path in tops:
            return True
    return False
