"""A job master for as long as it holds one grant of the lease. The next grant starts afresh from storage."""

import contextlib
import threading
from collections.abc import Callable, Iterator

from dfs import paths
from dfs.commandline import describe
from dfs.errors import Corrupt, Fenced, Incompatible, InvalidRequest, NotLeader, RackwiseError, Unavailable
from dfs.proto.master_pb2 import Mutation, ReleaseHold
from mapred.layout import JobFolder, is_job_id
from mapred.limits import refuse_oversized
from mapred.master.dispatcher import Dispatcher
from mapred.master.driver import Driver
from mapred.master.history import KEPT_JOBS, History
from mapred.master.job import Job, Verdict
from mapred.master.journal import Journal
from mapred.master.ledger import now_ms, page_of
from mapred.master.storage import Storage
from mapred.proto import jobs_pb2 as pb

MAX_RUNNING_JOBS = 1000
_MAX_PATIENCE_S = 30.0
# Short, so that the client of a master that is cut off has time to find the successor.
_CONFIRMATION_S = 2.0


class Leader:
    def __init__(self, storage: Storage) -> None:
        """Knows every unfinished job when it returns, so workers can be told which runs to keep."""
        self._storage = storage
        self._history = storage.persistently(lambda: History(storage))
        self._chunk_bytes = storage.persistently(storage.client.admin.status).chunk_size
        unfinished = storage.persistently(self._find_unfinished)
        self.dispatcher = Dispatcher(first_attempt=storage.lease.number << 32)
        for job_id in unfinished:
            job = self.dispatcher.jobs[job_id] = self._new_job(job_id)
            _start(self._driver(job).run_recovered)

    def submit(self, spec: pb.JobSpec) -> pb.JobStatus:
        if not is_job_id(spec.id) or not spec.plan.steps:
            raise InvalidRequest("a job needs an id from new_job_id() and at least one step")
        paths.check(spec.output)
        refuse_oversized(spec.plan)
        if known := self.dispatcher.jobs.get(spec.id):
            known.accepted.wait()  # Recovery may find that the last leader never stored it.
        spec.submitted_ms = now_ms()
        job = self._new_job(spec.id)
        job.define(spec)
        job.journal.add(pb.JournalEntry(accepted=spec))
        with self._refusing_only_as_leader(), self.dispatcher.lock:
            known = self.dispatcher.jobs.get(spec.id)
            if is_new := not known and spec.id not in self._history:
                self._check_room_for(spec)
                self.dispatcher.jobs[spec.id] = job
        if is_new:
            self._accept(job)
        elif known:
            known.accepted.wait()
        return self.watch(pb.WatchRequest(id=spec.id))

    def watch(self, request: pb.WatchRequest) -> pb.JobStatus:
        if job := self._running_job(request.id):
            patience_s = min(request.patience_ms / 1000, _MAX_PATIENCE_S)
            return self.dispatcher.watch(job, None if request.only_end else request.seen_version, patience_s)
        return self._history.status(request.id)

    def kill(self, job_id: str) -> pb.JobStatus:
        if job := self._running_job(job_id):
            self.dispatcher.stop_job(job, Verdict("killed"))
        return self.watch(pb.WatchRequest(id=job_id))

    def list_jobs(self, request: pb.ListJobsRequest) -> pb.JobList:
        if not request.may_be_stale:
            self._confirm_lead()
        with self.dispatcher.lock:
            ids = dict.fromkeys([*self._history.ids(), *self.dispatcher.jobs])
        listed = pb.JobList()
        for job_id in ids:
            try:
                listed.jobs.append(self.watch(pb.WatchRequest(id=job_id)))
                listed.jobs[-1].ClearField("counters")
            except InvalidRequest, FileNotFoundError:
                continue  # Pushed out of the history just now.
            except (Corrupt, Incompatible, OSError) as error:
                listed.jobs.add(id=job_id, state="unknown", error=describe(error))
        listed.jobs.sort(key=lambda status: status.submitted_ms)
        return listed

    def list_attempts(self, request: pb.AttemptsRequest) -> pb.AttemptPage:
        if job := self._running_job(request.id):
            with self.dispatcher.lock:
                return page_of(job.ledger.in_order(), request)
        return page_of(self._history.attempts(request.id).attempts, request)

    def count_running(self) -> int:
        with self.dispatcher.lock:
            return sum(job.final_status is None for job in self.dispatcher.jobs.values())

    def _running_job(self, job_id: str) -> Job | None:
        """None for a job in the history."""
        with self._refusing_only_as_leader():
            job = self.dispatcher.jobs.get(job_id)
            if job is None and job_id not in self._history:
                raise InvalidRequest(
                    f"there is no job {job_id!r}; "
                    f"`mapred list` shows those running and the last {KEPT_JOBS} that ended"
                )
        return job

    @contextlib.contextmanager
    def _refusing_only_as_leader(self) -> Iterator[None]:
        """A client takes a refusal as final, and a master that was paused may have missed jobs and ends."""
        try:
            yield
        except InvalidRequest:
            self._confirm_lead()
            raise

    def _confirm_lead(self) -> None:
        try:
            self._storage.namespace.commit([], lease=self._storage.lease, timeout_s=_CONFIRMATION_S)
        except Fenced:
            raise self._step_down() from None
        except Unavailable as error:
            raise NotLeader(f"the job master cannot tell whether it still leads: {error}") from None

    def _step_down(self) -> NotLeader:
        self._storage.deposed.set()
        return NotLeader("this job master no longer leads")

    def _check_room_for(self, spec: pb.JobSpec) -> None:
        if len(self.dispatcher.jobs) >= MAX_RUNNING_JOBS:
            raise InvalidRequest(
                f"{MAX_RUNNING_JOBS:,} jobs are running, which is the limit; wait for one to end"
            )
        for other in self.dispatcher.jobs.values():
            if other.final_status is None and other.spec.output == spec.output:
                raise InvalidRequest(
                    f"{other.id} is already writing {spec.shown_output}; "
                    "wait for it, kill it, or choose another output"
                )

    def _accept(self, job: Job) -> None:
        driver = self._driver(job)
        _start(driver.run_new)
        try:
            driver.accept()
        except Fenced:
            raise self._step_down() from None
        except (RackwiseError, OSError) as error:
            reason = f"the job's journal cannot be stored: {error}"
            self.dispatcher.stop_job(job, Verdict("failed", reason))
            raise RackwiseError(reason) from None
        finally:
            job.accepted.set()

    def _new_job(self, job_id: str) -> Job:
        return Job(job_id, Journal(self._storage, JobFolder(job_id).journal), self.dispatcher.lock)

    def _driver(self, job: Job) -> Driver:
        return Driver(job, self.dispatcher, self._storage, self._history, self._chunk_bytes)

    def _find_unfinished(self) -> list[str]:
        """A job's hold with no journal is still its client's."""
        namespace = self._storage.namespace
        held = [name for name in namespace.holds() if is_job_id(name)]
        for job_id in held:
            if job_id in self._history:
                self._storage.commit(Mutation(release_hold=ReleaseHold(name=job_id)))
        journals = namespace.stat_many([JobFolder(job_id).journal for job_id in held], sealed_only=True)
        return [job_id for job_id, journal in zip(held, journals, strict=True) if journal]


def _start(work: Callable[[], None]) -> None:
    threading.Thread(target=work, name="job", daemon=True).start()
