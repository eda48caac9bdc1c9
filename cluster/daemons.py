"""The daemons that a topology calls for, and the command line of each."""

import enum
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from cluster.layout import Layout
from cluster.topology import Node, Topology
from dfs.errors import InvalidRequest
from dfs.settings import Settings


class Role(enum.StrEnum):
    """The value is the module to run."""

    DFS_MASTER = "dfs.master"
    MAPRED_MASTER = "mapred.master"
    CHUNKSERVER = "dfs.chunkserver"
    WORKER = "mapred.worker"


@dataclass(frozen=True)
class DaemonSpec:
    name: str
    """Of the master or node. A node's two daemons share it."""
    role: Role
    rack: str | None
    data_dir: Path
    options: tuple[str, ...]

    @property
    def label(self) -> str:
        return self.name if self.role.endswith("master") else f"{self.name}.{self.role.name.lower()}"

    def arguments(self, home: Path) -> list[str]:
        """What follows `python`. -P keeps a user's own cluster.py or dfs.py off the path."""
        common = [f"--home={home}", f"--name={self.name}", f"--data-dir={self.data_dir}"]
        return ["-P", "-m", self.role.value, *common, *self.options]


def plan_daemons(topology: Topology, settings: Settings) -> list[DaemonSpec]:
    layout, shape = Layout(settings.home), topology.shape
    filesystem = (
        f"--listen={settings.dfs_masters[0]}",
        f"--chunk-size={shape.chunk_size}",
        f"--replication={shape.replication}",
        f"--repair-delay={shape.repair_delay}",
    )
    jobs = (f"--listen={settings.mapred_masters[0]}",)
    daemons = [
        DaemonSpec("dfs-master", Role.DFS_MASTER, None, layout.data_dir("dfs-master"), filesystem),
        DaemonSpec("mapred-master", Role.MAPRED_MASTER, None, layout.data_dir("mapred-master"), jobs),
    ]
    for node in topology.nodes:
        daemons += _node_daemons(node, layout, shape.capacity)
    return [daemon for daemon in daemons if shape.jobs or daemon.role.startswith("dfs.")]


def _node_daemons(node: Node, layout: Layout, capacity: int | None) -> list[DaemonSpec]:
    folder = layout.data_dir(node.name)
    place = (f"--rack={node.rack}", *(f"--disk={disk}" for disk in layout.disks(node)))
    storage = (*place, f"--capacity={capacity}") if capacity else place
    return [
        DaemonSpec(node.name, Role.CHUNKSERVER, node.rack, folder / "chunkserver", storage),
        DaemonSpec(node.name, Role.WORKER, node.rack, folder / "worker", (*place, f"--slots={node.slots}")),
    ]


def select(daemons: Sequence[DaemonSpec], targets: Sequence[str]) -> list[DaemonSpec]:
    """The daemons of some racks, nodes or masters; `node-1-0.worker` names half of a node."""
    for target in targets:
        if not any(target in (daemon.rack, daemon.name, daemon.label) for daemon in daemons):
            names = [daemon.rack for daemon in daemons if daemon.rack] + [daemon.name for daemon in daemons]
            raise InvalidRequest(
                f"there is no {target!r} here; choose from {', '.join(dict.fromkeys(names))}"
            )
    return [daemon for daemon in daemons if not {daemon.rack, daemon.name, daemon.label}.isdisjoint(targets)]
