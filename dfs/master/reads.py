"""Clients' questions about names, lengths and locations. Each reply is of bounded size."""

import errno
from itertools import islice

from dfs import paths
from dfs.errors import InvalidRequest, Unavailable
from dfs.master.chunkservers import Chunkservers
from dfs.master.fleet import NODE_PATIENCE_S, Fleet
from dfs.master.sealer import Sealer
from dfs.master.state.store import Store, key_of, number_at_end
from dfs.master.state.tree import TRASH_ID, Entry, Tree
from dfs.proto import master_pb2 as pb

PAGE_ROWS = 2000
PAGE_EXTENTS = 10_000
_MAX_LENGTH = (1 << 63) - 1


class _Page:
    """Fills a reply with files, until it has enough extents."""

    def __init__(self, tree: Tree, reply: pb.StatReply | pb.ListReply, with_extents: bool) -> None:
        self.chunk_ids: dict[int, None] = {}
        self.open_files: list[pb.FileStatus] = []
        self.extents_left = PAGE_EXTENTS
        self.with_extents = with_extents
        self._tree = tree
        self._files = reply.files

    def add(self, entry: Entry, offset: int = 0, end: int = _MAX_LENGTH) -> None:
        inode = entry.inode
        status = self._files.add(
            path=entry.path,
            id=inode.id,
            is_folder=inode.is_folder,
            length=inode.length,
            modified_ms=inode.modified_ms,
            accessed_ms=inode.accessed_ms,
            owner=inode.owner,
            group=inode.group,
            mode=inode.mode,
            replication=inode.replication,
            children=inode.children,
            tag=inode.tag,
        )
        if inode.open_chunk_id:
            status.open_chunk_id, status.length_is_partial = inode.open_chunk_id, True
            self.open_files.append(status)
        if self.with_extents and inode.length:
            self._add_extents(status, entry, offset, end)

    def add_compact(self, entry: Entry, reply: pb.ListReply) -> bool:
        """Returns whether that says all about the entry's content."""
        inode = entry.inode
        extent = inode.first_extent
        reply.paths.append(entry.path)
        if inode.open_chunk_id or not 0 < inode.length == extent.length:
            reply.extents.add()
            return False
        reply.extents.append(extent)
        self.chunk_ids[extent.chunk_id] = None
        return True

    def _add_extents(self, status: pb.FileStatus, entry: Entry, offset: int, end: int) -> None:
        status.extents_offset = min(offset, status.length)
        for index, (start, extent) in enumerate(self._tree.extents(entry.inode, offset)):
            if not index:
                status.extents_offset = start
            if start >= end:
                return
            if self.extents_left <= 0:
                status.more_extents = True
                return
            self.extents_left -= 1
            status.extents.append(extent)
            self.chunk_ids[extent.chunk_id] = None


