"""What `fs.open` returns: a file to read, a new file, or the end of a file."""

import errno
import io
import warnings
from collections.abc import Buffer
from typing import Any

from fsspec.spec import AbstractBufferedFile

from dfs.client import MAX_RECORD_BYTES
from dfs.errors import RackwiseError, path_error
from dfs.filesystem.read_ahead import GrowingReadAhead
from dfs.filesystem.unwinding import failure_under_way
from dfs.proto.master_pb2 import FileStatus
from dfs.transfer.append import ensure_file
from dfs.units import KIB, MIB
lazy from dfs.filesystem.filesystem import RackwiseFileSystem

_APPEND_BUFFER_BYTES = MIB


def details_of(status: FileStatus) -> dict[str, Any]:
    return {
        "name": status.path,
        "size": status.length,
        "type": "directory" if status.is_folder else "file",
        "mtime": status.modified_ms / 1000,
        "atime": status.accessed_ms / 1000,
        "owner": status.owner,
        "group": status.group,
        "mode": status.mode,
        "replication": status.replication,
        "id": status.id,
    }


class ReadFile(AbstractBufferedFile):  # type: ignore[misc]
    """The file as it was when it was opened, whatever is appended to it or put in its place."""

    loc: int

    def __init__(self, fs: RackwiseFileSystem, path: str, **options: Any) -> None:
        self._reader = fs.client.open(path)
        self._details = details_of(self._reader.status)
        options["size"] = self._reader.length
        options["cache_type"] = options.get("cache_type") or GrowingReadAhead.name
        if options["cache_type"] == GrowingReadAhead.name:
            options["cache_options"] = {"blocks": self._reader.blocks}
        super().__init__(fs, path, "rb", **options)

    def readinto(self, buffer: Buffer) -> int:
        if not isinstance(self.cache, GrowingReadAhead):
            return int(super().readinto(buffer))
        view, count = memoryview(buffer).cast("B"), 0
        for piece in self.cache.pieces(self.loc, self.loc + len(view)):
            view[count : count + len(piece)] = piece
            count += len(piece)
        self.loc += count
        return count

    def readline(self, size: int | None = -1) -> bytes:
        start = self.loc
        line = self.cache.line_at(start) if isinstance(self.cache, GrowingReadAhead) else None
        if line is None:
            line = self._read_line(None if size is None or size < 0 else start + size)
        if size is not None and size >= 0:
            line = line[:size]
        self.loc = start + len(line)
        return line

    def _read_line(self, limit: int | None) -> bytes:
        pieces = []
        while (limit is None or self.loc < limit) and (piece := self.read(8 * KIB)):
            line, end, _ = piece.partition(b"\n")
            pieces += [line, end]
            if end:
                break
        return b"".join(pieces)

    def _fetch_range(self, start: int, end: int) -> bytes:
        return self._reader.read(start, max(end - start, 0))


class NewFile(AbstractBufferedFile):  # type: ignore[misc]
    """Appears whole when it is closed, and not at all if a write, or the code that closes it, has failed."""

    def __init__(
        self, fs: RackwiseFileSystem, path: str, mode: str, replication: int | None = None, **options: Any
    ) -> None:
        self._writer = fs.client.create(path, overwrite=mode == "wb", replication=replication or 0)
        self._settled = False
        self._failure: BaseException | None = None
        # A file that an `__exit__` opens to report a failure is not spoilt by that failure.
        self._earlier_failure = failure_under_way()
        super().__init__(fs, path, mode, **options)

    def write(self, data: Buffer) -> int:
        view = _bytes_to_write(self, data)
        try:
            self._writer.write(view)
        except BaseException as error:
            self._failure = error
            raise
        self.loc += len(view)
        return len(view)

    def _upload_chunk(self, final: bool = False) -> None:
        if final and self.autocommit:
            self.commit()

    def commit(self) -> None:
        if self._settled:
            return
        if self._failure:
            self.discard()
            raise RackwiseError(
                f"{self.path} was not stored, because a write to it failed"
            ) from self._failure
        self._settled = True
        self._writer.commit()

    def discard(self) -> None:
        if not self._settled:
            self._settled = True
            self._writer.abort()

    def close(self) -> None:
        try:
            if not self.closed and not self._settled:
                self._discard_after_failure()
        finally:
            super().close()

    def _discard_after_failure(self) -> None:
        if (failure := failure_under_way()) not in (None, self._earlier_failure):
            self.discard()
            # These two end a loop in silence.
            if isinstance(failure, StopIteration | GeneratorExit):
                warnings.warn(
                    f"{self.path} was not stored: {type(failure).__name__} ended the block that wrote it; "
                    "catch that inside the block",
                    RuntimeWarning,
                    stacklevel=3,
                )


class AppendFile(AbstractBufferedFile):  # type: ignore[misc]
    """Each `write` of up to a record's size lands in one piece, and is durable after `flush` or `close`."""

    def __init__(
        self, fs: RackwiseFileSystem, path: str, replication: int | None = None, **options: Any
    ) -> None:
        if not options.get("autocommit", True):
            raise path_error(errno.ENOTSUP, path, "An append cannot be part of a transaction")
        ensure_file(fs.client, path, replication)
        length = fs.client.namespace.stat(path).length
        self._appender = fs.client.appender(path, replication=replication or 0)
        self._unsent = bytearray()
        super().__init__(fs, path, "ab", **options)
        self.loc = length

    def write(self, data: Buffer) -> int:
        view = _bytes_to_write(self, data)
        for start in range(0, len(view), MAX_RECORD_BYTES):
            piece = view[start : start + MAX_RECORD_BYTES]
            if len(self._unsent) + len(piece) > _APPEND_BUFFER_BYTES:
                self.flush()
            self._unsent += piece
        self.loc += len(view)
        return len(view)

    def flush(self, force: bool = False) -> None:
        # Taken out first: after a failure, sending these bytes again could store them twice.
        record, self._unsent = bytes(self._unsent), bytearray()
        if record:
            self._appender.append(record)

    def close(self) -> None:
        if not self.closed:
            with self._appender:
                super().close()


class CompressingFile(io.BufferedIOBase):
    """Closes the file under the codec too. Most leave that to the collector, which would hide a failure."""

    def __init__(self, codec: Any, file: NewFile | AppendFile) -> None:
        self._codec = codec
        self._file = file

    def writable(self) -> bool:
        return True

    def write(self, data: Buffer) -> int:
        view = _bytes_to_write(self, data)
        self._codec.write(view)
        return len(view)

    def tell(self) -> int:
        return int(self._codec.tell())

    def flush(self) -> None:
        self._codec.flush()

    def close(self) -> None:
        if not self.closed:
            with self._file:
                super().close()
                self._codec.close()


def _bytes_to_write(file: io.IOBase, data: Buffer) -> memoryview:
    if file.closed:
        raise ValueError("I/O operation on closed file.")
    return memoryview(data).cast("B")
