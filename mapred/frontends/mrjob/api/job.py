"""`mrjob.job`. MRJob describes a job; `mapred.frontends.mrjob.program` is what runs it in a task."""

import argparse
import inspect
import os
import sys
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextvars import ContextVar
from io import BytesIO
from itertools import groupby
from operator import itemgetter
from typing import IO, Any, ClassVar, NoReturn, Self

from mapred.frontends.mrjob.api.conf import combine_lists
from mapred.frontends.mrjob.api.protocol import JSONProtocol, RawValueProtocol
from mapred.frontends.mrjob.api.step import TASK_NAMES, MRStep, SparkStep, StepFailedException
from mapred.frontends.mrjob.api.util import expand_path, log_to_stream, to_lines
from mapred.frontends.mrjob.options import new_parser
from mapred.frontends.mrjob.refusals import REMOVED_NAMES, refuse_removed_name
lazy from dfs.commandline import describe
lazy from mapred.frontends.mrjob.runner import Runner
lazy from mapred.task.context import Task

__all__ = ["JSONProtocol", "MRJob", "MRStep", "RawValueProtocol", "SparkStep", "StepFailedException"]

Pair = tuple[Any, Any]

LOADING = ContextVar("loading", default=False)
"""Set while a script is run only to learn which job it would start."""


class JobFound(BaseException):
    """Stops such a script where it would start its job."""

    def __init__(self, job_class: type[MRJob], *, by_run: bool) -> None:
        self.job_class = job_class
        self.by_run = by_run


class UsageError(Exception):
    pass


