"""The values that events and instructions carry."""

from collections.abc import Mapping
from dataclasses import dataclass
from enum import StrEnum
from typing import Any, NamedTuple

# (group, name) -> amount
Counters = Mapping[tuple[str, str], int]


class Phase(StrEnum):
    MAP = "map"
    REDUCE = "reduce"


class Locality(StrEnum):
    NODE = "node"
    RACK = "rack"
    REMOTE = "remote"


class TaskId(NamedTuple):
    job: str
    step: int
    phase: Phase
    number: int


@dataclass(frozen=True, slots=True)
class Winner:
    """The attempt whose output and counters stand for a task. `result` is the daemon's own, never read."""

    task: TaskId
    attempt: int
    worker: str
    locality: Locality | None  # None for a reduce
    digest: bytes
    counters: Counters
    result: Any


@dataclass(slots=True)
class AttemptCounts:
    failed: int = 0
    lost: int = 0  # with their worker or their input, or finished maps whose run was lost
    backup: int = 0
    recovered: int = 0  # finished tasks read back from the journal


@dataclass(frozen=True, slots=True)
class PhaseStatus:
    step: int
    phase: Phase
    total: int
    running: int
    completed: int
    progress: float  # 0 to 1, running attempts included


@dataclass(frozen=True, slots=True)
class JobStatus:
    """`phases` are those planned so far. `counters` and `locality` count winners only (J1)."""

    phases: tuple[PhaseStatus, ...]
    counters: Counters
    locality: Mapping[Locality, int]
    attempts: AttemptCounts
