"""The files behind a job's input roots. The job's hold never changes them, so every listing is the same."""

import bisect
import errno
import itertools
from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

from dfs.client.namespace import LocatedFile, Namespace
from dfs.errors import path_error
from dfs.proto.master_pb2 import ChunkLocation, Extent
from mapred.layout import is_hidden
from mapred.proto.jobs_pb2 import InputRoot


class PinnedFile(NamedTuple):
    shown: str
    input: int
    stored: str
    stored_offset: int
    size_bytes: int
    extents: Sequence[Extent]
    chunks: Mapping[int, ChunkLocation]


def pinned_files(namespace: Namespace, roots: Sequence[InputRoot]) -> Iterator[PinnedFile]:
    """In input order: by root, then by path (J4)."""
    if len(roots) == 1 and not roots[0].HasField("length"):
        yield from _files_under(namespace, roots[0])  # A file lists as itself, so one call does.
        return
    stored = list(dict.fromkeys(root.stored for root in roots))
    tops = dict(zip(stored, namespace.locate_many(stored), strict=True))
    packs: dict[str, ExtentIndex] = {}
    for root in roots:
        top = tops[root.stored]
        if top is None:
            raise path_error(errno.ENOENT, root.shown, "is no longer held for the job")
        if top.status.is_folder:
            yield from _files_under(namespace, root)
        elif root.HasField("length"):
            if root.stored not in packs:
                packs[root.stored] = ExtentIndex(top.status.extents)
            extents = packs[root.stored].cut(root.offset, root.offset + root.length)
            yield PinnedFile(
                root.shown, root.input, root.stored, root.offset, root.length, extents, top.chunks
            )
        else:
            yield _whole(top, root.shown, root.input)


def _files_under(namespace: Namespace, root: InputRoot) -> Iterator[PinnedFile]:
    stored_length, shown, index = len(root.stored), root.shown.removesuffix("/"), root.input
    for path, size_bytes, extents, chunks in namespace.walk_contents(root.stored):
        if not is_hidden(relative := path[stored_length:]):
            yield PinnedFile(shown + relative, index, path, 0, size_bytes, extents, chunks)


def _whole(file: LocatedFile, shown: str, index: int) -> PinnedFile:
    status = file.status
    return PinnedFile(shown, index, status.path, 0, status.length, status.extents[:], file.chunks)


class ExtentIndex:
    """Finds the extents of a range of a file without going through them all."""

    def __init__(self, extents: Sequence[Extent]) -> None:
        self._extents = extents
        self._starts = [0, *itertools.accumulate(extent.length for extent in extents)]

    def cut(self, start: int, end: int) -> list[Extent]:
        """Exactly the bytes from `start` to `end`, or to the end of the file."""
        end = min(end, self._starts[-1])
        parts = []
        index = bisect.bisect_right(self._starts, start) - 1
        while start < end:
            extent, stop = self._extents[index], min(end, self._starts[index + 1])
            offset = extent.offset + start - self._starts[index]
            parts.append(Extent(chunk_id=extent.chunk_id, offset=offset, length=stop - start))
            start, index = stop, index + 1
        return parts
