"""A worker's state: the jobs that it has open, their runners, and the runs that it holds for them."""

import contextlib
import os
import shutil
import threading
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field

from mapred.proto import jobs_pb2 as pb
from mapred.proto.task_pb2 import REDUCE
from mapred.worker.node import Node
from mapred.worker.processes import ForkServer
from mapred.worker.runner import Runner, Work


@dataclass
class _Job:
    opened: pb.OpenJob
    run_list: bytes = b""
    runners: list[Runner] = field(default_factory=list)
    held_runs: dict[int, int] = field(default_factory=dict)
    """Each attempt's step."""


@dataclass(frozen=True)
class _Attempt:
    runner: Runner
    job: _Job
    step: int


class Worker:
    def __init__(self, node: Node, slots: int, forks: ForkServer) -> None:
        self.registered = False
        self._node = node
        self._slots = slots
        self._forks = forks
        self._lock = threading.Lock()
        self._jobs: dict[str, _Job] = {}
        self._running: dict[int, _Attempt] = {}
        self._waiting: dict[int, Work] = {}
        self._unreported: list[pb.AttemptUpdate] = []
        self._idle: list[Runner] = []
        self._report: Callable[[pb.AttemptUpdate], None] = lambda _: None
        self._janitor = ThreadPoolExecutor(1, thread_name_prefix="janitor")

    def begin_session(self, report: Callable[[pb.AttemptUpdate], None]) -> pb.Registration:
        node = self._node
        with self._lock:
            self._report = report
            runs = [run for job in self._jobs.values() for run in job.held_runs]
            return pb.Registration(
                node=node.name,
                rack=node.rack,
                address=node.address,
                slots=self._slots,
                jobs=self._jobs,
                runs=runs,
            )

    def end_session(self) -> None:
        """The master has given up on the attempts, or is gone. Finished runs stay, for it or the next one."""
        with self._lock:
            self.registered = False
            self._waiting.clear()
            self._unreported.clear()
            for attempt in list(self._running):
                self._kill(attempt)

    def occupancy(self) -> tuple[int, int]:
        """Slots, and how many are busy."""
        return self._slots, len(self._running)

    def obey(self, order: pb.Order) -> None:
        with self._lock:
            match order.WhichOneof("kind"):
                case "start":
                    self._queue(order.start)
                case "kill":
                    self._kill(order.kill)
                case "open_job":
                    self._jobs.setdefault(order.open_job.id, _Job(order.open_job))
                case "run_list":
                    self._jobs[order.run_list.job].run_list = order.run_list.runs
                case "drop_runs":
                    self._drop_runs(order.drop_runs.job, order.drop_runs.step)
                case "close_job":
                    self._close(order.close_job)
            self._fill_slots()
            if not self._running:
                self._send_reports()

    def _queue(self, assignment: pb.Assignment) -> None:
        spec = assignment.spec
        runs = self._jobs[spec.job_id].run_list if spec.phase == REDUCE else b""
        self._waiting[assignment.attempt] = Work(assignment, runs)

    def _fill_slots(self) -> None:
        while self._waiting and len(self._running) < self._slots:
            number = next(iter(self._waiting))
            work = self._waiting.pop(number)
            job = self._jobs[work.assignment.spec.job_id]
            runner = self._idle_runner(job) or self._new_runner(job)
            self._running[number] = _Attempt(runner, job, work.assignment.spec.step)
            runner.give(work)

    def _idle_runner(self, job: _Job) -> Runner | None:
        for runner in [runner for runner in reversed(self._idle) if runner.job is job.opened]:
            self._idle.remove(runner)
            if runner.is_usable():
                return runner
            runner.stop()
        return None

    def _new_runner(self, job: _Job) -> Runner:
        # Jobs that take turns keep warm processes, but only so many.
        while self._idle and len(self._idle) + len(self._running) >= 2 * self._slots:
            self._idle.pop(0).stop()
        runner = Runner(self._node, self._forks, job.opened, self._hear)
        job.runners = [*(other for other in job.runners if not other.has_finished()), runner]
        return runner

    def _hear(self, update: pb.AttemptUpdate) -> None:
        with self._lock:
            attempt = self._running.get(update.attempt)
            if attempt is None:
                return
            self._unreported.append(update)
            # A batch's successes go out together: with its last, or with a slow one's report of progress.
            if not (self._waiting and update.HasField("end")) or update.end.result.HasField("error"):
                self._send_reports()
            if update.HasField("end"):
                del self._running[update.attempt]
                if update.end.result.HasField("error"):
                    self._discard(update.attempt, attempt)
                else:
                    self._idle.append(attempt.runner)
                    if update.end.result.HasField("run"):
                        attempt.job.held_runs[update.attempt] = attempt.step
                self._fill_slots()

    def _send_reports(self) -> None:
        for update in self._unreported:
            self._report(update)
        self._unreported.clear()

    def _kill(self, number: int) -> None:
        self._waiting.pop(number, None)
        if attempt := self._running.pop(number, None):
            attempt.runner.stop()
            self._discard(number, attempt)

    def _discard(self, number: int, attempt: _Attempt) -> None:
        def remove_run() -> None:
            attempt.runner.join()
            with contextlib.suppress(FileNotFoundError):
                os.unlink(self._node.run_path(attempt.job.opened.id, attempt.step, number))

        self._janitor.submit(remove_run)

    def _drop_runs(self, job_id: str, step: int) -> None:
        if job := self._jobs.get(job_id):
            job.held_runs = {run: its_step for run, its_step in job.held_runs.items() if its_step != step}
            self._janitor.submit(shutil.rmtree, self._node.runs_folder(job_id, step), ignore_errors=True)

    def _close(self, job_id: str) -> None:
        job = self._jobs.pop(job_id, None)
        if job is None:
            return
        self._running = {number: each for number, each in self._running.items() if each.job is not job}
        self._waiting = {
            n: work for n, work in self._waiting.items() if work.assignment.spec.job_id != job_id
        }
        self._idle = [runner for runner in self._idle if runner.job is not job.opened]
        for runner in job.runners:
            runner.stop()
            self._janitor.submit(runner.join)
        self._janitor.submit(shutil.rmtree, self._node.job_folder(job_id), ignore_errors=True)
