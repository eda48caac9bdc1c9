"""Feeds the scheduler and carries out its instructions.

One lock guards the scheduler, the workers and every job's state, and no I/O happens under it. Orders go
into the workers' mailboxes, entries into journals' queues, and whatever needs the filesystem to the job's
driver. So the thread that hears of a finished task also hands out the next one.
"""

import logging
import threading
import time
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple, assert_never

from dfs.errors import NotLeader
from mapred.mailbox import HEARTBEAT_S, Mailbox
from mapred.master.job import Job, Verdict
from mapred.master.verdicts import explain_failure, task_name
from mapred.proto import jobs_pb2 as pb
from mapred.proto.task_pb2 import TaskSpec
from mapred.scheduler import InputFile, Scheduler, Winner, events, instructions

# Counted rather than timed, so that a pause of this master condemns nobody.
_MISSED_HEARTBEATS = 5

log = logging.getLogger(__name__)


@dataclass(eq=False)
class WorkerSession:
    registration: pb.Registration
    hang_up: Callable[[], None]
    orders: Mailbox[pb.Order] = field(default_factory=Mailbox)
    open_jobs: dict[str, Sequence[Winner] | None] = field(default_factory=dict)
    """With the runs that it was last told of."""
    missed_heartbeats: int = 0


class _Running(NamedTuple):
    job: Job
    start: instructions.Start
    attempt: pb.Attempt


