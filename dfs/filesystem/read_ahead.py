"""The default cache of a file that is open for reading."""

from collections.abc import Callable, Iterator

from fsspec.caching import BaseCache, register_cache

from dfs.transfer.allocator import reuse_freed_blocks
from dfs.units import KIB, MIB

_LEAST_AHEAD_BYTES = 64 * KIB
_MOST_AHEAD_BYTES = 64 * MIB


class GrowingReadAhead(BaseCache):  # type: ignore[misc]
    """After a seek, asks for just what is wanted; from then on, for as much again as has been read since.

    What was asked for arrives as a stream, of which only the current block is held.
    """

    name = "rackwise"

    def __init__(
        self,
        blocksize: int,
        fetcher: Callable[[int, int], bytes],
        size: int,
        blocks: Callable[[int, int], Iterator[memoryview]],
    ) -> None:
        super().__init__(blocksize, fetcher, size)
        self._fetch_whole = fetcher
        self._blocks = blocks
        self._stream: Iterator[memoryview] = iter(())
        self._block: bytes | memoryview = b""
        self._block_start = self._block_end = self._run_start = -1

    def _fetch(self, start: int, stop: int) -> bytes:
        if stop - start > _MOST_AHEAD_BYTES:  # Joining pieces would take twice the memory.
            return self._fetch_whole(start, stop)
        return b"".join(self.pieces(start, stop))

    def pieces(self, start: int, stop: int) -> Iterator[bytes | memoryview]:
        stop = min(stop, self.size)
        while start < stop:
            if not self._block_start <= start < self._block_end:
                self._move_to(start, stop - start)
            piece = self._block[start - self._block_start : stop - self._block_start]
            start += len(piece)
            yield piece

    def line_at(self, start: int) -> bytes | None:
        """The line that starts here, if all of it is in the current block."""
        offset = start - self._block_start
        self._block = block = bytes(self._block)
        end = block.find(b"\n", offset) + 1 if offset >= 0 else 0
        return block[offset:end] if end else None

    def close(self) -> None:
        self._stream = iter(())

    def _move_to(self, start: int, wanted_bytes: int) -> None:
        if start == self._block_end:
            ahead = min(max(start - self._run_start, _LEAST_AHEAD_BYTES), _MOST_AHEAD_BYTES)
        else:
            self._stream, self._run_start, ahead = iter(()), start, 0
        block = next(self._stream, None)
        if block is None:
            if ahead >= MIB:
                reuse_freed_blocks()
            self._stream = self._blocks(start, max(wanted_bytes, ahead))
            block = next(self._stream)
        self._block, self._block_start, self._block_end = block, start, start + len(block)


register_cache(GrowingReadAhead, clobber=True)
