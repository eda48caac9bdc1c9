"""The life of a task process: it learns its job, then runs the attempts that its worker sends."""

import codecs
import contextlib
import faulthandler
import fcntl
import io
import os
import resource
import signal
import sys
import tempfile
from multiprocessing.connection import Connection
from pathlib import Path

from dfs import presence
from dfs.client import Client
from mapred.layout import JobFolder
from mapred.proto import jobs_pb2 as pb
from mapred.proto.task_pb2 import TaskError, TaskResult
from mapred.task import execution, tuning
from mapred.task.pools import forking_pools
from mapred.worker.host import AttemptHost, Services
from mapred.worker.rehearsal import rehearse
from mapred.worker.vitals import Vitals


def preload() -> None:
    codecs.lookup("cp437")  # for the names in the bundle
    codecs.lookup("idna")  # for addresses
    compile("", "", "exec")  # makes the types of the syntax tree
    tuning.preload()
    rehearse()
    assert "grpc" not in sys.modules, "gRPC does not survive a fork"


def serve(channel_descriptor: int, log_descriptor: int, vitals_descriptor: int) -> None:
    _prepare_process(log_descriptor)
    os.set_inheritable(channel_descriptor, False)
    channel = Connection(channel_descriptor)
    vitals = Vitals(vitals_descriptor)
    os.close(vitals_descriptor)
    with forking_pools(), contextlib.suppress(EOFError, ConnectionError):
        if not channel.poll():
            rehearse()
        node, folder, opened = channel.recv()
        attempts = _Attempts(Services(node, vitals, Path(folder)), pb.OpenJob.FromString(opened))
        while True:
            serialized, runs = channel.recv()
            assignment = pb.Assignment.FromString(serialized)
            assignment.spec.MergeFromString(runs)
            channel.send_bytes(attempts.run(assignment).SerializeToString())


def _prepare_process(log_descriptor: int) -> None:
    for standard in (1, 2):
        os.dup2(log_descriptor, standard)
    os.close(log_descriptor)
    sys.stdout = sys.__stdout__ = _log_stream(1)  # type: ignore[misc]
    sys.stderr = sys.__stderr__ = _log_stream(2)  # type: ignore[misc]
    # A C stack would push the job's own frames out of the end of the log, which is what its author sees.
    faulthandler.enable(all_threads=False, c_stack=False)
    faulthandler.register(signal.SIGUSR2, all_threads=False, chain=True)
    # pandas loads it in the fork server. Unlike `random`, it does not seed itself again after a fork.
    if numpy_random := sys.modules.get("numpy.random"):
        numpy_random.seed()
    resource.setrlimit(resource.RLIMIT_CORE, (0, resource.getrlimit(resource.RLIMIT_CORE)[1]))
    # When the machine runs out of memory, the kernel should pick a task and not a daemon.
    with contextlib.suppress(OSError):
        Path("/proc/self/oom_score_adj").write_text("1000")


def _log_stream(descriptor: int) -> io.TextIOWrapper:
    # By the line, so that the last words before a crash are not lost in a buffer.
    return open(descriptor, "w", buffering=1, encoding="utf-8", errors="backslashreplace", closefd=False)


class _Attempts:
    def __init__(self, services: Services, job: pb.OpenJob) -> None:
        self._services = services
        self._job = job
        self._pid = os.getpid()
        self._executor: execution.Executor | None = None

    def run(self, assignment: pb.Assignment) -> pb.AttemptEnd:
        self._services.vitals.reset()
        try:
            self._executor = self._executor or self._enter_job()
        except Exception as error:
            message = f"Cannot set up the job on {self._services.node.name}: {error}"
            return pb.AttemptEnd(result=TaskResult(error=TaskError(message=message)))
        host = AttemptHost(self._services, assignment)
        result = self._executor.execute(assignment.spec, host)
        if os.getpid() != self._pid:
            os._exit(1)  # The job forked, and its child has come back here.
        for stream in filter(None, (sys.__stdout__, sys.__stderr__)):
            with contextlib.suppress(ValueError, OSError):
                stream.flush()
        return host.finish(result)

    def _enter_job(self) -> execution.Executor:
        folder = self._services.folder
        (folder / "work").mkdir()
        (folder / "tmp").mkdir()
        os.chdir(folder / "work")
        tempfile.tempdir = os.environ["TMPDIR"] = str(folder / "tmp")
        if self._job.bundle:
            return execution.Executor(self._job.plan, io.BytesIO(self._job.bundle))
        bundle = Path(self._services.node.job_folder(self._job.id), "bundle")
        _fetch_bundle(self._services.filesystem, self._job.id, bundle)
        return execution.Executor(self._job.plan, bundle)


def _fetch_bundle(filesystem: Client, job_id: str, target: Path) -> None:
    """The first of the job's processes on this node does it for all."""
    target.parent.mkdir(parents=True, exist_ok=True)
    with open(target.with_suffix(".partial"), "ab") as partial:
        fcntl.flock(partial, fcntl.LOCK_EX)
        if not presence.exists(target):
            partial.truncate(0)
            partial.writelines(filesystem.open(JobFolder(job_id).bundle).blocks())
            partial.flush()
            os.rename(partial.name, target)
