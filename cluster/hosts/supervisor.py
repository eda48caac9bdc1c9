"""Runs a host's daemons in the foreground, until SIGTERM.

A daemon that ends is started again, and never takes the others with it: a node that has lost its disks may
share its host with a master. Only if none of them can start does the supervisor give up.
"""

import contextlib
import logging
import os
import select
import signal
import subprocess
import sys
import time
from dataclasses import dataclass

from cluster.backends import STOP_GRACE_S
from cluster.hosts.home import Share
from cluster.plan import STOP_ORDER, DaemonSpec
from cluster.tether import spawn_tethered
from dfs.daemon import READY
from dfs.errors import RackwiseError

ALL_READY = "every daemon of this host is ready"
DID_NOT_START = "did not start"
_FIRST_PAUSE_S = 1.0
_LONGEST_PAUSE_S = 30.0

log = logging.getLogger("cluster.host")


@dataclass
class _Child:
    daemon: DaemonSpec
    process: subprocess.Popen[bytes] | None = None
    pipe: int | None = None
    """On which it has yet to say how its start went."""
    ready: bool = False
    failure: str | None = None
    """Why it has never been ready."""
    has_served: bool = False
    start_at: float = 0.0
    pause_s: float = _FIRST_PAUSE_S


class Supervisor:
    def __init__(self, share: Share) -> None:
        self._share = share
        self._children = [_Child(daemon) for daemon in share.daemons()]
        self._stopping = False

    def run(self) -> None:
        wakeups, alarm = os.pipe2(os.O_CLOEXEC | os.O_NONBLOCK)
        signal.set_wakeup_fd(alarm)
        signal.signal(signal.SIGCHLD, lambda *_: None)
        for number in (signal.SIGTERM, signal.SIGINT, signal.SIGHUP):
            signal.signal(number, self._ask_to_stop)
        with self._share.idle():
            try:
                while not self._stopping:
                    self._tend()
                    self._wait(wakeups)
            finally:
                self._stop_children()

    def _ask_to_stop(self, *_: object) -> None:
        self._stopping = True

    def _tend(self) -> None:
        for child in self._children:
            if child.process and child.pipe is None and (status := child.process.poll()) is not None:
                log.error(
                    "%s ended with status %d; next try in %g s", child.daemon.label, status, child.pause_s
                )
                child.process, child.ready = None, False
                child.start_at = time.monotonic() + child.pause_s
                child.pause_s = min(2 * child.pause_s, _LONGEST_PAUSE_S)
            if not child.process and child.start_at <= time.monotonic():
                self._spawn(child)

    def _spawn(self, child: _Child) -> None:
        child.pipe, childs_end = os.pipe()
        with open(childs_end, "wb"):
            command = [sys.executable, *child.daemon.arguments(self._share.home), f"--ready-fd={childs_end}"]
            child.process = spawn_tethered(command, pass_fds=[childs_end], cwd="/")

    def _wait(self, wakeups: int) -> None:
        starting = {child.pipe: child for child in self._children if child.pipe is not None}
        pauses = [max(child.start_at - time.monotonic(), 0) for child in self._children if not child.process]
        for pipe in select.select([wakeups, *starting], [], [], min(pauses, default=None))[0]:
            report = os.read(pipe, 65536)
            if pipe in starting:
                os.close(pipe)
                self._hear(starting[pipe], report)

    def _hear(self, child: _Child, report: bytes) -> None:
        child.pipe = None
        if report == READY:
            child.ready, child.has_served, child.failure, child.pause_s = True, True, None, _FIRST_PAUSE_S
            if all(one.ready for one in self._children):
                log.info(ALL_READY)
            return
        failure = f"{child.daemon.label} {DID_NOT_START}: {report.decode(errors='replace') or 'see above'}"
        log.error("%s", failure)
        if not child.has_served:
            child.failure = failure
        if all(one.failure for one in self._children):
            raise RackwiseError(failure)

    def _stop_children(self) -> None:
        for roles in STOP_ORDER:
            processes = [one.process for one in self._children if one.process and one.daemon.role in roles]
            for process in processes:
                process.terminate()
            deadline = time.monotonic() + STOP_GRACE_S
            for process in processes:
                with contextlib.suppress(subprocess.TimeoutExpired):
                    process.wait(max(deadline - time.monotonic(), 0))
                process.kill()
                process.wait()
