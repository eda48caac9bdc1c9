"""Reading a file as it grows, and on into the next file at its path when it is rotated.

At a rotation the follower first finishes the old file, which it finds by its id. A file that comes to the
path and leaves again between two looks is not seen.
"""

import contextlib
import time
from collections.abc import Iterator

from dfs.chunks.peers import ask
from dfs.client.context import Context
from dfs.client.namespace import LocatedFile
from dfs.client.reader import Reader
from dfs.errors import RackwiseError
from dfs.proto.chunk_pb2 import AskLength, Length, Request
from dfs.proto.master_pb2 import Extent, StatReply, StatRequest

_WAIT_AT_HEAD_S = 2.0
# A file with no open chunk has nobody to wait at.
_POLL_S = 0.1


def follow(context: Context, path: str, offset: int) -> Iterator[bytes]:
    file = _locate(context, path, offset)
    while True:
        status = file.status
        reader = Reader(context, status.extents, file.chunks, path)
        yield from map(bytes, reader.blocks(max(offset - status.extents_offset, 0)))
        offset = max(offset, status.length)
        _wait_for_growth(context, file)
        try:
            latest = _locate(context, path, offset)
            if latest.status.id == status.id:
                file = latest
                continue
        except FileNotFoundError:
            pass
        yield from _rest_after_rotation(context, file, offset)
        file, offset = _next_file(context, path), 0


def _locate(context: Context, path: str, offset: int) -> LocatedFile:
    # From the last byte seen, so that the reply always tells how far into the open chunk that is.
    return context.namespace.locate(path, max(offset - 1, 0))


def _seen_of_open_chunk(file: LocatedFile) -> int:
    status = file.status
    return sum(extent.length for extent in status.extents[-1:] if extent.chunk_id == status.open_chunk_id)


def _wait_for_growth(context: Context, file: LocatedFile) -> None:
    if chunk_id := file.status.open_chunk_id:
        chunk = file.chunks.get(chunk_id) or context.namespace.locate_chunks([chunk_id])[chunk_id]
        question = AskLength(wait_s=_WAIT_AT_HEAD_S, known_bytes=_seen_of_open_chunk(file))
        if not chunk.sealed and chunk.replicas:
            with contextlib.suppress(RackwiseError):
                request = Request(chunk_id=chunk_id, ask_length=question)
                ask(context.pool, chunk.replicas[0], request, Length, 2 * _WAIT_AT_HEAD_S)
                if file.status.extents or not file.status.length:
                    return
    time.sleep(_POLL_S)


def _rest_after_rotation(context: Context, file: LocatedFile, offset: int) -> Iterator[bytes]:
    """What was appended between the last look and the rotation, which sealed the file's chunks."""
    status, extents = file.status, []
    start = status.length - _seen_of_open_chunk(file)
    if chunk_id := status.open_chunk_id:
        sealed = context.namespace.locate_chunks([chunk_id])[chunk_id]
        extents = [Extent(chunk_id=chunk_id, length=sealed.length)]
    while True:
        reader = Reader(context, extents, {}, status.path)
        yield from map(bytes, reader.blocks(max(offset - start, 0)))
        request = StatRequest(file_id=status.id, offset=start + reader.length)
        (page,) = context.caller.call("Stat", request, StatReply).files
        if not page.extents:
            return
        start, extents = page.extents_offset, list(page.extents)


def _next_file(context: Context, path: str) -> LocatedFile:
    while True:
        try:
            return context.namespace.locate(path)
        except FileNotFoundError:
            time.sleep(_POLL_S)
