"""Tasks and their attempts."""

from dataclasses import dataclass, field
from enum import Enum, auto

from mapred.scheduler.events import AttemptProgressed
from mapred.scheduler.facts import Locality, TaskId, Winner
from mapred.scheduler.splits import Split


class TaskState(Enum):
    IDLE = auto()
    RUNNING = auto()
    COMPLETED = auto()
    AWAITED = auto()  # a finished map from the journal, whose worker may yet come back with the run


@dataclass(eq=False, slots=True)
class Task:
    id: TaskId
    size_bytes: int
    split: Split | None = None
    # Where it would best run. Empty for most reduces, and with locality off.
    nodes: tuple[str, ...] = ()
    racks: tuple[str, ...] = ()
    state: TaskState = TaskState.IDLE
    attempts: list[Attempt] = field(default_factory=list)
    # Outlives the loss of a map's run: finished reduces were fed by it, and a re-run is compared with it.
    winner: Winner | None = None
    failures: int = 0
    fetch_failures: int = 0
    failed_on: frozenset[str] = frozenset()
    skewed: bool = False

    def locality_at(self, node: str, rack: str) -> Locality | None:
        if self.split is None:
            return None
        if node in self.split.nodes:
            return Locality.NODE
        return Locality.RACK if rack in self.split.racks else Locality.REMOTE


@dataclass(eq=False, slots=True)
class Attempt:
    id: int
    task: Task
    worker: str
    locality: Locality | None
    backup: bool
    started_s: float
    advanced_s: float  # when `fraction` last grew
    fraction: float = 0.0
    fetched: bool = False
    # The attempts that went to the worker together with this one, to run one after another.
    batch: range = range(1)

    def note_progress(self, event: AttemptProgressed, now_s: float) -> None:
        fraction = min(1.0, event.fraction)
        if fraction > self.fraction:
            self.fraction, self.advanced_s = fraction, now_s
        self.fetched |= event.fetched
