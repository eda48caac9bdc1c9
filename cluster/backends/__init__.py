"""Ways to run a cluster's daemons on this machine."""

import enum
from collections.abc import Sequence
from pathlib import Path
from typing import Protocol

from cluster.plan import DaemonSpec, Member, Plan
from cluster.topology import Shape, Topology

START_TIMEOUT_S = 90.0
STOP_GRACE_S = 10


class RunState(enum.StrEnum):
    RUNNING = "running"
    PAUSED = "paused"
    ISOLATED = "isolated"
    STOPPED = "stopped"


class Backend(Protocol):
    """Every action leaves alone the daemons that are already as it would make them."""

    uses_tls: bool

    def check(self, shape: Shape) -> None:
        """Raise if this machine lacks what such a cluster needs."""

    def allot(self, topology: Topology, cluster_id: str, stopped: bool) -> Topology:
        """Give addresses to the members that lack them. Those of a `stopped` cluster may change."""

    def plan(self, topology: Topology) -> Plan: ...

    def states(self, daemons: Sequence[DaemonSpec]) -> dict[DaemonSpec, RunState]: ...

    def pid(self, daemon: DaemonSpec) -> int | None: ...

    def start(self, daemons: Sequence[DaemonSpec], unawaited: Sequence[DaemonSpec] = ()) -> None:
        """Return when they serve, except for the `unawaited`."""

    def kill(self, daemons: Sequence[DaemonSpec]) -> None: ...

    def stop(self, daemons: Sequence[DaemonSpec]) -> None: ...

    def pause(self, daemons: Sequence[DaemonSpec]) -> None: ...

    def resume(self, daemons: Sequence[DaemonSpec]) -> None: ...

    def isolate(self, daemons: Sequence[DaemonSpec]) -> None:
        """From now on they reach only each other."""

    def heal(self, daemons: Sequence[DaemonSpec]) -> None: ...

    def adopt_disk(self, node: Member, disk: str) -> None:
        """See `cluster.recovery`."""

    def restore(self, file: Path | None) -> str:
        """See `cluster.recovery`. The cluster is stopped."""

    def delete(self, member: Member) -> None:
        """Delete a stopped member's data."""

    def release(self) -> None:
        """Give back what the cluster holds outside its home, once its members are deleted."""

    def logs(self) -> dict[str, str]: ...
