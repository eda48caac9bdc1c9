"""The file that holds a map's sorted run, a spill, or the pairs between two steps.

    block...  BlockIndex  trailer

A block is an Arrow IPC stream of one batch, so each has its own column types. The index has every block's end
and XXH3 checksum and, in a run, its first key. The trailer has the format's version and the length and
checksum of the index. That checksum covers every byte of the file, so it is also the run's digest (J6).
"""

import struct
from bisect import bisect_left, bisect_right
from collections.abc import Callable, Iterator, Sequence
from itertools import pairwise

import numpy as np
import pyarrow as pa
from xxhash import xxh3_64_intdigest

from dfs.errors import Corrupt, Incompatible
from dfs.units import KIB
from mapred.formats import Source
from mapred.proto.task_pb2 import BlockIndex, KeyRange
from mapred.task.columns import cumulative_bytes
from mapred.task.host import Sink
from mapred.task.program import Pairs, Rows

FORMAT_VERSION = 1
# Range bounds are no longer either, so a key that is cut short compares with them as it would whole.
INDEXED_KEY_BYTES = 1024

_MAGIC = b"RWRN"
_TRAILER = struct.Struct("<QQI4s")
_TAIL_BYTES = 32 * KIB
_INTERMEDIATE_BLOCK_BYTES = 256 * KIB
_NAMES = ["key", "value", "label"]
_WRITE_OPTIONS = pa.ipc.IpcWriteOptions(use_threads=False)
_READ_OPTIONS = pa.ipc.IpcReadOptions(use_threads=False)

Read = Callable[[int, int], bytes | bytearray | memoryview]


