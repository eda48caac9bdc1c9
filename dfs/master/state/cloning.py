"""Copying a file or tree: new rows that refer to the same chunks.

A small copy is made in the operation that asks for it. A large one would hold up every other change, so the
leader stages it first, in a hold's folder (`dfs/master/large_copies.py`), and the operation only moves it.
"""

import copy
from collections import Counter
from collections.abc import Callable, Iterator
from itertools import islice

from dfs import paths
from dfs.master.state import holds
from dfs.master.state.edit import Edit, upload_gone
from dfs.master.state.store import key_of
from dfs.master.state.tree import Entry, Tree
from dfs.proto.master_pb2 import Mutation
from dfs.proto.store_pb2 import Change, Graft, Grafted, Inode

# The table, key and value; then the chunk that the row refers to, or 0, and its file's replication.
Row = tuple[str, bytes, bytes, int, int]


class MustStage(Exception):
    """Not an outcome: the operation has to be sent again once its copies are staged."""


def source_of(mutation: Mutation) -> str:
    """What a mutation copies, if anything."""
    return mutation.copy.source or mutation.pin.path


def staged_path(hold: str, inode_id: int) -> str:
    return paths.join(paths.hold_folder(hold), str(inode_id))


class Cloner:
    """With a `maker`, copies take its times and owners; without, they keep the originals'."""

    def __init__(self, tree: Tree, next_number: Callable[[], int], maker: Inode | None) -> None:
        self._tree = tree
        self._next_number = next_number
        self._maker = maker

    def top(self, original: Entry) -> Inode:
        return self._renew(copy.copy(original.inode))

    def rows(self, original: Entry, top_id: int) -> Iterator[Row]:
        """All of the copy but its top's own row. A row comes after the one that it belongs to."""
        if not original.inode.is_folder:
            yield from self._later_extents(original.inode.id, top_id, original.inode.replication)
            return
        copy_keys = {key_of(original.inode.id): key_of(top_id)}
        for entry in self._tree.walk(original):
            inode, key = entry.inode, entry.key
            old_id, first = inode.id, inode.first_extent
            # The walk still needs a folder's old id.
            inode = self._renew(copy.copy(inode) if inode.is_folder else inode)
            if inode.is_folder:
                copy_keys[key_of(old_id)] = key_of(inode.id)
            value = inode.SerializeToString()
            yield "entries", copy_keys[key[:8]] + key[8:], value, first.chunk_id, inode.replication
            if first.length < inode.length:
                yield from self._later_extents(old_id, inode.id, inode.replication)

    def _later_extents(self, old_id: int, new_id: int, replication: int) -> Iterator[Row]:
        for start, extent in self._tree.later_extents(old_id, 0):
            key = key_of(new_id) + key_of(start + extent.length)
            yield "extents", key, extent.SerializeToString(), extent.chunk_id, replication

    def _renew(self, inode: Inode) -> Inode:
        inode.id, inode.open_chunk_id, inode.is_snapshot = self._next_number(), 0, False
        if maker := self._maker:
            inode.modified_ms = inode.accessed_ms = maker.modified_ms
            inode.owner, inode.group = maker.owner, maker.group
        return inode


def prepare(edit: Edit, change: Change, *, may_stage: bool) -> None:
    edit.copied_rows_left = change.most_copied_rows if may_stage and change.most_copied_rows else None
    for inode_id, mutation in zip(change.staged_ids, change.batch.mutations, strict=False):
        if inode_id:
            edit.staged[source_of(mutation)] = staged_path(change.stage, inode_id)


def clone(edit: Edit, original: Entry, *, keep_attributes: bool) -> Inode:
    """A copy that has no name yet, so it may then be linked inside the original."""
    if path := edit.staged.pop(original.path, None):
        holds.require_for_path(edit, path)
        # An earlier mutation with the same source may have taken it.
        if staged := edit.tree.find(path):
            edit.tree.unlink(staged, edit.now_ms)
            return staged.inode
    if edit.copied_rows_left is not None and original.inode.children > edit.copied_rows_left:
        raise MustStage  # Known without copying any.
    maker = None if keep_attributes else Inode(modified_ms=edit.now_ms, owner=edit.owner, group=edit.group)
    cloner = Cloner(edit.tree, edit.transaction.next_number, maker)
    top = cloner.top(original)
    rows = cloner.rows(original, top.id)
    references, put = [(top.first_extent.chunk_id, top.replication)], edit.transaction.put
    for table, key, value, chunk_id, replication in islice(rows, edit.copied_rows_left):
        put(table, key, value)
        references.append((chunk_id, replication))
    if edit.copied_rows_left is not None:
        if next(rows, None):
            raise MustStage
        edit.copied_rows_left -= len(references) - 1
    for (chunk_id, replication), count in Counter(references).items():
        if chunk_id:
            edit.chunks.refer(chunk_id, replication, count)
    return top


def graft(edit: Edit, part: Graft) -> Grafted:
    holds.keep(edit, part.hold)
    for top in part.tops:
        path = staged_path(part.hold.name, top.id)
        edit.make_parents(path)
        edit.tree.link(path, top, edit.now_ms)
    for table, rows in (("entries", part.entries), ("extents", part.extents)):
        for key, value in zip(rows.keys, rows.values, strict=True):
            edit.transaction.put(table, key, value)
    for reference in part.references:
        if edit.chunks.get(reference.chunk_id) is None:
            raise upload_gone("a copy")
        edit.chunks.refer(reference.chunk_id, reference.replication, reference.count)
    header = edit.transaction.header
    header.next_number += part.numbers_wanted
    return Grafted(first_number=header.next_number - part.numbers_wanted)
