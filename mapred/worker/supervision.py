"""Sees one attempt through in a task process: passes on its log and progress, and enforces the limits."""

import contextlib
import re
import select
import signal
import time
from collections.abc import Callable
from pathlib import Path

from dfs.units import KIB, format_size
from mapred.limits import MEMORY_LIMIT_SETTING, SILENCE_LIMIT_SETTING
from mapred.proto import jobs_pb2 as pb
from mapred.proto.task_pb2 import TaskError, TaskResult
from mapred.task.host import NO_RECORD
from mapred.worker.processes import TaskProcess

_CHECK_EVERY_S = 0.1
_REPORT_EVERY_S = 0.5
_MAX_UNSENT_LOG_BYTES = 64 * KIB
# Of the stack that faulthandler writes at a crash or a kill, only the job's frames help its author.
_OUR_PART_OF_A_DUMP = re.compile(
    rb'^(  File "(<frozen |%b/(mapred|dfs)/).*", line \d+ in |Extension modules: ).*\n'
    % re.escape(bytes(Path(__file__).parents[2])),
    re.MULTILINE,
)


class Supervision:
    """Unless the attempt succeeds, its process is gone afterwards: it may be in any state."""

    def __init__(
        self, process: TaskProcess, job: pb.OpenJob, attempt: int, report: Callable[[pb.AttemptUpdate], None]
    ) -> None:
        self._process = process
        self._job = job
        self._attempt = attempt
        self._report = report
        self._log = bytearray()
        self._log_dropped_bytes = 0
        self._checked_s = self._reported_s = time.monotonic()
        self._pulse = process.vitals.pulse
        self._silent_s = 0.0

    def wait(self) -> pb.AttemptUpdate:
        """Returns the last update, which holds the end."""
        end = self._await_end()
        self._drain_log()
        if end.result.HasField("error"):
            self._log[:] = _OUR_PART_OF_A_DUMP.sub(b"", self._log)
        update = self._update()
        update.end.CopyFrom(end)
        return update

    def _await_end(self) -> pb.AttemptEnd:
        channel, log = self._process.channel, self._process.log_descriptor
        poller = select.poll()
        poller.register(channel, select.POLLIN)
        poller.register(log, select.POLLIN)
        while True:
            ready = dict(poller.poll(_CHECK_EVERY_S * 1000))
            if channel.fileno() in ready:
                return self._receive_end()
            if log in ready and not self._drain_log():
                poller.unregister(log)
            if complaint := self._check():
                self._process.dump_stack()
                self._process.end()
                return failed(TaskError.USER_CODE, complaint)

    def _receive_end(self) -> pb.AttemptEnd:
        with contextlib.suppress(EOFError, OSError):
            end = pb.AttemptEnd.FromString(self._process.channel.recv_bytes())
            if end.result.HasField("error"):
                self._process.end()
            return end
        exit_code = self._process.end()
        end = failed(TaskError.USER_CODE, _describe_exit(exit_code))
        # SIGKILL comes from outside, so it says nothing about the record.
        if self._process.vitals.record != NO_RECORD and exit_code != -signal.SIGKILL:
            end.crashed_record = self._process.vitals.record
        return end

    def _check(self) -> str | None:
        """Reports progress when that is due, and returns which limit the attempt has passed, if any."""
        now_s = time.monotonic()
        elapsed_s = now_s - self._checked_s
        if elapsed_s < _CHECK_EVERY_S:
            return None
        self._checked_s = now_s
        if now_s - self._reported_s >= _REPORT_EVERY_S:
            self._reported_s = now_s
            self._report(self._update())
        pulse = self._process.vitals.pulse
        # A long gap between checks means that the whole node was paused, which is not the task's doing.
        self._silent_s = self._silent_s + min(elapsed_s, 1.0) if pulse == self._pulse else 0.0
        self._pulse = pulse
        if 0 < self._job.silence_limit_s < self._silent_s:
            return (
                f"The task showed no progress for {self._job.silence_limit_s:g} s. If it is only slow, "
                f"have it set its status or a counter now and then, or raise -D {SILENCE_LIMIT_SETTING}."
            )
        if self._process.memory_bytes() > self._job.memory_limit_bytes:
            return (
                f"The task used more than {format_size(self._job.memory_limit_bytes)} of memory. "
                f"If it needs that much, raise -D {MEMORY_LIMIT_SETTING}."
            )
        return None

    def _drain_log(self) -> bool:
        """Returns whether more may come."""
        data = self._process.read_log()
        self._log += data or b""
        self._log_dropped_bytes += max(0, len(self._log) - _MAX_UNSENT_LOG_BYTES)
        del self._log[:-_MAX_UNSENT_LOG_BYTES]
        return data is not None

    def _update(self) -> pb.AttemptUpdate:
        vitals = self._process.vitals
        update = pb.AttemptUpdate(
            attempt=self._attempt,
            progress=vitals.fraction,
            status=vitals.status,
            fetched=vitals.fetched,
            log=bytes(self._log),
            log_dropped_bytes=self._log_dropped_bytes,
        )
        self._log.clear()
        self._log_dropped_bytes = 0
        return update


def failed(cause: TaskError.Cause, message: str) -> pb.AttemptEnd:
    return pb.AttemptEnd(result=TaskResult(error=TaskError(cause=cause, message=message)))


def _describe_exit(exit_code: int) -> str:
    if exit_code >= 0:
        return f"The task's process exited with status {exit_code} before the task was done."
    cause = f"The task's process was killed by signal {-exit_code} ({signal.strsignal(-exit_code)})."
    return cause + (" The machine may have run out of memory." if exit_code == -signal.SIGKILL else "")
