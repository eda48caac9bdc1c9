"""What each mutation of a batch does. An exception undoes it, so a check may come after a write."""

import errno
from collections.abc import Callable, Iterator
from typing import Any

from dfs import paths
from dfs.errors import Conflict, InvalidRequest, path_error
from dfs.master.state import cloning, holds, trash
from dfs.master.state.edit import Edit, upload_gone
from dfs.master.state.tree import Entry
from dfs.proto import master_pb2 as pb
from dfs.proto.store_pb2 import Inode


def run(edit: Edit, mutation: pb.Mutation) -> None:
    kind = mutation.WhichOneof("kind")
    if kind is None:
        raise InvalidRequest("This master does not know one of the batch's mutations; upgrade it.")
    _HANDLERS[kind](edit, getattr(mutation, kind))


def paths_to_seal(mutation: pb.Mutation) -> Iterator[str]:
    """The files and trees that must have no open chunk when the mutation runs (F5)."""
    match mutation.WhichOneof("kind"):
        case "create_file" if mutation.create_file.overwrite:
            yield mutation.create_file.path
        case "rename" | "copy" as kind:
            change = getattr(mutation, kind)
            yield change.source
            if change.overwrite:
                yield change.target
        case "remove" | "restore" | "pin" | "extend_file" as kind:
            yield getattr(mutation, kind).path
        case "concatenate":
            yield mutation.concatenate.path
            yield from mutation.concatenate.sources
        case "set_attributes" if mutation.set_attributes.attributes.HasField("replication"):
            yield mutation.set_attributes.path


def _require(edit: Edit, change: pb.Require) -> None:
    entry = edit.tree.find(_checked(change.path))
    if (entry.inode.id if entry else 0) != change.id:
        fate = "no longer exists" if entry is None else "has been replaced" if change.id else "exists"
        raise Conflict(f"{change.path} {fate}.")


def _make_folder(edit: Edit, change: pb.MakeFolder) -> None:
    present = edit.tree.find(_checked(change.path))
    if present and present.inode.is_folder and change.exist_ok:
        return
    inode = edit.new_inode(is_folder=True)
    edit.set_attributes(inode, change.attributes)
    _install(edit, change.path, inode, parents=change.parents)


def _create_file(edit: Edit, change: pb.CreateFile) -> None:
    path = _checked(change.path)
    inode = edit.new_inode(is_folder=False)
    if change.HasField("attributes"):
        edit.set_attributes(inode, change.attributes)
    for extent in change.extents:
        edit.add_uploaded(inode, extent, path)
    _install(edit, path, inode, parents=True, overwrite=change.overwrite, skip_trash=change.skip_trash)


def _extend_file(edit: Edit, change: pb.ExtendFile) -> None:
    file = edit.tree.require_file(_checked(change.path))
    for extent in change.extents:
        edit.add_uploaded(file.inode, extent, file.path)
    edit.mark_grown(file)


def _concatenate(edit: Edit, change: pb.Concatenate) -> None:
    file = edit.tree.require_file(_checked(change.path))
    for path in change.sources:
        if path == file.path:
            raise path_error(errno.EINVAL, path, "A file cannot be added to itself")
        source = edit.tree.require_file(_checked(path))
        for _, extent in edit.tree.extents(source.inode):
            edit.add_extent(file.inode, extent)
        trash.discard(edit, source, skip_trash=True)
    edit.mark_grown(file)


def _rename(edit: Edit, change: pb.Rename) -> None:
    source, target = edit.tree.require(_checked(change.source)), _checked(change.target)
    if source.path == target:
        return
    if source.inode.is_folder and paths.is_within(target, source.path):
        raise path_error(errno.EINVAL, target, f"Cannot move {source.path} into itself")
    if (change.overwrite or change.merge) and paths.covers(target, source.path):
        raise path_error(errno.EINVAL, target, f"Cannot replace a folder with {source.path}, which it holds")
    if paths.is_within(target, source.path):
        raise path_error(errno.ENOTDIR, source.path)
    _move(edit, source, target, change)


def _move(edit: Edit, source: Entry, target: str, change: pb.Rename) -> None:
    present = edit.tree.find(target) if change.merge and source.inode.is_folder else None
    if present and present.inode.is_folder:
        for child in list(edit.tree.children(source)):
            _move(edit, child, _checked(paths.join(target, paths.name(child.path))), change)
        trash.discard(edit, edit.tree.require(source.path), skip_trash=True)
        return
    trash.unlink(edit, source)
    _install(
        edit,
        target,
        source.inode,
        parents=change.parents,
        overwrite=change.overwrite,
        skip_trash=change.skip_trash,
    )


