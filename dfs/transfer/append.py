"""Streams onto the end of a file: as records, one a line, or as one piece."""

import contextlib
import errno
import io
import re
import time
from collections.abc import Iterator

from dfs import paths
from dfs.client import MAX_RECORD_BYTES, Client
from dfs.errors import InvalidRequest, path_error
from dfs.proto import master_pb2 as pb
from dfs.units import MIB, format_size

_LINE = re.compile(rb"[^\n]*\n")


def line_batches(stream: io.BufferedIOBase) -> Iterator[list[bytes]]:
    """The whole lines that have arrived, as soon as they have. A last line without an end is given one."""
    unfinished = bytearray()
    line_number = 1
    while block := stream.read1(MIB):
        first_end = block.find(b"\n")
        if len(unfinished) + (len(block) if first_end < 0 else first_end) >= MAX_RECORD_BYTES:
            raise InvalidRequest(
                f"line {line_number} is longer than a record may be ({format_size(MAX_RECORD_BYTES)}); "
                "`dfs appendToFile` takes any bytes"
            )
        last_end = block.rfind(b"\n") + 1
        if last_end:
            lines = _LINE.findall(block, 0, last_end)
            lines[0] = bytes(unfinished) + lines[0]
            unfinished.clear()
            line_number += len(lines)
            yield lines
        unfinished += block[last_end:]
    if unfinished:
        yield [bytes(unfinished) + b"\n"]


def append_stream(client: Client, stream: io.Reader[bytes], path: str) -> None:
    """Add all of a stream in one piece, or none of it, making the file if needed."""
    start = bytearray()
    while len(start) <= MAX_RECORD_BYTES and (block := stream.read(MIB)):
        start += block
    if not start:
        ensure_file(client, path)
    elif len(start) <= MAX_RECORD_BYTES:
        with client.appender(path) as appender:
            appender.append(bytes(start))
    else:
        _append_by_upload(client, start, stream, path)


def ensure_file(client: Client, path: str, replication: int | None = None) -> None:
    """Make an empty file, unless there is a file."""
    (existing,) = client.namespace.stat_many([path], sealed_only=True)
    if existing is None:
        create = pb.CreateFile(path=path, attributes=pb.Attributes(replication=replication))
        with contextlib.suppress(FileExistsError):
            client.namespace.commit([pb.Mutation(create_file=create)])
    elif existing.is_folder:
        raise path_error(errno.EISDIR, path)


def touch(client: Client, path: str) -> None:
    """Make an empty file, or set the times of what is there to now."""
    if client.namespace.exists(path):
        now_ms = time.time_ns() // 1_000_000
        client.namespace.set_attributes(path, pb.Attributes(modified_ms=now_ms, accessed_ms=now_ms))
    else:
        ensure_file(client, path)


def _append_by_upload(client: Client, start: bytearray, rest: io.Reader[bytes], path: str) -> None:
    (existing,) = client.namespace.stat_many([path], sealed_only=True)
    with client.hold() as hold:
        staged = paths.join(paths.hold_folder(hold.name), "piece")
        with client.create(staged, replication=existing.replication if existing else 0) as writer:
            writer.write(start)
            while block := rest.read(MIB):
                writer.write(block)
        ensure_file(client, path)
        client.namespace.concatenate(path, [staged])
