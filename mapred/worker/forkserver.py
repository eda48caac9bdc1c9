"""The parent of all of a worker's task processes.

It imports the engine once, so a task process costs one fork. It never imports gRPC, which does not
survive a fork, and it has no threads.

Nothing outlives a task process. Each has a tether, a socket whose other end the worker holds. When
that end closes, because the worker wants the process gone or has itself been killed, the process is
killed. This server and the task processes are subreapers, so whatever users' code starts, however it
detaches itself, stays below its task process and becomes our child when that process ends. We kill
every child that we did not fork, and only then report the exit on the tether.
"""

import contextlib
import ctypes
import fcntl
import gc
import os
import select
import selectors
import signal
import socket
import struct
import sys
import traceback
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import NoReturn

# Sent twice on a tether: the process id, then the exit code (negative for a signal).
TETHER_MESSAGE = struct.Struct("i")
_MAX_DESCRIPTORS = 8
_PR_SET_PDEATHSIG = 1
_PR_SET_CHILD_SUBREAPER = 36
_prctl = ctypes.CDLL(None).prctl


class _ForkServer:
    def __init__(self, requests: socket.socket, serve_tasks: Callable[..., None]) -> None:
        self._requests = requests
        self._serve_tasks = serve_tasks
        self._tethers: dict[int, socket.socket] = {}
        self._signals, self._signal_writer = socket.socketpair()
        self._selector = selectors.PollSelector()

    def serve(self) -> None:
        """Forks on request until the worker is gone, then leaves nothing behind."""
        _prctl(_PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0)
        self._signal_writer.setblocking(False)
        signal.set_wakeup_fd(self._signal_writer.fileno(), warn_on_full_buffer=False)
        signal.signal(signal.SIGCHLD, lambda *_: None)
        self._selector.register(self._requests, selectors.EVENT_READ)
        self._selector.register(self._signals, selectors.EVENT_READ)
        try:
            while self._handle_one_event():
                pass
        finally:
            _kill_children(spared=set())

    def _handle_one_event(self) -> bool:
        key, _ = self._selector.select()[0]
        if key.fileobj is self._requests:
            request, descriptors, _, _ = socket.recv_fds(self._requests, 1, _MAX_DESCRIPTORS)
            if not request:
                return False
            self._fork(socket.socket(fileno=descriptors[0]), descriptors[1:])
        elif key.fileobj is self._signals:
            self._signals.recv(4096)
            self._reap()
        else:
            self._selector.unregister(key.fileobj)
            os.kill(key.data, signal.SIGKILL)
        return True

    def _fork(self, tether: socket.socket, descriptors: list[int]) -> None:
        pid = os.fork()
        if pid == 0:
            tether.close()
            self._become_task_process(descriptors)
        for descriptor in descriptors:
            os.close(descriptor)
        self._tethers[pid] = tether
        self._selector.register(tether, selectors.EVENT_READ, pid)
        _tell(tether, pid)

    def _become_task_process(self, descriptors: list[int]) -> NoReturn:
        try:
            signal.set_wakeup_fd(-1)
            signal.signal(signal.SIGCHLD, signal.SIG_DFL)
            for inherited in (self._requests, self._signals, self._signal_writer, *self._tethers.values()):
                inherited.close()
            # A group of its own, so that a job that signals its group hits nobody else.
            os.setpgid(0, 0)
            _prctl(_PR_SET_PDEATHSIG, signal.SIGKILL, 0, 0, 0)
            _prctl(_PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0)
            self._serve_tasks(*descriptors)
        except BaseException:
            traceback.print_exc()
        finally:
            os._exit(1)

    def _reap(self) -> None:
        for pid in list(self._tethers):
            reaped, status = os.waitpid(pid, os.WNOHANG)
            if not reaped:
                continue
            with self._tethers.pop(pid) as tether:
                if tether in self._selector.get_map():
                    self._selector.unregister(tether)
                _kill_children(spared=set(self._tethers))
                _tell(tether, os.waitstatus_to_exitcode(status))


def _tell(tether: socket.socket, number: int) -> None:
    # The worker may have let go already.
    with contextlib.suppress(OSError):
        tether.send(TETHER_MESSAGE.pack(number))


def _kill_children(spared: set[int]) -> None:
    """Goes a generation at a time: the children of those that we kill become ours."""
    while doomed := set(children_of(os.getpid())) - spared:
        for pid in doomed:
            os.kill(pid, signal.SIGKILL)
        for pid in doomed:
            os.waitpid(pid, 0)


def children_of(pid: int) -> list[int]:
    """Unlike psutil, reads nothing about the machine's other processes."""
    children: list[int] = []
    with contextlib.suppress(FileNotFoundError, ProcessLookupError):
        for thread in os.listdir(f"/proc/{pid}/task"):
            children += map(int, Path(f"/proc/{pid}/task/{thread}/children").read_bytes().split())
    return children


@contextlib.contextmanager
def _exiting_at_hangup(requests: socket.socket) -> Iterator[None]:
    """Before the first fork there is nothing to clean up, and whoever stops a worker waits for us."""
    poller = select.poll()
    poller.register(requests, select.POLLHUP)

    def look(*_: object) -> None:
        if poller.poll(0):
            os._exit(0)

    signal.signal(signal.SIGIO, look)
    flags = fcntl.fcntl(requests, fcntl.F_GETFL)
    fcntl.fcntl(requests, fcntl.F_SETOWN, os.getpid())
    fcntl.fcntl(requests, fcntl.F_SETFL, flags | os.O_ASYNC)
    look()
    yield
    fcntl.fcntl(requests, fcntl.F_SETFL, flags)
    signal.signal(signal.SIGIO, signal.SIG_DFL)


def main() -> None:
    gc.disable()  # Imports make many objects and little garbage.
    requests = socket.socket(fileno=int(sys.argv[1]))
    with _exiting_at_hangup(requests):
        from mapred.worker import task_process

        task_process.preload()
    # Keeps the collector from touching, and so copying, the pages that the children share.
    gc.freeze()
    gc.enable()
    _ForkServer(requests, task_process.serve).serve()


if __name__ == "__main__":
    main()
