"""The life of a chunk that is being written: allocated, perhaps attached to a file for appends, sealed."""

from dfs.errors import Conflict
from dfs.master.state import holds, leases
from dfs.master.state.edit import Edit, upload_gone
from dfs.proto.master_pb2 import ChunkIds, Extent
from dfs.proto.store_pb2 import Allocate, Attach, Chunk, Seal


def allocate(edit: Edit, request: Allocate) -> ChunkIds:
    holds.keep(edit, request.hold)
    for new in request.chunks:
        if edit.chunks.is_known(new.id):
            raise Conflict(f"The chunk id {new.id:016x} is taken; restart the master to draw new ids.")
        edit.chunks.add(
            new.id, Chunk(replication=edit.replication, chain=new.chain, allocated_ms=edit.now_ms)
        )
        holds.add_chunk(edit, request.hold.name, new.id)
    return ChunkIds(chunk_ids=[new.id for new in request.chunks])


def attach(edit: Edit, change: Attach) -> None:
    """Does nothing if the file has gained an open chunk meanwhile; the spare one expires with its hold."""
    request = change.request
    leases.require_current(edit.transaction, request.lease)
    if change.joining:
        _note_lease(edit, change)
        return
    holds.require_for_path(edit, request.path)
    if edit.chunks.get(change.chunk_id) is None:
        raise upload_gone(request.path)
    if edit.tree.find(request.path) is None:
        edit.act_as(request.owner, request.group)
        edit.make_parents(request.path)
        edit.tree.link(request.path, edit.new_inode(is_folder=False), edit.now_ms)
    file = edit.tree.require_file(request.path)
    if not file.inode.open_chunk_id:
        file.inode.open_chunk_id = change.chunk_id
        edit.chunks.refer(change.chunk_id, file.inode.replication)
        edit.chunks.open(change.chunk_id, file.path)
        _note_lease(edit, change)
        edit.mark_grown(file)


def _note_lease(edit: Edit, change: Attach) -> None:
    """An earlier number stays: the chunk is then due for a seal, which is what stops its bearer."""
    lease, chunk = change.request.lease, edit.chunks.get(change.chunk_id)
    if lease.name and chunk and chunk.open_path and lease.name not in chunk.leases:
        edit.chunks.edit(change.chunk_id).leases[lease.name] = lease.number


def seal(edit: Edit, change: Seal) -> None:
    """The first length committed is final (F6)."""
    chunk = edit.chunks.get(change.chunk_id)
    if chunk is None or not chunk.open_path:
        return
    file = edit.tree.require_file(chunk.open_path)
    hold = holds.append_hold(change.chunk_id)
    holds.keep(edit, hold)
    holds.add_chunk(edit, hold.name, change.chunk_id)
    edit.chunks.seal(change.chunk_id, change.length)
    edit.chunks.unrefer(change.chunk_id, file.inode.replication)
    if change.length:
        edit.add_extent(file.inode, Extent(chunk_id=change.chunk_id, length=change.length))
    file.inode.open_chunk_id = 0
    edit.mark_grown(file)
