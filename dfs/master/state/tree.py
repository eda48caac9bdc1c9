"""The tree of names, and each file's extents.

An entry's key is its parent's id and its name, so moving a tree of any size rewrites one row. The trash and
the doomed, which wait to be collected, are trees under two parents that no path reaches.
"""

import errno
from collections.abc import Iterator
from dataclasses import dataclass

from dfs import paths
from dfs.errors import path_error
from dfs.master.state.store import Transaction, key_of, number_at_end
from dfs.proto.master_pb2 import Extent
from dfs.proto.store_pb2 import Inode

ROOT_KEY = key_of(0)
ROOT_ID = 1
TRASH_ID = 2
DOOMED_ID = 3
FIRST_FREE_NUMBER = 16


@dataclass(slots=True)
class Entry:
    key: bytes
    path: str
    inode: Inode


def entry_key(parent_id: int, name: str) -> bytes:
    return key_of(parent_id) + name.encode()


class Tree:
    """Folders on the way to a path are cached, and their new times and counts written by `flush`."""

    def __init__(self, transaction: Transaction) -> None:
        self._transaction = transaction
        self._folders: dict[str, Entry] = {}
        self._touched: dict[str, Entry] = {}

    def find(self, path: str) -> Entry | None:
        if cached := self._folders.get(path):
            return cached
        if path == "/":
            entry = self._load(ROOT_KEY, path)
        else:
            folder_path, name = paths.split(path)
            folder = self._folders.get(folder_path) or self.find(folder_path)
            entry = self.child(folder, name) if folder and folder.inode.is_folder else None
        if entry and entry.inode.is_folder:
            self._folders[path] = entry
        return entry

    def require(self, path: str) -> Entry:
        entry = self.find(path)
        if entry is None:
            raise path_error(errno.ENOENT, path)
        return entry

    def require_file(self, path: str) -> Entry:
        entry = self.require(path)
        if entry.inode.is_folder:
            raise path_error(errno.EISDIR, path)
        return entry

    def child(self, folder: Entry, name: str) -> Entry | None:
        return self._load(entry_key(folder.inode.id, name), paths.join(folder.path, name))

    def children(self, folder: Entry, *, prefix: str = "", after: str = "") -> Iterator[Entry]:
        self.flush()
        start = entry_key(folder.inode.id, after) + b"\0"
        base = paths.join(folder.path, "")
        for key, stored in self._transaction.scan("entries", entry_key(folder.inode.id, prefix), start):
            path = base + key[8:].decode()
            if path != paths.RESERVED:
                yield Entry(key, path, Inode.FromString(stored))

    def walk(self, top: Entry, *, prefix: str = "", after: str = "") -> Iterator[Entry]:
        """All under a folder, depth first. `after` is a path under it; `prefix` filters the first level."""
        pending = self._resume(top, prefix, after) if after else [self.children(top, prefix=prefix)]
        while pending:
            entry = next(pending[-1], None)
            if entry is None:
                pending.pop()
                continue
            yield entry
            if entry.inode.children:
                pending.append(self.children(entry))

    def subtree(self, top: Entry) -> Iterator[Entry]:
        yield top
        if top.inode.is_folder:
            yield from self.walk(top)

    def hidden(self, parent_id: int, first_number: int = 0) -> Iterator[Entry]:
        """The tops of the trash or of the doomed, in the order of their numbers."""
        prefix = key_of(parent_id)
        for key, stored in self._transaction.scan("entries", prefix, prefix + key_of(first_number)):
            inode = Inode.FromString(stored)
            yield Entry(key, inode.removed_from or "?", inode)

    def hidden_entry(self, parent_id: int, number: int, path: str) -> Entry | None:
        return self._load(key_of(parent_id) + key_of(number), path)

    def extents(self, inode: Inode, offset: int = 0) -> Iterator[tuple[int, Extent]]:
        """Each extent that ends after `offset`, with its own offset in the file."""
        if offset < inode.first_extent.length:
            yield 0, inode.first_extent
        if inode.first_extent.length < inode.length:
            yield from self.later_extents(inode.id, offset)

    def later_extents(self, file_id: int, offset: int) -> Iterator[tuple[int, Extent]]:
        """`extents` without the file's first, for which no name is needed."""
        prefix = key_of(file_id)
        for key, stored in self._transaction.scan("extents", prefix, prefix + key_of(offset + 1)):
            extent = Extent.FromString(stored)
            yield number_at_end(key) - extent.length, extent

    def add_extent(self, inode: Inode, extent: Extent) -> None:
        """Lengthen a file. The caller counts the reference and saves the inode."""
        if inode.length:
            key = key_of(inode.id) + key_of(inode.length + extent.length)
            self._transaction.put("extents", key, extent.SerializeToString())
        else:
            inode.first_extent.CopyFrom(extent)
        inode.length += extent.length

    def link(self, path: str, inode: Inode, now_ms: int) -> Entry:
        """Give an inode a name that is free, in a folder that exists."""
        folder_path, name = paths.split(path)
        folder = self._touch(folder_path, now_ms)
        folder.inode.children += 1
        entry = Entry(entry_key(folder.inode.id, name), path, inode)
        self.put(entry.key, inode)
        return entry

    def unlink(self, entry: Entry, now_ms: int) -> None:
        self._touch(paths.parent(entry.path), now_ms).inode.children -= 1
        if entry.inode.is_folder:
            self.flush()
            self._folders.clear()
        self.delete(entry.key)

    def save(self, entry: Entry) -> None:
        if entry.inode.is_folder:
            self._folders[entry.path] = entry
            self._touched.pop(entry.path, None)
        self.put(entry.key, entry.inode)

    def put(self, key: bytes, inode: Inode) -> None:
        """Write a row and no more: for trees that no path reaches."""
        self._transaction.put("entries", key, inode.SerializeToString())

    def delete(self, key: bytes) -> None:
        self._transaction.delete("entries", key)

    def doom(self, inode: Inode) -> None:
        """Hand an unlinked file or tree to the collector."""
        self.put(key_of(DOOMED_ID) + key_of(inode.id), inode)

    def flush(self) -> None:
        while self._touched:
            _, folder = self._touched.popitem()
            self.put(folder.key, folder.inode)

    def _touch(self, path: str, now_ms: int) -> Entry:
        folder = self._touched.get(path)
        if folder is None:
            folder = self._touched[path] = self.require(path)
            folder.inode.modified_ms = now_ms
        return folder

    def _load(self, key: bytes, path: str) -> Entry | None:
        stored = self._transaction.get("entries", key)
        return None if stored is None else Entry(key, path, Inode.FromString(stored))

    def _resume(self, top: Entry, prefix: str, after: str) -> list[Iterator[Entry]]:
        pending: list[Iterator[Entry]] = []
        folder: Entry | None = top
        for name in after.removeprefix(paths.join(top.path, "")).split("/"):
            if folder is None:
                break
            pending.append(self.children(folder, prefix="" if pending else prefix, after=name))
            folder = self.child(folder, name)
        if folder:
            pending.append(self.children(folder))
        return pending
