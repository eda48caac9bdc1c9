"""Finding out how a cluster stands: which daemons run on this machine, and what the masters say."""

import contextlib
import dataclasses
from collections.abc import Mapping
from dataclasses import dataclass

from cluster.backends import RunState
from cluster.hosts.home import Share
from cluster.local import LocalCluster
from cluster.masters import ANSWER_TIMEOUT_S, Standing, standings
from cluster.plan import MASTERS, DaemonSpec, Kind, Member, Role
from dfs.client import Client
from dfs.errors import Unavailable
from dfs.proto import master_pb2
from dfs.settings import Settings
from mapred.proto import jobs_pb2
lazy from mapred.client import JobClient


@dataclass(frozen=True)
class Survey:
    """What could be found out; None where a master did not answer."""

    local: Mapping[DaemonSpec, RunState]
    filesystem: master_pb2.ClusterStatus | None
    health: master_pb2.Health | None
    jobs: jobs_pb2.MasterStatus | None
    masters: list[Member]
    """With the members of etcd."""
    standings: Mapping[Member, Standing]

    def local_state(self, role: Role, name: str | None = None) -> RunState | None:
        states = (s for d, s in self.local.items() if d.role == role and name in (None, d.name))
        return next(states, None)

    def running(self, role: Role) -> set[str]:
        return {d.name for d, state in self.local.items() if d.role == role and state == RunState.RUNNING}

    @property
    def runs_jobs(self) -> bool:
        return not self.local or self.local_state(Role.MAPRED_MASTER) is not None


def survey(cluster: LocalCluster) -> Survey:
    settings = cluster.settings
    local = cluster.run_states() if cluster.exists else {}
    masters = [daemon.member for daemon in local if daemon.member.kind != Kind.NODE] or _remote_masters(
        settings
    )
    absent = {daemon.member for daemon, state in local.items() if state != RunState.RUNNING}
    answers = standings(
        settings, [one for one in masters if one not in absent and (one.kind in MASTERS or not local)]
    )
    leaders = {one.kind: one.addresses for one, standing in answers.items() if standing == Standing.LEADER}
    filesystem = health = jobs = None
    if address := leaders.get(Kind.DFS_MASTER):
        leader_first = tuple(dict.fromkeys((*address, *settings.dfs_masters)))
        direct = dataclasses.replace(settings, dfs_masters=leader_first)
        with Client.connect(direct) as client, contextlib.suppress(Unavailable):
            filesystem = client.admin.status(timeout_s=ANSWER_TIMEOUT_S)
            health = client.admin.fsck()
    if address := leaders.get(Kind.MAPRED_MASTER):
        job_client = JobClient(dataclasses.replace(settings, mapred_masters=address))
        with contextlib.closing(job_client), contextlib.suppress(Unavailable):
            jobs = job_client.describe(timeout_s=ANSWER_TIMEOUT_S)
    return Survey(local, filesystem, health, jobs, masters, answers)


def _remote_masters(settings: Settings) -> list[Member]:
    if share := Share.find(settings.home):
        return [member for member in share.plan.members if member.kind != Kind.NODE]
    return [
        Member(name, kind, None, "", (address,))
        for kind, addresses in zip(MASTERS, (settings.dfs_masters, settings.mapred_masters), strict=True)
        for name, address in zip(kind.names(len(addresses)), addresses, strict=True)
    ]
