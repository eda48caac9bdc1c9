"""The one way in which readers reach a file's bytes."""

import io
import os
from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple, Protocol

from mapred.formats.errors import BadInput


class Source(Protocol):
    """A file whose bytes do not change while it is read."""

    @property
    def path(self) -> str:
        """Its name in messages. The extension says how it is compressed."""

    @property
    def size(self) -> int: ...

    def read(self, offset: int, length: int) -> bytes:
        """Exactly these bytes. Readers never ask for any past `size`."""


class Piece(NamedTuple):
    """A range of a file. Ranges that tile a file give each of its records once, in order (J2)."""

    source: Source
    start: int
    end: int


@dataclass(slots=True)
class MemorySource:
    path: str
    data: bytes

    @property
    def size(self) -> int:
        return len(self.data)

    def read(self, offset: int, length: int) -> bytes:
        return self.data[offset : offset + length]


class LocalSource:
    """A local file. It holds no descriptor between reads, so any number may exist at once."""

    def __init__(self, path: str | os.PathLike[str]) -> None:
        self.path = os.fspath(path)
        self.size = os.path.getsize(path)

    def read(self, offset: int, length: int) -> bytes:
        with open(self.path, "rb") as file:
            file.seek(offset)
            data = file.read(length)
        if len(data) < length:
            raise BadInput(f"{self.path} became shorter while it was being read")
        return data


def read_range(source: Source, start: int, end: int, step_bytes: int) -> Iterator[bytes]:
    for offset in range(start, end, step_bytes):
        yield source.read(offset, min(step_bytes, end - offset))


class SourceFile(io.RawIOBase):
    """A source as a file object, for libraries that want one."""

    def __init__(self, source: Source) -> None:
        self._source = source
        self._position = 0
        self._failure: Exception | None = None

    def readable(self) -> bool:
        return True

    def seekable(self) -> bool:
        return True

    def seek(self, offset: int, whence: int = os.SEEK_SET) -> int:
        self._position = offset + (0, self._position, self._source.size)[whence]
        return self._position

    def read(self, size: int = -1) -> bytes:
        left = self._source.size - self._position
        length = left if size < 0 else min(size, left)
        try:
            data = self._source.read(self._position, length) if length > 0 else b""
        except Exception as error:
            self._failure = error
            raise
        self._position += len(data)
        return data

    def blame(self, error: Exception, complaint: str) -> Exception:
        """What to raise for a library's error: a failed read is worth a retry, and a bad file is not."""
        return self._failure or BadInput(f"{self._source.path} {complaint}: {error}")
