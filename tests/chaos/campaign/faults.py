"""Faults that the guarantees allow: one rack's worth of trouble at a time, and a master's on top of it."""

import contextlib
import os
import random
import shutil
import subprocess
import time

from tests.waiting import wait_until

_NODE_SPACE = "400m"


class Faults:
    def __init__(self, cluster, seed, *, can_fill, can_partition, three_masters):
        self.schedule = []
        self._cluster = cluster
        self._random = random.Random(seed)
        self._started = time.monotonic()
        self._three_masters = three_masters
        self._kinds = [self._kill, self._kill, self._pause, self._corrupt]
        self._kinds += [self._fill] * can_fill + [self._partition] * 2 * can_partition

    def strike(self):
        """One round: break things, wait, and mend them. The seed fixes every choice but the timing."""
        node = self._random.choice(self._cluster.topology.nodes)
        with contextlib.ExitStack() as mending:
            if self._random.random() < 0.8:
                self._random.choice(self._kinds)(node, self._random.choice([node.name, node.rack]), mending)
                self._linger()
            # With three masters a lost rack has used up the one loss that etcd allows, but not a master's.
            if self._random.random() < 0.35:
                master = self._random.choice(["dfs-master", "mapred-master"])
                self._random.choice([self._kill, self._pause])(None, self._leader(master), mending)
                self._linger()
        self._cluster.wait_healthy(120)

    def _leader(self, master):
        return self._cluster.daemons(master)[0].name if self._three_masters else master

    def _linger(self):
        time.sleep(self._random.choice([0.1, 0.5, 2, 5]))

    def _note(self, what):
        self.schedule.append(f"{time.monotonic() - self._started:7.1f} s  {time.strftime('%T')}  {what}")

    def _until_mended(self, fault, cure, target, mending):
        self._note(f"{fault} {target}")
        getattr(self._cluster, fault)(target)
        mending.callback(getattr(self._cluster, cure), target)

    def _kill(self, _, target, mending):
        self._until_mended("kill", "start", target, mending)

    def _pause(self, _, target, mending):
        self._until_mended("pause", "resume", target, mending)

    def _partition(self, _, target, mending):
        self._until_mended("isolate", "heal", target, mending)

    def _corrupt(self, node, _, mending):
        self._note(f"corrupt up to five replicas on {node.name}")
        dice = random.Random(self._random.random())
        files = [file for disk in self._cluster.layout.disks(node) for file in disk.glob("replicas/*.*")]
        files = [file for file in files if file.suffix in (".data", ".log")]
        for file in dice.sample(files, min(5, len(files))):
            with contextlib.suppress(FileNotFoundError), file.open("r+b") as replica:
                if length := replica.seek(0, os.SEEK_END):
                    os.pwrite(replica.fileno(), b"\xff", dice.randrange(length))
        # The scrubber would take days, and the next round may hit the same chunks elsewhere.
        mending.callback(wait_until, lambda: self._cluster.client.admin.fsck(verify=True).healthy, 120)

    def _fill(self, node, _, mending):
        self._note(f"fill the disk of {node.name}")
        filler = self._cluster.layout.data_dir(node.name) / "filler"
        with contextlib.suppress(OSError), filler.open("wb", buffering=0) as file:
            while file.write(bytes(1 << 20)):
                pass
        mending.callback(filler.unlink, missing_ok=True)


@contextlib.contextmanager
def small_disks(cluster):
    """Moves each node's folder onto a small tmpfs, which can be filled. Needs a mount namespace."""
    folders = [cluster.layout.data_dir(node.name) for node in cluster.topology.nodes]
    cluster.down()
    for folder in folders:
        aside = folder.rename(folder.with_suffix(".aside"))
        folder.mkdir()
        subprocess.run(["mount", "-t", "tmpfs", "-o", f"size={_NODE_SPACE}", "tmpfs", folder], check=True)
        shutil.copytree(aside, folder, dirs_exist_ok=True)
    try:
        cluster.up()
        yield
    finally:
        subprocess.run(["umount", "--lazy", *folders], check=True)
