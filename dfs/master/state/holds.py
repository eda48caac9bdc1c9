"""Holds: named claims, with or without a time limit, on chunks and on a hidden folder."""

import re
from collections.abc import Iterable

from dfs import paths
from dfs.errors import Conflict, InvalidRequest
from dfs.master.state import trash
from dfs.master.state.edit import Edit
from dfs.master.state.store import key_of, number_at_end
from dfs.proto.master_pb2 import KeepHold
from dfs.proto.store_pb2 import Hold

# Long enough for an appender to learn from a sealed chunk what landed in it.
_APPEND_HOLD_MS = 120_000
_NAME = re.compile(r"[A-Za-z0-9_-][A-Za-z0-9_.-]{0,127}")


def append_hold(chunk_id: int) -> KeepHold:
    return KeepHold(name=f"append-{chunk_id:016x}", ttl_ms=_APPEND_HOLD_MS)


def keep(edit: Edit, request: KeepHold) -> None:
    if request.must_exist:
        require(edit, request.name)
    hold = Hold(ttl_ms=request.ttl_ms, renewed_ms=edit.now_ms)
    edit.transaction.put("holds", _key(request.name), hold.SerializeToString())


def require(edit: Edit, name: str) -> None:
    if edit.transaction.get("holds", _key(name)) is None:
        raise Conflict(f"The hold {name} has expired or was released, and what it held is gone; start again.")


def add_chunk(edit: Edit, name: str, chunk_id: int) -> None:
    key = _chunks_prefix(name) + key_of(chunk_id)
    if edit.transaction.get("held_chunks", key) is None:
        edit.transaction.put("held_chunks", key, b"")
        edit.chunks.edit(chunk_id).holds += 1


def release_chunks(edit: Edit, name: str, chunk_ids: Iterable[int]) -> None:
    prefix = _chunks_prefix(name)
    for chunk_id in chunk_ids:
        if edit.transaction.delete("held_chunks", prefix + key_of(chunk_id)):
            edit.chunks.edit(chunk_id).holds -= 1


def release(edit: Edit, name: str) -> None:
    held = [number_at_end(key) for key, _ in edit.transaction.scan("held_chunks", _chunks_prefix(name))]
    release_chunks(edit, name, held)
    if folder := edit.tree.find(paths.hold_folder(name)):
        for chunk_id in list(edit.chunks.open_under(folder.path)):
            abandon_open_chunk(edit, chunk_id)
        trash.discard(edit, folder, skip_trash=True)
    edit.transaction.delete("holds", _key(name))


def abandon_open_chunk(edit: Edit, chunk_id: int) -> None:
    """Do without a seal, for a file that this operation removes for good. The chunk is collected with it."""
    if (chunk := edit.chunks.get(chunk_id)) and chunk.open_path:
        edit.chunks.close(chunk_id)
        release(edit, append_hold(chunk_id).name)


def require_for_path(edit: Edit, path: str) -> None:
    """Nothing may be made in the folder of a hold that is gone: it would stay for ever, and lack the rest."""
    if path.startswith(paths.HOLDS + "/"):
        require(edit, path[len(paths.HOLDS) + 1 :].partition("/")[0])


def _key(name: str) -> bytes:
    if not _NAME.fullmatch(name):
        raise InvalidRequest(
            f"A hold's name is up to 128 letters, digits, `_`, `-` and `.`, not {name[:200]!r}."
        )
    return name.encode()


def _chunks_prefix(name: str) -> bytes:
    return _key(name) + b"/"
