"""The one merge, for a map's spills and a reducer's runs.

Each run has a cursor that holds its next few blocks. The frontier is the least of the last keys that the
unfinished cursors hold: nothing unread is below it. A round takes the rows up to the frontier from every
cursor, joins them in input order and sorts them stably (J4). Rows equal to the frontier are taken only from
the first run that may have more of them, and from those before it; so one huge group streams through, run by
run, in bounded memory. When there are too many runs to hold a block of each, neighbours are first merged into
scratch files.
"""

import os
import tempfile
from bisect import bisect_left, bisect_right
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import AbstractContextManager, nullcontext
from itertools import pairwise
from pathlib import Path

import pyarrow as pa

from dfs.units import KIB, MIB
from mapred.proto.task_pb2 import REDUCE, KeyRange
from mapred.task.columns import Indices, cumulative_bytes
from mapred.task.context import Task
from mapred.task.program import Rows, Step, join_rows
from mapred.task.runs import BlockReader, BlockWriter
from mapred.task.sorting import sort_order

# Larger rounds are slower: they leave the processor's cache.
_ROUND_BYTES = 8 * MIB
_BATCH_BYTES = 4 * MIB
_SMALLEST_BLOCK_BYTES = 16 * KIB
_LARGEST_BLOCK_BYTES = 512 * KIB
_SCRATCH_FAN_IN = 128

Guard = Callable[[], AbstractContextManager[object]]


class Cursor:
    """The rows of one run within a key range. `guard` surrounds every read."""

    def __init__(self, reader: BlockReader, keys: KeyRange, guard: Guard = nullcontext) -> None:
        reader.choose_keys(keys)
        self.reader = reader
        self.block_bytes = reader.largest_block_bytes
        self._keys = keys
        self._guard = guard
        self._held: deque[_Block] = deque()
        self._held_bytes = 0

    def __bool__(self) -> bool:
        return bool(self._held) or not self.reader.exhausted

    @property
    def last_key(self) -> bytes:
        return self._held[-1].last_key

    def fill(self, wanted_bytes: int) -> None:
        while not self.reader.exhausted and self._held_bytes < max(wanted_bytes, self.block_bytes):
            with self._guard():
                blocks = self.reader.read(wanted_bytes - self._held_bytes)
            for batch, size_bytes in blocks:
                block = _Block(Rows(*batch.columns), size_bytes)
                if block.trim(self._keys):
                    self._held.append(block)
                    self._held_bytes += block.size_bytes

    def take(self, frontier: bytes | None, inclusive: bool) -> Iterator[Rows]:
        while self._held:
            block = self._held[0]
            count = len(block.rows) if frontier is None else block.count_before(frontier, inclusive)
            if count == len(block.rows):
                self._held_bytes -= self._held.popleft().size_bytes
                yield block.rows
                continue
            if count:
                self._held_bytes -= block.size_bytes
                yield block.split(count)
                self._held_bytes += block.size_bytes
            return


class _Block:
    def __init__(self, rows: Rows, size_bytes: int) -> None:
        self.rows = rows
        self.size_bytes = size_bytes
        self.first_key: bytes = rows.keys[0].as_py()
        self.last_key: bytes = rows.keys[-1].as_py()

    def count_before(self, key: bytes, inclusive: bool = False) -> int:
        search = bisect_right if inclusive else bisect_left
        ends_before = search((self.first_key, self.last_key), key)
        if ends_before == 1:
            return search(self.rows.keys, key, key=pa.BinaryScalar.as_py)
        return len(self.rows) if ends_before else 0

    def split(self, count: int) -> Rows:
        """Removes and returns some of the first rows, but not all."""
        self.size_bytes -= self.size_bytes * count // len(self.rows)
        head, self.rows = self.rows[:count], self.rows[count:]
        self.first_key = self.rows.keys[0].as_py()
        return head

    def trim(self, keys: KeyRange) -> bool:
        """Drops what is outside the range, and says whether anything is left."""
        start = self.count_before(keys.low)
        end = self.count_before(keys.high) if keys.HasField("high") else len(self.rows)
        if start >= end:
            return False
        if end < len(self.rows):
            self.rows = self.rows[:end]
            self.last_key = self.rows.keys[-1].as_py()
        if start:
            self.split(start)
        return True