class BlockWriter:
    def __init__(self, sink: Sink, block_bytes: int = _INTERMEDIATE_BLOCK_BYTES) -> None:
        self.size_bytes = 0
        self._sink = sink
        self._block_bytes = block_bytes
        self._index = BlockIndex()

    def write_rows(self, rows: Rows) -> None:
        """Rows whose keys are not below any written before."""
        for start in self._write(rows.columns):
            self._index.first_keys.append(rows.keys[start].as_py()[:INDEXED_KEY_BYTES])
        self._index.last_key = rows.keys[-1].as_py()[:INDEXED_KEY_BYTES]

    def write_pairs(self, pairs: Pairs) -> None:
        if len(pairs):
            self._write([pairs.keys, pairs.values])

    def finish(self) -> int:
        """Ends the file, and returns its digest. The sink stays open."""
        index = self._index.SerializeToString()
        digest = xxh3_64_intdigest(index)
        self._append(index + _TRAILER.pack(len(index), digest, FORMAT_VERSION, _MAGIC))
        return digest

    def _write(self, columns: Sequence[pa.Array]) -> list[int]:
        """Returns the row at which each block starts."""
        batch = pa.RecordBatch.from_arrays(columns, _NAMES[: len(columns)])
        ends = cumulative_bytes(columns)
        count = max(round(int(ends[-1]) / self._block_bytes), 1)
        marks = np.arange(count) * (int(ends[-1]) // count)
        starts = sorted(set(ends.searchsorted(marks, "right").tolist()) | {0})
        for start, end in pairwise([*starts, len(batch)]):
            block = _serialise(batch.slice(start, end - start))
            self._append(memoryview(block).cast("B"))
            self._index.ends.append(self.size_bytes)
            self._index.checksums.append(xxh3_64_intdigest(block))
        return starts

    def _append(self, data: bytes | memoryview) -> None:
        self._sink.write(data)
        self.size_bytes += len(data)


class BlockReader:
    """Reads and verifies the chosen blocks of a file, from first to last."""

    def __init__(self, read: Read, size_bytes: int, name: str, digest: int | None = None) -> None:
        self._read_file = read
        self._name = name
        self._tail_offset = max(size_bytes - _TAIL_BYTES, 0)
        self._tail = memoryview(read(self._tail_offset, size_bytes - self._tail_offset))
        self._index = self._read_index(size_bytes, digest)
        self._offsets = [0, *self._index.ends]
        self._next, self._stop = 0, len(self._index.ends)

    @property
    def exhausted(self) -> bool:
        return self._next >= self._stop

    @property
    def unread_bytes(self) -> int:
        return max(self._offsets[self._stop] - self._offsets[self._next], 0)

    @property
    def largest_block_bytes(self) -> int:
        return max(
            (end - start for start, end in pairwise(self._offsets[self._next : self._stop + 1])), default=0
        )

    @property
    def index_bytes(self) -> int:
        return len(self._tail) + self._index.ByteSize()

    def choose_keys(self, keys: KeyRange) -> None:
        """Keeps the blocks that may hold keys of the range."""
        firsts = self._index.first_keys
        self._next = max(bisect_left(firsts, keys.low) - 1, 0)
        if keys.low > self._index.last_key:
            self._stop = 0
        elif keys.HasField("high"):
            self._stop = bisect_left(firsts, keys.high)

    def choose_offsets(self, start: int, end: int) -> None:
        """Keeps the blocks that begin in the byte range."""
        self._next, self._stop = (bisect_left(self._offsets, at, hi=self._stop) for at in (start, end))

    def read(self, wanted_bytes: int) -> list[tuple[pa.RecordBatch, int]]:
        """The next blocks with their sizes: one at least, and as many more as fit, in one read."""
        first, base = self._next, self._offsets[self._next]
        self._next = min(max(bisect_right(self._offsets, base + wanted_bytes) - 1, first + 1), self._stop)
        data = self._read(base, self._offsets[self._next] - base)
        blocks = []
        for number in range(first, self._next):
            block = data[self._offsets[number] - base : self._offsets[number + 1] - base]
            self._verify(block, self._index.checksums[number])
            reader = pa.ipc.open_stream(pa.py_buffer(block), options=_READ_OPTIONS)
            blocks.append((reader.read_next_batch(), len(block)))
        return blocks

    def _read_index(self, size_bytes: int, digest: int | None) -> BlockIndex:
        length, checksum, version, magic = _TRAILER.unpack(
            bytes(self._tail[-_TRAILER.size :]).rjust(_TRAILER.size)
        )
        start = size_bytes - _TRAILER.size - length
        if magic != _MAGIC or start < 0 or digest not in (None, checksum):
            raise Corrupt(f"{self._name} is damaged, or is not the file that was written")
        if version > FORMAT_VERSION:
            raise Incompatible(f"{self._name} has format {version}; upgrade Rackwise on this worker")
        index = self._read(start, length)
        self._verify(index, checksum)
        return BlockIndex.FromString(bytes(index))

    def _read(self, offset: int, length: int) -> memoryview:
        if offset >= self._tail_offset:
            return self._tail[offset - self._tail_offset :][:length]
        return memoryview(self._read_file(offset, length))

    def _verify(self, data: memoryview, checksum: int) -> None:
        if xxh3_64_intdigest(data) != checksum:
            raise Corrupt(f"{self._name} does not match its checksum")


def read_intermediate(source: Source, start: int, end: int) -> Iterator[Pairs]:
    """The pairs of the blocks that begin in the range, so ranges that tile the file give each pair once."""
    reader = BlockReader(source.read, source.size, source.path)
    reader.choose_offsets(start, end)
    while not reader.exhausted:
        for batch, _ in reader.read(4 * _INTERMEDIATE_BLOCK_BYTES):
            yield Pairs(*batch.columns)


def _serialise(batch: pa.RecordBatch) -> pa.Buffer:
    # Sized ahead, since a stream that grows copies itself.
    room = pa.allocate_buffer(pa.ipc.get_record_batch_size(batch) + batch.schema.serialize().size + 64)
    stream = pa.FixedSizeBufferWriter(room)
    with pa.ipc.new_stream(stream, batch.schema, options=_WRITE_OPTIONS) as writer:
        writer.write_batch(batch)
    return room.slice(0, stream.tell())
