"""Names, attributes and locations: the calls that need only the master.

Paths are normalized here, except inside a `Mutation` or another message, which is sent as it is.

A call costs far more than the work in it, so threads that create or open at the same time share one. Only
what never waits for a node is shared: one thread's trouble with a file is not another's.
"""

import errno
import functools
import getpass
import os
import time
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass

from dfs import paths
from dfs.client.grouping import Grouper
from dfs.errors import Conflict, InvalidRequest, from_failure, path_error
from dfs.net.caller import Caller
from dfs.proto import master_pb2 as pb
from dfs.proto.master_pb2 import ChunkLocation, FileStatus, Mutation

MAX_BATCH_BYTES = 1_000_000
_PAGE_ITEMS = 2000
_PAGE_BYTES = MAX_BATCH_BYTES // 2


def new_request_id() -> bytes:
    """Lets the master tell a retry from a new call. The time in front keeps its stored replies together."""
    return time.time_ns().to_bytes(8) + os.urandom(8)


@functools.cache
def user_name() -> str:
    """The owner of what this process creates."""
    try:
        return getpass.getuser()
    except KeyError, OSError:  # A container's user often has no name.
        return str(os.getuid())


@dataclass(frozen=True)
class LocatedFile:
    """A file with `status.extents` filled in. `chunks` has their locations, and may have others' too."""

    status: FileStatus
    chunks: Mapping[int, ChunkLocation]