class Merger:
    def __init__(self, task: Task, step: Step) -> None:
        self._task = task
        self._step = step
        # Cursors hold up to twice this, and a round needs as much again to join, to sort and to gather.
        self._budget_bytes = min(task.plan.memory_bytes // 16, 256 * MIB)

    def block_bytes(self, run_count: int, run_bytes: int | None = None) -> int:
        """Small enough for one merge of that many runs, and for a reducer to read little beyond its range."""
        wanted = min(self._budget_bytes // run_count, _LARGEST_BLOCK_BYTES, (run_bytes or 1 << 62) // 128)
        return max(wanted, min(_SMALLEST_BLOCK_BYTES, self._budget_bytes // 4))

    def spill(self, batches: Iterable[Rows]) -> Path:
        descriptor, name = tempfile.mkstemp(dir=self._task.scratch_dir, prefix="spill-")
        with open(descriptor, "wb") as file:
            writer = BlockWriter(file, self.block_bytes(_SCRATCH_FAN_IN))
            for rows in batches:
                writer.write_rows(rows)
            writer.finish()
        return Path(name)

    def merge_spills(self, paths: Sequence[Path]) -> Iterator[Rows]:
        yield from self.merge(_open_spill(path) for path in paths)
        for path in paths:
            path.unlink()

    def merge(self, cursors: Iterable[Cursor]) -> Iterator[Rows]:
        """Sorted batches, none empty, from cursors that are given in input order."""
        spills: list[Path] = []
        group: list[Cursor] = []
        needed_bytes = 0
        for cursor in filter(None, cursors):
            # Runs of one small block cost mostly their index, of which there may be thousands.
            cost_bytes = max(cursor.block_bytes, cursor.reader.index_bytes // 2)
            if len(group) > 1 and needed_bytes + cost_bytes > self._budget_bytes * 5 // 4:
                spills.append(self.spill(self._rounds(group)))
                group, needed_bytes = [], 0
            group.append(cursor)
            needed_bytes += cost_bytes
        if not spills:
            return self._rounds(group, measured=self._task.spec.phase == REDUCE)
        spills.append(self.spill(self._rounds(group)))
        if self._task.spec.phase == REDUCE:
            self._task.host.mark_fetched()
        return self.merge_spills(spills)

    def _rounds(self, cursors: list[Cursor], measured: bool = False) -> Iterator[Rows]:
        total_bytes = sum(cursor.reader.unread_bytes for cursor in cursors)
        while cursors := [cursor for cursor in cursors if cursor]:
            if measured:
                self._task.fraction_done = 1 - sum(c.reader.unread_bytes for c in cursors) / total_bytes
            self._task.report_progress()
            for cursor in cursors:
                cursor.fill(min(self._budget_bytes, _ROUND_BYTES) // len(cursors))
            ends = [(cursor.last_key, n) for n, cursor in enumerate(cursors) if not cursor.reader.exhausted]
            if measured and not ends:
                self._task.host.mark_fetched()
            frontier, first = min(ends) if ends else (None, 0)
            taken = [list(cursor.take(frontier, n <= first)) for n, cursor in enumerate(cursors)]
            taken = [parts for parts in taken if parts]
            if taken:
                rows = join_rows([rows for parts in taken for rows in parts], self._step)
                in_order = all(a[-1].keys[-1].as_py() <= b[0].keys[0].as_py() for a, b in pairwise(taken))
                del taken
                yield from in_batches(rows, None if in_order else sort_order(rows.keys))
                del rows


def in_batches(rows: Rows, order: Indices | None) -> Iterator[Rows]:
    """The rows in that order, or as they are, a little at a time: so what is made of them reuses memory."""
    count = min(int(cumulative_bytes(rows.columns)[-1]) // _BATCH_BYTES + 1, len(rows))
    for start, end in pairwise(len(rows) * number // count for number in range(count + 1)):
        yield rows[start:end] if order is None else rows.take(order[start:end])


def _open_spill(path: Path) -> Cursor:
    def read(offset: int, length: int) -> bytes:
        # Opened for each read, so that the number of spills is not bound by that of descriptors.
        with open(path, "rb", buffering=0) as file:
            return os.pread(file.fileno(), length, offset)

    return Cursor(BlockReader(read, path.stat().st_size, str(path)), KeyRange())
