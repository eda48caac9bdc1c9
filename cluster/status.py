"""A cluster's health: what its masters say, set against which daemons run on this machine."""

import time
from dataclasses import dataclass, field

from cluster.backends import RunState
from cluster.local import LocalCluster
from cluster.masters import Standing
from cluster.plan import MASTERS, Kind, Role
from cluster.survey import Survey, survey
from dfs import presence
from dfs.errors import RackwiseError
from dfs.proto import master_pb2
from dfs.settings import STOPPED_FILE
from dfs.units import format_duration
from mapred.proto import jobs_pb2
lazy from cluster.expiry import expiring

_LOCAL_STATES = {RunState.STOPPED: "down", RunState.PAUSED: "paused", RunState.ISOLATED: "isolated"}


@dataclass(frozen=True)
class MasterReport:
    name: str
    address: str
    state: str
    data_dir: str | None
    rack: str | None = None
    role: str | None = None
    """leader or standby, for a master that answers."""


@dataclass(frozen=True)
class NodeReport:
    name: str
    rack: str
    state: str
    """up, down, paused, suspect, draining or maintenance; unknown if no master answers."""
    data_dir: str | None
    used_bytes: int
    free_bytes: int
    disks: list[str]
    slots: int
    running_tasks: int
    address: str = ""


@dataclass(frozen=True)
class MetadataCopy:
    node: str
    rack: str
    age_s: float
    behind_s: float


@dataclass
class Status:
    masters: list[MasterReport] = field(default_factory=list)
    nodes: list[NodeReport] = field(default_factory=list)
    metadata_copies: list[MetadataCopy] = field(default_factory=list)
    chunks: int = 0
    repair_backlog: int = 0
    rebalancing: bool = False
    running_jobs: int = 0
    problems: list[str] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)


def status(cluster: LocalCluster) -> Status:
    found = survey(cluster)
    report = Status(_masters(found), _nodes(found))
    members: list[MasterReport | NodeReport] = [*report.masters, *report.nodes]
    report.problems = [
        f"{one.name} is {'in maintenance' if one.state == 'maintenance' else one.state}"
        for one in members
        if one.state not in ("up", "draining")
    ]
    report.problems += [
        f"no {kind} leads" for kind in _leaderless(found) if len(cluster.settings.dfs_masters) > 1
    ]
    report.problems += _worker_problems(report, found) + _filesystem_problems(found)
    if presence.exists(cluster.home / STOPPED_FILE) and set(found.local.values()) == {RunState.STOPPED}:
        report.problems = ["the cluster is stopped; start it with `cluster up`"]
    if found.jobs:
        report.running_jobs = found.jobs.running_jobs
    if filesystem := found.filesystem:
        report.chunks = filesystem.chunks
        report.repair_backlog = filesystem.repair_backlog
        report.rebalancing = filesystem.rebalancing
        report.metadata_copies = [
            MetadataCopy(copy.node, copy.rack, time.time() - copy.taken_ms / 1000, copy.behind_ms / 1000)
            for copy in filesystem.metadata_copies
        ]
    return report


def check_certificates(cluster: LocalCluster, report: Status) -> None:
    """Add to a report. It takes a connection to each daemon, so it is not for polling."""
    if not (tls := cluster.settings.credentials.tls):
        return
    members: list[MasterReport | NodeReport] = [*report.masters, *report.nodes]
    addresses = {one.name: one.address for one in members if one.address and one.state in ("up", "draining")}
    remedy = "`cluster down` and `up` renew it" if cluster.exists else "`cluster configure` renews it"
    for name, left in expiring(tls, addresses):
        if left.total_seconds() > 0:
            when = format_duration(left.total_seconds())
            report.warnings.append(f"the certificate of {name} expires in {when}; {remedy}")
        else:
            report.problems.append(f"the certificate of {name} has expired; {remedy}")


def wait_healthy(cluster: LocalCluster, timeout_s: float) -> None:
    deadline = time.monotonic() + timeout_s
    while unsettled := _unsettled(survey(cluster)):
        if time.monotonic() > deadline:
            raise RackwiseError(f"the cluster is not healthy after {timeout_s:g} s: {'; '.join(unsettled)}")
        time.sleep(0.1)