class Namespace:
    def __init__(self, caller: Caller) -> None:
        self._caller = caller
        self._creations: Grouper[Mutation, None] = Grouper(self.commit_each)
        self._openings: Grouper[str, tuple[FileStatus, dict[int, ChunkLocation]]] = Grouper(
            self._locate_sealed
        )

    def stat(self, path: str) -> FileStatus:
        (status,) = self.stat_many([path])
        if status is None:
            raise path_error(errno.ENOENT, path)
        return status

    def stat_many(self, many: Iterable[str], *, sealed_only: bool = False) -> list[FileStatus | None]:
        """None stands for a missing path. `sealed_only` leaves open chunks out of the lengths."""
        replies = self._stat_pages(many, pb.StatRequest(sealed_only=sealed_only))
        return [status if status.id else None for reply in replies for status in reply.files]

    def exists(self, path: str) -> bool:
        return self.stat_many([path], sealed_only=True)[0] is not None

    def locate(self, path: str, offset: int = 0, length: int | None = None) -> LocatedFile:
        """A file with the whole extents that cover a range; the first starts at `status.extents_offset`."""
        normal = paths.normalize(path)
        if not offset and length is None:
            status, chunks = self._openings.run(normal)
            if status.id and not (status.is_folder or status.open_chunk_id or status.more_extents):
                return LocatedFile(status, chunks)
            if not status.id:
                raise path_error(errno.ENOENT, path)
        request = pb.StatRequest(paths=[normal], with_extents=True, offset=offset, length=length)
        reply = self._caller.call("Stat", request, pb.StatReply)
        status = reply.files[0]
        if not status.id or status.is_folder:
            raise path_error(errno.EISDIR if status.id else errno.ENOENT, path)
        return self._with_all_extents(
            status, _by_id(reply.chunks), None if length is None else offset + length
        )

    def locate_many(self, many: Iterable[str]) -> Iterator[LocatedFile | None]:
        """One result for each path, None if it is missing; a folder has no extents."""
        for reply in self._stat_pages(many, pb.StatRequest(with_extents=True)):
            chunks = _by_id(reply.chunks)
            for status in reply.files:
                yield self._with_all_extents(status, chunks) if status.id else None

    def locate_chunks(self, chunk_ids: Iterable[int]) -> dict[int, ChunkLocation]:
        """Where chunks are now, whichever files refer to them."""
        wanted = list(dict.fromkeys(chunk_ids))
        located: dict[int, ChunkLocation] = {}
        for start in range(0, len(wanted), _PAGE_ITEMS):
            request = pb.ChunkIds(chunk_ids=wanted[start : start + _PAGE_ITEMS])
            located |= _by_id(self._caller.call("LocateChunks", request, pb.ChunkLocations).chunks)
        return located

    def listdir(self, path: str, *, prefix: str = "", after: str = "") -> Iterator[FileStatus]:
        """A folder's children in the order of their names, or a file itself. `after` is a whole path."""
        for page in self._list_pages(pb.ListRequest(path=paths.normalize(path), prefix=prefix, after=after)):
            yield from page.files

    def walk(self, path: str) -> Iterator[FileStatus]:
        """Everything under a folder, depth first in the order of names, or a file itself."""
        for page in self._list_pages(pb.ListRequest(path=paths.normalize(path), recursive=True)):
            yield from page.files

    def walk_located(self, path: str) -> Iterator[LocatedFile]:
        """`walk`, with every file's extents."""
        request = pb.ListRequest(path=paths.normalize(path), recursive=True, with_extents=True)
        for page in self._list_pages(request):
            chunks = _by_id(page.chunks)
            for status in page.files:
                yield self._with_all_extents(status, chunks)

    def walk_contents(
        self, path: str
    ) -> Iterator[tuple[str, int, Sequence[pb.Extent], Mapping[int, ChunkLocation]]]:
        """The files of `walk_located`, faster, as only their path, length, extents and chunks."""
        request = pb.ListRequest(path=paths.normalize(path), recursive=True, with_extents=True, compact=True)
        for page in self._list_pages(request):
            chunks, others = _by_id(page.chunks), iter(page.files)
            for file_path, extent in zip(page.paths, page.extents, strict=True):
                if length := extent.length:
                    yield file_path, length, (extent,), chunks
                elif not (status := self._with_all_extents(next(others), chunks).status).is_folder:
                    yield file_path, status.length, status.extents[:], chunks

    def summarize(self, path: str) -> pb.Summary:
        return self._caller.call("Summarize", pb.PathRequest(path=paths.normalize(path)), pb.Summary)

    def commit(
        self, mutations: Iterable[Mutation], *, lease: pb.Lease | None = None, timeout_s: float | None = None
    ) -> None:
        """Apply all of the mutations, in order, or none. Together they take at most `MAX_BATCH_BYTES`."""
        self._commit(pb.Batch(mutations=mutations, lease=lease), timeout_s)

    def commit_each(self, mutations: Iterable[Mutation]) -> list[Exception | None]:
        """Apply any number of mutations, each on its own, in few calls; gives each one's error or None."""
        outcomes: list[Exception | None] = []
        for page in in_batches(mutations):
            failures = self._commit(pb.Batch(mutations=page, independent=True)).failures
            outcomes += [from_failure(failures[i]) if i in failures else None for i in range(len(page))]
        return outcomes

    def mkdir(self, path: str, *, parents: bool = False, exist_ok: bool = False) -> None:
        change = pb.MakeFolder(path=paths.normalize(path), parents=parents, exist_ok=exist_ok)
        self._creations.run(Mutation(make_folder=change))

    def create_empty(self, path: str, *, overwrite: bool = False) -> None:
        mutation = Mutation(create_file=pb.CreateFile(path=paths.normalize(path), overwrite=overwrite))
        if overwrite:
            self.commit([mutation])
        else:
            self._creations.run(mutation)

    def rename(self, source: str, target: str, *, overwrite: bool = False, parents: bool = False) -> None:
        """`target` is the new path itself. With `overwrite`, what is there goes to the trash."""
        source, target = paths.normalize(source), paths.normalize(target)
        change = pb.Rename(source=source, target=target, overwrite=overwrite, parents=parents)
        self.commit([Mutation(rename=change)])

    def remove(
        self, path: str, *, recursive: bool = False, skip_trash: bool = False, missing_ok: bool = False
    ) -> None:
        path = paths.normalize(path)
        change = pb.Remove(path=path, recursive=recursive, skip_trash=skip_trash, missing_ok=missing_ok)
        self.commit([Mutation(remove=change)])

    def copy(self, source: str, target: str, *, overwrite: bool = False, parents: bool = False) -> None:
        """Copy a file or tree at one point in time, moving no data."""
        source, target = paths.normalize(source), paths.normalize(target)
        self.commit(
            [Mutation(copy=pb.Copy(source=source, target=target, overwrite=overwrite, parents=parents))]
        )

    def snapshot(self, source: str, target: str) -> None:
        """A `copy` that keeps times and owners, and makes missing parents."""
        source, target = paths.normalize(source), paths.normalize(target)
        self.commit([Mutation(copy=pb.Copy(source=source, target=target, parents=True, snapshot=True))])

    def concatenate(self, path: str, sources: Iterable[str]) -> None:
        change = pb.Concatenate(path=paths.normalize(path), sources=map(paths.normalize, sources))
        self.commit([Mutation(concatenate=change)])

    def set_attributes(self, path: str, attributes: pb.Attributes, *, recursive: bool = False) -> None:
        change = pb.SetAttributes(path=paths.normalize(path), attributes=attributes, recursive=recursive)
        self.commit([Mutation(set_attributes=change)])

    def restore(self, path: str) -> None:
        """Bring back what was last removed or replaced at `path`; what is there now goes to the trash."""
        self.commit([Mutation(restore=pb.Restore(path=paths.normalize(path)))])

    def trash(self) -> Iterator[pb.TrashEntry]:
        """Oldest first."""
        for page in all_pages(self._caller, "ListTrash", pb.TrashPage):
            yield from page.entries

    def empty_trash(self) -> None:
        self.commit([Mutation(empty_trash=pb.EmptyTrash())])

    def hold(self, name: str, ttl_s: float | None, *, must_exist: bool = False) -> None:
        """Make or renew a hold. Its chunks and `paths.hold_folder(name)` go when it ends."""
        self.commit([_keep(name, ttl_s, must_exist)])

    def release(self, hold: str, *, lease: pb.Lease | None = None) -> None:
        self.commit([Mutation(release_hold=pb.ReleaseHold(name=hold))], lease=lease)

    def holds(self) -> Iterator[str]:
        for page in all_pages(self._caller, "ListHolds", pb.HoldPage):
            yield from page.names

    def pin(
        self, hold: str, many: Iterable[str], *, ttl_s: float | None = None, lease: pb.Lease | None = None
    ) -> None:
        """Keep files and trees as they are now, for `pinned` to read. What the hold has already stays."""
        pins = (Mutation(pin=pb.Pin(hold=hold, path=paths.normalize(path))) for path in many)
        for index, page in enumerate(in_batches(pins)):
            self.commit([_keep(hold, ttl_s, must_exist=index > 0), *page], lease=lease)

    def pinned(self, hold: str, many: Sequence[str]) -> Iterator[list[LocatedFile]]:
        """For each pinned path, the file or the files under it, by their original paths, in `walk` order."""
        copies = [paths.pinned(hold, paths.normalize(path)) for path in many]
        for path, top in zip(many, self.locate_many(copies), strict=True):
            if top is None:
                raise path_error(errno.ENOENT, path, f"Not pinned by {hold}")
            found = self.walk_located(top.status.path) if top.status.is_folder else [top]
            files = [file for file in found if not file.status.is_folder]
            for file in files:
                file.status.path = file.status.path.removeprefix(paths.hold_folder(hold))
            yield files

    def _commit(self, batch: pb.Batch, timeout_s: float | None = None) -> pb.BatchReply:
        batch.request_id = new_request_id()
        batch.owner = batch.group = user_name()
        check_batch_size(batch)
        return self._caller.call("Commit", batch, pb.BatchReply, timeout_s=timeout_s)

    def _locate_sealed(self, many: list[str]) -> list[tuple[FileStatus, dict[int, ChunkLocation]]]:
        located = []
        for reply in self._stat_pages(many, pb.StatRequest(with_extents=True, sealed_only=True)):
            chunks = _by_id(reply.chunks)
            located += [(status, chunks) for status in reply.files]
        return located

    def _stat_pages(self, many: Iterable[str], request: pb.StatRequest) -> Iterator[pb.StatReply]:
        wanted = [paths.normalize(path) for path in many]
        done = 0
        while done < len(wanted):
            page = wanted[done : done + _PAGE_ITEMS]
            while sum(map(len, page)) > _PAGE_BYTES:
                del page[len(page) // 2 :]
            request.paths[:] = page
            reply = self._caller.call("Stat", request, pb.StatReply)
            done += len(reply.files)
            yield reply

    def _list_pages(self, request: pb.ListRequest) -> Iterator[pb.ListReply]:
        while True:
            page = self._caller.call("List", request, pb.ListReply)
            if page.more:
                request.after = page.paths[-1] if request.compact else page.files[-1].path
            yield page
            if not page.more:
                return

    def _with_all_extents(
        self, status: FileStatus, chunks: dict[int, ChunkLocation], end: int | None = None
    ) -> LocatedFile:
        if not status.more_extents:
            return LocatedFile(status, chunks)
        offset = status.extents_offset + sum(extent.length for extent in status.extents)
        while status.more_extents:
            length = None if end is None else end - offset
            request = pb.StatRequest(paths=[status.path], with_extents=True, offset=offset, length=length)
            reply = self._caller.call("Stat", request, pb.StatReply)
            rest = reply.files[0]
            if rest.id != status.id:
                raise Conflict(f"{status.path} was replaced or removed while it was being opened; try again.")
            status.extents.extend(rest.extents)
            status.length, status.open_chunk_id = rest.length, rest.open_chunk_id
            status.more_extents, status.length_is_partial = rest.more_extents, rest.length_is_partial
            chunks |= _by_id(reply.chunks)
            offset += sum(extent.length for extent in rest.extents)
        return LocatedFile(status, chunks)


def all_pages[Page: (pb.TrashPage, pb.HoldPage, pb.OrphanPage)](
    caller: Caller, method: str, page_type: type[Page]
) -> Iterator[Page]:
    page = caller.call(method, pb.PageRequest(), page_type)
    yield page
    while page.next:
        page = caller.call(method, pb.PageRequest(start=page.next), page_type)
        yield page


def in_batches(mutations: Iterable[Mutation]) -> Iterator[list[Mutation]]:
    """Split mutations into batches that leave room for a few more."""
    page: list[Mutation] = []
    page_bytes = 0
    for mutation in mutations:
        size = mutation.ByteSize()
        if page and (len(page) == _PAGE_ITEMS or page_bytes + size > _PAGE_BYTES):
            yield page
            page, page_bytes = [], 0
        page.append(mutation)
        page_bytes += size
    if page:
        yield page


def check_batch_size(batch: pb.Batch) -> None:
    if batch.ByteSize() > MAX_BATCH_BYTES:
        raise InvalidRequest(f"One atomic batch takes at most {MAX_BATCH_BYTES:,} bytes; split it.")


def _keep(name: str, ttl_s: float | None, must_exist: bool) -> Mutation:
    ttl_ms = 0 if ttl_s is None else max(1, round(ttl_s * 1000))
    return Mutation(keep_hold=pb.KeepHold(name=name, ttl_ms=ttl_ms, must_exist=must_exist))


def _by_id(chunks: Iterable[ChunkLocation]) -> dict[int, ChunkLocation]:
    return {chunk.chunk_id: chunk for chunk in chunks}
