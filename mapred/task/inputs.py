"""A map task's input, and which record of it the user's code has in hand."""

import copy
import inspect
import json
from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import groupby, repeat
from operator import attrgetter, length_hint
from typing import Any

from dfs.units import KIB, MIB
from mapred import formats
from mapred.proto.task_pb2 import Piece
from mapred.task.collect import Results, as_pair
from mapred.task.columns import SCALAR_TYPES
from mapred.task.context import Task
from mapred.task.failures import GaveUp, describe_exception
from mapred.task.host import NO_RECORD, Sink
from mapred.task.program import Pairs
from mapred.task.runs import read_intermediate

COUNTER_GROUP = "rackwise"

# Records take several times their size as Python objects, which should stay in the processor's cache.
_OBJECT_BATCH_BYTES = 128 * KIB
# A map that has read all of its input has yet to sort and write its run.
_SHARE_BEFORE_SORTING = 0.9


class _GuardedSource:
    def __init__(self, inputs: MapInput, piece: Piece) -> None:
        self._inputs = inputs
        self._source = inputs.task.host.open_input(piece)
        self.path = piece.path
        self.size = self._source.size

    def read(self, offset: int, length: int) -> bytes:
        task = self._inputs.task
        try:
            data = self._source.read(offset, length)
        except Exception as error:
            task.fault = task.fault or error
            raise
        self._inputs.count_read(length)
        return data


