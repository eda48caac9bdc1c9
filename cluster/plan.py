"""The daemon plan: what runs where, and the command line of each daemon.

A local cluster and a topology file both become a `Plan`. Processes, containers and hosts all start from it.
"""

import dataclasses
import enum
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from dfs.errors import InvalidRequest
from dfs.net.protocol import join_address, split_address


class Role(enum.StrEnum):
    """The value is the module to run."""

    DFS_MASTER = "dfs.master"
    MAPRED_MASTER = "mapred.master"
    CHUNKSERVER = "dfs.chunkserver"
    WORKER = "mapred.worker"
    ETCD = "cluster.etcd"


class Kind(enum.StrEnum):
    DFS_MASTER = "dfs-master"
    MAPRED_MASTER = "mapred-master"
    ETCD = "etcd"
    NODE = "node"

    def names(self, masters: int) -> list[str]:
        """Of the members of this kind in a cluster with so many masters."""
        return [self.value] if masters == 1 else [f"{self.value}-{index}" for index in range(masters)]

    def ports(self, first: int) -> tuple[int, ...]:
        """On a machine of its own. A node's are its chunkserver's and worker's; etcd's, client and peer."""
        offsets = {Kind.DFS_MASTER: [0], Kind.MAPRED_MASTER: [1], Kind.NODE: [2, 3], Kind.ETCD: [4, 5]}
        return tuple(first + offset for offset in offsets[self])


class Metrics(enum.StrEnum):
    OFF = "off"
    FREE_PORTS = "free ports"
    FIXED_PORTS = "fixed ports"


FIRST_PORT = 7400
METRICS_OFFSET = 100
# Masters first, so that they do not take the nodes' going for a failure.
STOP_ORDER = ([Role.MAPRED_MASTER], [Role.DFS_MASTER], [Role.WORKER, Role.CHUNKSERVER, Role.ETCD])
MASTERS = {Kind.DFS_MASTER: Role.DFS_MASTER, Kind.MAPRED_MASTER: Role.MAPRED_MASTER}


@dataclass(frozen=True)
class Member:
    """A node, a master or a member of etcd."""

    name: str
    kind: Kind
    rack: str | None
    folder: str
    addresses: tuple[str, ...]
    """Where others reach it, in the order of `Kind.ports`."""
    listen: str | None = None
    """The interface to listen on, if not that of the addresses."""
    disks: tuple[str, ...] = ()
    slots: int | None = None

    @property
    def host(self) -> str:
        return split_address(self.addresses[0])[0]

    @property
    def interface(self) -> str:
        return self.listen or self.host

    def port(self, index: int) -> int:
        return split_address(self.addresses[index])[1]

    def listen_address(self, index: int) -> str:
        return join_address(self.interface, self.port(index))


@dataclass(frozen=True)
class DaemonSpec:
    member: Member
    role: Role
    data_dir: Path
    options: tuple[str, ...]
    metrics_port: int | None

    @property
    def name(self) -> str:
        """A node's two daemons share it."""
        return self.member.name

    @property
    def rack(self) -> str | None:
        return self.member.rack

    @property
    def label(self) -> str:
        return f"{self.name}.{self.role.name.lower()}" if self.member.kind == Kind.NODE else self.name

    def arguments(self, home: Path) -> list[str]:
        """What follows `python`. -P keeps a user's own cluster.py or dfs.py off the path."""
        common = [f"--home={home}", f"--name={self.name}", f"--data-dir={self.data_dir}"]
        if self.metrics_port is not None:
            common.append(f"--metrics={join_address(self.member.interface, self.metrics_port)}")
        return ["-P", "-m", self.role.value, *common, *self.options]


