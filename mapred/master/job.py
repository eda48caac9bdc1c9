"""What the master knows of one job, and the translation between the scheduler's values and stored ones.

Nothing here does I/O. The dispatcher's lock guards all of it.
"""

import queue
import threading
from collections.abc import Sequence
from dataclasses import dataclass, field

from dfs.units import format_size
from mapred.limits import Limits
from mapred.master.journal import Journal
from mapred.master.ledger import Ledger, now_ms, task_of
from mapred.master.step_input import StepInput, recorded_split
from mapred.master.totals import REWRITE_PHASE, add_counts, add_figures, counters_of
from mapred.master.verdicts import Judge, digest_of, task_name
from mapred.proto import jobs_pb2 as pb
from mapred.proto import task_pb2
from mapred.proto.formats_pb2 import PARQUET
from mapred.scheduler import AttemptCounts, JobStatus, Locality, Phase, TaskId, Winner, events
from mapred.scheduler.instructions import PlanMaps, PlanReduces, ReportSkew, Start
from mapred.task.ranges import hot_keys

_MAX_SKEW_NOTES = 10
_NAME_CHARACTERS = 200


@dataclass(frozen=True)
class Verdict:
    """How a job is going to end. Clients are told only once that can no longer change."""

    state: str
    error: str = ""


@dataclass
class MapStage:
    """Goes through the scheduler as the maps' `plan`."""

    record: pb.MapsRecord
    input: StepInput = field(default_factory=lambda: StepInput([]))