class MapInput:
    """A step reads it once, in one way: `batches` or `files` in the first step, and `pairs` after that."""

    def __init__(self, task: Task) -> None:
        self.task = task
        self.skipped_records = 0
        self._total_bytes = max(sum(piece.end - piece.start for piece in task.spec.pieces), 1)
        self._read_bytes = 0
        self._place: Callable[[int], object] | None = None
        self._count = 0
        self._remaining: Iterator[Any] = iter(())
        self._calls_made = 0
        self._crashed = frozenset(task.spec.crashed_records)
        self._skipped_file: Sink | None = None

    def batches(
        self, *, per_file: bool = False, in_columns: bool = False, pieces: Iterable[Piece] | None = None
    ) -> Iterator[tuple[int, formats.Batch]]:
        """The records, with their index into JobPlan.inputs. Small files share a batch, unless `per_file`."""
        batch_bytes = min(MIB if in_columns else _OBJECT_BATCH_BYTES, self.task.plan.memory_bytes // 16)
        for index, group in groupby(pieces or self.task.spec.pieces, attrgetter("input")):
            spec = self.task.plan.inputs[index].spec
            opened = (formats.Piece(_GuardedSource(self, piece), piece.start, piece.end) for piece in group)
            for together in ([piece] for piece in opened) if per_file else [opened]:
                for batch in formats.read_pieces(spec, together, batch_bytes):
                    yield index, batch
                    self._place = None

    def files(self, pieces: Iterable[Piece] | None = None) -> Iterator[tuple[Piece, formats.Source]]:
        """Each piece with its file, unread."""
        for piece in pieces or self.task.spec.pieces:
            yield piece, _GuardedSource(self, piece)
            self._place = None

    def pairs(self) -> Iterator[Pairs]:
        """What the step before gave."""
        for piece, source in self.files():
            for pairs in read_intermediate(source, piece.start, piece.end):
                yield pairs
                self._place = None

    def calls(
        self,
        function: Callable[[Any, Any], Any],
        keys: Iterable[Any] | None,
        values: list[Any],
        place: Callable[[int], object],
    ) -> Results:
        """Calls function(key, value) for each record, lazily, for `collect`. No keys means None for each.

        An exception is reported at place(index), or its record is skipped if the job allows that.
        """
        self._place, self._count, self._remaining = place, len(values), iter(values)
        keys = repeat(None) if keys is None else keys
        if self.task.plan.skip_bad_records:
            return self._careful_calls(function, keys)
        return apply(function, keys, self._remaining)

    def batch_call(self, function: Callable[[Any], Iterable[Pairs]], batch: formats.Batch) -> Iterable[Pairs]:
        """Calls function(records) on a batch's Arrow form. To skip a bad record, it halves the batch."""
        records = batch.arrow()
        self._place = lambda _: f"{batch.place(0)}, or among the {len(records) - 1:,} after it"
        self._count, self._remaining = 1, iter(())
        if not self.task.plan.skip_bad_records:
            return function(records)
        return self._careful_batch_call(function, records, batch, 0)

    def blame(self, place: str) -> None:
        """Names what an exception is to be reported at, until the next batch or file."""
        self._place, self._count, self._remaining = lambda _: place, 1, iter(())

    @property
    def index(self) -> int:
        """Which of the values given to `calls` is in hand."""
        return self._count - length_hint(self._remaining) - 1

    @property
    def place(self) -> str | None:
        return None if self._place is None or self.index < 0 else str(self._place(self.index))

    def count_read(self, length_bytes: int) -> None:
        self._read_bytes += length_bytes
        share = 1.0 if self.task.ends_step else _SHARE_BEFORE_SORTING
        self.task.fraction_done = min(self._read_bytes / self._total_bytes, 1.0) * share
        self.task.report_progress()

    def _careful_calls(self, function: Callable[[Any, Any], Any], keys: Iterable[Any]) -> Results:
        """A record gives all of its pairs and counts or none, and the host knows which one crashed."""
        for key, value in zip(keys, self._remaining, strict=False):
            outcome = self._try(lambda: [_snapshot(as_pair(pair)) for pair in function(key, value) or ()])  # noqa: B023
            if isinstance(outcome, str):
                self._skip(value, outcome)
            else:
                yield outcome

    def _careful_batch_call(
        self, function: Callable[[Any], Iterable[Pairs]], records: Any, batch: formats.Batch, first: int
    ) -> Iterator[Pairs]:
        outcome = self._try(lambda: list(function(records)))
        if not isinstance(outcome, str):
            yield from outcome
        elif half := len(records) // 2:
            yield from self._careful_batch_call(function, records[:half], batch, first)
            yield from self._careful_batch_call(function, records[half:], batch, first + half)
        else:
            self._place = lambda _: batch.place(first)
            self._skip(records.to_pylist()[0], outcome)

    def _try(self, call: Callable[[], list[Any]]) -> list[Any] | str:
        """The call's result, or why it has none. Calls are numbered alike in every attempt."""
        task, number = self.task, self._calls_made
        self._calls_made += 1
        if number in self._crashed:
            return "The record crashed the task's process."
        counted = task.save_counters()
        task.host.mark_record(number)
        try:
            return call()
        except (Exception, SystemExit) as error:
            if task.fault:
                raise
            task.restore_counters(counted)
            return describe_exception(error)
        finally:
            task.host.mark_record(NO_RECORD)

    def _skip(self, record: Any, reason: str) -> None:
        self.skipped_records += 1
        allowed = self.task.plan.skip_bad_records
        if self.skipped_records > allowed:
            raise GaveUp(
                f"{reason}\nMore than {allowed} records are bad; raise --skip-bad-records to skip more."
            )
        self.task.increment_counter(COUNTER_GROUP, "skipped records")
        line = json.dumps(
            {"place": self.place, "record": record, "error": reason}, default=repr, skipkeys=True
        )
        if self._skipped_file is None:
            self._skipped_file = self.task.create_file(f"_skipped/{self.task.name}.jsonl")
        self._skipped_file.write(f"{line}\n".encode())


def apply(function: Callable[[Any, Any], Any], keys: Iterable[Any], values: Iterable[Any]) -> Results:
    """function(key, value) for each, with no Python code of ours between the calls where that is safe."""
    if inspect.isgeneratorfunction(function):
        return map(function, keys, values, strict=False)
    # `map` would take a StopIteration that escapes a plain function for the end of the input.
    return (function(key, value) for key, value in zip(keys, values, strict=False))


def _snapshot(pair: Sequence[Any]) -> Sequence[Any]:
    return pair if type(pair[0]) in SCALAR_TYPES and type(pair[1]) in SCALAR_TYPES else copy.deepcopy(pair)
