"""The shape of a cluster: its nodes, their racks and disks, and the settings fixed when it was made."""

import dataclasses
import itertools
import math
import os
import re
from dataclasses import dataclass
from pathlib import Path

from dfs.documents import read_document, write_document
from dfs.errors import InvalidRequest
from dfs.units import MIB, format_size

MAX_CHUNK_BYTES = 64 * MIB
# Each node is three processes; past this, a typo would take the machine down.
MAX_LOCAL_NODES = 100
_TOO_MANY_NODES = f"one machine runs at most {MAX_LOCAL_NODES} nodes; `cluster simulate` models more"
_FORMAT = 1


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

    def __post_init__(self) -> None:
        if (
            min(self.racks, self.nodes_per_rack, self.replication, 1 if self.slots is None else self.slots)
            < 1
        ):
            raise InvalidRequest("racks, nodes per rack, replication and slots must each be at least 1")
        if self.racks * self.nodes_per_rack > MAX_LOCAL_NODES:
            raise InvalidRequest(_TOO_MANY_NODES)
        if not 1 <= self.chunk_size <= MAX_CHUNK_BYTES:
            raise InvalidRequest(f"the chunk size must be from 1 byte to {format_size(MAX_CHUNK_BYTES)}")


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

    @classmethod
    def of(cls, shape: Shape) -> "Topology":
        topology = cls(shape, ())
        for rack, _ in itertools.product(range(shape.racks), range(shape.nodes_per_rack)):
            topology = topology.with_node(topology.next_node(f"rack-{rack}"))
        return topology

    @property
    def racks(self) -> list[str]:
        return list(dict.fromkeys(node.rack for node in self.nodes))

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

    def with_node(self, node: Node) -> "Topology":
        """This topology with `node` added, or in place of its namesake."""
        nodes = {known.name: known for known in (*self.nodes, node)}
        return dataclasses.replace(self, nodes=tuple(nodes.values()))

    def without_node(self, name: str) -> "Topology":
        nodes = tuple(node for node in self.nodes if node.name != name)
        return dataclasses.replace(self, nodes=nodes, retired=(*self.retired, name))

    @classmethod
    def load(cls, path: Path) -> "Topology":
        document = read_document(path, _FORMAT)
        nodes = tuple(Node(**{**node, "disks": tuple(node["disks"])}) for node in document["nodes"])
        return cls(Shape(**document["shape"]), nodes, tuple(document["retired"]))

    def save(self, path: Path) -> None:
        write_document(path, _FORMAT, dataclasses.asdict(self))


def usable_cores() -> int:
    return len(os.sched_getaffinity(0))
