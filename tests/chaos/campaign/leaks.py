"""What a cluster at rest holds, to compare before and after a campaign."""

import contextlib
import time
from typing import NamedTuple

import psutil

from dfs.units import MIB
from mapred.layout import is_job_id
from tests.leftovers import describe, processes_of


class Use(NamedTuple):
    threads: int
    descriptors: int
    private_bytes: int


# For one process. Pools of connections and threads fill with use, up to their bounds.
_SPARE = Use(threads=64, descriptors=64, private_bytes=32 * MIB)
# It keeps its last 10,000 entries in memory.
_ETCD_SPARE = _SPARE._replace(private_bytes=80 * MIB)
# The clients share one process, which also holds all that they expect to read.
_CLIENTS, _CLIENTS_SPARE = "clients", Use(threads=320, descriptors=320, private_bytes=320 * MIB)
_SETTLING_S = 60


class Holdings(NamedTuple):
    processes: list[str]
    daemons: dict[str, Use]
    """The most that any one process of each uses."""

    def __str__(self):
        uses = [use for label, use in self.daemons.items() if label != _CLIENTS]
        threads, descriptors, private_bytes = map(sum, zip(*uses, strict=True))
        return f"{len(self.processes)}/{threads}/{descriptors}/{private_bytes // MIB}"


def holdings(cluster):
    # A process that has lost its parent is in no daemon's family, but still names the cluster's home.
    processes, daemons = set(processes_of(cluster.home)), {}
    for daemon in cluster.daemons():
        root = psutil.Process(cluster.pid(daemon.label))
        family = [root, *root.children(recursive=True)]
        processes.update(family)
        daemons[daemon.label] = Use(*map(max, zip(*map(_use, family), strict=True)))
    daemons[_CLIENTS] = _use(psutil.Process())
    return Holdings(sorted(map(describe, processes)), daemons)


def at_rest(scene):
    """The holdings, once the last job has been cleared away."""
    return _once_without(lambda _: _leftovers(scene), scene)


def check_no_growth(scene, before):
    return _once_without(lambda now: _leftovers(scene) + _growth(before, now), scene)


def most_growth(before, now):
    """Of any one daemon, for each measure."""
    words = []
    for index, unit in enumerate((1, 1, MIB)):
        growth, label = max(
            (use[index] - before.daemons[label][index], label)
            for label, use in now.daemons.items()
            if label != _CLIENTS
        )
        words.append(f"{growth // unit} ({label})")
    return "/".join(words)


def _once_without(complaints, scene):
    deadline = time.monotonic() + _SETTLING_S
    while found := complaints(now := holdings(scene.cluster)):
        assert time.monotonic() < deadline, "\n".join(found)
        time.sleep(0.5)
    return now


def _leftovers(scene):
    client = scene.cluster.client
    return [
        *(f"{path} was left behind" for path in scene.disks.temporary_files()),
        *(f"the files of {hold} were left behind" for hold in client.namespace.holds() if is_job_id(hold)),
        *(f"no file will ever free chunk {orphan.chunk_id:016x}" for orphan in client.admin.orphans()),
        *_unwanted_replicas(scene),
    ]


def _unwanted_replicas(scene):
    stored = scene.disks.replicas()
    chunks = scene.cluster.client.namespace.locate_chunks(chunk_id for _, chunk_id in stored)
    for node, chunk_id in stored:
        chunk = chunks[chunk_id]
        if not chunk.replication:
            yield f"{node} keeps the deleted chunk {chunk_id:016x}"
        elif chunk.sealed and chunk.length and node not in {replica.node for replica in chunk.replicas}:
            yield f"{node} keeps a useless replica of chunk {chunk_id:016x}"


def _growth(before, now):
    found = []
    if len(now.processes) > len(before.processes):
        found += [f"{len(before.processes)} processes grew to {len(now.processes)}:", *now.processes]
    for label, use in now.daemons.items():
        first = before.daemons[label]
        spare = _CLIENTS_SPARE if label == _CLIENTS else _ETCD_SPARE if label.startswith("etcd") else _SPARE
        if any(held > earlier + more for held, earlier, more in zip(use, first, spare, strict=True)):
            found.append(f"{label} grew from {first} to {use}")
    return found


def _use(process):
    with contextlib.suppress(psutil.NoSuchProcess, psutil.AccessDenied):
        memory = process.memory_info()
        return Use(process.num_threads(), process.num_fds(), memory.rss - memory.shared)
    return Use(0, 0, 0)
