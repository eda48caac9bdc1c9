"""Telling which running tasks deserve a backup.

Tasks are judged against their finished peers, once half of those are done, and never against the clock alone:
where attempts share cores they are all slow together, and a copy would only slow them further. A straggler
has run longer than its peers took, and has more left to do than a fresh attempt would take. A task with far
more input than its peers is skewed: a copy would be just as slow.
"""

from bisect import insort

from mapred.scheduler.tasks import Attempt, Task

# A delay shorter than this is noise, such as a process starting.
MIN_DELAY_S = 2.0
SKEW_FACTOR = 2.0
SLOW_FACTOR = 2.0
MAX_ATTEMPTS_AT_ONCE = 3
MIN_REVIEW_INTERVAL_S = 0.5
REVIEWS_PER_TASK = 20


class Pace:
    """How long the tasks of one phase take."""

    def __init__(self, sizes_known: bool) -> None:
        self._sizes_known = sizes_known
        self._durations_s: list[float] = []
        self._sizes_bytes: list[int] = []
        self.typical_s = 0.0
        self.typical_bytes: int | None = None

    @property
    def known(self) -> bool:
        return bool(self._durations_s)

    @property
    def review_interval_s(self) -> float:
        return max(MIN_REVIEW_INTERVAL_S, self.typical_s / REVIEWS_PER_TASK)

    def record(self, attempt: Attempt, now_s: float) -> None:
        insort(self._durations_s, (now_s - attempt.started_s) / len(attempt.batch))
        self.typical_s = self._durations_s[len(self._durations_s) // 2]
        if self._sizes_known or attempt.task.size_bytes:
            insort(self._sizes_bytes, attempt.task.size_bytes)
            self.typical_bytes = self._sizes_bytes[len(self._sizes_bytes) // 2]

    def is_oversized(self, task: Task) -> bool:
        return self.typical_bytes is not None and task.size_bytes > SKEW_FACTOR * self.typical_bytes

    def is_late(self, attempt: Attempt, now_s: float) -> bool:
        return now_s - attempt.started_s > max(MIN_DELAY_S, SLOW_FACTOR * self.typical_s)

    def is_straggling(self, attempt: Attempt, now_s: float) -> bool:
        growth = attempt.task.size_bytes / self.typical_bytes if self.typical_bytes else 1.0
        fresh_s = max(MIN_DELAY_S, self.typical_s * max(1.0, growth))
        return now_s - attempt.started_s > fresh_s and time_left_s(attempt, now_s) > fresh_s


def time_left_s(attempt: Attempt, now_s: float) -> float:
    """At the attempt's own rate so far; or, if it has stalled, half as long again as the stall has lasted."""
    stalled_s = now_s - attempt.advanced_s
    if not attempt.fraction:
        return stalled_s / 2
    remaining_s = (attempt.advanced_s - attempt.started_s) * (1 - attempt.fraction) / attempt.fraction
    return max(remaining_s - stalled_s, stalled_s / 2)