def _remove(edit: Edit, change: pb.Remove) -> None:
    if change.missing_ok and edit.tree.find(_checked(change.path)) is None:
        return
    entry = edit.tree.require(_checked(change.path))
    if entry.inode.children and not change.recursive:
        raise path_error(errno.ENOTEMPTY, change.path)
    trash.discard(edit, entry, skip_trash=change.skip_trash)


def _copy(edit: Edit, change: pb.Copy) -> None:
    source, target = edit.tree.require(_checked(change.source)), _checked(change.target)
    if not change.overwrite and edit.tree.find(target):
        raise path_error(errno.EEXIST, target)
    copy = cloning.clone(edit, source, keep_attributes=change.snapshot)
    copy.is_snapshot = change.snapshot
    _install(
        edit, target, copy, parents=change.parents, overwrite=change.overwrite, skip_trash=change.skip_trash
    )


def _set_attributes(edit: Edit, change: pb.SetAttributes) -> None:
    top = edit.tree.require(_checked(change.path))
    for entry in edit.tree.subtree(top) if change.recursive else [top]:
        edit.set_attributes(entry.inode, change.attributes)
        edit.tree.save(entry)


def _restore(edit: Edit, change: pb.Restore) -> None:
    trash.restore(edit, _checked(change.path))


def _empty_trash(edit: Edit, _: pb.EmptyTrash) -> None:
    edit.transaction.header.trash_floor = edit.transaction.next_number()


def _release_hold(edit: Edit, change: pb.ReleaseHold) -> None:
    if change.chunk_ids:
        holds.release_chunks(edit, change.name, change.chunk_ids)
    else:
        holds.release(edit, change.name)


def _pin(edit: Edit, change: pb.Pin) -> None:
    """Folders that only lead to earlier pins are filled in; a pinned tree is marked, and never added to."""
    holds.require(edit, change.hold)
    if paths.covers(_checked(change.path), paths.hold_folder(change.hold)):
        raise path_error(errno.EINVAL, change.path, "A hold cannot pin its own folder")
    if _is_pinned(edit, change.hold, change.path):
        return
    pending = [edit.tree.require(change.path)]
    while pending:
        source = pending.pop()
        target = _checked(paths.pinned(change.hold, source.path))
        present = edit.tree.find(target)
        if present is None:
            copy = cloning.clone(edit, source, keep_attributes=True)
            copy.is_snapshot = True
            _install(edit, target, copy, parents=True)
        elif not present.inode.is_snapshot:
            pending += edit.tree.children(source)
            present.inode.is_snapshot = True
            edit.tree.save(present)


def _is_pinned(edit: Edit, hold: str, path: str) -> bool:
    target = _checked(paths.pinned(hold, path))
    while target != paths.HOLDS:
        if (entry := edit.tree.find(target)) and entry.inode.is_snapshot:
            return True
        target = paths.parent(target)
    return False


def _finish_chunk(edit: Edit, change: pb.FinishChunk) -> None:
    chunk = edit.chunks.get(change.chunk_id)
    if chunk is None:
        raise upload_gone(f"chunk {change.chunk_id:016x}")
    if chunk.sealed and chunk.length == change.length:
        return
    if chunk.sealed or chunk.open_path:
        raise Conflict(f"Chunk {change.chunk_id:016x} is not an unfinished chunk of an upload.")
    if len(set(change.nodes)) < fewest_copies(chunk.replication):
        raise InvalidRequest(f"Chunk {change.chunk_id:016x} is on too few nodes to be acknowledged.")
    edit.chunks.seal(change.chunk_id, change.length)


def fewest_copies(replication: int) -> int:
    """Nothing is acknowledged on fewer (F1)."""
    return min(2, replication)


def _install(
    edit: Edit, path: str, inode: Inode, *, parents: bool, overwrite: bool = False, skip_trash: bool = False
) -> None:
    holds.require_for_path(edit, path)
    if present := edit.tree.find(path):
        if not overwrite:
            raise path_error(errno.EEXIST, path)
        if present.inode.is_folder != inode.is_folder:
            raise path_error(errno.EISDIR if present.inode.is_folder else errno.ENOTDIR, path)
        trash.discard(edit, present, skip_trash=skip_trash)
    elif parents:
        edit.make_parents(path)
    else:
        edit.require_parent(path)
    edit.tree.link(path, inode, edit.now_ms)


def _checked(path: str) -> str:
    paths.check(path)
    return path


_HANDLERS: dict[str, Callable[[Edit, Any], None]] = {
    "require": _require,
    "make_folder": _make_folder,
    "create_file": _create_file,
    "extend_file": _extend_file,
    "concatenate": _concatenate,
    "rename": _rename,
    "remove": _remove,
    "copy": _copy,
    "set_attributes": _set_attributes,
    "restore": _restore,
    "empty_trash": _empty_trash,
    "keep_hold": holds.keep,
    "release_hold": _release_hold,
    "pin": _pin,
    "finish_chunk": _finish_chunk,
}
