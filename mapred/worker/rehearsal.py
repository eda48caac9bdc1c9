"""A tiny job in memory, which takes the cost of doing things for the first time off the first real task.

In the fork server, it has libraries build the tables that they build on first use. In a process that waits
for its job, it has the kernel copy the pages that a task writes to, which is half of a small task's time.
"""

import functools
import io
from collections.abc import Iterator
from pathlib import Path

from mapred.formats import MemorySource
from mapred.frontends import native
from mapred.job import Job
from mapred.proto.task_pb2 import REDUCE, JobPlan, Piece, Run, TaskSpec
from mapred.task.context import Task
from mapred.task.execution import run_task
from mapred.task.loader import JobRequest, prepare

_TEXT = b"a b\nb c\n"


class _WordCount(Job):
    def mapper(self, _: None, line: str) -> Iterator[tuple[str, int]]:
        for word in line.split():
            yield word, 1

    def reducer(self, word: str, counts: Iterator[int]) -> Iterator[tuple[str, int]]:
        yield word, sum(counts)

    combiner = reducer


class _File(io.BytesIO):
    def close(self) -> None:
        """It stays readable."""


class _MemoryHost:
    scratch_dir = Path("/nonexistent")

    def __init__(self) -> None:
        self._run = _File()

    def open_input(self, piece: Piece) -> MemorySource:
        return MemorySource(piece.path, _TEXT)

    def create_output(self, name: str) -> _File:
        return _File()

    def create_run(self) -> _File:
        return self._run

    def read_run(self, run: Run, offset: int, length_bytes: int) -> bytes:
        return self._run.getvalue()[offset : offset + length_bytes]

    def _ignore(self, *_: object) -> None:
        """Nobody is watching."""

    mark_fetched = report_progress = mark_record = _ignore


@functools.cache
def _plan() -> JobPlan:
    return prepare(JobRequest(_WordCount, ["text"])).plan


def rehearse() -> None:
    plan, host = _plan(), _MemoryHost()
    program = native.load(plan, _WordCount)
    mapping = TaskSpec(pieces=[Piece(path="text", end=len(_TEXT), file_bytes=len(_TEXT))])
    run = run_task(program, Task(plan, mapping, host)).run
    reducing = TaskSpec(phase=REDUCE, runs=[Run(size_bytes=run.size_bytes, digest=run.digest)])
    run_task(program, Task(plan, reducing, host))
