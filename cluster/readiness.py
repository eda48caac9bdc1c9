"""Which daemons can become ready, given those that run. Nobody should wait for the others."""

from collections.abc import Mapping, Sequence

from cluster.backends import RunState
from cluster.plan import DaemonSpec, Role

_MAJORITIES = {Role.ETCD, Role.DFS_MASTER}
_NEEDS = {
    **dict.fromkeys(Role, _MAJORITIES),
    Role.ETCD: {Role.ETCD},
    Role.WORKER: {*_MAJORITIES, Role.MAPRED_MASTER},
}


def blocked(
    starting: Sequence[DaemonSpec], states: Mapping[DaemonSpec, RunState], masters: int
) -> list[DaemonSpec]:
    """Those that will run now, but become ready only when something that they need is back."""
    coming = {daemon for daemon in starting if states[daemon] != RunState.ISOLATED}
    serving = [daemon.role for daemon in states if states[daemon] == RunState.RUNNING or daemon in coming]
    # Of three, a majority must serve. Jobs elect through the filesystem, so one job master is enough.
    lacking = {role for role in _MAJORITIES if serving.count(role) <= masters // 2}
    lacking |= {Role.MAPRED_MASTER} - set(serving)
    lacking &= {daemon.role for daemon in states}
    return [daemon for daemon in starting if daemon not in coming or _NEEDS[daemon.role] & lacking]
