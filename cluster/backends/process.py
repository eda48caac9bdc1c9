"""Daemons as processes of this machine, each in a session of its own.

A pid is signalled only while its command line still names this cluster's folder for that daemon, so a pid
file that outlived its process can never hit a stranger.
"""

import collections
import contextlib
import dataclasses
import functools
import os
import select
import shutil
import signal
import time
from collections.abc import Sequence
from pathlib import Path

import psutil

from cluster import recovery
from cluster.backends import START_TIMEOUT_S, STOP_GRACE_S, RunState
from cluster.backends.nursery import Birth, Nursery
from cluster.layout import Layout
from cluster.plan import MASTERS, DaemonSpec, Kind, Member, Metrics, Plan
from cluster.ports import LOOPBACK, free_addresses, is_free
from cluster.topology import Shape, Topology
from dfs.daemon import READY
from dfs.errors import RackwiseError
from dfs.settings import CONNECT_TIMEOUT_VARIABLE, HOME_VARIABLE, Settings, TlsFiles
lazy from cluster.certificates import Authority
lazy from cluster.etcd import find_etcd

_ORPHAN_GRACE_S = 5.0
# The nursery outlasts a home, and a test of the program that uses it.
_NOT_INHERITED = {HOME_VARIABLE, CONNECT_TIMEOUT_VARIABLE, "PYTEST_CURRENT_TEST"}

NURSERY = Nursery()


