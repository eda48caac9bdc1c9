"""The two ends of the shuffle: from a map's pairs to its run, and from many runs to a reducer's rows.

A run has one sort key. It is the partition's number if the step has partitions, then the step's key, and then
the order within the group if the step sorts its values. In that case the key is made prefix-free first, so a
range bound that is a prefix of one group's key cannot fall inside another group.
"""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np
import pyarrow.compute as pc

from dfs.errors import Incompatible
from dfs.units import GIB, KIB
from mapred.proto.task_pb2 import Run, RunSummary
from mapred.task.columns import (
    TERMINATOR,
    binary_rows,
    cumulative_bytes,
    join_bytes,
    terminated,
    unterminated,
)
from mapred.task.context import Task
from mapred.task.counting import is_tally
from mapred.task.failures import RunLost
from mapred.task.merge import Cursor, Merger, in_batches
from mapred.task.program import Pairs, Rows, Step, join_rows
from mapred.task.ranges import PARTITION_BYTES
from mapred.task.runs import BlockReader, BlockWriter
from mapred.task.sample import Sample
from mapred.task.sorting import sort_order

# Shuffling a buffer takes a joined and a sorted copy of it, and some integers for each row.
_COPIES = 3
# If all keys differ, the hash table, its growth and the combined rows each hold them again.
_COPIES_OF_GROUPED_KEYS = 7
_ROW_OVERHEAD_BYTES = 48
_BATCH_OVERHEAD_BYTES = 2 * KIB
# Offsets in a column are 32 bits wide.
_LARGEST_BUFFER_BYTES = 2 * GIB


def buffers(
    output: Iterable[Pairs], memory_bytes: int, combines: bool = True
) -> Iterator[tuple[list[Pairs], bool]]:
    """As many pairs at a time as can be shuffled in that memory, and whether they are the last."""
    room_bytes = min(memory_bytes * 5 // 8, _LARGEST_BUFFER_BYTES)
    buffer: list[Pairs] = []
    used_bytes = 0
    for pairs in filter(len, output):
        needed = _memory_needed(pairs, combines)
        if buffer and (used_bytes + needed > room_bytes or not _can_join(buffer[-1], pairs)):
            yield buffer, False
            buffer, used_bytes = [], 0
        buffer.append(pairs)
        used_bytes += needed
    if buffer:
        yield buffer, True


def _can_join(one: Pairs, other: Pairs) -> bool:
    """A tally would have to be spelt out again to share a column with anything but its like."""
    return one.keys.type == other.keys.type or not (is_tally(one.keys) or is_tally(other.keys))


def _memory_needed(pairs: Pairs, combines: bool) -> int:
    rows = len(pairs.keys.values if is_tally(pairs.keys) else pairs)
    overhead_bytes = _ROW_OVERHEAD_BYTES * rows + _BATCH_OVERHEAD_BYTES
    if not combines:
        return _COPIES * pairs.size_bytes + overhead_bytes
    value_bytes = pairs.values.nbytes if pairs.constant is None else 0
    return int(_COPIES_OF_GROUPED_KEYS * pairs.keys.nbytes + _COPIES * value_bytes + overhead_bytes)


class Shuffle:
    def __init__(self, task: Task, step: Step) -> None:
        self._task = task
        self._step = step
        self._partitioned = task.plan.steps[task.spec.step].partitioned
        self._merger = Merger(task, step)

    def write_run(self, output: Iterable[Pairs]) -> RunSummary:
        spills: list[Path] = []
        total_bytes = 0
        batches: Iterable[Rows] = ()
        for buffer, is_last in buffers(output, self._task.plan.memory_bytes, self._step.combines):
            batches, size_bytes = self._sorted(buffer)
            total_bytes += size_bytes
            if spills or not is_last:
                spills.append(self._merger.spill(batches))
                batches = ()
        return self._write(self._merger.merge_spills(spills) if spills else batches, total_bytes)

    def read_runs(self) -> Iterator[Rows]:
        task = self._task
        with task.guard():
            for rows in self._merger.merge(map(self._open, task.spec.runs)):
                yield self._unfold(rows)

    def _sorted(self, buffer: list[Pairs]) -> tuple[Iterable[Rows], int]:
        """The buffer's rows, and their size. Each copy is dropped as soon as the next is made."""
        parts = [self._fold(rows) for rows in self._step.shuffle(buffer) if len(rows)]
        buffer.clear()
        self._task.report_progress()
        if not parts:
            return (), 0
        rows = join_rows(parts, self._step)
        parts.clear()
        return in_batches(rows, sort_order(rows.keys)), int(cumulative_bytes(rows.columns)[-1])

    def _write(self, batches: Iterable[Rows], total_bytes: int) -> RunSummary:
        spec = self._task.spec
        sink = self._task.host.create_run()
        writer = BlockWriter(sink, self._merger.block_bytes(max(spec.task_count, 1), total_bytes))
        sample = Sample(spec, total_bytes, self._group_of, self._describe)
        for rows in batches:
            writer.write_rows(rows)
            sample.add(rows)
        digest = writer.finish()
        sink.close()
        return sample.summary(writer.size_bytes, digest)

    def _open(self, run: Run) -> Cursor:
        guard = partial(_lost_on_failure, run)
        read = partial(self._task.host.read_run, run)
        with guard():
            reader = BlockReader(read, run.size_bytes, f"the output of map {run.map_index}", run.digest)
        return Cursor(reader, self._task.spec.range, guard)

    def _group_of(self, key: bytes) -> bytes:
        if not self._step.sorts_values:
            return key
        return key[: key.index(TERMINATOR, PARTITION_BYTES * self._partitioned)]

    def _describe(self, row: Rows) -> str:
        return self._step.describe_key(self._unfold(row))

    def _fold(self, rows: Rows) -> Rows:
        parts = [terminated(rows.keys), rows.order] if self._step.sorts_values else [rows.keys]
        if self._partitioned:
            parts.insert(0, binary_rows(np.asarray(rows.partitions).astype(f">u{PARTITION_BYTES}")))
        return Rows(join_bytes(*parts), rows.values, rows.labels)

    def _unfold(self, rows: Rows) -> Rows:
        keys = pc.binary_replace_slice(rows.keys, 0, PARTITION_BYTES, b"") if self._partitioned else rows.keys
        return replace(rows, keys=unterminated(keys) if self._step.sorts_values else keys)


@contextmanager
def _lost_on_failure(run: Run) -> Iterator[None]:
    try:
        yield
    except Incompatible, MemoryError:
        raise
    except Exception as error:
        raise RunLost(run.map_index, error) from error
