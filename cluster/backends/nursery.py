"""Starts daemons by forking them from one process that has imported their code.

Imports are most of a daemon's start. This way a program pays for them once, however many daemons and clusters
it starts. The nursery has no threads, and never uses gRPC, which survives a fork only until it is used. It
ends with the program. The daemons do not depend on it, and `ps` shows each with its own command line.
"""

import atexit
import contextlib
import ctypes
import gc
import importlib
import json
import os
import signal
import socket
import subprocess
import sys
import threading
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

from cluster.backends import START_TIMEOUT_S
from dfs.units import KIB

# A command line can be rewritten but not lengthened, so the nursery's is padded.
_LEAST_COMMAND_BYTES = 2 * KIB
_MAX_REQUEST_BYTES = 256 * KIB


class Birth(NamedTuple):
    arguments: Sequence[str]
    """What would follow `python`: `-P -m MODULE`, then the daemon's own."""
    folder: str
    variables: Mapping[str, str]
    """Those that the daemon has beyond the nursery's."""

    def command(self, ready: int) -> list[str]:
        return [sys.executable, *self.arguments, f"--ready-fd={ready}"]


class Nursery:
    """The program's side."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._process: subprocess.Popen[bytes] | None = None
        self._made_for: object = None
        atexit.register(self.close)
        os.register_at_fork(after_in_child=self._disown)

    def start(
        self,
        birth: Birth,
        environment: Mapping[str, str],
        output: int,
        ready: int,
        record: Callable[[str], object],
    ) -> None:
        """The daemon runs only once `record` has taken its pid, so none is ever out of reach."""
        ours, theirs = _socket_pair()
        with self._lock, ours:
            with theirs:
                room_bytes = max(_LEAST_COMMAND_BYTES, len(_packed(birth.command(ready))))
                self._prepare(environment, room_bytes, output)
                request = json.dumps(birth).encode()
                with contextlib.suppress(ConnectionError):
                    socket.send_fds(self._requests, [request], [theirs.fileno(), output, ready])
            ours.settimeout(START_TIMEOUT_S)
            # Without a pid, the starter finds `ready` closed, and the reason in `output`.
            if pid := ours.recv(32):
                record(pid.decode())
                ours.send(b"go")

    def close(self) -> None:
        """Ends the nursery's process. The next daemon gets a new one."""
        if self._process:
            self._requests.close()
            self._process.kill()
            self._process.wait()
            self._process = None

    def _disown(self) -> None:
        self._lock = threading.Lock()
        if self._process:
            self._requests.close()
            self._process.poll()  # Finds that it is no child of this process.
            self._process = None

    def _prepare(self, environment: Mapping[str, str], room_bytes: int, output: int) -> None:
        # Python and libraries read some variables only as they load.
        wanted = (environment, room_bytes, _inheritance())
        if self._process and self._process.poll() is None and self._made_for == wanted:
            return
        self.close()
        self._requests, theirs = _socket_pair()
        with theirs:
            self._process = subprocess.Popen(
                [sys.executable, "-P", "-m", __name__, " " * room_bytes],
                stdin=theirs.fileno(),
                stdout=output,
                stderr=output,
                cwd="/",
                env=environment,
                start_new_session=True,
            )
        self._made_for = wanted


def _socket_pair() -> tuple[socket.socket, socket.socket]:
    ours, theirs = socket.socketpair(socket.AF_UNIX, socket.SOCK_SEQPACKET)
    theirs.setblocking(True)  # Whatever the program's default timeout.
    return ours, theirs


def _inheritance() -> object:
    """What a child of this thread would take from it, apart from the environment."""
    thread = Path("/proc/thread-self")
    status = (thread / "status").read_bytes().splitlines()
    return (
        [line for line in status if line.startswith((b"Umask", b"Uid", b"Gid", b"Groups", b"Cpus_allowed"))],
        [(thread / name).read_bytes() for name in ("limits", "cgroup")],
        [(thread / "ns" / name).readlink() for name in ("mnt", "net")],
        os.getpriority(os.PRIO_PROCESS, 0),
    )


def _packed(command: Sequence[str]) -> bytes:
    return b"".join(os.fsencode(word) + b"\0" for word in command)


def _show_command(command: Sequence[str]) -> None:
    """Overwrites the words that this process was started with, which is where the kernel reads them."""
    words = _packed(command).ljust(len(_packed(sys.orig_argv)), b"\0")
    ctypes.memmove(ctypes.c_void_p.in_dll(ctypes.CDLL(None), "program_invocation_name"), words, len(words))


def _main_of(module: str) -> Callable[[], None]:
    is_package = hasattr(importlib.import_module(module), "__path__")
    main: Callable[[], None] = importlib.import_module(f"{module}.__main__" if is_package else module).main
    return main


def _fork_on_request() -> tuple[Birth, list[int]]:
    """Returns only in a child."""
    with socket.socket(fileno=os.dup(0)) as requests:
        # Until now they were the first daemon's, for an interpreter that cannot start.
        with open(os.devnull, "r+b") as nothing:
            for standard in (0, 1, 2):
                os.dup2(nothing.fileno(), standard)
        while True:
            request, descriptors, _, _ = socket.recv_fds(requests, _MAX_REQUEST_BYTES, 3)
            if not request:
                os._exit(0)
            birth = Birth(*json.loads(request))
            # The child will meet the error again, and report it as its own.
            with contextlib.suppress(Exception):
                _main_of(birth.arguments[2])
            # Keeps the collector from touching, and so copying, the pages that the children share.
            gc.freeze()
            if os.fork() == 0:
                return birth, descriptors
            for descriptor in descriptors:
                os.close(descriptor)


def _become_daemon(birth: Birth, starter: int, output: int, ready: int) -> None:
    for standard in (1, 2):
        os.dup2(output, standard)
    os.setsid()
    os.chdir(birth.folder)
    os.environ.update(birth.variables)
    _show_command(birth.command(ready))
    sys.argv = birth.command(ready)[3:]
    os.write(starter, b"%d" % os.getpid())
    if not os.read(starter, 2):
        os._exit(1)
    os.close(starter)
    os.close(output)


def main() -> None:
    gc.disable()  # Imports make many objects and little garbage.
    _show_command(sys.orig_argv[:-1])
    signal.signal(signal.SIGCHLD, signal.SIG_IGN)  # The kernel reaps them.
    birth, descriptors = _fork_on_request()
    signal.signal(signal.SIGCHLD, signal.SIG_DFL)
    _become_daemon(birth, *descriptors)
    gc.enable()
    _main_of(birth.arguments[2])()


if __name__ == "__main__":
    main()
