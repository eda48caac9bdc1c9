"""The scheduler's one door: each event changes the state, and then free slots are handed out.

Slots go one at a time to the job that has the fewest tasks running, so a small job gets the next slots that
come free. A job that would rather wait for a better place lets the next job have the slot.

While only one job wants slots, its tiny maps go out in batches, which the worker runs as its slots allow. If
one of them turns out to be slow, those behind it are taken back.
"""

import heapq
from collections.abc import Iterable
from typing import Any

from mapred.scheduler import events
from mapred.scheduler.attempts import Attempts
from mapred.scheduler.facts import JobStatus, Winner
from mapred.scheduler.instructions import Instruction, JobFailed, JobSucceeded, Record
from mapred.scheduler.job import Job
from mapred.scheduler.splits import InputFile
from mapred.scheduler.stage import Stage
from mapred.scheduler.stragglers import MIN_DELAY_S
from mapred.scheduler.tasks import Attempt, Task, TaskState
from mapred.scheduler.validation import validate
from mapred.scheduler.workers import Worker

# A worker that dies is often first noticed by a failed fetch, so these get more tries than errors do.
MAX_FETCH_FAILURES = 10
# Up to this many slots get work from any input that is large enough, wherever it lies.
SMALL_CLUSTER_SLOTS = 32


