"""One job's way through its steps.

Steps run one after another, and a step's reduces start only while every one of its runs is at hand. When a
run is lost, the reducers that may still need it are killed, so they never hold the slots that its map needs.

What must outlive the master changes only in `apply`, one journal entry at a time. Resuming a job applies
the same entries again, so every prefix of a journal is a state that the job was once in.

A re-run map whose digest differs restarts its step's reduces (J6). Later steps need no such care: they begin
when those reduces are all done, and from then on none of the step's maps runs again.
"""

from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Iterator
from dataclasses import replace

from mapred.scheduler.attempts import Attempts
from mapred.scheduler.events import JobAdded, JournalEntry, MapsPlanned, ReducesPlanned
from mapred.scheduler.facts import AttemptCounts, JobStatus, Locality, Phase, PhaseStatus, TaskId, Winner
from mapred.scheduler.instructions import DropRuns, PlanMaps, PlanReduces, RecordCounts
from mapred.scheduler.locality import SMALL_SPLIT_BYTES
from mapred.scheduler.stage import Stage
from mapred.scheduler.tasks import Task, TaskState

# How long a resumed job waits for a worker to come back with its runs.
REJOIN_S = 10.0


class Totals:
    """Sums over winners."""

    def __init__(self) -> None:
        self.counters: Counter[tuple[str, str]] = Counter()
        self.locality = dict.fromkeys(Locality, 0)
        # A counter that only deposed winners had must vanish, and one that sums to zero must not.
        self._holders: Counter[tuple[str, str]] = Counter()

    def add(self, winner: Winner, sign: int) -> None:
        if winner.locality:
            self.locality[winner.locality] += sign
        for name, amount in winner.counters.items():
            self.counters[name] += sign * amount
            self._holders[name] += sign
            if not self._holders[name]:
                del self.counters[name]


