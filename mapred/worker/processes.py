"""The worker's handles on the fork server and on task processes. `forkserver` explains the other side."""

import contextlib
import ctypes
import os
import select
import signal
import socket
import subprocess
import sys
import threading
from multiprocessing.connection import Connection
from pathlib import Path

from dfs.units import KIB
from mapred.task import tuning
from mapred.worker.forkserver import TETHER_MESSAGE, children_of
from mapred.worker.vitals import Vitals

_STACK_DUMP_S = 1.0
_MFD_CLOEXEC = 1
_libc = ctypes.CDLL(None, use_errno=True)


def _memory_file(name: bytes) -> int:
    """Builds of Python for old C libraries, such as conda-forge's, lack `os.memfd_create`."""
    descriptor: int = _libc.memfd_create(name, _MFD_CLOEXEC)
    if descriptor < 0:
        raise OSError(ctypes.get_errno(), os.strerror(ctypes.get_errno()))
    return descriptor


class TaskProcess:
    """One thread owns it; any thread may `kill` it."""

    def __init__(self, fork_requests: socket.socket) -> None:
        self._tether, tether = socket.socketpair(socket.AF_UNIX, socket.SOCK_SEQPACKET)
        ours, theirs = socket.socketpair()
        self.channel: Connection[object, object] = Connection(ours.detach())
        self.log_descriptor, log_writer = os.pipe()
        page = _memory_file(b"vitals")
        self.vitals = Vitals(page)
        self.vitals.reset()
        self._pid: int | None = None
        self._closing = threading.Lock()
        descriptors = [tether.detach(), theirs.detach(), log_writer, page]
        try:
            socket.send_fds(fork_requests, [b"f"], descriptors)
        finally:
            for descriptor in descriptors:
                os.close(descriptor)

    @property
    def pid(self) -> int | None:
        """Waits for the fork. None if the fork server died first."""
        if self._pid is None:
            self._pid = self._hear()
        return self._pid

    def has_ended(self) -> bool:
        """Of a process that is between attempts, and so has nothing to say."""
        return _is_readable(self.channel.fileno(), 0)

    def read_log(self) -> bytes | None:
        """What is waiting; None if there never will be more."""
        if not _is_readable(self.log_descriptor, 0):
            return b""
        return os.read(self.log_descriptor, 1024 * KIB) or None

    def memory_bytes(self) -> int:
        """Of the process and all that it has started, without what it maps from files."""
        family = [self.pid] if self.pid else []
        for member in family:
            family += children_of(member)
        return sum(map(_private_bytes, family))

    def dump_stack(self) -> None:
        """Has the process write to its log where it is, and die."""
        if self.pid and not _is_readable(self._tether.fileno(), 0):
            with contextlib.suppress(ProcessLookupError):
                os.kill(self.pid, signal.SIGUSR2)
            _is_readable(self._tether.fileno(), _STACK_DUMP_S)

    def kill(self) -> None:
        with self._closing, contextlib.suppress(OSError):
            self._tether.shutdown(socket.SHUT_WR)

    def end(self) -> int:
        """Kills it if need be. Returns its exit code once its descendants are gone too. Call it once."""
        self.kill()
        exit_code = self._hear() if self.pid else None
        return -signal.SIGKILL if exit_code is None else exit_code

    def close(self) -> None:
        with self._closing:
            self._tether.close()
        self.channel.close()
        os.close(self.log_descriptor)

    def _hear(self) -> int | None:
        with contextlib.suppress(ConnectionError):
            if message := self._tether.recv(TETHER_MESSAGE.size):
                return int(TETHER_MESSAGE.unpack(message)[0])
        return None


class ForkServer:
    """Keeps one process forked ahead of need, and starts the server again if it dies."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._spare: TaskProcess | None = None
        self._stopped = False
        self._start()
        self.keep_spare()

    def take_process(self) -> TaskProcess:
        with self._lock:
            spare, self._spare = self._spare, None
            if spare and (spare.has_ended() or self._server.poll() is not None):
                spare.close()
                spare = None
            return spare or self._fork()

    def keep_spare(self) -> None:
        """For when a process has ended. At its start, a fork would take the processor from its first task."""
        with self._lock, contextlib.suppress(OSError):  # The next task will meet the error, and report it.
            if not (self._spare or self._stopped):
                self._spare = self._fork()

    def stop(self) -> None:
        """Returns once every task process is gone."""
        with self._lock:
            self._stopped = True
            self._requests.shutdown(socket.SHUT_RDWR)
        self._server.wait()

    def _fork(self) -> TaskProcess:
        if self._server.poll() is not None:
            self._requests.close()
            self._start()
        return TaskProcess(self._requests)

    def _start(self) -> None:
        self._requests, theirs = socket.socketpair(socket.AF_UNIX, socket.SOCK_SEQPACKET)
        with theirs:
            self._server = subprocess.Popen(
                [sys.executable, "-P", "-m", "mapred.worker.forkserver", str(theirs.fileno())],
                stdin=subprocess.DEVNULL,
                pass_fds=[theirs.fileno()],
                env={**tuning.ENVIRONMENT, **os.environ},
                # It has to outlive a signal to the worker's whole group, to clean up.
                start_new_session=True,
            )


def _is_readable(descriptor: int, timeout_s: float) -> bool:
    poller = select.poll()
    poller.register(descriptor, select.POLLIN)
    return bool(poller.poll(timeout_s * 1000))


def _private_bytes(pid: int) -> int:
    try:
        _, resident, shared, *_ = Path(f"/proc/{pid}/statm").read_bytes().split()
    except FileNotFoundError, ProcessLookupError:
        return 0
    return (int(resident) - int(shared)) * os.sysconf("SC_PAGE_SIZE")
