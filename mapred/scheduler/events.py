"""What the scheduler is told. An event about an attempt, job or worker that it no longer knows is ignored."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, field
from enum import Enum, auto
from typing import Any

from mapred.scheduler.facts import Counters, Winner
from mapred.scheduler.splits import Split


@dataclass(frozen=True, slots=True)
class WorkerJoined:
    """A worker, named after its node, is ready and runs nothing. Joining again implies that it was lost.

    `runs` are the map attempts whose runs it still holds, from before it or the master went away.
    """

    worker: str
    rack: str
    slots: int
    runs: Collection[int] = ()


@dataclass(frozen=True, slots=True)
class WorkerLost:
    worker: str


@dataclass(frozen=True, slots=True)
class MapsPlanned:
    """The answer to PlanMaps. `plan` is the daemon's own (the files, say), and comes back in each Start."""

    job: str
    step: int
    splits: Sequence[Split]
    plan: Any = None


@dataclass(frozen=True, slots=True)
class ReducesPlanned:
    """The answer to PlanReduces: each reducer's estimated input, or 0. `plan` comes back in each Start."""

    job: str
    step: int
    sizes_bytes: Sequence[int]
    plan: Any = None


JournalEntry = MapsPlanned | ReducesPlanned | Winner


@dataclass(frozen=True, slots=True)
class JobAdded:
    """A job of one step for each item of `has_reduce`.

    To resume a job, `journal` is the entries of its Record instructions, in order; any prefix will do.
    """

    job: str
    has_reduce: Sequence[bool] = (True,)
    locality: bool = True
    backups: bool = True
    max_tries: int = 4
    journal: Sequence[JournalEntry] = ()


@dataclass(frozen=True, slots=True)
class JobKilled:
    """Stop the job's attempts and forget it. Neither JobSucceeded nor JobFailed follows."""

    job: str


@dataclass(frozen=True, slots=True)
class AttemptProgressed:
    """`fraction` runs from 0 to 1. A reducer that has `fetched` all its input outlives the loss of a run."""

    attempt: int
    fraction: float
    fetched: bool = False


@dataclass(frozen=True, slots=True)
class AttemptSucceeded:
    """`digest` is that of a map's run (J6)."""

    attempt: int
    digest: bytes = b""
    counters: Counters = field(default_factory=dict)
    result: Any = None


class Retry(Enum):
    COUNTED = auto()  # uses one of the task's tries, and counts against the worker
    NEVER = auto()  # the error would recur anywhere: the job fails now
    FREE = auto()  # no fault of the task's or the worker's; the caller must bound how often it says so


@dataclass(frozen=True, slots=True)
class AttemptFailed:
    """`error` is the daemon's own, and comes back in JobFailed."""

    attempt: int
    error: Any = None
    retry: Retry = Retry.COUNTED


@dataclass(frozen=True, slots=True)
class FetchFailed:
    """The reduce `attempt` ended because it could not read the run of the map attempt `run`."""

    attempt: int
    run: int
    error: Any = None


@dataclass(frozen=True, slots=True)
class Tick:
    """The time named by Scheduler.wake_at_s has come. Extra ticks are harmless."""


Event = (
    WorkerJoined
    | WorkerLost
    | JobAdded
    | JobKilled
    | MapsPlanned
    | ReducesPlanned
    | AttemptProgressed
    | AttemptSucceeded
    | AttemptFailed
    | FetchFailed
    | Tick
)
