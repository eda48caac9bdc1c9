"""What is removed or replaced waits here, whole, under a rising number and indexed by its old path."""

import errno
from collections.abc import Iterator

import xxhash

from dfs import paths
from dfs.errors import path_error
from dfs.master.state.edit import Edit
from dfs.master.state.store import key_of, number_at_end
from dfs.master.state.tree import TRASH_ID, Entry

_PERMANENT = ("/", paths.RESERVED, paths.HOLDS)


def discard(edit: Edit, entry: Entry, *, skip_trash: bool) -> None:
    unlink(edit, entry)
    if skip_trash or paths.is_reserved(entry.path):
        edit.tree.doom(entry.inode)
        return
    number = key_of(edit.transaction.next_number())
    entry.inode.removed_from, entry.inode.removed_ms = entry.path, edit.now_ms
    edit.tree.put(key_of(TRASH_ID) + number, entry.inode)
    edit.transaction.put("trash_paths", _path_key(entry.path) + number, b"")


def unlink(edit: Edit, entry: Entry) -> None:
    if entry.path in _PERMANENT:
        raise path_error(errno.EPERM, entry.path, "This folder cannot be moved, replaced or removed")
    edit.tree.unlink(entry, edit.now_ms)


def restore(edit: Edit, path: str) -> None:
    trail = max(_trails(edit, path), key=lambda trail: trail[0].key, default=None)
    if trail is None:
        raise path_error(errno.ENOENT, path, "Not in the trash; `dfs trash ls` shows what is")
    wanted = trail[-1]
    if len(trail) == 1:
        take_out(edit, wanted)
    else:
        folder = trail[-2]
        folder.inode.children -= 1
        edit.tree.put(folder.key, folder.inode)
        edit.tree.delete(wanted.key)
    if present := edit.tree.find(path):
        discard(edit, present, skip_trash=False)
    edit.make_parents(path)
    edit.tree.link(path, wanted.inode, edit.now_ms)


def take_out(edit: Edit, top: Entry) -> None:
    edit.tree.delete(top.key)
    edit.transaction.delete("trash_paths", _path_key(top.inode.removed_from) + top.key[8:])
    top.inode.removed_from, top.inode.removed_ms = "", 0


def _trails(edit: Edit, path: str) -> Iterator[list[Entry]]:
    """For the path and each folder above it, the way down to `path` in its latest removal that has one."""
    top_path = path
    while top_path != "/":
        numbers = [number_at_end(key) for key, _ in edit.transaction.scan("trash_paths", _path_key(top_path))]
        for number in reversed(numbers):
            if number >= edit.transaction.header.trash_floor and (
                trail := _trail(edit, edit.tree.hidden_entry(TRASH_ID, number, top_path), path)
            ):
                yield trail
                break
        top_path = paths.parent(top_path)


def _trail(edit: Edit, entry: Entry | None, path: str) -> list[Entry] | None:
    trail = []
    while entry:
        trail.append(entry)
        if entry.path == path:
            return trail
        entry = edit.tree.child(entry, path[len(entry.path) + 1 :].partition("/")[0])
    return None


def _path_key(path: str) -> bytes:
    return xxhash.xxh3_128_digest(path.encode())
