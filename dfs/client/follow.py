"""Reading a file as it grows, and on into the next file at its path when it is rotated.

A file is found only by its path. So at a rotation a follower gets the rest of the chunk that it last saw
open, and misses any later chunk of the old file.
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
from dfs.proto.master_pb2 import Extent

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
        yield from _rest_of_open_chunk(context, file)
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


def _rest_of_open_chunk(context: Context, file: LocatedFile) -> Iterator[bytes]:
    """What was appended between the last look and the rotation, which sealed the chunk."""
    if chunk_id := file.status.open_chunk_id:
        chunks, seen = context.namespace.locate_chunks([chunk_id]), _seen_of_open_chunk(file)
        if chunks[chunk_id].length > seen:
            rest = Extent(chunk_id=chunk_id, offset=seen, length=chunks[chunk_id].length - seen)
            yield from map(bytes, Reader(context, [rest], chunks, file.status.path).blocks())


def _next_file(context: Context, path: str) -> LocatedFile:
    while True:
        try:
            return context.namespace.locate(path)
        except FileNotFoundError:
            time.sleep(_POLL_S)
