"""Lazy collection, a bounded amount in each operation so that other writes get their turn."""

from collections.abc import Iterator
from itertools import islice, takewhile

from dfs.master.state import holds, trash
from dfs.master.state.edit import Edit
from dfs.master.state.store import Transaction, key_of, number_at_end
from dfs.master.state.tree import DOOMED_ID, TRASH_ID, Entry, Tree
from dfs.proto.master_pb2 import Extent
from dfs.proto.store_pb2 import Collect, Hold, Outcome

REPLY_MS = 3_600_000
# A node that returns after longer keeps its replicas of deleted chunks, as orphans.
TOMBSTONE_MS = 30 * 86_400_000
_STEP_ROWS = 1000
# After a break in service, a holder gets its whole time limit, up to this, to renew.
_MAX_GRACE_MS = 600_000
_REPLIES_PROBED = 16


def has_work(view: Transaction, now_ms: int, request: Collect) -> bool:
    found: list[Iterator[object]] = [_old_replies(view, now_ms)]
    if not view.header.collection_paused:
        found += [
            Tree(view).hidden(DOOMED_ID),
            _expired_trash(view, now_ms, request),
            _expired_holds(view, now_ms, request),
            _old_tombstones(view, now_ms),
        ]
    return any(next(rows, None) is not None for rows in found)


def collect(edit: Edit, request: Collect) -> None:
    transaction = edit.transaction
    for key in list(islice(_old_replies(transaction, edit.now_ms), _STEP_ROWS)):
        transaction.delete("replies", key)
    if transaction.header.collection_paused:
        return
    for key in list(islice(_old_tombstones(transaction, edit.now_ms), _STEP_ROWS)):
        transaction.delete("tombstone_ages", key)
        transaction.delete("tombstones", key[8:])
    for top in list(islice(_expired_trash(transaction, edit.now_ms, request), _STEP_ROWS)):
        trash.take_out(edit, top)
        edit.tree.doom(top.inode)
    for name in list(islice(_expired_holds(transaction, edit.now_ms, request), _STEP_ROWS)):
        holds.release(edit, name)
    rows_left = _STEP_ROWS
    while rows_left > 0 and (top_doomed := next(edit.tree.hidden(DOOMED_ID), None)):
        dismantle = _dismantle_folder if top_doomed.inode.is_folder else _dismantle_file
        rows_left -= 1 + dismantle(edit, top_doomed, rows_left)


def _dismantle_folder(edit: Edit, folder: Entry, most_rows: int) -> int:
    children = list(islice(edit.tree.children(folder), most_rows))
    for child in children:
        edit.tree.delete(child.key)
        inode = child.inode
        if 0 < inode.length == inode.first_extent.length and not inode.open_chunk_id:
            edit.chunks.unrefer(inode.first_extent.chunk_id, inode.replication)  # The row was all of it.
        else:
            edit.tree.doom(inode)
    if len(children) < most_rows:
        edit.tree.delete(folder.key)
    return len(children)


def _dismantle_file(edit: Edit, file: Entry, most_rows: int) -> int:
    inode = file.inode
    rows = list(islice(edit.transaction.scan("extents", key_of(inode.id)), most_rows))
    for key, stored in rows:
        edit.transaction.delete("extents", key)
        edit.chunks.unrefer(Extent.FromString(stored).chunk_id, inode.replication)
    if len(rows) < most_rows:
        if inode.length:
            edit.chunks.unrefer(inode.first_extent.chunk_id, inode.replication)
        if inode.open_chunk_id:
            edit.chunks.unrefer(inode.open_chunk_id, inode.replication)
        edit.tree.delete(file.key)
    return len(rows)


def _old_replies(view: Transaction, now_ms: int) -> Iterator[bytes]:
    # Keys are in the order of the clients' clocks, so a few young replies may come before old ones.
    young = 0
    for key, stored in view.scan("replies"):
        if Outcome.FromString(stored).time_ms + REPLY_MS <= now_ms:
            yield key
        elif (young := young + 1) == _REPLIES_PROBED:
            return


def _old_tombstones(view: Transaction, now_ms: int) -> Iterator[bytes]:
    keys = (key for key, _ in view.scan("tombstone_ages"))
    return takewhile(lambda key: int.from_bytes(key[:8]) + TOMBSTONE_MS <= now_ms, keys)


def _expired_trash(view: Transaction, now_ms: int, request: Collect) -> Iterator[Entry]:
    floor = view.header.trash_floor
    return takewhile(
        lambda top: number_at_end(top.key) < floor or top.inode.removed_ms + request.trash_ms <= now_ms,
        Tree(view).hidden(TRASH_ID),
    )


def _expired_holds(view: Transaction, now_ms: int, request: Collect) -> Iterator[str]:
    for key, stored in view.scan("holds"):
        hold = Hold.FromString(stored)
        if 0 < hold.ttl_ms <= now_ms - hold.renewed_ms and request.awake_ms >= min(
            hold.ttl_ms, _MAX_GRACE_MS
        ):
            yield key.decode()