class Job:
    def __init__(self, added: JobAdded, attempts: Attempts, now_s: float) -> None:
        self.id = added.job
        self.settings = replace(added, journal=())
        self.step = 0
        self.maps: Stage | None = None
        self.reduces: Stage | None = None
        self.outputs: tuple[Winner, ...] = ()  # of the last finished step
        self.counts = AttemptCounts()
        self.rejoin_by_s: float | None = None
        self._attempts = attempts
        self._totals = Totals()
        self._reported_count = 0
        self._finished_phases: list[PhaseStatus] = []
        self._asked_for: tuple[int, Phase] | None = None
        # By worker: the maps whose latest run it has, or had when it was last seen.
        self._runs_on: defaultdict[str, dict[Task, None]] = defaultdict(dict)
        if added.journal:
            self._resume(added.journal, now_s)

    @property
    def done(self) -> bool:
        return self.step == len(self.settings.has_reduce)

    @property
    def stages(self) -> Iterator[Stage]:
        return (stage for stage in (self.maps, self.reduces) if stage)

    @property
    def runnable(self) -> Stage | None:
        """The stage whose tasks may start now."""
        return self.reduces if self.maps and self.maps.done else self.maps

    @property
    def running_tasks(self) -> int:
        return sum(len(stage.running) for stage in self.stages)

    def stage_of(self, task: TaskId) -> Stage:
        stage = self.maps if task.phase is Phase.MAP else self.reduces
        assert stage is not None and task.step == self.step
        return stage

    def status(self) -> JobStatus:
        phases = (*self._finished_phases, *(stage.status() for stage in self.stages))
        return JobStatus(
            phases, dict(self._totals.counters), dict(self._totals.locality), replace(self.counts)
        )

    def report_counts(self) -> None:
        count = self.counts.failed + self.counts.lost + self.counts.backup
        if count != self._reported_count:
            self._reported_count = count
            self._attempts.outbox.append(RecordCounts(self.id, replace(self.counts)))

    def expects(self, plan: MapsPlanned | ReducesPlanned) -> bool:
        if isinstance(plan, MapsPlanned):
            return self._asked_for == (plan.step, Phase.MAP) and self.maps is None
        return self._asked_for == (plan.step, Phase.REDUCE) and self.reduces is None

    def ask_for_plan(self) -> None:
        """Ask, once, for the next stage to be planned if its turn has come."""
        if self.maps is None and self._asked_for != (self.step, Phase.MAP):
            self._asked_for = (self.step, Phase.MAP)
            self._attempts.outbox.append(PlanMaps(self.id, self.step, self.outputs))
        elif (
            self.maps and self.maps.done and not self.reduces and self._asked_for != (self.step, Phase.REDUCE)
        ):
            self._asked_for = (self.step, Phase.REDUCE)
            self._attempts.outbox.append(PlanReduces(self.id, self.step, self.maps.winners))

    def apply(self, entry: JournalEntry) -> None:
        if isinstance(entry, Winner):
            self._crown(entry)
        elif isinstance(entry, MapsPlanned):
            self._add_maps(entry)
        else:
            self._add_reduces(entry)
        last = self.reduces if self.settings.has_reduce[self.step] else self.maps
        if last and last.done:
            self._finish_step(last)

    def lose_runs(self, worker: str) -> None:
        lost = [task for task in self._runs_on.get(worker, ()) if task.state is TaskState.COMPLETED]
        self._rerun(lost)
        if lost and self.reduces:
            for task in list(self.reduces.running):
                for attempt in [attempt for attempt in task.attempts if not attempt.fetched]:
                    self._attempts.kill(attempt)
                    self.counts.lost += 1
                self.reduces.requeue_if_abandoned(task)

    def disown_runs(self, worker: str) -> None:
        """The worker is alive but did not serve a run: make all of its runs again, elsewhere if possible."""
        for task in self._runs_on[worker]:
            task.failed_on |= {worker}
        self.lose_runs(worker)
        del self._runs_on[worker]

    def regain_runs(self, worker: str, runs: Collection[int]) -> None:
        for task in self._runs_on.get(worker, ()):
            if task.winner and task.winner.attempt in runs:
                self.stage_of(task.id).move(task, TaskState.COMPLETED)
            elif task.state is TaskState.AWAITED:
                self._rerun([task])

    def stop_awaiting(self) -> None:
        self.rejoin_by_s = None
        if self.maps:
            self._rerun([task for task in self.maps.tasks if task.state is TaskState.AWAITED])

    def map_that_made(self, run: int) -> Task | None:
        """The map whose run this is, unless the run is already known to be lost."""
        completed = (
            (task for task in self.maps.tasks if task.state is TaskState.COMPLETED) if self.maps else ()
        )
        return next((task for task in completed if task.winner and task.winner.attempt == run), None)

    def _task_id(self, phase: Phase, number: int) -> TaskId:
        return TaskId(self.id, self.step, phase, number)

    def _add_maps(self, planned: MapsPlanned) -> None:
        tasks = []
        for number, split in enumerate(planned.splits):
            nodes, racks = (split.nodes, split.racks) if self.settings.locality else ((), ())
            tasks.append(Task(self._task_id(Phase.MAP, number), split.size_bytes, split, nodes, racks))
        self.maps = Stage(self.step, Phase.MAP, tasks, planned.plan, self._attempts)

    def _add_reduces(self, planned: ReducesPlanned) -> None:
        tasks = [Task(self._task_id(Phase.REDUCE, n), size) for n, size in enumerate(planned.sizes_bytes)]
        if len(tasks) == 1 and tasks[0].size_bytes <= SMALL_SPLIT_BYTES:
            # A small job's time goes on starting processes, and a worker that ran its maps has a warm one.
            warm = [name for name in self._runs_on if name in self._attempts.pool.free]
            tasks[0].nodes = tuple(warm[:1])
        self.reduces = Stage(self.step, Phase.REDUCE, tasks, planned.plan, self._attempts)

    def _crown(self, winner: Winner) -> None:
        stage = self.stage_of(winner.task)
        task = stage.tasks[winner.task.number]
        if task.winner and task.winner.digest != winner.digest and self.reduces:
            self._restart(self.reduces)
        self._depose(stage, task)
        stage.set_winner(task, winner)
        self._totals.add(winner, +1)
        stage.move(task, TaskState.COMPLETED)
        if stage is self.maps and self.settings.has_reduce[self.step]:
            self._runs_on[winner.worker][task] = None

    def _depose(self, stage: Stage, task: Task) -> None:
        if task.winner:
            self._totals.add(task.winner, -1)
            self._runs_on[task.winner.worker].pop(task, None)
            stage.set_winner(task, None)

    def _restart(self, reduces: Stage) -> None:
        reduces.stop()
        for task in reduces.tasks if reduces.completed else ():
            if task.state is TaskState.COMPLETED:
                self._depose(reduces, task)
                reduces.move(task, TaskState.IDLE)

    def _rerun(self, maps: Iterable[Task]) -> None:
        for task in maps:
            self.stage_of(task.id).move(task, TaskState.IDLE)
            self.counts.lost += 1

    def _finish_step(self, last: Stage) -> None:
        for stage in self.stages:
            # A map may be running again for a run that, it turns out, no reducer needed any more.
            stage.stop()
            self._finished_phases.append(replace(stage.status(), completed=len(stage.tasks), progress=1.0))
        if last is self.reduces:
            self._attempts.outbox.append(DropRuns(self.id, self.step))
        self.outputs = last.winners
        self.maps = self.reduces = None
        self._runs_on.clear()
        self.step += 1

    def _resume(self, journal: Iterable[JournalEntry], now_s: float) -> None:
        for entry in journal:
            self.apply(entry)
        self.counts.recovered = sum(phase.completed for phase in self.status().phases)
        for name, maps in self._runs_on.items():
            for task in maps:
                self.stage_of(task.id).move(task, TaskState.AWAITED)
            if worker := self._attempts.pool.live.get(name):
                self.regain_runs(name, worker.runs_at_join)
            elif maps:
                self.rejoin_by_s = now_s + REJOIN_S
