"""A submitted job. Each call waits out a restart of the job master, for up to the connect timeout."""

import math
import time
from collections.abc import Callable, Iterator

from dfs.errors import InvalidRequest, RackwiseError
from dfs.net.caller import Caller
from dfs.units import format_size
from mapred.client.status import JobFailed, JobStatus
from mapred.proto import jobs_pb2 as pb

# The master answers at once when the phase changes. These only bound how stale the figures get.
_WATCHED_S = 0.2
_UNWATCHED_S = 5.0
# A reducer starts by fetching, so the shuffle begins with the reduces.
_PHASES = {"map": "map", "shuffle": "reduce", "reduce": "reduce"}


class JobHandle:
    def __init__(self, master: Caller, job_id: str, connect_timeout_s: float) -> None:
        self.id = job_id
        self._master = master
        self._connect_timeout_s = connect_timeout_s

    def __repr__(self) -> str:
        return f"<JobHandle {self.id}>"

    def status(self) -> JobStatus:
        return JobStatus.of(self._watch(0, 0.0))

    def wait(
        self, timeout_s: float | None = None, *, on_status: Callable[[JobStatus], None] | None = None
    ) -> JobStatus:
        """Returns once the output is published. Raises `JobFailed`, or `TimeoutError` while it still runs."""
        every_s = _WATCHED_S if on_status else _UNWATCHED_S
        for reply in self._changes(timeout_s, every_s, only_end=not on_status):
            if on_status:
                on_status(JobStatus.of(reply))
        status = JobStatus.of(reply)
        if status.state != "succeeded":
            raise JobFailed.of(status)
        return status

    def wait_for(self, phase: str, timeout_s: float | None = None) -> JobStatus:
        """Returns once tasks of the phase ("map", "shuffle" or "reduce") have been started, in any step."""
        if phase not in _PHASES:
            raise InvalidRequest(f"{phase!r} is not a phase; wait for one of {', '.join(_PHASES)}")
        for reply in self._changes(timeout_s, _UNWATCHED_S):
            status = JobStatus.of(reply)
            if any(each.phase == _PHASES[phase] and each.running + each.completed for each in status.phases):
                return status
        if status.state != "succeeded":
            raise JobFailed.of(status)
        raise RackwiseError(f"{self.id} has succeeded, and had no {phase} phase")

    def kill(self, timeout_s: float | None = None) -> JobStatus:
        """Returns once the job has ended. One that had ended or was being published keeps its outcome."""
        self._master.call("Kill", pb.JobId(id=self.id), pb.JobStatus, timeout_s=timeout_s)
        for reply in self._changes(timeout_s, _UNWATCHED_S):
            if reply.state == "running":
                # A master that restarted before it had stored the end has resumed the job.
                self._master.call("Kill", pb.JobId(id=self.id), pb.JobStatus, timeout_s=timeout_s)
        return JobStatus.of(reply)

    def attempts(self, *, with_logs: bool = False) -> list[pb.Attempt]:
        """Every attempt so far, with its node, times, locality and outcome, in the order of their starts."""
        attempts: list[pb.Attempt] = []
        while True:
            request = pb.AttemptsRequest(id=self.id, start=len(attempts), with_logs=with_logs)
            page = self._master.call("ListAttempts", request, pb.AttemptPage)
            attempts += page.attempts
            if not page.more:
                return attempts

    def logs(self, *, failed_only: bool = False) -> str:
        """What the attempts printed and why they failed, each under a heading."""
        chosen = (
            each for each in self.attempts(with_logs=True) if each.outcome == "failed" or not failed_only
        )
        return "".join(map(_format_log, chosen))

    def _changes(
        self, timeout_s: float | None, every_s: float, only_end: bool = False
    ) -> Iterator[pb.JobStatus]:
        """Up to and including the job's end."""
        deadline = time.monotonic() + (math.inf if timeout_s is None else timeout_s)
        version = 0
        while True:
            reply = self._watch(version, min(every_s, max(0.0, deadline - time.monotonic())), only_end)
            yield reply
            if reply.state != "running":
                return
            if time.monotonic() >= deadline:
                raise TimeoutError(f"{self.id} is still running after {timeout_s:g} s")
            version = reply.version

    def _watch(self, seen_version: int, patience_s: float, only_end: bool = False) -> pb.JobStatus:
        request = pb.WatchRequest(
            id=self.id, seen_version=seen_version, patience_ms=math.ceil(patience_s * 1000), only_end=only_end
        )
        return self._master.call(
            "Watch", request, pb.JobStatus, timeout_s=self._connect_timeout_s + patience_s
        )


def _format_log(attempt: pb.Attempt) -> str:
    dropped = f"[{format_size(attempt.log_dropped_bytes)} left out]" if attempt.log_dropped_bytes else ""
    parts = [
        part.rstrip("\n") for part in (dropped, attempt.log.decode(errors="replace"), attempt.error) if part
    ]
    heading = (
        f"== step {attempt.step + 1}, {attempt.phase} {attempt.task} on {attempt.node}: {attempt.outcome}"
    )
    return "\n".join([heading, *parts, ""]) if parts else ""
