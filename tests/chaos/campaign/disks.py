"""The disks of a cluster, behind its back: to fill them, to damage replicas, and to see what is there."""

import contextlib
import os
import shutil
import subprocess
from pathlib import Path

from cluster.testing import ClusterUnderTest
from dfs.chunks.log import ENTRY_BYTES, chunk_name
from dfs.chunks.stored import StoredReplica
from dfs.errors import Corrupt

# The trash keeps every version that the campaign overwrites.
_GROWTH_MIB_A_MINUTE = 32


class OnSmallDisks(ClusterUnderTest):
    """Each node and filesystem master has a tmpfs, which can be filled. Needs a mount namespace."""

    size_mib = 256

    @classmethod
    def with_room_for(cls, duration_s):
        size_mib = max(cls.size_mib, round(duration_s / 60 * _GROWTH_MIB_A_MINUTE))
        return type(cls.__name__, (cls,), {"size_mib": size_mib})

    def _create(self, shape):
        super()._create(shape)
        for folder in self._mount_points():
            folder.mkdir()
            subprocess.run(
                ["mount", "-t", "tmpfs", "-o", f"size={self.size_mib}m", "tmpfs", folder], check=True
            )

    def destroy(self):
        self.kill()
        subprocess.run(["umount", "--lazy", *self._mount_points()], check=True)
        super().destroy()

    def _mount_points(self):
        members = self.topology.members(self.layout.root)
        return [Path(member.folder) for member in members if member.kind in ("node", "dfs-master")]


class Disks:
    def __init__(self, cluster):
        self.can_fill = isinstance(cluster, OnSmallDisks)
        self.folders = _folders(cluster)
        """Of each member. Empty if they are Docker's volumes and this user may not look into them."""
        self.harmed = set()
        """(node, chunk's name) of each replica that was damaged on purpose."""
        self._nodes = [node for node in cluster.topology.nodes if node.name in self.folders]

    def fill(self, member):
        """Returns the file to remove."""
        filler = self.folders[member] / "filler"
        with contextlib.suppress(OSError), filler.open("wb", buffering=0) as file:
            os.posix_fallocate(file.fileno(), 0, max(shutil.disk_usage(filler).free - (8 << 20), 1))
            file.seek(0, os.SEEK_END)
            while file.write(bytes(1 << 20)):
                pass
        return filler

    def corrupt(self, node, dice):
        """Damage the newest replicas, which are in use or open, and some others."""
        ages = {}
        for file in self._disk(node).glob("replicas/*.data"):
            with contextlib.suppress(FileNotFoundError):
                ages[file] = file.stat().st_mtime
        files = sorted(ages, key=ages.get)
        for data in {*files[-3:], *dice.sample(files, min(5, len(files)))}:
            self.harmed.add((node, data.stem))
            with contextlib.suppress(FileNotFoundError):
                _damage(dice.choice([data, data.with_suffix(".log")]), dice)

    def lacks(self, node, chunk_id, end):
        """Whether the node has a replica that stops short of `end`, through no fault of the campaign's."""
        if node not in self.folders:
            return False
        try:
            with StoredReplica(self._disk(node), chunk_id) as stored:
                next(stored.spans(end - 1, end))
        except FileNotFoundError:
            return False
        except Corrupt:
            return (node, chunk_name(chunk_id)) not in self.harmed
        return False

    def holders(self, chunk_id):
        """Looks twice, so that a replica that moves meanwhile is seen in one place or the other."""
        name = chunk_name(chunk_id)
        return {
            node
            for node in 2 * self._nodes
            if (self._disk(node.name) / f"replicas/{name}.log").exists() or (node.name, name) in self.harmed
        }

    def replicas(self):
        """(node, chunk id) of each."""
        names = [node.name for node in self._nodes]
        return [
            (node, int(log.stem, 16)) for node in names for log in self._disk(node).glob("replicas/*.log")
        ]

    def temporary_files(self):
        patterns = ("worker/tasks/**/*", "disk-*/replicas/*.new", "disk-*/.metadata*")
        found = (path for folder in self.folders.values() for one in patterns for path in folder.glob(one))
        return [str(path) for path in found if not path.match("tasks/jobs")]

    def _disk(self, node):
        return self.folders[node] / "disk-0"


def _damage(file, dice):
    how, place = dice.choice(["flip", "flip", "flip", "truncate", "delete"]), dice.random()
    if how == "delete":
        return file.unlink()
    with file.open("r+b", buffering=0) as opened:
        offset = int(place * opened.seek(0, os.SEEK_END))
        if how == "truncate":
            # Where a log's entry ends, the loss is hardest to see.
            return opened.truncate(offset - offset % ENTRY_BYTES)
        flipped = bytes(byte ^ 0xFF for byte in os.pread(opened.fileno(), 1, offset))
        return os.pwrite(opened.fileno(), flipped, offset)


def _folders(cluster):
    folders = {member.name: Path(member.folder) for member in cluster.plan.members}
    if cluster.topology.shape.backend != "docker":
        return folders
    from cluster.backends.docker import engine

    with contextlib.closing(engine.connect()) as client:
        volumes = client.volumes.list(filters={"label": f"rackwise.cluster={cluster.settings.cluster_id}"})
    return {
        member: Path(volume.attrs["Mountpoint"], folder.name)
        for member, folder in folders.items()
        for volume in volumes
        if volume.name.endswith(f"-{folder.name}") and os.access(volume.attrs["Mountpoint"], os.W_OK)
    }