class ProcessBackend:
    """See `Backend`."""

    uses_tls = False

    def __init__(self, layout: Layout) -> None:
        self._layout = layout

    def check(self, shape: Shape) -> None:
        if shape.runs_etcd:
            find_etcd()

    def allot(self, topology: Topology, cluster_id: str, stopped: bool) -> Topology:
        addresses: dict[str, tuple[str, ...]] = {}
        members = topology.members(self._layout.root)
        spare = free_addresses(2 * sum(member.kind != Kind.NODE for member in members))
        for member in members:
            # etcd's members remember each other's ports, so only a master can move off one that was taken.
            moves = stopped and member.kind in MASTERS and not all(map(is_free, member.addresses))
            if member.kind == Kind.NODE:
                addresses[member.name] = (f"{LOOPBACK}:0",) * 2
            elif member.addresses and not moves:
                addresses[member.name] = member.addresses
            else:
                addresses[member.name] = tuple(spare.pop() for _ in member.kind.ports(0))
        if topology.shape.runs_etcd:
            Authority(self._layout.authority).issue(TlsFiles(self._etcd_tls), "etcd", [LOOPBACK])
        return dataclasses.replace(topology, addresses=addresses)

    def plan(self, topology: Topology) -> Plan:
        return topology.plan(
            self._layout.root, topology.shape.etcd_tls or str(self._etcd_tls), Metrics.FREE_PORTS
        )

    @property
    def _etcd_tls(self) -> Path:
        return self._layout.root / "etcd-tls"

    def states(self, daemons: Sequence[DaemonSpec]) -> dict[DaemonSpec, RunState]:
        return {daemon: self._state(daemon) for daemon in daemons}

    def _state(self, daemon: DaemonSpec) -> RunState:
        with contextlib.suppress(psutil.NoSuchProcess):
            if process := self._process(daemon):
                return RunState.PAUSED if process.status() == psutil.STATUS_STOPPED else RunState.RUNNING
        return RunState.STOPPED

    def pid(self, daemon: DaemonSpec) -> int | None:
        process = self._process(daemon)
        return process.pid if process else None

    def start(self, daemons: Sequence[DaemonSpec], unawaited: Sequence[DaemonSpec] = ()) -> None:
        with contextlib.ExitStack() as pipes:
            starting = {}
            for daemon in daemons:
                if not self._process(daemon):
                    pipe = self._spawn(daemon)
                    pipes.callback(os.close, pipe)
                    if daemon not in unawaited:
                        starting[pipe] = daemon
            self._await_ready(starting)

    def kill(self, daemons: Sequence[DaemonSpec]) -> None:
        self._end(daemons, signal.SIGKILL)

    def stop(self, daemons: Sequence[DaemonSpec]) -> None:
        self._end(daemons, signal.SIGTERM)

    def pause(self, daemons: Sequence[DaemonSpec]) -> None:
        roots = self._processes(daemons)
        paused: set[psutil.Process] = set()
        # A process can fork between being listed and being stopped.
        while running := {*roots, *_descendants(roots)} - paused:
            _signal(list(running), signal.SIGSTOP)
            paused |= running

    def resume(self, daemons: Sequence[DaemonSpec]) -> None:
        roots = self._processes(daemons)
        _signal([*roots, *_descendants(roots)], signal.SIGCONT)

    def isolate(self, daemons: Sequence[DaemonSpec]) -> None:
        raise RackwiseError(
            "processes share one network, so none can be cut off; "
            "use `cluster pause`, or a cluster made with `cluster up --backend docker`"
        )

    heal = isolate

    def adopt_disk(self, node: Member, disk: str) -> None:
        recovery.adopt_disk(Settings.load(self._layout.home).cluster_id, node, disk)

    def restore(self, file: Path | None) -> str:
        plan = self.plan(Topology.load(self._layout.topology))
        return recovery.restore(plan, plan.members, file)

    def delete(self, member: Member) -> None:
        for folder in (*member.disks, member.folder):
            with contextlib.suppress(FileNotFoundError):
                shutil.rmtree(folder)

    def release(self) -> None:
        pass

    def logs(self) -> dict[str, str]:
        return {path.name: path.read_text(errors="replace") for path in sorted(self._layout.logs.glob("*"))}

    def _end(self, daemons: Sequence[DaemonSpec], how: signal.Signals) -> None:
        roots = self._processes(daemons)
        descendants = _descendants(roots)
        _signal(roots, how)
        # A worker's children clean up after it, which they cannot do while paused.
        _signal([*roots, *descendants], signal.SIGCONT)
        for processes, grace_s in ((roots, STOP_GRACE_S), (descendants, _ORPHAN_GRACE_S)):
            stubborn = _wait_gone(processes, grace_s)
            _signal(stubborn, signal.SIGKILL)
            if stuck := _wait_gone(stubborn, START_TIMEOUT_S):
                raise RackwiseError(f"process {stuck[0].pid} survives SIGKILL; its disk may be hanging")

    def _spawn(self, daemon: DaemonSpec) -> int:
        """Returns the pipe on which the daemon reports how its start went."""
        layout = self._layout
        layout.logs.mkdir(exist_ok=True)
        layout.pids.mkdir(exist_ok=True)
        environment = {name: value for name, value in os.environ.items() if name not in _NOT_INHERITED}
        arguments = [*daemon.arguments(layout.home), f"--log={self._log(daemon, 'log')}"]
        birth = Birth(arguments, str(layout.root), {HOME_VARIABLE: str(layout.home)})
        pipe, daemons_end = os.pipe()
        with open(daemons_end, "wb"), self._log(daemon, "stderr").open("wb") as stderr:
            record = functools.partial(self._record, daemon)
            NURSERY.start(birth, environment, stderr.fileno(), daemons_end, record)
        return pipe

    def _record(self, daemon: DaemonSpec, pid: str) -> None:
        (self._layout.pids / daemon.label).write_text(pid)
        if not self._process(daemon):
            raise RackwiseError(
                f"{daemon.label} was not started, since it could not be stopped: process {pid} does not show "
                "its command line, as under an emulator; use a Python built for this processor"
            )

    def _await_ready(self, starting: dict[int, DaemonSpec]) -> None:
        poller = select.poll()
        for pipe in starting:
            poller.register(pipe, select.POLLIN)
        while starting:
            if not (events := poller.poll(START_TIMEOUT_S * 1000)):
                late = ", ".join(daemon.label for daemon in starting.values())
                raise RackwiseError(f"{late} did not become ready; the logs are in {self._layout.logs}")
            for pipe, _ in events:
                poller.unregister(pipe)
                daemon = starting.pop(pipe)
                if (report := os.read(pipe, 65536)) != READY:
                    reason = report or self._log(daemon, "stderr").read_bytes()[-2000:].strip()
                    raise RackwiseError(f"{daemon.label} did not start: {reason.decode(errors='replace')}")

    def _log(self, daemon: DaemonSpec, suffix: str) -> Path:
        return self._layout.logs / f"{daemon.label}.{suffix}"

    def _processes(self, daemons: Sequence[DaemonSpec]) -> list[psutil.Process]:
        return [process for daemon in daemons if (process := self._process(daemon))]

    def _process(self, daemon: DaemonSpec) -> psutil.Process | None:
        try:
            process = psutil.Process(int((self._layout.pids / daemon.label).read_text()))
            return process if f"--data-dir={daemon.data_dir}" in process.cmdline() else None
        except FileNotFoundError, ValueError, psutil.Error:
            return None


def _descendants(roots: Sequence[psutil.Process]) -> list[psutil.Process]:
    """One scan of all processes, where `Process.children` would make one for each root."""
    children = collections.defaultdict(list)
    for pid in psutil.pids() if roots else ():
        with contextlib.suppress(psutil.Error):
            process = psutil.Process(pid)
            children[process.ppid()].append(process)
    family = [root for root in roots if root.is_running()]
    root_count = len(family)
    for parent in family:
        family += children.pop(parent.pid, [])
    return family[root_count:]


def _signal(processes: Sequence[psutil.Process], number: signal.Signals) -> None:
    for process in processes:
        with contextlib.suppress(psutil.NoSuchProcess):
            process.send_signal(number)


def _wait_gone(processes: Sequence[psutil.Process], timeout_s: float) -> list[psutil.Process]:
    """Returns those still alive after `timeout_s`."""
    deadline = time.monotonic() + timeout_s
    while (alive := list(filter(_is_alive, processes))) and time.monotonic() < deadline:
        time.sleep(0.005)
    return alive


def _is_alive(process: psutil.Process) -> bool:
    try:
        # The main thread turns zombie first; ports and locks are held until the last thread has gone.
        return process.is_running() and (
            process.status() != psutil.STATUS_ZOMBIE or process.num_threads() > 1
        )
    except psutil.NoSuchProcess:
        return False
