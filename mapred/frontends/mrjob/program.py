"""The steps of an mrjob job, in a task."""

import copy
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain
from pathlib import Path
from typing import Any

from dfs.units import KIB
from mapred.frontends.mrjob import wire
from mapred.frontends.mrjob.api.job import MRJob
from mapred.frontends.mrjob.phase import Phase
from mapred.frontends.mrjob.planning import PACKED_CLASS, Recipe
from mapred.frontends.mrjob.scripts import find_job, supply_mrjob
from mapred.frontends.mrjob.stderr import ReportingStderr
from mapred.frontends.native import travel
from mapred.frontends.native.fresh import FreshClass
from mapred.frontends.streaming.environment import TaskEnvironment
from mapred.frontends.streaming.feeds import Feeder
from mapred.frontends.streaming.jobconf import JobConf
from mapred.frontends.streaming.lines import as_block, cut, rejoin
from mapred.frontends.streaming.ordering import KeyOrder, as_pairs
from mapred.frontends.streaming.process import block_bytes, make_shipped_files_executable, run_command
from mapred.proto.task_pb2 import MAP
from mapred.task import grouping
from mapred.task.collect import Results
from mapred.task.context import Task
from mapred.task.inputs import MapInput
from mapred.task.program import Pairs, Program, Rows, Step
from mapred.task.shuffle import buffers
from mapred.task.sorting import sort_order
from mapred.task.tally import tallied

# Few enough lines that they are still in the processor's cache when the mapper gets them.
_PYTHON_BATCH_BYTES = 128 * KIB


class MRJobProgram(Program):
    def __init__(self, recipe: Recipe) -> None:
        self.recipe = recipe
        self.environment = TaskEnvironment()
        self.stderr = ReportingStderr()
        self._script = Path(recipe.script or PACKED_CLASS).absolute()
        self._arguments: list[str] = []
        self._class: FreshClass | None = None
        supply_mrjob()
        make_shipped_files_executable()

    def step(self, task: Task) -> Step:
        self.environment.enter_task(task, self.recipe.step_settings[task.spec.step])
        self.stderr.start(task)
        return MRJobStep(task, self)

    def renew_class(self, task: Task, phase: str) -> bool:
        """Whether the class was loaded again, because a task or a file before this one had changed it."""
        self._arguments = self._arguments_for(task, phase)
        # Loaded only now, so that the top of the job's file sees a task's environment.
        self._class = self._class or FreshClass(self._load_class)
        return self._class.renew()

    def new_job(self, task: Task, phase: str) -> MRJob:
        assert self._class
        job: MRJob = self._class.job.__new__(self._class.job)
        job.rackwise_task, job.rackwise_shipped = task, self.recipe.shipped
        job.__init__(self._arguments_for(task, phase))  # type: ignore[misc]
        job.options.args = []
        return job

    def _arguments_for(self, task: Task, phase: str) -> list[str]:
        return [f"--step-num={task.spec.step}", f"--{phase}", *self.recipe.arguments]

    def _load_class(self) -> Any:
        if self.recipe.script:
            return find_job(self._script, self._arguments).job_class
        return travel.unpack(self._script.read_bytes())


