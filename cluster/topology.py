"""The shape of a cluster: its nodes, their racks and disks, and the settings fixed when it was made."""

import dataclasses
import itertools
import math
import os
import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from cluster.plan import Kind, Member, Metrics, Plan, with_tuples
from dfs.documents import blaming, read_document, write_document
from dfs.errors import InvalidRequest
from dfs.limits import MAX_REPLICATION
from dfs.units import MIB, format_size

MAX_CHUNK_BYTES = 64 * MIB
# Each node is three processes; past this, a typo would take the machine down.
MAX_LOCAL_NODES = 100
_TOO_MANY_NODES = f"one machine runs at most {MAX_LOCAL_NODES} nodes; `cluster simulate` models more"
BACKENDS = ("process", "docker")
_FORMAT = 1
_WRITERS: dict[str, Callable[[Any], str]] = {
    "chunk_size": format_size,
    "capacity": format_size,
    "etcd": ",".join,
    "uplink": lambda rate: f"{rate / 10**6:g}Mbit",
}


@dataclass(frozen=True)
class Shape:
    """What `cluster up` and the pytest marker can ask for."""

    racks: int = 3
    nodes_per_rack: int = 2
    chunk_size: int = MAX_CHUNK_BYTES
    repair_delay: float = 30.0
    replication: int = 3
    slots: int | None = None
    """Tasks that a node runs at once. By default the nodes share out the machine's cores."""
    capacity: int | None = None
    """Bytes that each disk may hold. By default, whatever room the machine has."""
    jobs: bool = True
    """Whether there is a job master and workers, or only the filesystem."""
    metrics: bool = True
    masters: int = 1
    etcd: tuple[str, ...] = ()
    """The URLs of an etcd that already runs, for three masters to use."""
    etcd_tls: str | None = None
    """A folder with that etcd's ca.pem, and a client's host.pem and host.key."""
    backend: str = "process"
    uplink: int | None = None
    """Bits a second that may leave each rack."""

    def __post_init__(self) -> None:
        if min(self.racks, self.nodes_per_rack, 1 if self.slots is None else self.slots) < 1:
            raise InvalidRequest("racks, nodes per rack and slots must each be at least 1")
        if not 1 <= self.replication <= MAX_REPLICATION:
            raise InvalidRequest(f"the replication must be from 1 to {MAX_REPLICATION}")
        if self.racks * self.nodes_per_rack > MAX_LOCAL_NODES:
            raise InvalidRequest(_TOO_MANY_NODES)
        check_chunk_size(self.chunk_size)
        if self.backend not in BACKENDS:
            raise InvalidRequest(f"the backend is {' or '.join(BACKENDS)}, not {self.backend!r}")
        if self.uplink is not None and self.backend != "docker":
            raise InvalidRequest("only containers have uplinks to limit; add --backend docker")
        if self.masters not in (1, 3):
            raise InvalidRequest("a cluster has 1 master or 3")
        if self.masters > self.racks:
            raise InvalidRequest("three masters stand one in each rack, so they need at least 3 racks")
        check_etcd(self.etcd, self.etcd_tls, self.masters)

    @property
    def runs_etcd(self) -> bool:
        return self.masters > 1 and not self.etcd

    def contrast(self, name: str, wanted: Any) -> str:
        """How this shape differs from a flag, in the words of the command line."""
        flag, current = f"--{name.replace('_', '-')}", getattr(self, name)
        if current in (None, ()):
            return f"without {flag}"
        write = _WRITERS.get(name, str)
        return f"with {flag} {write(current)}, not {write(wanted)}"


def check_chunk_size(chunk_size: int) -> None:
    if not 1 <= chunk_size <= MAX_CHUNK_BYTES:
        raise InvalidRequest(f"the chunk size must be from 1 byte to {format_size(MAX_CHUNK_BYTES)}")


def check_etcd(urls: Sequence[str], tls: str | None, masters: int) -> None:
    """Whoever can write to etcd can rewrite the filesystem, so it is reached only over TLS."""
    if (urls or tls) and masters == 1:
        raise InvalidRequest("one master uses no etcd; ask for three masters, or leave etcd out")
    if bool(urls) != bool(tls):
        raise InvalidRequest("an existing etcd needs both its URLs and a folder of certificates")
    for url in urls:
        if not re.fullmatch(r"https://[\w.:\[\]-]+:\d{1,5}", url):
            raise InvalidRequest(f"{url!r} is not a URL of etcd; write one like https://10.0.0.5:2379")


def parse_rate(text: str) -> int:
    """Bits a second in `200Mbit` or `1.5Gbit`."""
    match = re.fullmatch(r"(\d{1,6}(?:\.\d+)?) ?([kmg])bit(?:/s)?", text.lower())
    if not match or (rate := int(float(match[1]) * 1000 ** ("kmg".index(match[2]) + 1))) < 10**6:
        raise InvalidRequest(f"{text!r} is not a rate of at least 1Mbit; write one like 200Mbit or 1Gbit")
    return rate