class Dispatcher:
    def __init__(self, first_attempt: int) -> None:
        self.lock = threading.Lock()
        self.jobs: dict[str, Job] = {}
        self._scheduler = Scheduler(first_attempt)
        self._workers: dict[str, WorkerSession] = {}
        self._running: dict[int, _Running] = {}
        self._run_lists: dict[str, tuple[Sequence[Winner], pb.Order]] = {}
        self._alarm = threading.Condition(self.lock)
        self._alarm_s = 0.0
        self._closed = False
        threading.Thread(target=self._keep_time, name="clock", daemon=True).start()

    def close(self) -> None:
        """This master no longer leads."""
        with self.lock:
            self._closed = True
            for worker in list(self._workers.values()):
                self._lose(worker)
            for job in self.jobs.values():
                job.journal.close()
                job.chores.put(Verdict("killed"))  # Only wakes the driver, which finds itself fenced.
                job.changed.notify_all()
            self._alarm.notify()

    def schedule(self, job: Job, journal: Sequence[events.JournalEntry] = ()) -> None:
        with self.lock:
            if job.verdict is None:
                job.is_scheduled = True
                self._tell(job.addition(journal))

    def planned(self, plan: events.MapsPlanned | events.ReducesPlanned) -> None:
        with self.lock:
            self._tell(plan)

    def slots_for(self, files: Sequence[InputFile] | None = None) -> int:
        with self.lock:
            return self._scheduler.slots if files is None else self._scheduler.slots_for(files)

    def stop_job(self, job: Job, verdict: Verdict) -> None:
        """Does nothing to a job whose verdict is in."""
        with self.lock:
            if job.verdict is None:
                if job.is_scheduled:
                    job.last_figures = self._scheduler.status(job.id)
                    self._tell(events.JobKilled(job.id))
                job.conclude(verdict)

    def clear_workers_of(self, job: Job) -> None:
        with self.lock:
            self._run_lists.pop(job.id, None)
            for worker in self._workers.values():
                if job.id in worker.open_jobs:
                    del worker.open_jobs[job.id]
                    worker.orders.put(pb.Order(close_job=job.id))

    def forget(self, job: Job) -> None:
        with self.lock:
            del self.jobs[job.id]

    def watch(self, job: Job, seen_version: int | None, patience_s: float) -> pb.JobStatus:
        """Waits for the job to leave that version; given none, to end."""
        with self.lock:
            job.changed.wait_for(
                lambda: job.final_status or seen_version not in (None, job.version) or self._closed,
                patience_s,
            )
            if job.final_status:
                return job.final_status
            self._require_open()
            status = job.status(self._scheduler.status(job.id) if job.is_scheduled else job.last_figures)
            if job.is_scheduled and not self._workers:
                status.notes.append("waiting for a worker; `cluster status` shows what is down")
            return status

    def describe_workers(self) -> list[pb.WorkerStatus]:
        with self.lock:
            described = {
                name: pb.WorkerStatus(name=name, rack=its.rack, address=its.address, slots=its.slots)
                for name, its in sorted((name, each.registration) for name, each in self._workers.items())
            }
            for _, _, attempt in self._running.values():
                described[attempt.node].attempts.append(attempt)
                described[attempt.node].attempts[-1].ClearField("log")
        return list(described.values())

    def join(self, worker: WorkerSession) -> None:
        registration = worker.registration
        with self.lock:
            self._require_open()
            if former := self._workers.get(registration.node):
                self._lose(former)
            self._workers[registration.node] = worker
            worker.orders.put(pb.Order())
            for job_id in registration.jobs:
                if job_id in self.jobs and self.jobs[job_id].verdict is None:
                    worker.open_jobs[job_id] = None
                else:
                    worker.orders.put(pb.Order(close_job=job_id))
            log.info("%s has joined", registration.node)
            runs = frozenset(registration.runs)
            self._tell(events.WorkerJoined(registration.node, registration.rack, registration.slots, runs))

    def leave(self, worker: WorkerSession) -> None:
        with self.lock:
            if self._workers.get(worker.registration.node) is worker:
                self._lose(worker)

    def hear(self, worker: WorkerSession, updates: Iterable[pb.AttemptUpdate]) -> None:
        with self.lock:
            worker.missed_heartbeats = 0
            for update in updates:
                if running := self._running.get(update.attempt):
                    self._hear(running, update)

    def _hear(self, running: _Running, update: pb.AttemptUpdate) -> None:
        job, start, attempt = running
        job.ledger.hear(attempt, update)
        if not update.HasField("end"):
            self._tell(events.AttemptProgressed(attempt.id, update.progress, update.fetched))
            return
        del self._running[attempt.id]
        # A copy, since a part of a message keeps the whole batch alive.
        end = pb.AttemptEnd()
        end.CopyFrom(update.end)
        ending = job.judge.judge(start, attempt, end)
        if not isinstance(ending, events.AttemptSucceeded):
            job.record_loser(attempt)
        self._tell(ending)

    def _lose(self, worker: WorkerSession) -> None:
        name = worker.registration.node
        log.warning("%s is lost", name)
        del self._workers[name]
        worker.orders.close()
        worker.hang_up()
        for running in [running for running in self._running.values() if running.start.worker == name]:
            self._abandon(running.start.attempt, "lost")
        self._tell(events.WorkerLost(name))

    def _abandon(self, number: int, outcome: str) -> None:
        job, _, attempt = self._running.pop(number)
        job.ledger.end(attempt, outcome)
        job.record_loser(attempt)

    def _require_open(self) -> None:
        if self._closed:
            raise NotLeader("this job master no longer leads")

    def _keep_time(self) -> None:
        roll_call_s = time.monotonic() + HEARTBEAT_S
        with self.lock:
            while not self._closed:
                self._alarm_s = min(roll_call_s, self._scheduler.wake_at_s or roll_call_s)
                self._alarm.wait(self._alarm_s - time.monotonic())
                if time.monotonic() >= roll_call_s:
                    roll_call_s = time.monotonic() + HEARTBEAT_S
                    self._call_roll()
                self._tell(events.Tick())

    def _call_roll(self) -> None:
        for worker in list(self._workers.values()):
            worker.missed_heartbeats += 1
            if worker.missed_heartbeats > _MISSED_HEARTBEATS:
                self._lose(worker)

    def _tell(self, event: events.Event) -> None:
        if self._closed:
            return
        for instruction in self._scheduler.handle(event, time.monotonic()):
            self._carry_out(instruction)
        wake_at_s = self._scheduler.wake_at_s
        if wake_at_s is not None and wake_at_s < self._alarm_s:
            self._alarm_s = wake_at_s
            self._alarm.notify()

    def _carry_out(self, instruction: instructions.Instruction) -> None:
        match instruction:
            case instructions.Start():
                self._start(instruction)
            case instructions.Record():
                self.jobs[instruction.job].record(instruction.entry)
            case instructions.RecordCounts():
                self.jobs[instruction.job].record_counts(instruction.counts)
            case instructions.Kill():
                if instruction.attempt in self._running:
                    self._abandon(instruction.attempt, "killed")
                    self._workers[instruction.worker].orders.put(pb.Order(kill=instruction.attempt))
            case instructions.PlanMaps() | instructions.PlanReduces():
                self.jobs[instruction.job].chores.put(instruction)
            case instructions.DropRuns():
                order = pb.Order(drop_runs=pb.DropRuns(job=instruction.job, step=instruction.step))
                for worker in self._workers.values():
                    if instruction.job in worker.open_jobs:
                        worker.orders.put(order)
            case instructions.ReportSkew():
                self.jobs[instruction.task.job].note_skew(instruction)
            case instructions.JobSucceeded():
                job = self.jobs[instruction.job]
                job.last_figures = instruction.status
                job.conclude(Verdict("succeeded"))
            case instructions.JobFailed():
                self._fail(instruction)
            case _:
                assert_never(instruction)

    def _start(self, start: instructions.Start) -> None:
        job, worker = self.jobs[start.task.job], self._workers[start.worker]
        attempt = job.ledger.begin(start, worker.registration.rack)
        self._running[start.attempt] = _Running(job, start, attempt)
        if job.id not in worker.open_jobs:
            worker.open_jobs[job.id] = None
            worker.orders.put(pb.Order(open_job=job.opening))
        if not start.split and worker.open_jobs[job.id] is not start.runs:
            worker.open_jobs[job.id] = start.runs
            worker.orders.put(self._run_list(job.id, start.runs))
        worker.orders.put(pb.Order(start=job.assignment(start, attempt)))

    def _run_list(self, job_id: str, maps: Sequence[Winner]) -> pb.Order:
        if job_id not in self._run_lists or self._run_lists[job_id][0] is not maps:
            spec = TaskSpec()
            for winner in maps:
                run = winner.result.result.run
                spec.runs.add(
                    map_index=winner.task.number,
                    size_bytes=run.size_bytes,
                    digest=run.digest,
                    address=self._workers[winner.worker].registration.address,
                    name=str(winner.attempt),
                    node=winner.worker,
                )
            order = pb.Order(run_list=pb.RunList(job=job_id, runs=spec.SerializeToString()))
            self._run_lists[job_id] = (maps, order)
        return self._run_lists[job_id][1]

    def _fail(self, failed: instructions.JobFailed) -> None:
        job = self.jobs[failed.job]
        task = task_name(failed.task, len(job.spec.plan.steps))
        job.last_figures = failed.status
        attempt = job.ledger.attempts[failed.attempt]
        job.conclude(Verdict("failed", explain_failure(task, failed.tries, attempt, failed.error)))
