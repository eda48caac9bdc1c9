"""Where a local cluster keeps things in its home."""

from dataclasses import dataclass
from pathlib import Path

from cluster.topology import Node


@dataclass(frozen=True)
class Layout:
    home: Path

    @property
    def root(self) -> Path:
        """Everything but the client's settings. A home without it points at a cluster elsewhere."""
        return self.home / "cluster"

    @property
    def topology(self) -> Path:
        return self.root / "topology.json"

    @property
    def logs(self) -> Path:
        return self.root / "logs"

    @property
    def pids(self) -> Path:
        return self.root / "pids"

    @property
    def authority(self) -> Path:
        return self.root / "authority"

    def data_dir(self, name: str) -> Path:
        """The folder of a node or a master."""
        return self.root / name

    def disks(self, node: Node) -> list[Path]:
        return [self.data_dir(node.name) / disk for disk in node.disks]
