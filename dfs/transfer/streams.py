"""An iterator of blocks as a binary file, for code that wants to call `read`."""

import io
from collections.abc import Buffer, Iterable


def as_file(blocks: Iterable[bytes | memoryview]) -> io.BufferedReader:
    return io.BufferedReader(_Blocks(blocks))


class _Blocks(io.RawIOBase):
    def __init__(self, blocks: Iterable[bytes | memoryview]) -> None:
        self._blocks = filter(len, blocks)
        self._unread = memoryview(b"")

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Buffer) -> int:
        self._unread = self._unread or memoryview(next(self._blocks, b""))
        view = memoryview(buffer)
        count = min(len(view), len(self._unread))
        view[:count] = self._unread[:count]
        self._unread = self._unread[count:]
        return count
