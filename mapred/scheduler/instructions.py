"""What the scheduler asks for. Instructions are to be carried out in the order given."""

from dataclasses import dataclass
from typing import Any

from mapred.scheduler.events import JournalEntry
from mapred.scheduler.facts import AttemptCounts, JobStatus, Locality, TaskId, Winner
from mapred.scheduler.splits import Split


@dataclass(frozen=True, slots=True)
class PlanMaps:
    """Cut this step's input into splits and answer with MapsPlanned, now or later.

    `inputs` wrote the previous step's output, in order; the first step has none.
    """

    job: str
    step: int
    inputs: tuple[Winner, ...]


@dataclass(frozen=True, slots=True)
class PlanReduces:
    """The maps are done: choose the reducers and answer with ReducesPlanned, now or later."""

    job: str
    step: int
    maps: tuple[Winner, ...]


@dataclass(frozen=True, slots=True)
class Start:
    """Run an attempt. A map has a `split`; a reduce has the `runs` of every map, in input order (J4).

    A worker may be given more than it has slots for, and then runs them in order.
    `runs` is the same object for each reduce until a map runs again, so what is made from it can be cached.
    """

    attempt: int
    task: TaskId
    worker: str
    plan: Any
    split: Split | None
    runs: tuple[Winner, ...]
    locality: Locality | None
    backup: bool


@dataclass(frozen=True, slots=True)
class Kill:
    """Stop an attempt, which may just have ended, and discard its output. Its slot counts as free at once."""

    attempt: int
    task: TaskId
    worker: str


@dataclass(frozen=True, slots=True)
class Record:
    """Append `entry` to the job's journal. Only publishing has to wait until the journal is durable."""

    job: str
    entry: JournalEntry


@dataclass(frozen=True, slots=True)
class RecordCounts:
    """The job's counts of attempts have changed. They start from zero in each scheduler."""

    job: str
    counts: AttemptCounts


@dataclass(frozen=True, slots=True)
class DropRuns:
    """The step's reduces are done, so workers may delete its runs."""

    job: str
    step: int


@dataclass(frozen=True, slots=True)
class ReportSkew:
    """The task is slow because its input is large, so a backup would not help. Given once for a task."""

    task: TaskId
    size_bytes: int
    typical_bytes: int


@dataclass(frozen=True, slots=True)
class JobSucceeded:
    """Publish the output of `outputs`, the last step's winners in order. The job is forgotten."""

    job: str
    outputs: tuple[Winner, ...]
    status: JobStatus


@dataclass(frozen=True, slots=True)
class JobFailed:
    """`attempt` of `task` was its last of `tries`, and ended with `error`. The job is forgotten."""

    job: str
    task: TaskId
    attempt: int
    worker: str
    tries: int
    error: Any
    status: JobStatus


Instruction = (
    PlanMaps
    | PlanReduces
    | Start
    | Kill
    | Record
    | RecordCounts
    | DropRuns
    | ReportSkew
    | JobSucceeded
    | JobFailed
)
