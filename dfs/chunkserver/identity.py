"""Which filesystem and node a disk belongs to, so that no mix-up of mounts or masters costs a replica.

Each disk carries a label. The node's own folder lists the disks that it has labelled, which is how an
empty mount point is told from a new disk.
"""

import os
from collections.abc import Sequence
from pathlib import Path

from dfs import presence
from dfs.chunks.stored import REPLICAS_FOLDER
from dfs.documents import read_document, sync_folder, write_document
from dfs.errors import Corrupt, Incompatible, RackwiseError

LABEL_FILE = "disk.json"
NODE_FILE = "node.json"
_FORMAT = 1
_LABEL_FIELDS = {"cluster_id": str, "filesystem_id": str, "node": str}


class Identity:
    def __init__(
        self, node: str, cluster_id: str, data_dir: Path, disks: Sequence[Path], replaced: Sequence[Path] = ()
    ) -> None:
        self.filesystem_id = ""
        self.usable: list[Path] = []
        self.lost: dict[Path, str] = {}
        """Disks that cannot be used, with the reason."""
        self._node = node
        self._cluster_id = cluster_id
        self._node_file = data_dir / NODE_FILE
        self._unlabelled: list[Path] = []
        self._known: set[str] = set()
        if presence.exists(self._node_file):
            document = read_document(self._node_file, _FORMAT, {**_LABEL_FIELDS, "disks": list[str]})
            self._claim(data_dir, document)
            self._known = set(document["disks"]) - {self._relative(disk) for disk in replaced}
        for disk in disks:
            try:
                self._examine(disk)
            except (OSError, Corrupt) as error:
                self.lost[disk] = str(error)
        if not self.usable:
            raise RackwiseError(f"{node} has no usable disk: " + "; ".join(self.lost.values()))

    def adopt(self, filesystem_id: str) -> None:
        """Label the new disks, before they take any replica."""
        if self.filesystem_id not in ("", filesystem_id):
            raise Incompatible(
                f"{self._node} belongs to another filesystem than its master; nothing was deleted"
            )
        self.filesystem_id = filesystem_id
        label = {"cluster_id": self._cluster_id, "filesystem_id": filesystem_id, "node": self._node}
        while self._unlabelled:
            disk = self._unlabelled[-1]
            write_document(disk / LABEL_FILE, _FORMAT, label)
            sync_folder(disk.parent)
            self._unlabelled.pop()
        if not (usable := {self._relative(disk) for disk in self.usable}) <= self._known:
            write_document(self._node_file, _FORMAT, {**label, "disks": sorted(self._known | usable)})
            self._known |= usable

    def _examine(self, disk: Path) -> None:
        if presence.exists(disk / LABEL_FILE):
            self._claim(disk, read_document(disk / LABEL_FILE, _FORMAT, _LABEL_FIELDS))
        elif self._relative(disk) in self._known:
            raise Corrupt(
                f"{disk} is not the disk that was there before; mount that disk, or add a new one with "
                "`cluster add-disk` (by hand: --replaced-disk)"
            )
        else:
            (disk / REPLICAS_FOLDER).mkdir(parents=True, exist_ok=True)
            if any((disk / REPLICAS_FOLDER).iterdir()):
                raise Corrupt(f"{disk} holds replicas but no {LABEL_FILE}; put back that of a sibling disk")
            self._unlabelled.append(disk)
        self.usable.append(disk)

    def _claim(self, place: Path, label: dict[str, str]) -> None:
        if label["cluster_id"] != self._cluster_id or self.filesystem_id not in ("", label["filesystem_id"]):
            raise Incompatible(
                f"{place} belongs to another cluster, and nothing on it was touched; "
                "mount the right disk, or start this node with its own cluster's settings"
            )
        if label["node"] != self._node:
            raise Incompatible(f"{place} belongs to {label['node']}, not {self._node}; mount the right disk")
        self.filesystem_id = label["filesystem_id"]

    def _relative(self, disk: Path) -> str:
        """A name that holds when a local cluster's whole folder is moved."""
        return os.path.relpath(disk, self._node_file.parent)
