"""Runs one task, from its spec to its result."""

from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from typing import BinaryIO

from mapred.formats import BadInput
from mapred.proto.task_pb2 import MAP, JobPlan, TaskResult, TaskSpec
from mapred.task import loader
from mapred.task.context import Task
from mapred.task.failures import task_error
from mapred.task.host import TaskHost
from mapred.task.inputs import MapInput
from mapred.task.program import Pairs, Program, Step
from mapred.task.runs import BlockWriter
from mapred.task.shuffle import Shuffle
lazy from mapred.task.rewriting import rewrite_parts  # loads Parquet

Keeper = Callable[[Step, Pairs], None]


class Executor:
    """The tasks of one job, in a process of their own whose working folder takes the job's bundle."""

    def __init__(self, plan: JobPlan, bundle: Path | BinaryIO) -> None:
        self._plan = plan
        self._bundle = bundle
        self._program: Program | None = None

    def execute(self, spec: TaskSpec, host: TaskHost) -> TaskResult:
        """Never raises: a failure is in the result's `error`."""
        task = Task(self._plan, spec, host)
        try:
            if spec.schemas:
                return rewrite_parts(task)
            if self._program is None:
                self._program = loader.load(self._plan, self._bundle)
            return run_task(self._program, task)
        except BaseException as error:
            return TaskResult(error=task_error(task.fault or error, ours=task.fault is not None))


def run_task(program: Program, task: Task, keep: Keeper | None = None) -> TaskResult:
    """Raises whatever goes wrong. Given `keep`, the job's result goes there and is not written."""
    step = program.step(task)
    inputs = MapInput(task)
    result = TaskResult()
    if task.spec.phase == MAP:
        output = _map_output(step, inputs)
    else:
        output = iter(step.reduce(Shuffle(task, step).read_runs()))
    output = _reported(output, task)
    if not task.ends_step:
        result.run.CopyFrom(Shuffle(task, step).write_run(output))
    elif task.ends_job and keep:
        for pairs in output:
            keep(step, pairs)
    elif task.ends_job:
        task.output()
        step.write(output)
    else:
        _write_intermediate(output, task)
    step.close()
    if task.fault:
        raise task.fault
    result.counters.extend(task.counters())
    result.outputs.extend(task.finish_outputs())
    result.skipped_records = inputs.skipped_records
    return result


def _map_output(step: Step, inputs: MapInput) -> Iterator[Pairs]:
    try:
        yield from step.map(inputs)
    except (Exception, SystemExit) as error:
        if not inputs.task.fault and not isinstance(error, BadInput) and (place := inputs.place):
            error.add_note(f"The record is at {place}")
        raise


def _reported(output: Iterable[Pairs], task: Task) -> Iterator[Pairs]:
    for pairs in output:
        if task.fault:
            raise task.fault
        task.report_progress()
        yield pairs


def _write_intermediate(output: Iterable[Pairs], task: Task) -> None:
    writer = None
    for pairs in filter(len, output):
        writer = writer or BlockWriter(task.create_file(task.name, intermediate=True))
        writer.write_pairs(pairs)
    if writer:
        writer.finish()
