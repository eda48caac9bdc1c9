"""What a cluster at rest holds, to compare before and after a campaign."""

import contextlib
from dataclasses import dataclass

import psutil

from tests.leftovers import processes_of
from tests.waiting import wait_until

# Pools of connections and threads fill with use, up to their bounds.
_SPARE_DESCRIPTORS = 300
_SPARE_BYTES = 250 << 20


@dataclass(frozen=True)
class Holdings:
    processes: int
    most_descriptors: int
    most_resident_bytes: int


def holdings(cluster):
    descriptors, resident = [0], [0]
    processes = processes_of(cluster.home)
    for process in processes:
        with contextlib.suppress(psutil.NoSuchProcess):
            descriptors.append(process.num_fds())
            resident.append(process.memory_info().rss)
    return Holdings(len(processes), max(descriptors), max(resident))


def check_no_growth(cluster, before):
    def temporary_files():
        patterns = ("*/worker/tasks/**/*", "*/disk-*/replicas/*.new")
        return [path for pattern in patterns for path in cluster.layout.root.glob(pattern) if path.is_file()]

    def grown():
        now = holdings(cluster)
        return temporary_files() or (
            (
                now.processes > before.processes
                or now.most_descriptors > before.most_descriptors + _SPARE_DESCRIPTORS
                or now.most_resident_bytes > before.most_resident_bytes + _SPARE_BYTES
            )
            and f"{before} grew to {now}"
        )

    with contextlib.suppress(AssertionError):
        wait_until(lambda: not grown())
    assert not (growth := grown()), growth