class MRJob:
    INPUT_PROTOCOL: ClassVar[Any] = RawValueProtocol
    INTERNAL_PROTOCOL: ClassVar[Any] = JSONProtocol
    OUTPUT_PROTOCOL: ClassVar[Any] = JSONProtocol
    HADOOP_INPUT_FORMAT: ClassVar[str | None] = None
    HADOOP_OUTPUT_FORMAT: ClassVar[str | None] = None
    PARTITIONER: ClassVar[str | None] = None
    SORT_VALUES: ClassVar[bool | None] = None
    JOBCONF: ClassVar[dict[str, Any]] = {}
    FILES: ClassVar[list[str]] = []
    DIRS: ClassVar[list[str]] = []
    ARCHIVES: ClassVar[list[str]] = []
    LIBJARS: ClassVar[list[str]] = []

    # Named so as to stay clear of a job's own attributes.
    rackwise_task: Task | None = None
    rackwise_shipped: Mapping[str, str] = {}
    rackwise_is_script = False

    def __init__(self, args: Sequence[str] | None = None) -> None:
        self.rackwise_arguments = [os.fspath(word) for word in (sys.argv[1:] if args is None else args)]
        self.rackwise_file_arguments: list[str] = []
        self.rackwise_streams: dict[str, IO[bytes]] = {}
        self.arg_parser = new_parser(os.path.basename(sys.argv[0]), exits=args is None)
        self.configure_args()
        self.load_args(self.rackwise_arguments)

    # The job's tasks

    def _undefined(self, *args: Any) -> Any:
        raise NotImplementedError

    mapper = mapper_init = mapper_final = mapper_cmd = mapper_pre_filter = mapper_raw = _undefined
    combiner = combiner_init = combiner_final = combiner_cmd = combiner_pre_filter = _undefined
    reducer = reducer_init = reducer_final = reducer_cmd = reducer_pre_filter = _undefined

    def steps(self) -> list[MRStep]:
        """By default, one step of the methods that the job defines."""
        if hasattr(type(self), "spark"):
            SparkStep()
        undefined = self._undefined
        tasks = {
            name: method() if name.endswith(("_cmd", "_pre_filter")) else method
            for name in TASK_NAMES
            if (method := getattr(self, name)) != undefined
        }
        return [MRStep(**tasks)] if tasks else []

    def increment_counter(self, group: object, counter: object, amount: int = 1) -> None:
        if not isinstance(amount, int):
            raise TypeError(f"amount must be an integer, not {amount!r}")
        labels = str(group).replace(",", ";"), str(counter).replace(",", ";")
        if self.rackwise_task:
            self.rackwise_task.increment_counter(*labels, amount)
        else:
            self._report(f"counter:{','.join(labels)},{amount:d}")

    def set_status(self, msg: object) -> None:
        if self.rackwise_task:
            self.rackwise_task.set_status(str(msg))
        else:
            self._report(f"status:{msg}")

    def _report(self, text: str) -> None:
        self.stderr.write(f"reporter:{text}\n".encode())
        self.stderr.flush()

    # Options

    def configure_args(self) -> None:
        """Override to add options, with add_passthru_arg and add_file_arg."""

    def load_args(self, args: Sequence[str]) -> None:
        self.options = self.arg_parser.parse_intermixed_args(args)

    def add_passthru_arg(self, *args: Any, **kwargs: Any) -> argparse.Action:
        return self.arg_parser.add_argument(*args, **kwargs)

    def add_file_arg(self, *args: Any, **kwargs: Any) -> argparse.Action:
        """An option that names a file. The file is shipped, and in a task the option names the copy."""
        if kwargs.get("type") not in (None, str):
            raise argparse.ArgumentTypeError("file options must take strings")

        def locate(path: str) -> str:
            self.rackwise_file_arguments.append(path)
            return self.rackwise_shipped.get(path, path)

        kwargs["type"] = locate
        return self.arg_parser.add_argument(*args, **kwargs)

    def pass_arg_through(self, opt_str: str) -> None:
        """There is nothing to do, since tasks see every option."""

    def is_task(self) -> bool:
        return bool(self.options.run_mapper or self.options.run_combiner or self.options.run_reducer)

    # Protocols

    def input_protocol(self) -> Any:
        return self.INPUT_PROTOCOL()

    def internal_protocol(self) -> Any:
        return self.INTERNAL_PROTOCOL()

    def output_protocol(self) -> Any:
        return self.OUTPUT_PROTOCOL()

    def pick_protocols(self, step_num: int, step_type: str) -> tuple[Callable[..., Any], Callable[..., Any]]:
        """The `read` and `write` of a phase. Only mappers and reducers in Python count as first or last."""
        in_python = [
            (number, phase)
            for number, step in enumerate(self.steps())
            for phase in ("mapper", "reducer")
            if step.runs(phase, number) and not step[f"{phase}_cmd"]
        ]
        place = step_num, "mapper" if step_type == "combiner" else step_type
        if place not in in_python:
            return RawValueProtocol().read, RawValueProtocol().write
        writer = self.output_protocol() if place == in_python[-1] else self.internal_protocol()
        if step_type == "combiner":
            return writer.read, writer.write
        reader = self.input_protocol() if place == in_python[0] else self.internal_protocol()
        return reader.read, writer.write

    def parse_output(self, chunks: Iterable[bytes]) -> Iterator[Pair]:
        """As in mrjob, the protocol gets each line with its LF, which the raw ones leave in the value."""
        return map(self.output_protocol().read, to_lines(chunks))

    # Settings

    def jobconf(self) -> dict[str, Any]:
        return dict(self.JOBCONF)

    def sort_values(self) -> bool | None:
        return self.SORT_VALUES

    def partitioner(self) -> str | None:
        return self.PARTITIONER

    def hadoop_input_format(self) -> str | None:
        return self.HADOOP_INPUT_FORMAT

    def hadoop_output_format(self) -> str | None:
        return self.HADOOP_OUTPUT_FORMAT

    def files(self) -> list[str]:
        return self._beside_script(self.FILES)

    def dirs(self) -> list[str]:
        return self._beside_script(self.DIRS)

    def archives(self) -> list[str]:
        return self._beside_script(self.ARCHIVES)

    def libjars(self) -> list[str]:
        return self._beside_script(self.LIBJARS)

    def _beside_script(self, paths: Sequence[str]) -> list[str]:
        folder = os.path.dirname(self.mr_job_script() or "")
        expanded = [str(expand_path(path)) for path in combine_lists(paths)]
        return [path if "://" in path else os.path.join(folder, path) for path in expanded]

    @classmethod
    def mr_job_script(cls) -> str | None:
        try:
            return inspect.getfile(cls)
        except OSError, TypeError:
            return None

    # Starting the job

    @classmethod
    def run(cls) -> None:
        if LOADING.get():
            raise JobFound(cls, by_run=True)
        job = cls()
        job.rackwise_is_script = True
        job.execute()

    def execute(self) -> None:
        for phase in ("mapper", "combiner", "reducer"):
            if getattr(self.options, f"run_{phase}") and not LOADING.get():
                getattr(self, f"run_{phase}")(self.options.step_num)
                return
        self.run_job()

    def run_job(self) -> None:
        wanted = self.options.cat_output
        with self.make_runner() as runner:
            try:
                runner.run()
            except OSError as error:  # such as a missing input, which needs no traceback
                raise StepFailedException(describe(error)) from None
            if wanted or (wanted is None and not self.options.output_dir):
                self.stdout.writelines(runner.cat_output())
                self.stdout.flush()

    def make_runner(self) -> Runner:
        if LOADING.get():
            raise JobFound(type(self), by_run=False)
        if self.is_task():
            raise UsageError("make_runner() was called in a task; call it from a driver script")
        return Runner(self)

    @classmethod
    def set_up_logging(cls, quiet: bool = False, verbose: bool = False, stream: Any = None) -> None:
        if not quiet:
            log_to_stream("__main__", stream, debug=verbose)

    # One phase alone, for tests and debugging

    def sandbox(self, stdin: Any = None, stdout: Any = None, stderr: Any = None) -> Self:
        given = {"stdin": stdin, "stdout": stdout, "stderr": stderr}
        self.rackwise_streams = {name: BytesIO() if it is None else it for name, it in given.items()}
        return self

    @property
    def stdin(self) -> IO[bytes]:
        return self._stream("stdin")

    @property
    def stdout(self) -> IO[bytes]:
        return self._stream("stdout")

    @property
    def stderr(self) -> IO[bytes]:
        return self._stream("stderr")

    def _stream(self, name: str) -> IO[bytes]:
        return self.rackwise_streams[name] if self.rackwise_streams else getattr(sys, name).buffer

    def map_pairs(self, pairs: Iterable[Pair], step_num: int = 0) -> Iterator[Pair]:
        return self._call("mapper", pairs, step_num)

    def combine_pairs(self, pairs: Iterable[Pair], step_num: int = 0) -> Iterator[Pair]:
        return self._call("combiner", group_pairs(pairs), step_num)

    def reduce_pairs(self, pairs: Iterable[Pair], step_num: int = 0) -> Iterator[Pair]:
        return self._call("reducer", group_pairs(pairs), step_num)

    def run_mapper(self, step_num: int = 0) -> None:
        self._run_alone("mapper", self.map_pairs, step_num)

    def run_combiner(self, step_num: int = 0) -> None:
        self._run_alone("combiner", self.combine_pairs, step_num)

    def run_reducer(self, step_num: int = 0) -> None:
        self._run_alone("reducer", self.reduce_pairs, step_num)

    def _call(self, phase: str, calls: Iterable[Pair], step_num: int) -> Iterator[Pair]:
        step = self.steps()[step_num]
        if step[phase] is None:
            raise ValueError(f"No {phase} in step {step_num}")
        if init := step[f"{phase}_init"]:
            yield from init() or ()
        for key, value in calls:
            yield from step[phase](key, value) or ()
        if final := step[f"{phase}_final"]:
            yield from final() or ()

    def _run_alone(self, phase: str, process: Callable[..., Iterator[Pair]], step_num: int) -> None:
        read, write = self.pick_protocols(step_num, phase)
        for key, value in process((read(line.rstrip(b"\r\n")) for line in self._input_lines()), step_num):
            self.stdout.write(write(key, value) + b"\n")
        self.stdout.flush()

    def _input_lines(self) -> Iterator[bytes]:
        for path in self.options.args or ["-"]:
            if path == "-":
                yield from self.stdin
            else:
                with open(path, "rb") as file:
                    yield from file


def group_pairs(pairs: Iterable[Pair]) -> Iterator[tuple[Any, Iterator[Any]]]:
    return ((key, map(itemgetter(1), group)) for key, group in groupby(pairs, itemgetter(0)))


def _removed(name: str) -> Callable[..., NoReturn]:
    return lambda *args, **kwargs: refuse_removed_name(name)


# Methods rather than `__getattr__`, which would slow every attribute that a job reads.
for _name in REMOVED_NAMES:
    setattr(MRJob, _name, _removed(_name))
