"""A Streaming job's one step."""

from collections.abc import Iterable, Iterator, Sequence
from functools import partial

import pyarrow as pa

from mapred.frontends.streaming import AGGREGATE, StreamingJob, aggregate
from mapred.frontends.streaming.environment import TaskEnvironment
from mapred.frontends.streaming.feeds import Feeder
from mapred.frontends.streaming.jobconf import JobConf
from mapred.frontends.streaming.lines import as_block, cut, split_lines
from mapred.frontends.streaming.ordering import KeyOrder, as_pairs
from mapred.frontends.streaming.process import block_bytes, make_shipped_files_executable, run_command
from mapred.frontends.streaming.repeats import merge_repeats, spell_out, take_bytes
from mapred.task.context import Task
from mapred.task.inputs import MapInput
from mapred.task.program import Pairs, Program, Rows, Step


class StreamingProgram(Program):
    def __init__(self, job: StreamingJob) -> None:
        self._job = job
        self._environment = TaskEnvironment()
        make_shipped_files_executable()

    def step(self, task: Task) -> Step:
        self._environment.enter_task(task, self._job.settings)
        return StreamingStep(task, self._job, self._environment)


class StreamingStep(Step):
    def __init__(self, task: Task, job: StreamingJob, environment: TaskEnvironment) -> None:
        self._task = task
        self._job = job
        self._environment = environment
        self._conf = JobConf(job.settings)
        self._order = KeyOrder(self._conf, task.plan.steps[0])
        self.combines = bool(job.combiner) or job.reducer == [AGGREGATE]

    def map(self, inputs: MapInput) -> Iterator[Pairs]:
        conf, task = self._conf, self._task
        parse = partial(_parse, separator=conf.map_output_separator, key_fields=conf.map_key_fields)
        output = self._mapper_output(inputs)
        # Each of many small files gives a little, and a batch costs more than its lines.
        blocks = iter(lambda: b"".join(take_bytes(output, block_bytes(task) // 2)), b"")
        if self._job.reducer and not (self.combines or conf.sort_fields or task.ends_step):
            return merge_repeats(blocks, parse, task.plan.memory_bytes)
        return (parse(split_lines(block)) for block in blocks)

    def shuffle(self, buffer: Sequence[Pairs]) -> Iterator[Rows]:
        return map(self._order.rows, self._combine(buffer))

    def reduce(self, batches: Iterator[Rows]) -> Iterable[Pairs]:
        if self._job.reducer == [AGGREGATE]:
            return aggregate.reduce(batches)
        if not self._job.reducer:
            return map(as_pairs, batches)
        return self._run_on_pairs(self._job.reducer, map(as_pairs, batches), key_fields=1)

    def write(self, output: Iterable[Pairs]) -> None:
        for pairs in output:
            self._task.output().write_bytes(as_block([pairs.keys, pairs.values], self._conf.output_separator))

    def describe_key(self, row: Rows) -> str:
        return super().describe_key(Rows(as_pairs(row).keys, row.values))

    def _mapper_output(self, inputs: MapInput) -> Iterator[bytes]:
        for feed in Feeder(inputs, self._conf, block_bytes(self._task)).feeds(self._environment):
            inputs.blame(feed.unknown_place(0))
            yield from self._run(self._job.mapper, feed.blocks()) if self._job.mapper else feed.blocks()

    def _combine(self, buffer: Sequence[Pairs]) -> Iterable[Pairs]:
        conf, combiner = self._conf, self._job.combiner
        if (combiner or self._job.reducer) == [AGGREGATE]:
            return aggregate.combine(buffer)
        if not combiner:
            return buffer
        # It writes as a reducer does, but its keys must keep the fields that the mapper gave them.
        key_fields = conf.map_key_fields if conf.reduce_output_separator == conf.map_output_separator else 1
        return self._run_on_pairs(combiner, self._order.sort(buffer), key_fields)

    def _run_on_pairs(self, words: list[str], batches: Iterable[Pairs], key_fields: int) -> Iterator[Pairs]:
        conf = self._conf
        blocks = (block for pairs in batches for block in spell_out(pairs, conf.reduce_input_separator))
        for block in self._run(words, blocks):
            yield _parse(
                split_lines(block), conf.reduce_output_separator, conf.reduce_key_fields or key_fields
            )

    def _run(self, words: list[str], blocks: Iterable[bytes | memoryview]) -> Iterator[bytes]:
        return run_command(self._task, words, blocks, check=self._conf.exit_status_counts)


def _parse(lines: pa.Array, separator: bytes, key_fields: int) -> Pairs:
    keys, values = cut(lines, separator, key_fields)
    return Pairs(keys, values.fill_null(b""))