class Scheduler:
    """Attempts are numbered from `first_attempt`. A new master must not repeat an earlier one's numbers."""

    def __init__(self, first_attempt: int = 1) -> None:
        self._attempts = Attempts(first_attempt)
        self._pool = self._attempts.pool
        self._jobs: dict[str, Job] = {}
        self._now_s = 0.0

    @property
    def slots(self) -> int:
        return self._pool.slots

    @property
    def wake_at_s(self) -> float | None:
        """When to send a Tick. Any event may change it."""
        times_s: list[float | None] = list(self._pool.avoided_until_s.values())
        for job in self._jobs.values():
            times_s.append(job.rejoin_by_s)
            if stage := job.runnable:
                times_s.append(stage.review_at_s)
                times_s.extend(stage.queue.deadlines_s())
        return min(
            (time_s for time_s in times_s if time_s is not None and time_s > self._now_s), default=None
        )

    def slots_for(self, files: Iterable[InputFile]) -> int:
        """How many slots to cut this input for: on a large cluster, only those that can read it locally."""
        nodes = {place.node for file in files for extent in file.extents for place in extent.replicas}
        local_slots = sum(self._pool.live[node].slots for node in nodes if node in self._pool.live)
        return max(local_slots, min(self.slots, SMALL_CLUSTER_SLOTS))

    def status(self, job: str) -> JobStatus:
        """Raises KeyError for a job that has ended."""
        return self._jobs[job].status()

    def validate(self) -> None:
        """Raise AssertionError if any part of the state disagrees with another."""
        validate(list(self._jobs.values()), self._attempts)

    def handle(self, event: events.Event, now_s: float) -> list[Instruction]:
        """`now_s` never goes back."""
        if isinstance(event, events.AttemptProgressed):
            # By far the commonest event. It frees no slot, and matters only at the next review.
            attempt = self._attempts.running.get(event.attempt)
            if attempt:
                attempt.note_progress(event, now_s)
            if not attempt or len(attempt.batch) == 1 or now_s - attempt.started_s < MIN_DELAY_S:
                return []
            self._recall_followers(attempt)
        self._now_s = now_s
        self._apply(event)
        self._expire()
        self._hand_out_slots()
        # After the hand-out, which may give a stage its only running task and so make a review due.
        if self._review():
            self._hand_out_slots()
        for job in self._jobs.values():
            job.report_counts()
        instructions, self._attempts.outbox = self._attempts.outbox, []
        return instructions

    def _apply(self, event: events.Event) -> None:
        match event:
            case events.AttemptSucceeded():
                if attempt := self._attempts.running.get(event.attempt):
                    self._succeeded(attempt, event)
            case events.AttemptFailed():
                if attempt := self._attempts.running.get(event.attempt):
                    self._failed(attempt, event)
            case events.FetchFailed():
                if attempt := self._attempts.running.get(event.attempt):
                    self._fetch_failed(attempt, event)
            case events.WorkerJoined():
                self._lose_worker(event.worker)
                self._add_worker(Worker(event.worker, event.rack, event.slots, frozenset(event.runs)))
            case events.WorkerLost():
                self._lose_worker(event.worker)
            case events.JobAdded():
                if event.job not in self._jobs:
                    self._jobs[event.job] = Job(event, self._attempts, self._now_s)
                    self._advance(self._jobs[event.job])
            case events.JobKilled():
                if job := self._jobs.get(event.job):
                    self._forget(job)
            case events.MapsPlanned() | events.ReducesPlanned():
                if (job := self._jobs.get(event.job)) and job.expects(event):
                    self._record(job, event)

    def _succeeded(self, attempt: Attempt, event: events.AttemptSucceeded) -> None:
        task = attempt.task.id
        job = self._jobs[task.job]
        job.stage_of(task).time(attempt, self._now_s)
        self._pool.live[attempt.worker].strikes.clear()
        self._attempts.end(attempt)
        self._record(
            job,
            Winner(
                task, attempt.id, attempt.worker, attempt.locality, event.digest, event.counters, event.result
            ),
        )

    def _failed(self, attempt: Attempt, event: events.AttemptFailed) -> None:
        task = attempt.task
        job = self._jobs[task.id.job]
        if event.retry is events.Retry.FREE:
            self._lose_attempt(attempt)
            return
        job.counts.failed += 1
        task.failures += 1
        self._blame_worker(attempt)
        self._attempts.end(attempt)
        job.stage_of(task.id).requeue_if_abandoned(task)
        if event.retry is events.Retry.NEVER or task.failures >= job.settings.max_tries:
            self._fail(job, attempt, task.failures, event.error)

    def _fetch_failed(self, attempt: Attempt, event: events.FetchFailed) -> None:
        """Either end may be at fault, so both the reduce and the map move to another worker."""
        job = self._jobs[attempt.task.id.job]
        source = job.map_that_made(event.run)
        if source is None or source.winner is None:
            self._lose_attempt(attempt)
            return
        self._blame_worker(attempt)
        self._lose_attempt(attempt)
        job.disown_runs(source.winner.worker)
        attempt.task.fetch_failures += 1
        source.fetch_failures += 1
        if max(attempt.task.fetch_failures, source.fetch_failures) >= MAX_FETCH_FAILURES:
            self._fail(job, attempt, MAX_FETCH_FAILURES, event.error)

    def _recall_followers(self, slow: Attempt) -> None:
        stage = self._jobs[slow.task.id.job].stage_of(slow.task.id)
        # The last first, or the worker would start each as the one before it is killed.
        for number in reversed(range(slow.id + 1, slow.batch.stop)):
            if follower := self._attempts.running.get(number):
                self._attempts.kill(follower)
                stage.requeue_if_abandoned(follower.task)
        slow.batch = range(1)

    def _blame_worker(self, attempt: Attempt) -> None:
        attempt.task.failed_on |= {attempt.worker}
        self._pool.strike(self._pool.live[attempt.worker], attempt.task.id, self._now_s)

    def _lose_attempt(self, attempt: Attempt) -> None:
        job = self._jobs[attempt.task.id.job]
        job.counts.lost += 1
        self._attempts.end(attempt)
        job.stage_of(attempt.task.id).requeue_if_abandoned(attempt.task)

    def _add_worker(self, worker: Worker) -> None:
        self._pool.add(worker)
        for job in self._jobs.values():
            job.regain_runs(worker.name, worker.runs_at_join)
            job.ask_for_plan()

    def _lose_worker(self, name: str) -> None:
        if worker := self._pool.live.get(name):
            for attempt in list(worker.attempts.values()):
                self._lose_attempt(attempt)
            self._pool.remove(worker)
            for job in self._jobs.values():
                job.lose_runs(name)

    def _record(self, job: Job, entry: events.JournalEntry) -> None:
        self._attempts.outbox.append(Record(job.id, entry))
        job.apply(entry)
        self._advance(job)

    def _advance(self, job: Job) -> None:
        if job.done:
            self._forget(job)
            self._attempts.outbox.append(JobSucceeded(job.id, job.outputs, job.status()))
        else:
            job.ask_for_plan()

    def _fail(self, job: Job, attempt: Attempt, tries: int, error: Any) -> None:
        self._forget(job)
        failed = JobFailed(job.id, attempt.task.id, attempt.id, attempt.worker, tries, error, job.status())
        self._attempts.outbox.append(failed)

    def _forget(self, job: Job) -> None:
        for stage in job.stages:
            stage.stop()
        del self._jobs[job.id]
        self._pool.forgive(job.id)

    def _expire(self) -> None:
        self._pool.pardon_due(self._now_s)
        for job in self._jobs.values():
            if job.rejoin_by_s is not None and job.rejoin_by_s <= self._now_s:
                job.stop_awaiting()

    def _review(self) -> bool:
        """Look for stragglers wherever that is due. Returns whether there are any."""
        found = False
        for job in self._jobs.values():
            stage = job.runnable
            if stage and (review_at_s := stage.review_at_s) is not None and review_at_s <= self._now_s:
                stage.review(self._now_s, job.settings.backups)
                found |= bool(stage.stragglers)
        return found

    def _hand_out_slots(self) -> None:
        contenders = []
        for age, job in enumerate(self._jobs.values()):
            if job.maps:
                job.maps.queue.notice_workers()
            if (stage := job.runnable) and (stage.queue or stage.stragglers):
                contenders.append((job.running_tasks, age, job, stage))
        self._pool.freed.clear()
        self._pool.changed.clear()
        heapq.heapify(contenders)
        is_alone = len(contenders) == 1
        while contenders and self._pool.free:
            share, age, job, stage = heapq.heappop(contenders)
            if assignment := stage.pick(self._now_s):
                first = self._start(job, stage, *assignment)
                if is_alone and (followers := stage.followers(*assignment)):
                    batch = [first, *(self._start(job, stage, task, assignment[1]) for task in followers)]
                    for attempt in batch:
                        attempt.batch = range(first.id, first.id + len(batch))
                heapq.heappush(contenders, (share + 1, age, job, stage))

    def _start(self, job: Job, stage: Stage, task: Task, worker: Worker) -> Attempt:
        if task.state is TaskState.RUNNING:
            job.counts.backup += 1
        else:
            stage.move(task, TaskState.RUNNING)
        runs = job.maps.winners if job.maps and stage is job.reduces else ()
        return self._attempts.start(task, worker, stage.plan, runs, self._now_s)
