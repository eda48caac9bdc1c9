"""What the end of an attempt means for its job, and how a failure is put to the user."""

from dfs.units import MIB, format_size
from mapred.master.ledger import Ledger, TaskKey, task_of
from mapred.master.totals import REWRITE_PHASE, counters_of
from mapred.proto import jobs_pb2 as pb
from mapred.proto.task_pb2 import TaskError
from mapred.scheduler import TaskId, events
from mapred.scheduler.events import Retry
from mapred.scheduler.instructions import Start

# The job's status holds them all, and has to fit in one message.
MAX_JOB_COUNTERS = 100_000
_MAX_COUNTER_NAME_BYTES = 16 * MIB
# Quick tries are cheap, and the fault may pass. Slow ones that end alike are not worth the wait.
_RECURRING_AFTER_MS = 10_000
_LOG_TAIL_LINES = 15
_LOG_LINE_CHARACTERS = 300

Ending = events.AttemptSucceeded | events.AttemptFailed | events.FetchFailed


class Judge:
    def __init__(self, ledger: Ledger, skippable_records: int) -> None:
        self._ledger = ledger
        self._skippable_records = skippable_records
        self._skipped: dict[TaskKey, int] = {}
        self._counters: set[tuple[str, str]] = set()
        self._counter_bytes = 0
        self._last_failures: dict[TaskKey, pb.Attempt] = {}

    @property
    def skipped_records(self) -> int:
        return sum(self._skipped.values())

    def note_skipped(self, attempt: pb.Attempt, end: pb.AttemptEnd) -> None:
        if end.result.skipped_records or task_of(attempt) in self._skipped:
            self._skipped[task_of(attempt)] = end.result.skipped_records

    def judge(self, start: Start, attempt: pb.Attempt, end: pb.AttemptEnd) -> Ending:
        """Ends the attempt in the ledger, and returns what to tell the scheduler."""
        error = end.result.error
        if not end.result.HasField("error"):
            return self._judge_success(attempt, end)
        if error.cause == TaskError.RUN_LOST and error.map_index < len(start.runs):
            self._ledger.end(attempt, "lost", error.message)
            return events.FetchFailed(attempt.id, start.runs[error.map_index].attempt, error.message)
        if end.HasField("crashed_record") and self._may_skip_crash(attempt, end.crashed_record):
            attempt.crashed_record = end.crashed_record
            self._ledger.end(attempt, "lost", f"{error.message} The next attempt skips that record.")
            return events.AttemptFailed(attempt.id, error.message, Retry.FREE)
        self._ledger.end(attempt, "failed", error.message)
        hopeless = error.cause == TaskError.REFUSED or (
            error.cause == TaskError.USER_CODE and self._recurs(attempt)
        )
        return events.AttemptFailed(attempt.id, error.message, Retry.NEVER if hopeless else Retry.COUNTED)

    def _judge_success(self, attempt: pb.Attempt, end: pb.AttemptEnd) -> Ending:
        self.note_skipped(attempt, end)
        counters = counters_of(attempt.step, end)
        new_counters = counters.keys() - self._counters
        self._counters |= new_counters
        self._counter_bytes += sum(len((group + name).encode()) for group, name in new_counters)
        if message := self._passed_limit(end):
            self._ledger.end(attempt, "failed", message)
            return events.AttemptFailed(attempt.id, message, Retry.NEVER)
        self._ledger.end(attempt, "succeeded")
        return events.AttemptSucceeded(attempt.id, digest_of(end), counters, end)

    def _passed_limit(self, end: pb.AttemptEnd) -> str | None:
        if end.result.skipped_records and self.skipped_records > self._skippable_records:
            return (
                f"The job has met {self.skipped_records:,} bad records, and --skip-bad-records allows "
                f"{self._skippable_records:,}. Raise it, or run without it to see the first error."
            )
        if len(self._counters) > MAX_JOB_COUNTERS or self._counter_bytes > _MAX_COUNTER_NAME_BYTES:
            return (
                f"A job has at most {MAX_JOB_COUNTERS:,} counters, whose names take at most "
                f"{format_size(_MAX_COUNTER_NAME_BYTES)}; yield such counts as pairs."
            )
        return None

    def _may_skip_crash(self, attempt: pb.Attempt, record: int) -> bool:
        crashed = self._ledger.crashed_records
        is_new = record not in crashed.get(task_of(attempt), ())
        return is_new and sum(map(len, crashed.values())) < self._skippable_records

    def _recurs(self, attempt: pb.Attempt) -> bool:
        last = self._last_failures.get(task_of(attempt))
        self._last_failures[task_of(attempt)] = attempt
        if last is None or last.error != attempt.error:
            return False
        return sum(each.ended_ms - each.started_ms for each in (last, attempt)) >= _RECURRING_AFTER_MS


def digest_of(end: pb.AttemptEnd) -> bytes:
    return end.result.run.digest.to_bytes(8)


def task_name(task: TaskId, steps: int) -> str:
    if task.step == steps:
        return f"{REWRITE_PHASE} {task.number}"
    return f"{task.phase.value} {task.number}" + (f" of step {task.step + 1}" if steps > 1 else "")


def explain_failure(task: str, tries: int, attempt: pb.Attempt, error: str) -> str:
    how_often = f"{tries} times, last on" if tries > 1 else "on"
    lines = [f"{task} failed {how_often} {attempt.node}:", error.rstrip()]
    logged = [line for line in attempt.log.decode(errors="replace").splitlines() if line]
    if logged:
        lines += [
            "Its log ends:",
            *(f"  {line[:_LOG_LINE_CHARACTERS]}" for line in logged[-_LOG_TAIL_LINES:]),
        ]
    return "\n".join(lines)