def _unsettled(found: Survey) -> list[str]:
    if not found.filesystem or not found.health:
        return ["the filesystem master does not answer"]
    heard = {node.name for node in found.filesystem.nodes if node.state == "up"}
    disputed = heard ^ found.running(Role.CHUNKSERVER)
    running = found.running(Role.DFS_MASTER) | found.running(Role.MAPRED_MASTER)
    if silent := running - {master.name for master in found.standings}:
        return [f"{name} does not answer" for name in sorted(silent)]
    if found.runs_jobs:
        if not found.jobs or not found.jobs.leading:
            return ["the job master does not answer"]
        disputed |= {worker.name for worker in found.jobs.workers} ^ found.running(Role.WORKER)
    return [f"a master has yet to hear about {name}" for name in sorted(disputed)] + _chunk_problems(
        found.health
    )


def _masters(found: Survey) -> list[MasterReport]:
    reports = []
    for master in found.masters:
        standing = found.standings.get(master)
        # A single master that does not lead is of no use yet.
        alone = master.name == master.kind
        answers = standing == Standing.LEADER if alone else standing is not None
        if master.kind == Kind.ETCD:
            answers, standing = answers or bool(found.local), None
        fault = _local_fault(found, MASTERS.get(master.kind, Role.ETCD), master.name)
        state = fault or ("up" if answers else "not answering")
        folder = master.folder if found.local else None
        reports.append(MasterReport(master.name, master.addresses[0], state, folder, master.rack, standing))
    return reports


def _leaderless(found: Survey) -> list[Kind]:
    led = {master.kind for master, standing in found.standings.items() if standing == Standing.LEADER}
    return sorted({master.kind for master in found.masters if master.kind in MASTERS} - led)


def _nodes(found: Survey) -> list[NodeReport]:
    heard = {node.name: node for node in found.filesystem.nodes} if found.filesystem else {}
    workers = {worker.name: worker for worker in found.jobs.workers} if found.jobs else {}
    local = {daemon.name: daemon.member for daemon in found.local if daemon.role == Role.CHUNKSERVER}
    reports = []
    for name in {**local, **heard}:
        node = heard.get(name) or master_pb2.NodeStatus(state="dead" if found.filesystem else "unknown")
        worker = workers.get(name) or jobs_pb2.WorkerStatus()
        reports.append(
            NodeReport(
                name=name,
                rack=(name in local and local[name].rack) or node.rack,
                state=_node_state(node, _local_fault(found, Role.CHUNKSERVER, name)),
                data_dir=local[name].folder if name in local else None,
                used_bytes=node.used_bytes,
                free_bytes=node.free_bytes,
                disks=[disk.path for disk in node.disks],
                slots=worker.slots,
                running_tasks=len(worker.attempts),
                address=node.address,
            )
        )
    return sorted(reports, key=lambda report: (report.rack, report.name))


def _node_state(node: master_pb2.NodeStatus, local_fault: str | None) -> str:
    if node.maintenance_until_ms:
        return "maintenance"
    if local_fault:
        return local_fault
    if node.state == "up" and node.draining:
        return "draining"
    return "down" if node.state == "dead" else node.state


def _local_fault(found: Survey, role: Role, name: str) -> str | None:
    return _LOCAL_STATES.get(found.local_state(role, name) or RunState.RUNNING)


def _worker_problems(report: Status, found: Survey) -> list[str]:
    if not found.jobs or not found.jobs.leading:
        return []
    return [
        f"the worker of {node.name} is {_local_fault(found, Role.WORKER, node.name) or 'not registered'}"
        for node in report.nodes
        if node.state == "up" and (not node.slots or _local_fault(found, Role.WORKER, node.name))
    ]


def _filesystem_problems(found: Survey) -> list[str]:
    if not found.filesystem or not found.health:
        return []
    problems = [
        f"disk {disk.path} of {node.name} has failed; mount a new one there and run `cluster replace-disk`"
        for node in found.filesystem.nodes
        for disk in node.disks
        if disk.failed
    ]
    if found.filesystem.collection_paused:
        problems.append(
            "after a restore, no space is reclaimed: "
            "look at `dfs fsck --orphans`, then run `cluster restore --confirm`"
        )
    return problems + _chunk_problems(found.health)


def _chunk_problems(health: master_pb2.Health) -> list[str]:
    counts = {
        "missing": health.missing,
        "corrupt": health.corrupt,
        "under-replicated": health.under_replicated,
        "on too few racks": health.misplaced,
    }
    problems = [f"{count} of {health.chunks} chunks are {what}" for what, count in counts.items() if count]
    return [*problems, "the master is waiting for nodes to report"] if health.safe_mode else problems
