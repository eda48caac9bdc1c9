"""The live workers, their free slots, and which of them are avoided for failing.

A worker on which three different tasks fail, with no success between, gets no work for a minute. The fault
may be the job's, so a job's strikes end with it, and at most half of the workers are avoided at once.
"""

from collections import OrderedDict, defaultdict
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field

from mapred.scheduler.facts import TaskId
from mapred.scheduler.tasks import Attempt, Task

STRIKES_TO_AVOID = 3
AVOID_S = 60.0


@dataclass(eq=False, slots=True)
class Worker:
    name: str
    rack: str
    slots: int
    runs_at_join: frozenset[int]
    attempts: dict[int, Attempt] = field(default_factory=dict)
    strikes: set[TaskId] = field(default_factory=set)
    slow: bool = False


class WorkerPool:
    def __init__(self) -> None:
        self.live: dict[str, Worker] = {}
        self.usable: dict[str, Worker] = {}  # live and not avoided
        self.avoided_until_s: dict[str, float] = {}
        # Usable workers with a free slot, the one that has waited longest first, so that work spreads.
        self.free: OrderedDict[str, Worker] = OrderedDict()
        self.slots = 0
        self._free_by_rack: defaultdict[str, dict[str, Worker]] = defaultdict(dict)
        self._usable_by_rack: defaultdict[str, int] = defaultdict(int)
        # Workers that gained a free slot, and that became usable or stopped being so. Emptied by the reader.
        self.freed: list[str] = []
        self.changed: list[str] = []

    def add(self, worker: Worker) -> None:
        self.live[worker.name] = worker
        self.slots += worker.slots
        self._admit(worker)

    def remove(self, worker: Worker) -> None:
        if self.avoided_until_s.pop(worker.name, None) is None:
            self._bar(worker)
        del self.live[worker.name]
        self.slots -= worker.slots
        while len(self.avoided_until_s) > len(self.live) // 2:
            self._pardon(self.live[next(iter(self.avoided_until_s))])

    def occupy(self, worker: Worker, attempt: Attempt) -> None:
        worker.attempts[attempt.id] = attempt
        self._unlist(worker)
        self._list_if_free(worker)

    def release(self, attempt: Attempt) -> None:
        worker = self.live[attempt.worker]
        del worker.attempts[attempt.id]
        self._list_if_free(worker)
        self.freed.append(worker.name)

    def count_free_slots(self) -> int:
        return sum(worker.slots - len(worker.attempts) for worker in self.free.values())

    def free_in_rack(self, rack: str) -> Worker | None:
        return next(iter(self._free_by_rack[rack].values()), None)

    def serves_rack(self, rack: str) -> bool:
        return self._usable_by_rack[rack] > 0

    def nearest(self, task: Task, accept: Callable[[Worker], bool]) -> Worker | None:
        return next(filter(accept, self._free_by_distance(task)), None)

    def strike(self, worker: Worker, task: TaskId, now_s: float) -> None:
        worker.strikes.add(task)
        room = len(self.avoided_until_s) < len(self.live) // 2
        if len(worker.strikes) >= STRIKES_TO_AVOID and worker.name in self.usable and room:
            self.avoided_until_s[worker.name] = now_s + AVOID_S
            self._bar(worker)

    def forgive(self, job: str) -> None:
        for worker in self.live.values():
            if any(task.job == job for task in worker.strikes):
                worker.strikes = {task for task in worker.strikes if task.job != job}
                if worker.name in self.avoided_until_s:
                    self._pardon(worker)

    def pardon_due(self, now_s: float) -> None:
        for name in [name for name, until_s in self.avoided_until_s.items() if until_s <= now_s]:
            self._pardon(self.live[name])

    def _free_by_distance(self, task: Task) -> Iterator[Worker]:
        yield from (self.free[node] for node in task.nodes if node in self.free)
        for rack in task.racks:
            yield from self._free_by_rack[rack].values()
        yield from self.free.values()

    def _pardon(self, worker: Worker) -> None:
        del self.avoided_until_s[worker.name]
        self._admit(worker)

    def _admit(self, worker: Worker) -> None:
        self.usable[worker.name] = worker
        self._usable_by_rack[worker.rack] += 1
        self._list_if_free(worker)
        self.freed.append(worker.name)
        self.changed.append(worker.name)

    def _bar(self, worker: Worker) -> None:
        del self.usable[worker.name]
        self._usable_by_rack[worker.rack] -= 1
        self._unlist(worker)
        self.changed.append(worker.name)

    def _list_if_free(self, worker: Worker) -> None:
        if len(worker.attempts) < worker.slots and worker.name in self.usable:
            self.free[worker.name] = self._free_by_rack[worker.rack][worker.name] = worker

    def _unlist(self, worker: Worker) -> None:
        self.free.pop(worker.name, None)
        self._free_by_rack[worker.rack].pop(worker.name, None)