@dataclass(frozen=True)
class Plan:
    members: tuple[Member, ...]
    chunk_size: int
    replication: int
    repair_delay: float
    capacity: int | None = None
    jobs: bool = True
    etcd: tuple[str, ...] = ()
    """The URLs of a team's own etcd, used in place of members of ours."""
    etcd_tls: str | None = None
    """The folder of certificates for etcd, relative to the home."""
    metrics: Metrics = Metrics.FIXED_PORTS

    def of_kind(self, kind: Kind) -> list[Member]:
        return [member for member in self.members if member.kind == kind]

    def addresses(self, kind: Kind) -> tuple[str, ...]:
        return tuple(member.addresses[0] for member in self.of_kind(kind))

    def daemons(self, home: Path) -> list[DaemonSpec]:
        daemons = [daemon for member in self.members for daemon in self._daemons_of(member, home)]
        return [daemon for daemon in daemons if self.jobs or not daemon.role.startswith("mapred.")]

    def _daemons_of(self, member: Member, home: Path) -> list[DaemonSpec]:
        def daemon(role: Role, *options: str, folder: str = "", port: int = 0) -> DaemonSpec:
            network = (f"--listen={member.listen_address(port)}", f"--advertise={member.host}")
            ports = {Metrics.FREE_PORTS: 0, Metrics.FIXED_PORTS: member.port(port) + METRICS_OFFSET}
            metrics_port = None if role == Role.ETCD else ports.get(self.metrics)
            return DaemonSpec(member, role, Path(member.folder, folder), (*network, *options), metrics_port)

        etcd_tls = [f"--etcd-tls={home / self.etcd_tls}"] if self.etcd_tls else []
        match member.kind:
            case Kind.DFS_MASTER:
                return [daemon(Role.DFS_MASTER, *self._filesystem_options(), *etcd_tls)]
            case Kind.MAPRED_MASTER:
                return [daemon(Role.MAPRED_MASTER)]
            case Kind.ETCD:
                peers = [f"--peer={peer.name}={','.join(peer.addresses)}" for peer in self.of_kind(Kind.ETCD)]
                return [daemon(Role.ETCD, f"--listen-peer={member.listen_address(1)}", *peers, *etcd_tls)]
        place = [f"--rack={member.rack}", *(f"--disk={disk}" for disk in member.disks)]
        capacity = [f"--capacity={self.capacity}"] if self.capacity else []
        slots = [f"--slots={member.slots}"] if member.slots else []
        return [
            daemon(Role.CHUNKSERVER, *place, *capacity, folder="chunkserver"),
            daemon(Role.WORKER, *place, *slots, folder="worker", port=1),
        ]

    def _filesystem_options(self) -> list[str]:
        urls = self.etcd or [f"https://{address}" for address in self.addresses(Kind.ETCD)]
        return [
            f"--chunk-size={self.chunk_size}",
            f"--replication={self.replication}",
            f"--repair-delay={self.repair_delay}",
            *([f"--etcd={','.join(urls)}"] if urls else []),
        ]

    @classmethod
    def from_document(cls, document: dict[str, Any]) -> Plan:
        """The reverse of `dataclasses.asdict`."""
        members = (Member(**with_tuples(fields)) for fields in document["members"])
        typed = tuple(dataclasses.replace(member, kind=Kind(member.kind)) for member in members)
        return cls(**{**with_tuples(document), "members": typed})


def with_tuples(fields: dict[str, Any]) -> dict[str, Any]:
    """JSON turns the tuples of a frozen dataclass into lists."""
    return {name: tuple(value) if isinstance(value, list) else value for name, value in fields.items()}


def select(daemons: Sequence[DaemonSpec], targets: Sequence[str]) -> list[DaemonSpec]:
    """The daemons of some racks, nodes or masters; `node-1-0.worker` names half of a node."""
    for target in targets:
        if not any(target in (daemon.rack, daemon.name, daemon.label) for daemon in daemons):
            names = [daemon.rack for daemon in daemons if daemon.rack] + [daemon.name for daemon in daemons]
            raise InvalidRequest(
                f"there is no {target!r} here; choose from {', '.join(dict.fromkeys(names))}"
            )
    return [daemon for daemon in daemons if not {daemon.rack, daemon.name, daemon.label}.isdisjoint(targets)]
