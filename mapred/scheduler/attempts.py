"""The one door through which attempts start and end, so that tasks, workers and slots always agree."""

from typing import Any

from mapred.scheduler.facts import Winner
from mapred.scheduler.instructions import Instruction, Kill, Start
from mapred.scheduler.tasks import Attempt, Task
from mapred.scheduler.workers import Worker, WorkerPool

SLOTS_PER_BACKUP = 10


class Attempts:
    def __init__(self, first_id: int) -> None:
        self.pool = WorkerPool()
        self.running: dict[int, Attempt] = {}
        self.backups = 0
        self.outbox: list[Instruction] = []
        self._next_id = first_id

    @property
    def room_for_backup(self) -> bool:
        return self.backups < max(1, self.pool.slots // SLOTS_PER_BACKUP)

    def start(self, task: Task, worker: Worker, plan: Any, runs: tuple[Winner, ...], now_s: float) -> Attempt:
        locality, backup = task.locality_at(worker.name, worker.rack), bool(task.attempts)
        attempt = Attempt(self._next_id, task, worker.name, locality, backup, now_s, now_s)
        self._next_id += 1
        self.running[attempt.id] = attempt
        self.backups += backup
        task.attempts.append(attempt)
        self.pool.occupy(worker, attempt)
        self.outbox.append(Start(attempt.id, task.id, worker.name, plan, task.split, runs, locality, backup))
        return attempt

    def end(self, attempt: Attempt) -> None:
        del self.running[attempt.id]
        self.backups -= attempt.backup
        siblings = attempt.task.attempts
        siblings.remove(attempt)
        # A backup that outlives the original is now the task's own attempt.
        if siblings and siblings[0].backup:
            siblings[0].backup = False
            self.backups -= 1
        self.pool.release(attempt)

    def kill(self, attempt: Attempt) -> None:
        self.end(attempt)
        self.outbox.append(Kill(attempt.id, attempt.task.id, attempt.worker))