class Job:
    def __init__(self, job_id: str, journal: Journal, lock: threading.Lock) -> None:
        self.id = job_id
        self.journal = journal
        self.spec = pb.JobSpec(id=job_id, submitted_ms=now_ms())
        self.opening = pb.OpenJob()
        self.ledger = Ledger()
        self.judge = Judge(self.ledger, 0)
        self.chores: queue.SimpleQueue[PlanMaps | PlanReduces | Verdict] = queue.SimpleQueue()
        """For the job's driver."""
        self.changed = threading.Condition(lock)
        self.accepted = threading.Event()
        self.is_scheduled = False
        self.verdict: Verdict | None = None
        self.last_figures: JobStatus | None = None
        self.final_status: pb.JobStatus | None = None
        self.version = 1
        self._stage = (0, "starting")
        self._skew_notes: list[str] = []
        self._durability_note = ""
        self._latest_reduce: Start | None = None
        self._writers: dict[TaskId, Winner] = {}

    def define(self, spec: pb.JobSpec) -> None:
        self.spec = spec
        self.limits = Limits.of(spec.plan)
        self.judge = Judge(self.ledger, spec.plan.skip_bad_records)
        self.opening = pb.OpenJob(
            id=spec.id,
            plan=spec.plan,
            bundle=spec.bundle,
            memory_limit_bytes=self.limits.memory_bytes,
            silence_limit_s=self.limits.silence_s,
        )

    def addition(self, journal: Sequence[events.JournalEntry]) -> events.JobAdded:
        has_reduce = [not step.map_only for step in self.spec.plan.steps]
        if self.spec.plan.output.format == PARQUET:
            has_reduce.append(False)  # See parts.py.
        limits = self.limits
        return events.JobAdded(self.id, has_reduce, limits.locality, limits.backups, limits.tries, journal)

    def conclude(self, verdict: Verdict) -> None:
        self.verdict, self.is_scheduled = verdict, False
        if verdict.state == "succeeded":
            self._enter(len(self.spec.plan.steps), "publishing")
        self.chores.put(verdict)

    def assignment(self, start: Start, attempt: pb.Attempt) -> pb.Assignment:
        task = start.task
        self._enter(task.step, attempt.phase if task.step < len(self.spec.plan.steps) else REWRITE_PHASE)
        assignment = pb.Assignment(attempt=start.attempt)
        spec = assignment.spec
        spec.job_id, spec.step, spec.index = self.id, task.step, task.number
        spec.attempt = self.ledger.earlier_starts(attempt)
        spec.crashed_records.extend(self.ledger.crashed_records.get(task_of(attempt), ()))
        if start.split:
            spec.task_count = len(start.plan.record.splits)
            spec.schemas.extend(start.plan.record.schemas)
            start.plan.input.assign(start.split.pieces, assignment)
        else:
            self._latest_reduce = start
            spec.phase, spec.task_count = task_pb2.REDUCE, len(start.plan.ranges)
            spec.range.CopyFrom(start.plan.ranges[task.number])
        return assignment

    def record(self, entry: events.JournalEntry) -> None:
        if isinstance(entry, Winner):
            self._crown(entry)
            won = pb.AttemptRecord(attempt=self.ledger.attempts[entry.attempt], end=entry.result)
            self.journal.add(pb.JournalEntry(attempt=won))
        elif isinstance(entry, events.MapsPlanned):
            self.journal.add(pb.JournalEntry(maps=entry.plan.record))
        else:
            self.journal.add(pb.JournalEntry(reduces=entry.plan))

    def record_loser(self, attempt: pb.Attempt) -> None:
        self.journal.add(pb.JournalEntry(attempt=pb.AttemptRecord(attempt=attempt)))

    def record_counts(self, counts: AttemptCounts) -> None:
        entry = pb.JournalEntry(counts=self.ledger.earlier)
        add_counts(entry.counts, counts)
        self.journal.add(entry)

    def replay(self, entry: pb.JournalEntry) -> events.JournalEntry | None:
        """The reverse of `record`. A MapStage comes back without its input."""
        if entry.HasField("counts"):
            self.ledger.earlier = entry.counts
            return None
        if entry.HasField("maps"):
            splits = [recorded_split(split) for split in entry.maps.splits]
            return events.MapsPlanned(self.id, entry.maps.step, splits, MapStage(entry.maps))
        if entry.HasField("reduces"):
            return events.ReducesPlanned(
                self.id, entry.reduces.step, entry.reduces.sizes_bytes, entry.reduces
            )
        attempt, end = entry.attempt.attempt, entry.attempt.end
        self.ledger.restore(attempt)
        if attempt.outcome != "succeeded":
            return None
        self.judge.note_skipped(attempt, end)
        task = TaskId(self.id, attempt.step, Phase(attempt.phase), attempt.task)
        locality = Locality(attempt.locality) if attempt.locality else None
        counters = counters_of(attempt.step, end)
        winner = Winner(task, attempt.id, attempt.node, locality, digest_of(end), counters, end)
        self._crown(winner)
        return winner

    def writers(self) -> list[Winner]:
        """The winners that wrote files. Any task of any step may: named outputs, skipped records."""
        return list(self._writers.values())

    def note_skew(self, skew: ReportSkew) -> None:
        if len(self._skew_notes) >= _MAX_SKEW_NOTES:
            return
        note = (
            f"skew: {task_name(skew.task, len(self.spec.plan.steps))} has {format_size(skew.size_bytes)} "
            f"of input, where others have {format_size(skew.typical_bytes)}"
        )
        if skew.task.phase is Phase.REDUCE and (reduce := self._latest_reduce):
            runs = [winner.result.result.run for winner in reduce.runs]
            if keys := hot_keys(runs, reduce.plan.ranges[skew.task.number]):
                note += "; its largest keys: "
                note += ", ".join(f"{key.text} ({format_size(key.size_bytes)})" for key in keys)
        self._skew_notes.append(note)

    def status(self, figures: JobStatus | None) -> pb.JobStatus:
        spec = self.spec
        status = pb.JobStatus(
            id=self.id,
            name=spec.plan.name[:_NAME_CHARACTERS],
            user=spec.user,
            state="running",
            phase=self._stage[1],
            version=self.version,
            submitted_ms=spec.submitted_ms,
            seconds=max(0, now_ms() - spec.submitted_ms) / 1000,
            steps=len(spec.plan.steps),
            attempts=self.ledger.earlier,
            output=spec.shown_output,
            notes=self._skew_notes,
        )
        if figures:
            add_figures(status, figures)
        if self._durability_note:
            status.notes.append(self._durability_note)
        if skipped := self.judge.skipped_records:
            status.notes.append(f"bad records skipped: {skipped:,}; they are in the output, under _skipped")
        return status

    def ending(self, verdict: Verdict) -> pb.JobStatus:
        status = self.status(self.last_figures)
        status.state, status.error, status.phase = verdict.state, verdict.error, ""
        status.version += 1
        for phase in status.phases:
            phase.running = 0
        return status

    def _crown(self, winner: Winner) -> None:
        self._durability_note = self._durability_note or winner.result.reduced_durability
        self._writers.pop(winner.task, None)
        if winner.result.result.outputs:
            self._writers[winner.task] = winner

    def _enter(self, step: int, phase: str) -> None:
        if self._stage != (step, phase):
            self._stage = (step, phase)
            self.version += 1
            self.changed.notify_all()