@dataclass(frozen=True)
class Node:
    name: str
    rack: str
    slots: int
    disks: tuple[str, ...] = ("disk-0",)
    """Folders, relative to the node's own unless absolute."""


@dataclass(frozen=True)
class Topology:
    shape: Shape
    nodes: tuple[Node, ...]
    retired: tuple[str, ...] = ()
    """Names of removed nodes, which are never given out again."""
    addresses: dict[str, tuple[str, ...]] = field(default_factory=dict)
    """Of each member, from the backend."""
    subnet: str | None = None
    """Of the containers."""

    @classmethod
    def of(cls, shape: Shape) -> Topology:
        topology = cls(shape, ())
        for rack, _ in itertools.product(range(shape.racks), range(shape.nodes_per_rack)):
            topology = topology.with_node(topology.next_node(f"rack-{rack}"))
        return topology

    @property
    def racks(self) -> list[str]:
        return list(dict.fromkeys(node.rack for node in self.nodes))

    @property
    def racks_with_masters(self) -> list[str]:
        """Also those that have lost their nodes but hold a master."""
        return list(dict.fromkeys(member.rack for member in self.members(Path()) if member.rack))

    def node(self, name: str) -> Node:
        for node in self.nodes:
            if node.name == name:
                return node
        raise InvalidRequest(f"there is no node {name!r}; there are {', '.join(n.name for n in self.nodes)}")

    def next_node(self, rack: str) -> Node:
        """The node that `rack` would get next."""
        if not re.fullmatch(r"rack-[A-Za-z0-9_]{1,32}", rack):
            raise InvalidRequest(f"{rack!r} cannot name a rack; write one like rack-3 or rack-east")
        if len(self.nodes) >= MAX_LOCAL_NODES:
            raise InvalidRequest(_TOO_MANY_NODES)
        taken = {node.name for node in self.nodes}.union(self.retired)
        names = (f"node-{rack.removeprefix('rack-')}-{index}" for index in itertools.count())
        share = math.ceil(usable_cores() / (self.shape.racks * self.shape.nodes_per_rack))
        return Node(next(name for name in names if name not in taken), rack, self.shape.slots or share)

    def with_node(self, node: Node) -> Topology:
        """This topology with `node` added, or in place of its namesake."""
        nodes = {known.name: known for known in (*self.nodes, node)}
        return dataclasses.replace(self, nodes=tuple(nodes.values()))

    def without_node(self, name: str) -> Topology:
        nodes = tuple(node for node in self.nodes if node.name != name)
        return dataclasses.replace(self, nodes=nodes, retired=(*self.retired, name))

    def members(self, root: Path) -> list[Member]:
        """With their folders under `root`."""
        count = self.shape.masters
        members = []
        for kind in (Kind.DFS_MASTER, Kind.MAPRED_MASTER, *[Kind.ETCD] * self.shape.runs_etcd):
            for index, name in enumerate(kind.names(count)):
                rack = f"rack-{index}" if count > 1 else None
                # The first of three masters has the folder of a single one, so a conversion moves nothing.
                folder = root / (name if index or kind == Kind.ETCD else kind.value)
                members.append(Member(name, kind, rack, str(folder), self.addresses.get(name, ())))
        for node in self.nodes:
            folder, addresses = root / node.name, self.addresses.get(node.name, ())
            disks = tuple(str(folder / disk) for disk in node.disks)
            members.append(
                Member(node.name, Kind.NODE, node.rack, str(folder), addresses, disks=disks, slots=node.slots)
            )
        return members

    def plan(self, root: Path, etcd_tls: str, metrics: Metrics) -> Plan:
        shape = self.shape
        return Plan(
            members=tuple(self.members(root)),
            chunk_size=shape.chunk_size,
            replication=shape.replication,
            repair_delay=shape.repair_delay,
            capacity=shape.capacity,
            jobs=shape.jobs,
            etcd=shape.etcd,
            etcd_tls=etcd_tls if shape.masters > 1 else None,
            metrics=metrics if shape.metrics else Metrics.OFF,
        )

    @classmethod
    def load(cls, path: Path) -> Topology:
        document = read_document(path, _FORMAT)
        with blaming(path):
            nodes = tuple(Node(**with_tuples(node)) for node in document["nodes"])
            shape, addresses = Shape(**with_tuples(document["shape"])), with_tuples(document["addresses"])
            return cls(shape, nodes, tuple(document["retired"]), addresses, document["subnet"])

    def save(self, path: Path) -> None:
        write_document(path, _FORMAT, dataclasses.asdict(self))


def usable_cores() -> int:
    return len(os.sched_getaffinity(0))
