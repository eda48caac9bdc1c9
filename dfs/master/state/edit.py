"""An operation in progress: its view of the tables, and the steps that many changes share."""

import errno

from dfs import paths
from dfs.errors import Conflict, InvalidRequest, path_error
from dfs.limits import MAX_REPLICATION
from dfs.master.state.chunks import Chunks
from dfs.master.state.store import Transaction
from dfs.master.state.tree import Entry, Tree
from dfs.proto.master_pb2 import Attributes, Extent
from dfs.proto.store_pb2 import Inode, Operation

_MAX_TAG_BYTES = 64
_MAX_OWNER_CHARACTERS = 255
_MAX_MODE = 0o7777


class Edit:
    def __init__(self, transaction: Transaction, operation: Operation) -> None:
        self.transaction = transaction
        self.tree = Tree(transaction)
        self.chunks = Chunks(transaction)
        self.now_ms = operation.time_ms
        self.replication = operation.replication
        self.owner = self.group = ""
        self.copied_rows_left: int | None = None
        self.staged: dict[str, str] = {}
        """Where the ready-made copy of a path is."""

    def act_as(self, owner: str, group: str) -> None:
        self.owner, self.group = _checked_owner(owner), _checked_owner(group)

    def flush(self) -> None:
        self.tree.flush()
        self.chunks.flush(self.now_ms)
        self.transaction.save_header()

    def new_inode(self, *, is_folder: bool) -> Inode:
        return Inode(
            id=self.transaction.next_number(),
            is_folder=is_folder,
            modified_ms=self.now_ms,
            accessed_ms=self.now_ms,
            owner=self.owner,
            group=self.group,
            mode=0o755 if is_folder else 0o644,
            replication=0 if is_folder else self.replication,
        )

    def make_parents(self, path: str) -> None:
        folder_path = paths.parent(path)
        folder = self.tree.find(folder_path)
        if folder is None:
            self.make_parents(folder_path)
            self.tree.link(folder_path, self.new_inode(is_folder=True), self.now_ms)
        elif not folder.inode.is_folder:
            raise path_error(errno.ENOTDIR, folder_path)

    def require_parent(self, path: str) -> None:
        folder = self.tree.require(paths.parent(path))
        if not folder.inode.is_folder:
            raise path_error(errno.ENOTDIR, folder.path)

    def add_uploaded(self, inode: Inode, extent: Extent, path: str) -> None:
        """Lengthen a file by an extent that a client named, and so has to be checked."""
        if not extent.length:
            return
        if self.chunks.get(extent.chunk_id) is None:
            raise upload_gone(path)
        chunk = self.chunks.edit(extent.chunk_id)
        if not chunk.sealed or extent.offset + extent.length > chunk.length:
            raise InvalidRequest(f"An extent of {path} is not within a sealed chunk.")
        self.add_extent(inode, extent)

    def add_extent(self, inode: Inode, extent: Extent) -> None:
        self.tree.add_extent(inode, extent)
        self.chunks.refer(extent.chunk_id, inode.replication)

    def mark_grown(self, file: Entry) -> None:
        file.inode.modified_ms = self.now_ms
        file.inode.tag = b""
        self.tree.save(file)

    def set_attributes(self, inode: Inode, attributes: Attributes) -> None:
        for field, value in attributes.ListFields():
            if field.name == "replication":
                self._set_replication(inode, checked_replication(value))
                continue
            if field.name in ("owner", "group"):
                _checked_owner(value)
            elif field.name == "mode" and value > _MAX_MODE:
                raise InvalidRequest(f"A mode is at most {_MAX_MODE:o} in octal, not {value:o}.")
            elif field.name == "tag" and len(value) > _MAX_TAG_BYTES:
                raise InvalidRequest(f"A tag has at most {_MAX_TAG_BYTES} bytes.")
            setattr(inode, field.name, value)

    def _set_replication(self, inode: Inode, replication: int) -> None:
        if inode.is_folder or inode.replication == replication:
            return
        for _, extent in self.tree.extents(inode):
            self.chunks.refer(extent.chunk_id, replication)
            self.chunks.unrefer(extent.chunk_id, inode.replication)
        inode.replication = replication


def checked_replication(replication: int) -> int:
    if not 1 <= replication <= MAX_REPLICATION:
        raise InvalidRequest(f"Replication is from 1 to {MAX_REPLICATION}, not {replication}.")
    return replication


def upload_gone(what: str) -> Conflict:
    return Conflict(f"The data uploaded for {what} was given up for abandoned and collected; write it again.")


def _checked_owner(name: str) -> str:
    if len(name) > _MAX_OWNER_CHARACTERS:
        raise InvalidRequest(f"An owner or group has at most {_MAX_OWNER_CHARACTERS} characters.")
    return name