class Reads:
    def __init__(self, store: Store, fleet: Fleet, sealer: Sealer, chunkservers: Chunkservers) -> None:
        self._store = store
        self._fleet = fleet
        self._sealer = sealer
        self._chunkservers = chunkservers

    def stat(self, request: pb.StatRequest) -> pb.StatReply:
        reply = pb.StatReply()
        offset = min(request.offset, _MAX_LENGTH)
        if request.file_id:
            return pb.StatReply(files=[self._later_extents(request.file_id, offset)])
        end = offset + request.length if request.HasField("length") else _MAX_LENGTH
        with self._store.read() as view:
            tree = Tree(view)
            page = _Page(tree, reply, request.with_extents)
            for path in request.paths[:PAGE_ROWS]:
                paths.check(path)
                if entry := tree.find(path):
                    page.add(entry, offset, end)
                else:
                    reply.files.add(path=path)
                if page.extents_left <= 0:
                    break
        for status in () if request.sealed_only else page.open_files:
            # Better no answer than one that makes the file look shorter than it is (F4).
            self._add_open_chunk(page, status, end, required=end > status.length)
        reply.chunks.extend(self._fleet.locate(page.chunk_ids))
        return reply

    def list(self, request: pb.ListRequest) -> pb.ListReply:
        paths.check(request.path)
        if request.after and not paths.is_within(paths.parent(paths.normalize(request.after)), request.path):
            raise InvalidRequest(f"A listing of {request.path} cannot go on after {request.after}.")
        reply = pb.ListReply()
        limit = min(request.limit or PAGE_ROWS, PAGE_ROWS)
        with self._store.read() as view:
            tree = Tree(view)
            page = _Page(tree, reply, request.with_extents)
            top = tree.require(request.path)
            if not top.inode.is_folder:
                entries = iter([top])
            elif len(request.prefix.encode()) > paths.MAX_NAME_BYTES:
                entries = iter([])
            elif request.recursive:
                entries = tree.walk(top, prefix=request.prefix, after=request.after)
            else:
                entries = tree.children(top, prefix=request.prefix, after=paths.name(request.after))
            for count, entry in enumerate(entries):
                if count == limit or page.extents_left <= 0:
                    reply.more = True
                    break
                if not (request.compact and page.add_compact(entry, reply)):
                    page.add(entry)
        for status in page.open_files:
            self._add_open_chunk(page, status, _MAX_LENGTH, required=request.with_extents)
        reply.chunks.extend(self._fleet.locate(page.chunk_ids))
        return reply

    def summarize(self, path: str) -> pb.Summary:
        paths.check(path)
        length = replicated_length = files = folders = 0
        open_files = []
        with self._store.read() as view:
            tree = Tree(view)
            for entry in tree.subtree(tree.require(path)):
                inode = entry.inode
                folders += inode.is_folder
                files += not inode.is_folder
                length += inode.length
                replicated_length += inode.length * inode.replication
                if inode.open_chunk_id:
                    open_files.append(inode)
        for inode in open_files:
            open_bytes = self._open_length(inode.open_chunk_id, required=False) or 0
            length += open_bytes
            replicated_length += open_bytes * inode.replication
        return pb.Summary(length=length, replicated_length=replicated_length, files=files, folders=folders)

    def trash(self, start: bytes, kept_ms: int) -> pb.TrashPage:
        with self._store.read() as view:
            first = max(number_at_end(start), view.header.trash_floor)
            tops = list(islice(Tree(view).hidden(TRASH_ID, first), PAGE_ROWS + 1))
        page = pb.TrashPage(next=key_of(number_at_end(tops.pop().key)) if len(tops) > PAGE_ROWS else b"")
        for top in tops:
            page.entries.add(
                path=top.path,
                removed_ms=top.inode.removed_ms,
                expires_ms=top.inode.removed_ms + kept_ms,
                is_folder=top.inode.is_folder,
                length=top.inode.length,
            )
        return page

    def holds(self, start: bytes) -> pb.HoldPage:
        with self._store.read() as view:
            names = [key for key, _ in islice(view.scan("holds", start=start[:255]), PAGE_ROWS + 1)]
        return pb.HoldPage(names=map(bytes.decode, names[:PAGE_ROWS]), next=b"".join(names[PAGE_ROWS:]))

    def _later_extents(self, file_id: int, offset: int) -> pb.FileStatus:
        with self._store.read() as view:
            rows = [*islice(Tree(view).later_extents(file_id, offset), PAGE_EXTENTS)]
        extents = [extent for _, extent in rows]
        return pb.FileStatus(id=file_id, extents_offset=rows[0][0] if rows else offset, extents=extents)

    def _add_open_chunk(self, page: _Page, status: pb.FileStatus, end: int, *, required: bool) -> None:
        open_bytes = self._open_length(status.open_chunk_id, required=required)
        if open_bytes is None:
            return
        if open_bytes and page.with_extents and not status.more_extents and end > status.length:
            status.extents.add(chunk_id=status.open_chunk_id, length=open_bytes)
        if page.with_extents:
            page.chunk_ids[status.open_chunk_id] = None
        status.length += open_bytes
        status.length_is_partial = False

    def _open_length(self, chunk_id: int, *, required: bool) -> int | None:
        """Only the head knows what is readable. If it cannot say, a seal settles the matter."""
        with self._fleet.looking() as chunks:
            chunk = chunks.get(chunk_id)
            chain = self._fleet.chain(chunk) if chunk else []
            settling = self._fleet.members.settling
        if chunk and chain and chain[0].name == chunk.chain[0] and (chain[0].is_up or settling):
            length = self._chunkservers.readable_length(chain[0], chunk_id)
            if length is not None:
                return length
        if required or any(node.is_up for node in chain):
            try:
                self._sealer.seal(chunk_id, [node.name for node in chain[:1]], NODE_PATIENCE_S * required)
            except OSError as error:
                if required or error.errno != errno.EHOSTDOWN:
                    raise
        (location,) = self._fleet.locate_now([chunk_id])
        if required and not location.sealed:
            raise Unavailable("The file was removed while its length was being asked for.")
        return location.length if location.sealed else None
