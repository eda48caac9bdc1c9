"""A task's `sys.stderr`, from which `reporter:` lines reach the counters, as a command's do."""

import io
import sys
from typing import Any, TextIO

from mapred.frontends.streaming.process import StderrLog
from mapred.task.context import Task


class ReportingStderr(io.RawIOBase):
    """One for the process, since a job's logging handlers keep the stream that they were first given."""

    def __init__(self) -> None:
        self._plain: TextIO = sys.stderr
        self._log: StderrLog | None = None
        self._text = io.TextIOWrapper(self, "utf-8", "backslashreplace", write_through=True)  # type: ignore[type-var]

    def start(self, task: Task) -> None:
        self.finish()
        self._plain, sys.stderr = sys.stderr, self._text
        self._log = StderrLog(task, self._plain)

    def finish(self) -> None:
        if self._log:
            log, self._log, sys.stderr = self._log, None, self._plain
            log.close()

    def write(self, data: Any) -> int:
        if self._log:
            self._log.write(bytes(data))
        else:
            self._plain.write(bytes(data).decode(errors="replace"))
        return len(data)

    def writable(self) -> bool:
        return True

    def fileno(self) -> int:
        return self._plain.fileno()

    def close(self) -> None:
        """A job may wrap the stream in one of its own, which closes it when collected."""
