"""Every attempt of one job, with the end of its log."""

import time
from collections import Counter, defaultdict
from collections.abc import Sequence

from dfs.units import KIB, MIB
from mapred.master.metrics import count_attempt
from mapred.proto import jobs_pb2 as pb
from mapred.scheduler.instructions import Start

ATTEMPT_LOG_BYTES = 64 * KIB
# Past half of this, only the logs of failed attempts are kept.
JOB_LOG_BYTES = 16 * MIB
_ERROR_CHARACTERS = 16_000
_PAGE_BYTES = 8 * MIB

TaskKey = tuple[int, str, int]


def now_ms() -> int:
    return time.time_ns() // 1_000_000


def task_of(attempt: pb.Attempt) -> TaskKey:
    return attempt.step, attempt.phase, attempt.task


class Ledger:
    def __init__(self) -> None:
        self.attempts: dict[int, pb.Attempt] = {}
        self.earlier = pb.AttemptCounts()
        """Under earlier leaders, which the scheduler does not count."""
        self.crashed_records: defaultdict[TaskKey, list[int]] = defaultdict(list)
        self._starts: Counter[TaskKey] = Counter()
        self._log_bytes = 0

    def begin(self, start: Start, rack: str) -> pb.Attempt:
        task = start.task
        attempt = self.attempts[start.attempt] = pb.Attempt(
            id=start.attempt,
            job=task.job,
            step=task.step,
            phase=task.phase.value,
            task=task.number,
            node=start.worker,
            rack=rack,
            locality=start.locality.value if start.locality else "",
            backup=start.backup,
            started_ms=now_ms(),
            outcome="running",
        )
        self._starts[task_of(attempt)] += 1
        return attempt

    def earlier_starts(self, attempt: pb.Attempt) -> int:
        """Of the same task, for an attempt that has just begun."""
        return self._starts[task_of(attempt)] - 1

    def hear(self, attempt: pb.Attempt, update: pb.AttemptUpdate) -> None:
        attempt.progress, attempt.status = update.progress, update.status
        if update.log:
            log = attempt.log + update.log
            attempt.log = log[-ATTEMPT_LOG_BYTES:]
            attempt.log_dropped_bytes += update.log_dropped_bytes + len(log) - len(attempt.log)

    def end(self, attempt: pb.Attempt, outcome: str, error: str = "") -> None:
        attempt.outcome, attempt.error, attempt.ended_ms = outcome, error[:_ERROR_CHARACTERS], now_ms()
        if outcome == "succeeded":
            attempt.progress = 1.0
        room_bytes = JOB_LOG_BYTES if outcome == "failed" else JOB_LOG_BYTES // 2
        if self._log_bytes + len(attempt.log) > room_bytes:
            attempt.log_dropped_bytes += len(attempt.log)
            attempt.log = b""
        self._account(attempt)
        count_attempt(attempt)

    def restore(self, attempt: pb.Attempt) -> None:
        self.attempts[attempt.id] = attempt
        self._starts[task_of(attempt)] += 1
        self._account(attempt)

    def in_order(self) -> list[pb.Attempt]:
        return [self.attempts[number] for number in sorted(self.attempts)]

    def _account(self, attempt: pb.Attempt) -> None:
        self._log_bytes += len(attempt.log)
        if attempt.HasField("crashed_record"):
            self.crashed_records[task_of(attempt)].append(attempt.crashed_record)


def page_of(attempts: Sequence[pb.Attempt], request: pb.AttemptsRequest) -> pb.AttemptPage:
    page = pb.AttemptPage()
    page_bytes = 0
    for attempt in attempts[request.start :]:
        if page_bytes >= _PAGE_BYTES or 0 < request.limit == len(page.attempts):
            page.more = True
            break
        page.attempts.append(attempt)
        if not request.with_logs:
            page.attempts[-1].ClearField("log")
        page_bytes += page.attempts[-1].ByteSize()
    return page
