"""Jobs far larger than a task's memory: how time grows, and that memory does not."""

import contextlib
import functools

from cluster.plan import Role
from dfs.units import GIB, MIB
from tests.bench import compute
from tests.bench import workloads as w
from tests.bench.datasets import record_blocks
from tests.bench.digests import RECORD_BYTES, RecordAudit
from tests.bench.measuring import Group, MemoryWatch, Step, once
from tests.waiting import wait_until

SMALLER, LARGER = "sort 400 MiB", "sort 4 GiB"
TASK_MEMORY_MIB = 512
_BLOCK_BYTES = 100_000 * RECORD_BYTES
_VALUES_A_LINE = 1000


def _time_sort(dataset, bench, cluster):
    source = compute.store(bench, cluster, dataset)
    compute.time_ours(
        bench,
        lambda: compute.submit("sort", [source]),
        before=lambda: _make_room(cluster),
        writes_bytes=compute.ballast_bytes(bench, "sort", dataset),
    )
    _audit_output(cluster).require_sorted_form_of(_audit([cluster.client.open(f"{source}/data.txt")]))


def _make_room(cluster):
    """Chunks are deleted in the background, and the disk may not hold two outputs."""

    def is_tidy():
        space = cluster.client.admin.df()
        return space.used_bytes <= 3.1 * space.file_bytes + 16 * MIB

    compute.remove(cluster, "/out")
    with contextlib.suppress(AssertionError):  # The sort may fit all the same.
        wait_until(is_tidy, timeout_s=20)


def _sort_ten_gibibytes(bench, cluster):
    def stored(writer):
        for block in record_blocks(int(10 * GIB * bench.scale)):
            writer.write(block)
            yield block

    with cluster.client.create("/records") as writer:
        source = RecordAudit(stored(writer))
    with _task_memory(bench, cluster, "Sort of 10 GiB"):
        seconds = bench.time(lambda: compute.submit("sort", ["/records"]), enough=once)
    _audit_output(cluster).require_sorted_form_of(source)
    bench.read("Sort of 10 GiB, one replica; order, count and digest checked", seconds, "s")


def _reduce_one_key(bench, cluster):
    starts = range(0, int(100_000_000 * bench.scale), _VALUES_A_LINE)
    lines = b"".join(b"%d %d\n" % (start, start + _VALUES_A_LINE) for start in starts)
    cluster.client.write("/ranges", lines)
    with _task_memory(bench, cluster, "One key with 100 million values"):
        submit = functools.partial(compute.submit, "OneKey", ["/ranges"], split_size=len(lines) // 4 + 1)
        seconds = bench.time(submit, enough=once)
    values = len(starts) * _VALUES_A_LINE
    found = b"".join(part.read() for part in compute.output_parts(cluster))
    assert found == b"all\t%d\n" % (values * (values - 1) // 2), found[:100]
    bench.read("One key with 100 million values; their sum checked", seconds, "s")


@contextlib.contextmanager
def _task_memory(bench, cluster, what):
    workers = [cluster.pid(daemon.label) for daemon in cluster.daemons() if daemon.role == Role.WORKER]
    with MemoryWatch(workers, every_s=0.05) as memory:
        yield
    assert memory.biggest_bytes, "no task process was seen"
    bench.read(
        f"{what}: the biggest task process", memory.biggest_bytes / MIB, "MiB", at_most=TASK_MEMORY_MIB
    )


def _audit_output(cluster):
    return _audit(compute.output_parts(cluster))


def _audit(readers):
    return RecordAudit(
        reader.read(offset, min(_BLOCK_BYTES, reader.status.length - offset))
        for reader in readers
        for offset in range(0, reader.status.length, _BLOCK_BYTES)
    )


_SORTS = [
    Step(name, w.BATCH, functools.partial(_time_sort, dataset), limit_s=180)
    for name, dataset in ((SMALLER, "records:400"), (LARGER, "records:4096"))
]
GROUPS = [
    Group("growth", compute.warm_cluster, _SORTS, 150),
    Group("one-key", compute.warm_cluster, [Step("one key", w.RECORD, _reduce_one_key, limit_s=240)], 45),
    Group(
        "sort-10",
        functools.partial(compute.warm_cluster, replication=1),
        [Step("sort 10 GiB", w.BATCH, _sort_ten_gibibytes, limit_s=360)],
        130,
    ),
]
