"""One thread for each job, for all of its work that waits on the filesystem: from planning to cleaning up."""

import functools
import logging
from collections.abc import Callable

from dfs.commandline import describe
from dfs.errors import Fenced, InvalidRequest, RackwiseError
from dfs.proto.master_pb2 import KeepHold, Mutation, ReleaseHold
from mapred.master.dispatcher import Dispatcher
from mapred.master.history import History
from mapred.master.job import Job, MapStage, Verdict
from mapred.master.metrics import count_job
from mapred.master.parts import Part, add_uneven_parts, parts_of
from mapred.master.publishing import is_published, publish
from mapred.master.step_input import StepInput, split_record
from mapred.master.storage import Storage
from mapred.pinned import pinned_files
from mapred.proto import jobs_pb2 as pb
from mapred.scheduler import Split, events, plan_splits
from mapred.scheduler.instructions import PlanMaps, PlanReduces
from mapred.task.ranges import choose_ranges, range_sizes

MAX_MAPS = 500_000

log = logging.getLogger(__name__)


class Driver:
    def __init__(
        self, job: Job, dispatcher: Dispatcher, storage: Storage, history: History, chunk_bytes: int
    ) -> None:
        self._job = job
        self._dispatcher = dispatcher
        self._storage = storage
        self._history = history
        self._chunk_bytes = chunk_bytes

    def accept(self) -> None:
        """Makes a new job durable. It runs meanwhile, on the driver's own thread."""
        self._job.journal.flush()
        self._keep_hold()
        self._job.journal.start_writing()

    def run_new(self) -> None:
        self._run(lambda: self._dispatcher.schedule(self._job))

    def run_recovered(self) -> None:
        self._run(self._recover)

    def _run(self, begin: Callable[[], None]) -> None:
        job = self._job
        try:
            self._failing_the_job(begin)
            if self._dispatcher.jobs.get(job.id) is not job:
                return  # Its journal is empty: it was never accepted, and its client may submit it again.
            while not isinstance(chore := job.chores.get(), Verdict):
                self._failing_the_job(functools.partial(self._plan, chore))
            job.accepted.wait()
            self._finish(self._publish(chore) if chore.state == "succeeded" else chore)
        except Fenced:
            self._storage.deposed.set()

    def _failing_the_job(self, work: Callable[[], None]) -> None:
        try:
            work()
        except Fenced:
            raise
        except Exception as error:
            self._dispatcher.stop_job(self._job, _failure(error))

    def _while_running[Result](self, work: Callable[[], Result]) -> Result:
        return self._storage.persistently(work, lambda: self._job.verdict is None)

    def _keep_hold(self) -> None:
        self._storage.commit(Mutation(keep_hold=KeepHold(name=self._job.id, must_exist=True)))

    def _recover(self) -> None:
        job = self._job
        try:
            entries = self._while_running(job.journal.recover)
            if not entries:
                self._dispatcher.forget(job)
                return
        finally:
            job.accepted.set()
        self._while_running(self._keep_hold)
        with self._dispatcher.lock:
            job.define(entries[0].accepted)
            replayed = [replay for entry in entries[1:] if (replay := job.replay(entry))]
        stages = [entry.plan for entry in replayed if isinstance(entry, events.MapsPlanned)]
        if stages:
            stages[-1].input = self._step_input(stages[-1].record)
        job.journal.start_writing()
        log.info("%s is recovered", job.id)
        self._dispatcher.schedule(job, replayed)

    def _plan(self, chore: PlanMaps | PlanReduces) -> None:
        self._dispatcher.planned(
            self._plan_maps(chore) if isinstance(chore, PlanMaps) else self._plan_reduces(chore)
        )

    def _plan_maps(self, chore: PlanMaps) -> events.MapsPlanned:
        job, plan = self._job, self._job.spec.plan
        record = pb.MapsRecord(step=chore.step)
        for part in parts_of(chore.inputs, intermediate=True):
            record.inputs.add(stored=part.stored, shown=f"step {chore.step}: {part.name}")
        if chore.step == len(plan.steps):
            add_uneven_parts(record, self._parts())
        step_input = self._step_input(record)
        # The user's size is about their own input, and says nothing of what later steps read.
        split_bytes = (plan.split_bytes if chore.step == 0 else 0) or self._chunk_bytes
        files = step_input.for_splitting(plan, chore.step, split_bytes)
        cut_bytes = sum(extent.length_bytes for file in files if file.splittable for extent in file.extents)
        if cut_bytes // split_bytes > MAX_MAPS:
            raise InvalidRequest(f"the input would make over {MAX_MAPS:,} maps; give a larger --split-size")
        splits = plan_splits(files, self._dispatcher.slots_for(files), split_bytes)
        if not splits and chore.step < len(plan.steps):
            splits = [Split(())]  # Even with no input, one map runs the job's _init and _final.
        record.splits.extend(map(split_record, splits))
        return events.MapsPlanned(job.id, chore.step, splits, MapStage(record, step_input))

    def _step_input(self, record: pb.MapsRecord) -> StepInput:
        roots = record.inputs if record.step else self._job.spec.inputs
        return self._while_running(lambda: StepInput(pinned_files(self._storage.namespace, roots)))

    def _plan_reduces(self, chore: PlanReduces) -> events.ReducesPlanned:
        runs = [winner.result.result.run for winner in chore.maps]
        ranges = choose_ranges(self._job.spec.plan.steps[chore.step], runs, self._dispatcher.slots_for())
        record = pb.ReducesRecord(step=chore.step, ranges=ranges, sizes_bytes=range_sizes(runs, ranges))
        return events.ReducesPlanned(self._job.id, chore.step, record.sizes_bytes, record)

    def _parts(self) -> list[Part]:
        with self._dispatcher.lock:
            writers = self._job.writers()
        return parts_of(writers)

    def _publish(self, verdict: Verdict) -> Verdict:
        job, storage, parts = self._job, self._storage, self._parts()
        try:
            storage.persistently(job.journal.flush)
            storage.persistently(lambda: publish(storage, job.spec, parts))
        except Fenced:
            raise
        except Exception as error:
            return _failure(error)
        return verdict

    def _finish(self, verdict: Verdict) -> None:
        """Success is told at once, since the rename has recorded it; any other end once history has it."""
        job, storage = self._job, self._storage
        job.journal.close()
        if verdict.state != "succeeded":
            self._dispatcher.clear_workers_of(job)
            if storage.persistently(lambda: is_published(storage, job.id)):
                verdict = Verdict("succeeded")
        with self._dispatcher.lock:
            status = job.ending(verdict)
        if verdict.state == "succeeded":
            self._announce(status)
            self._dispatcher.clear_workers_of(job)
        self._archive(status)
        self._announce(status)
        count_job(status)
        log.info("%s has %s", job.id, "been killed" if status.state == "killed" else status.state)
        self._dispatcher.forget(job)

    def _announce(self, status: pb.JobStatus) -> None:
        with self._dispatcher.lock:
            self._job.final_status = status
            self._job.changed.notify_all()

    def _archive(self, status: pb.JobStatus) -> None:
        storage, attempts = self._storage, pb.AttemptPage(attempts=self._job.ledger.in_order())
        try:
            storage.persistently(lambda: self._history.add(status, attempts))
        except Fenced:
            raise
        except (RackwiseError, OSError) as error:
            # On a full cluster, letting go of the job's files matters more than remembering it.
            log.warning("cannot store the history of %s: %s", status.id, error)
            self._history.remember(status)
        changes = [Mutation(release_hold=ReleaseHold(name=status.id)), *self._history.trim()]
        storage.persistently(lambda: storage.commit(*changes))


def _failure(error: Exception) -> Verdict:
    if isinstance(error, RackwiseError | OSError):
        return Verdict("failed", describe(error))
    log.error("a job failed unexpectedly", exc_info=error)
    return Verdict("failed", f"the job master met an unexpected {error!r}; its log shows where")