class MRJobStep(Step):
    key_codec = value_codec = wire.JSON

    def __init__(self, task: Task, program: MRJobProgram) -> None:
        self._task = task
        self._program = program
        self._plan = task.plan.steps[task.spec.step]
        self._conf = JobConf(program.recipe.step_settings[task.spec.step])
        self._is_combined = False
        first_phase = "mapper" if task.spec.phase == MAP else "reducer"
        program.renew_class(task, first_phase)
        job = program.new_job(task, first_phase)
        self._unused_jobs = {first_phase: job}
        self._step = job.steps()[task.spec.step]
        self._phases = self._step.description(task.spec.step)
        self.combines = "combiner" in self._phases
        self.sorts_values = bool(job.sort_values()) and not self._conf.shapes_shuffle
        self._order = KeyOrder(self._conf, self._plan, sorts_values=self.sorts_values)
        self._shuffles_json = "reducer" in self._phases and self._groups_json(Phase(task, job, "reducer"))

    def map(self, inputs: MapInput) -> Iterator[Pairs]:
        output = filter(len, self._mapper_output(inputs))
        if "combiner" not in self._phases:
            yield from output
        elif (first := next(output, None)) is None:
            # The combiner's hooks run even with no input, and the engine would never ask.
            self._is_combined = True
            yield from self._phase("combiner").reduce_lines([], check_status=self._conf.exit_status_counts)
        elif self._plan.map_only:
            for buffer, _ in buffers(chain([first], output), self._task.plan.memory_bytes):
                yield from self._combine(buffer)
        elif self._groups_json(self._phase("combiner")):
            yield from tallied(chain([first], output), self._task.plan.memory_bytes)
        else:
            yield from chain([first], output)

    def shuffle(self, buffer: Sequence[Pairs]) -> Iterator[Rows]:
        combines = "combiner" in self._phases and not self._is_combined
        for pairs in self._combine(buffer) if combines else buffer:
            if self._shuffles_json:
                pairs = wire.to_json_pairs(pairs)
                order = wire.encode(pairs.values) if self.sorts_values else None
                yield Rows(wire.encode(pairs.keys), pairs.values, order=order)
            else:
                yield self._order.rows(self._cut(pairs))

    def reduce(self, batches: Iterator[Rows]) -> Iterator[Pairs]:
        reducer = self._phase("reducer")
        if not self._shuffles_json:
            return self._reduce_lines(reducer, map(as_pairs, batches))
        results = grouping.reduce(reducer.function, batches, lambda rows: wire.decode(rows.keys), wire.JSON)
        return wire.emit(reducer.with_hooks(results), reducer.write)

    def write(self, output: Iterable[Pairs]) -> None:
        separator = self._conf.output_separator
        for lines in map(wire.to_lines, filter(len, output)):
            self._task.output().write_bytes(
                as_block([lines] if separator == b"\t" else cut(lines, b"\t"), separator)
            )

    def close(self) -> None:
        self._program.stderr.finish()

    def describe_key(self, row: Rows) -> str:
        return super().describe_key(Rows(as_pairs(row).keys, row.values))

    def _new_job(self, phase: str) -> MRJob:
        """Each run of a phase has its own. Parsing options costs more than a small file, so we may copy."""
        if phase == "mapper" and self._program.renew_class(self._task, phase):
            self._unused_jobs.clear()
        job = self._unused_jobs.pop(phase, None) or self._program.new_job(self._task, phase)
        if type(job).__init__ is MRJob.__init__ and type(job).load_args is MRJob.load_args:
            self._unused_jobs[phase] = job
            return copy.copy(job)
        return job

    def _phase(self, name: str) -> Phase:
        return Phase(self._task, self._new_job(name), name)

    def _groups_json(self, phase: Phase) -> bool:
        return phase.takes_json and not self._conf.shapes_shuffle

    def _mapper_output(self, inputs: MapInput) -> Iterator[Pairs]:
        if "mapper" not in self._phases:
            return inputs.pairs()
        if self._phases["mapper"]["type"] == "command":
            return wire.from_blocks(self._command_output(inputs))
        runs = self._mapper_runs(inputs)
        first, results = next(runs)
        calls = chain(results, chain.from_iterable(later for _, later in runs))
        return wire.emit(calls, first.write)

    def _mapper_runs(self, inputs: MapInput) -> Iterator[tuple[Phase, Results]]:
        environment = self._program.environment
        if self._task.spec.step:
            mapper = self._phase("mapper")
            yield mapper, mapper.with_hooks(chain.from_iterable(mapper.map_stored(inputs)))
        elif self._step["mapper_raw"] and self._task.spec.pieces:
            for piece, source in inputs.files():
                environment.enter_piece(piece)
                mapper = self._phase("mapper")
                yield mapper, mapper.with_hooks(chain.from_iterable(mapper.map_raw(inputs, source)))
        else:
            for feed in Feeder(inputs, self._conf, _PYTHON_BATCH_BYTES).feeds(environment):
                mapper = self._phase("mapper")
                yield mapper, mapper.with_hooks(chain.from_iterable(mapper.map_feed(inputs, feed)))

    def _command_output(self, inputs: MapInput) -> Iterator[bytes]:
        task, words, check = self._task, self._phase("mapper").command, self._conf.exit_status_counts
        if task.spec.step:
            blocks = (as_block([wire.to_lines(pairs)]) for pairs in inputs.pairs())
            yield from run_command(task, words, blocks, check=check)
            return
        for feed in Feeder(inputs, self._conf, block_bytes(task)).feeds(self._program.environment):
            inputs.blame(feed.unknown_place(0))
            yield from run_command(task, words, feed.blocks(), check=check)

    def _combine(self, buffer: Sequence[Pairs]) -> Iterator[Pairs]:
        combiner = self._phase("combiner")
        if not self._groups_json(combiner):
            return self._reduce_lines(combiner, self._order.sort([self._cut(pairs) for pairs in buffer]))
        pairs = grouping.join_pairs([wire.to_json_pairs(pairs) for pairs in buffer], wire.JSON, wire.JSON)
        if self.sorts_values and pairs.constant is None:
            order = sort_order(wire.encode(pairs.values))
            pairs = Pairs(pairs.keys.take(order), pairs.values.take(order))
        groups = grouping.Groups.of(pairs.keys, wire.encode, alike=pairs.constant is not None)
        # A combiner that keeps state, or changes keys, can tell in what order it gets them.
        groups = groups.in_order(sort_order(wire.encode(groups.keys)))
        results = grouping.combine(combiner.function, groups, pairs, wire.JSON, wire.JSON)
        return wire.emit(combiner.with_hooks(results), combiner.write)

    def _cut(self, pairs: Pairs) -> Pairs:
        return Pairs(*cut(wire.to_lines(pairs), self._conf.map_output_separator, self._conf.map_key_fields))

    def _reduce_lines(self, phase: Phase, batches: Iterable[Pairs]) -> Iterator[Pairs]:
        lines = (rejoin(pairs.keys, pairs.values, self._conf.reduce_input_separator) for pairs in batches)
        return phase.reduce_lines(lines, check_status=self._conf.exit_status_counts)
