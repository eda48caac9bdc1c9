"""One attempt, as a step sees it: its settings, counters, status and outputs."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from dfs.errors import InvalidRequest
from mapred import formats
from mapred.proto.task_pb2 import MAP, Counter, JobPlan, OutputFile, TaskSpec
from mapred.task.host import Sink, TaskHost

MAX_COUNTERS = 10_000
MAX_OUTPUTS = 100

_MAX_LABEL_CHARACTERS = 200
_COUNTER_LIMIT = 1 << 63


class OutputSink:
    """A file of the task's output, whose size is counted for the task's result."""

    def __init__(self, sink: Sink, description: OutputFile) -> None:
        self.description = description
        self._sink = sink

    def write(self, data: bytes | memoryview, /) -> None:
        self._sink.write(data)
        self.description.size_bytes += memoryview(data).nbytes

    def close(self) -> None:
        self._sink.close()


class Task:
    def __init__(self, plan: JobPlan, spec: TaskSpec, host: TaskHost) -> None:
        self.plan = plan
        self.spec = spec
        self.host = host
        self.fraction_done = 0.0
        self.fault: BaseException | None = None
        """The first failure to read or write. It fails the attempt even if the user's code caught it (J8)."""
        self._status = ""
        self._counters: dict[tuple[str, str], int] = {}
        self._writers: dict[str, formats.Writer] = {}
        self._parts: dict[str, OutputFile] = {}
        self._sinks: list[OutputSink] = []

    @property
    def scratch_dir(self) -> Path:
        return self.host.scratch_dir

    @property
    def ends_step(self) -> bool:
        is_rewrite = self.spec.step == len(self.plan.steps)
        return self.spec.phase != MAP or is_rewrite or self.plan.steps[self.spec.step].map_only

    @property
    def ends_job(self) -> bool:
        return self.ends_step and self.spec.step == len(self.plan.steps) - 1

    @property
    def name(self) -> str:
        """Unique in the job."""
        phase = "map" if self.spec.phase == MAP else "reduce"
        return f"step{self.spec.step + 1}-{phase}-{self.spec.index:05}"

    def increment_counter(self, group: str, name: str, amount: int = 1) -> None:
        try:
            self._counters[group, name] += amount
        except KeyError:
            self._check_new_counter(group, name)
            self._counters[group, name] = amount

    def save_counters(self) -> dict[tuple[str, str], int]:
        return self._counters.copy()

    def restore_counters(self, saved: dict[tuple[str, str], int]) -> None:
        self._counters = saved

    def set_status(self, status: str) -> None:
        self._status = status[:_MAX_LABEL_CHARACTERS].encode(errors="backslashreplace").decode()
        self.report_progress()

    def report_progress(self) -> None:
        """Says that the task is alive. The engine does so for each batch that it reads or is given."""
        self.host.report_progress(self.fraction_done, self._status)

    def output(self, name: str = "") -> formats.Writer:
        """The task's part of the job's result, or of a named output, which is a folder inside it."""
        if name not in self._writers:
            if name:
                self.check_output_name(name)
            part = f"part-{self.spec.index:05}" if self.ends_job else f"part-{self.name}"
            sink = self.create_file(f"{name}/{part}".lstrip("/") + formats.part_suffix(self.plan.output))
            self._writers[name] = formats.open_writer(self.plan.output, sink)
            self._parts[name] = sink.description
        return self._writers[name]

    def create_file(self, name: str, *, intermediate: bool = False) -> OutputSink:
        """A file of the task's output, which `finish_outputs` closes."""
        sink = OutputSink(self.host.create_output(name), OutputFile(name=name, intermediate=intermediate))
        self._sinks.append(sink)
        return sink

    @contextmanager
    def guard(self) -> Iterator[None]:
        """For I/O that is done under the user's code, which might swallow its failure."""
        try:
            yield
        except Exception as error:
            self.fault = self.fault or error
            raise

    def finish_outputs(self) -> list[OutputFile]:
        for name, writer in self._writers.items():
            writer.close()
            self._parts[name].schema = writer.schema
        for sink in self._sinks:
            sink.close()
        return [sink.description for sink in self._sinks]

    def counters(self) -> list[Counter]:
        for (group, name), value in self._counters.items():
            if not hasattr(value, "__index__") or not -_COUNTER_LIMIT <= value < _COUNTER_LIMIT:
                raise InvalidRequest(f"the counter {group}/{name} is {value}; counters are 64-bit integers")
        return [Counter(group=group, name=name, value=n) for (group, name), n in self._counters.items()]

    def _check_new_counter(self, group: str, name: str) -> None:
        if not all(isinstance(label, str) and len(label) <= _MAX_LABEL_CHARACTERS for label in (group, name)):
            raise InvalidRequest(
                f"a counter's group and name are text of at most {_MAX_LABEL_CHARACTERS} characters"
            )
        if len(self._counters) >= MAX_COUNTERS:
            raise InvalidRequest(f"a task has at most {MAX_COUNTERS:,} counters; yield such counts as pairs")

    def check_output_name(self, name: str) -> None:
        if not re.fullmatch(r"[A-Za-z0-9][\w.=-]{0,99}", name) or name.startswith("part-"):
            raise InvalidRequest(
                f"{name!r} cannot name an output; use letters, digits and _.=-, and do not start with part-"
            )
        if name not in self._writers and len(self._writers.keys() - {""}) >= MAX_OUTPUTS:
            raise InvalidRequest(f"a task writes at most {MAX_OUTPUTS} named outputs")
