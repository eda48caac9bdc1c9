"""Recounts the master's tables from scratch, and compares that with the counts that it keeps."""

from collections import Counter, defaultdict

from dfs.master.state.chunks import Chunks
from dfs.master.state.store import number_at_end
from dfs.master.state.tree import DOOMED_ID, TRASH_ID, Tree
from dfs.proto.master_pb2 import Extent
from dfs.proto.store_pb2 import Inode


def audit(view):
    rows = [(int.from_bytes(key[:8]), key[8:], Inode.FromString(row)) for key, row in view.scan("entries")]
    inodes = {inode.id: inode for _, _, inode in rows}
    assert len(inodes) == len(rows), "an id is used twice"
    assert {parent for parent, _, _ in rows} <= {0, TRASH_ID, DOOMED_ID, *inodes}, "an entry has no parent"
    children = Counter(parent for parent, name, _ in rows if (parent, name) != (1, b".rackwise"))
    doomed = {inode.id for parent, _, inode in rows if parent == DOOMED_ID}
    assert all(inode.children == children[i] for i, inode in inodes.items() if i not in doomed)
    assert view.count("trash_paths") == children[TRASH_ID]
    _audit_chunks(view, inodes)


def _audit_chunks(view, inodes):
    references = defaultdict(Counter)
    for inode in inodes.values():
        for chunk_id in filter(None, (inode.first_extent.chunk_id, inode.open_chunk_id)):
            references[chunk_id][inode.replication] += 1
    for key, row in view.scan("extents"):
        references[Extent.FromString(row).chunk_id][inodes[int.from_bytes(key[:8])].replication] += 1
    held = Counter(number_at_end(key) for key, _ in view.scan("held_chunks"))
    chunks = dict(Chunks(view).scan())
    assert set(chunks) == {*references, *held}
    for chunk_id, chunk in chunks.items():
        assert (dict(chunk.references), chunk.holds) == (references[chunk_id], held[chunk_id])
        assert not Chunks(view).has_tombstone(chunk_id)
        assert not chunk.open_path or Tree(view).require(chunk.open_path).inode.open_chunk_id == chunk_id
    assert sorted(Chunks(view).all_open()) == [i for i, chunk in chunks.items() if chunk.open_path]
