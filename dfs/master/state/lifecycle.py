"""Starting a filesystem, and carrying on from a backup."""

from dfs import paths
from dfs.errors import Conflict
from dfs.master.state import mutations
from dfs.master.state.edit import Edit
from dfs.master.state.store import number_at_end
from dfs.master.state.tree import FIRST_FREE_NUMBER, ROOT_ID, ROOT_KEY, entry_key
from dfs.proto.master_pb2 import CreateFile, Extent, Mutation
from dfs.proto.store_pb2 import Chunk, ResolveOrphans, Start

# No master hands out numbers this fast, so counting on from the time passes all that a lost one gave.
_NUMBERS_A_MS = 1000
# Lease numbers stay below 2**31, so they count seconds, from a recent day.
_LEASE_ERA_MS = 1_700_000_000_000
_LEASE_JUMP = 1_000_000


def start(edit: Edit, request: Start) -> None:
    header = edit.transaction.header
    header.epoch += 1
    if header.filesystem_id:
        return
    header.filesystem_id, header.next_number = request.filesystem_id, FIRST_FREE_NUMBER
    header.has_checksums = True
    edit.act_as(request.owner, request.owner)
    root = edit.new_inode(is_folder=True)
    root.id = ROOT_ID
    edit.tree.put(ROOT_KEY, root)
    # Not linked, so that the root does not count it among its children.
    edit.tree.put(entry_key(ROOT_ID, paths.name(paths.RESERVED)), edit.new_inode(is_folder=True))
    edit.tree.link(paths.HOLDS, edit.new_inode(is_folder=True), edit.now_ms)


def restored(edit: Edit, _: object) -> None:
    """The state is older than the disks and the clients: assume nothing about what happened since (F8)."""
    transaction = edit.transaction
    header = transaction.header
    header.collection_paused = True
    header.ClearField("log_position")
    header.epoch = max(header.epoch, edit.now_ms)
    header.next_number = max(header.next_number, edit.now_ms * _NUMBERS_A_MS)
    header.last_lease_number = max(
        header.last_lease_number + _LEASE_JUMP, (edit.now_ms - _LEASE_ERA_MS) // 1000
    )
    for key, _stored in list(transaction.scan("leases")):
        transaction.delete("leases", key)
    # An upload that was under way may have become a file since. As orphans its chunks can be saved.
    for key, _stored in list(transaction.scan("held_chunks")):
        chunk = edit.chunks.get(number_at_end(key))
        if chunk is None or not chunk.references:
            transaction.delete("held_chunks", key)
            edit.chunks.forget(number_at_end(key))


def resume_collection(edit: Edit, _: object) -> None:
    edit.transaction.header.collection_paused = False


def resolve_orphans(edit: Edit, request: ResolveOrphans) -> None:
    for orphan in request.orphans:
        if edit.chunks.is_known(orphan.chunk_id):
            raise Conflict(f"Chunk {orphan.chunk_id:016x} is no longer an orphan.")
        if not request.save_to:
            edit.chunks.bury(orphan.chunk_id, edit.now_ms)
            continue
        edit.chunks.add(orphan.chunk_id, Chunk(replication=edit.replication))
        edit.chunks.seal(orphan.chunk_id, orphan.length)
        file = CreateFile(
            path=paths.join(request.save_to, f"{orphan.chunk_id:016x}"),
            extents=[Extent(chunk_id=orphan.chunk_id, length=orphan.length)],
        )
        root = edit.tree.require("/").inode
        edit.act_as(root.owner, root.group)
        mutations.run(edit, Mutation(create_file=file))
