"""The maps, or the reduces, of one step: the state of each task, and which to start next."""

from itertools import islice, takewhile
from typing import Any

from dfs.units import KIB
from mapred.scheduler.attempts import Attempts
from mapred.scheduler.facts import Phase, PhaseStatus, Winner
from mapred.scheduler.instructions import ReportSkew
from mapred.scheduler.locality import Assignment, TaskQueue, choose_delay_s
from mapred.scheduler.stragglers import MAX_ATTEMPTS_AT_ONCE, Pace, time_left_s
from mapred.scheduler.tasks import Attempt, Task, TaskState
from mapred.scheduler.workers import Worker

# A tiny map takes less time than the messages about it, so a slot gets several at once.
MAX_BATCH_TASKS = 32
BATCH_S = 0.5
TINY_SPLIT_BYTES = 64 * KIB


class Stage:
    def __init__(self, step: int, phase: Phase, tasks: list[Task], plan: Any, attempts: Attempts) -> None:
        self.step, self.phase, self.tasks, self.plan = step, phase, tasks, plan
        self.queue = TaskQueue(attempts.pool, choose_delay_s(tasks, attempts.pool))
        self.running: dict[Task, None] = {}
        self.completed = 0
        self.pace = Pace(sizes_known=any(task.size_bytes for task in tasks))
        self.stragglers: list[Task] = []  # as of the last review, the longest time left last
        self._attempts = attempts
        self._next_review_s = 0.0
        self._winners: tuple[Winner, ...] | None = None
        for task in tasks:
            self.queue.add(task)

    @property
    def done(self) -> bool:
        return self.completed == len(self.tasks)

    @property
    def winners(self) -> tuple[Winner, ...]:
        if self._winners is None:
            self._winners = tuple(task.winner for task in self.tasks if task.winner)
        return self._winners

    @property
    def review_at_s(self) -> float | None:
        comparable = self.running and self.pace.known and 2 * self.completed >= len(self.tasks)
        return self._next_review_s if comparable else None

    def set_winner(self, task: Task, winner: Winner | None) -> None:
        task.winner = winner
        self._winners = None

    def move(self, task: Task, state: TaskState) -> None:
        """The one way a task changes state. Attempts that it still has when it stops running are killed."""
        if task.state is TaskState.IDLE:
            self.queue.remove(task)
        elif task.state is TaskState.RUNNING:
            del self.running[task]
            while task.attempts:
                self._attempts.kill(task.attempts[-1])
        elif task.state is TaskState.COMPLETED:
            self.completed -= 1
        task.state = state
        if state is TaskState.IDLE:
            self.queue.add(task)
        elif state is TaskState.RUNNING:
            self.running[task] = None
        elif state is TaskState.COMPLETED:
            self.completed += 1

    def requeue_if_abandoned(self, task: Task) -> None:
        if not task.attempts:
            self.move(task, TaskState.IDLE)

    def stop(self) -> None:
        for task in list(self.running):
            self.move(task, TaskState.IDLE)

    def pick(self, now_s: float) -> Assignment | None:
        return self.queue.pick(now_s) if self.queue else self._pick_backup(now_s)

    def followers(self, task: Task, worker: Worker) -> list[Task]:
        """Tasks to queue on the worker behind this one, which has just started. Fewer as the queue drains."""
        if not (self.pace.known and _is_tiny(task)) or task.failed_on:
            return []
        count = min(MAX_BATCH_TASKS, len(self.queue) // (2 * self._attempts.pool.slots))
        if count * self.pace.typical_s > BATCH_S:
            count = int(BATCH_S / self.pace.typical_s)
        return list(takewhile(_is_tiny, islice(self.queue.like(task, worker), max(count - 1, 0))))

    def review(self, now_s: float, backups: bool) -> None:
        """Find the stragglers, and report the skewed."""
        self._next_review_s = now_s + self.pace.review_interval_s
        self.stragglers = []
        for task in self.running:
            if self.pace.is_oversized(task):
                self._report_skew(task, now_s)
            elif backups and self._needs_backup(task, now_s):
                self.stragglers.append(task)
                for attempt in task.attempts:
                    self._attempts.pool.live[attempt.worker].slow = True
        self.stragglers.sort(key=lambda task: min(time_left_s(each, now_s) for each in task.attempts))

    def time(self, attempt: Attempt, now_s: float) -> None:
        """Learn from a successful attempt how fast this phase, and its worker, are."""
        self.pace.record(attempt, now_s)
        if not self.pace.is_oversized(attempt.task):
            self._attempts.pool.live[attempt.worker].slow = self.pace.is_late(attempt, now_s)

    def status(self) -> PhaseStatus:
        total = len(self.tasks)
        under_way = sum(max(attempt.fraction for attempt in task.attempts) for task in self.running)
        progress = (self.completed + under_way) / total if total else 1.0
        return PhaseStatus(self.step, self.phase, total, len(self.running), self.completed, progress)

    def _report_skew(self, task: Task, now_s: float) -> None:
        if not task.skewed and self.pace.is_late(task.attempts[0], now_s):
            task.skewed = True
            self._attempts.outbox.append(ReportSkew(task.id, task.size_bytes, self.pace.typical_bytes or 0))

    def _needs_backup(self, task: Task, now_s: float) -> bool:
        return 0 < len(task.attempts) < MAX_ATTEMPTS_AT_ONCE and all(
            self.pace.is_straggling(attempt, now_s) for attempt in task.attempts
        )

    def _pick_backup(self, now_s: float) -> Assignment | None:
        while self.stragglers and self._attempts.room_for_backup:
            task = self.stragglers[-1]
            if self._needs_backup(task, now_s):
                worker = self._healthy_worker(task)
                return (self.stragglers.pop(), worker) if worker else None
            self.stragglers.pop()
        return None

    def _healthy_worker(self, task: Task) -> Worker | None:
        unfit = task.failed_on.union(attempt.worker for attempt in task.attempts)
        return self._attempts.pool.nearest(
            task, lambda worker: not (worker.slow or worker.strikes or worker.name in unfit)
        )


def _is_tiny(task: Task) -> bool:
    return task.split is not None and task.size_bytes <= TINY_SPLIT_BYTES
