"""Mending the folders of members that are on this machine."""

import time
from collections.abc import Sequence
from pathlib import Path

from cluster.plan import Kind, Member, Plan
from dfs import presence
from dfs.errors import InvalidRequest, RackwiseError
lazy from dfs.chunkserver.identity import LABEL_FILE, Identity
lazy from dfs.master import backup


def find_disk(node: Member, disk: str) -> str:
    """One of the node's disks, by its path or its last part."""
    matches = [known for known in node.disks if Path(disk) in (Path(known), Path(Path(known).name))]
    if len(matches) != 1:
        raise InvalidRequest(
            f"{disk!r} does not name one disk of {node.name}; it has {', '.join(node.disks)}"
        )
    return matches[0]


def adopt_disk(cluster_id: str, node: Member, disk: str) -> None:
    """Label the empty disk that stands in a failed one's place, so that the node uses it from its next start.

    Until told, a node takes an empty folder for a disk that was not mounted.
    """
    if presence.exists(Path(disk, LABEL_FILE)):
        raise RackwiseError(f"{disk} is still the old disk; mount an empty one there first")
    identity = Identity(node.name, cluster_id, Path(node.folder, "chunkserver"), [Path(disk)], [Path(disk)])
    if identity.filesystem_id:
        identity.adopt(identity.filesystem_id)


def restore(plan: Plan, members: Sequence[Member], file: Path | None) -> str:
    """Restore stopped masters from `file`, or from the newest copy on these nodes. Returns the source.

    With three masters, the first gets the backup. The others, and our members of etcd, which may have
    lost their majority, start empty. Nothing is deleted.
    """
    first_master = plan.of_kind(Kind.DFS_MASTER)[0]
    source = file or backup.newest_copy(Path(disk) for member in members for disk in member.disks)
    backup.inspect(source)
    for member in members:
        folder = Path(member.folder)
        if member.kind in (Kind.DFS_MASTER, Kind.ETCD) and member != first_master and presence.exists(folder):
            folder.rename(f"{folder}.replaced-{time.time_ns() // 10**6}")
    if first_master in members:
        backup.restore(source, Path(first_master.folder))
    return str(source)
