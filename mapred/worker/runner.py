"""A thread with a task process, which runs one job's attempts one after another."""

import contextlib
import queue
import tempfile
import threading
from collections.abc import Callable
from dataclasses import dataclass

from mapred.proto import jobs_pb2 as pb
from mapred.proto.task_pb2 import TaskError
from mapred.worker.node import Node
from mapred.worker.processes import ForkServer, TaskProcess
from mapred.worker.supervision import Supervision, failed


@dataclass(frozen=True)
class Work:
    assignment: pb.Assignment
    runs: bytes
    """For a reduce; see RunList."""


class Runner:
    """`report` hears of each attempt's progress and end. After a failure the runner takes no more work."""

    def __init__(
        self, node: Node, forks: ForkServer, job: pb.OpenJob, report: Callable[[pb.AttemptUpdate], None]
    ) -> None:
        self.job = job
        self._node = node
        self._forks = forks
        self._report = report
        self._mailbox: queue.SimpleQueue[Work | None] = queue.SimpleQueue()
        self._process: TaskProcess | None = None
        self._stopped = False
        self._thread = threading.Thread(target=self._run, name="runner", daemon=True)
        self._thread.start()

    def give(self, work: Work) -> None:
        self._mailbox.put(work)

    def is_usable(self) -> bool:
        """Of an idle runner."""
        return self._process is not None and not self._process.has_ended()

    def stop(self) -> None:
        """Kills the process, with any attempt in it."""
        self._stopped = True
        self._mailbox.put(None)
        if self._process:
            self._process.kill()

    def join(self) -> None:
        self._thread.join()

    def has_finished(self) -> bool:
        return not self._thread.is_alive()

    def _run(self) -> None:
        work = self._mailbox.get()
        if work is None:
            return
        with contextlib.ExitStack() as cleanup:
            try:
                process = self._start_process(cleanup)
            except OSError as error:
                end = failed(TaskError.ENVIRONMENT, f"Cannot start a task process: {error}")
                self._report(pb.AttemptUpdate(attempt=work.assignment.attempt, end=end))
                return
            while work and not self._stopped:
                if not self._attempt(process, work):
                    return
                work = self._mailbox.get()
            process.end()

    def _start_process(self, cleanup: contextlib.ExitStack) -> TaskProcess:
        # Unlike rmtree, this also removes what the job has made read-only.
        folder = cleanup.enter_context(
            tempfile.TemporaryDirectory(prefix="", dir=self._node.folder, ignore_cleanup_errors=True)
        )
        self._process = process = self._forks.take_process()
        cleanup.callback(self._forks.keep_spare)
        cleanup.callback(process.close)
        _send(process, (self._node, folder, self.job.SerializeToString()))
        return process

    def _attempt(self, process: TaskProcess, work: Work) -> bool:
        """Returns whether it succeeded."""
        assignment = work.assignment
        _send(process, (assignment.SerializeToString(), work.runs))
        update = Supervision(process, self.job, assignment.attempt, self._report).wait()
        self._report(update)
        return not update.end.result.HasField("error")


def _send(process: TaskProcess, message: object) -> None:
    # Supervision finds out why a process does not listen.
    with contextlib.suppress(ConnectionError):
        process.channel.send(message)
