"""Figures with a target of their own and no peer: appends, tiny tasks, a million files, an idle cluster."""

import contextlib
import multiprocessing
import statistics
import time

import psutil

from cluster.testing import cluster_under_test
from dfs.client import Client
from dfs.client.namespace import new_request_id
from dfs.net.rpc import RpcClient
from dfs.proto import master_pb2 as pb
from dfs.units import KIB, MIB
from tests.bench import compute
from tests.bench.measuring import Group, Step, once, private_bytes, seconds_of

_RECORD = bytes(99) + b"\n"
_WRITERS = 16
_SETTLE_S, _IDLE_S = 5, 20
_FILES_A_FOLDER = 1000


def _idle(bench, cluster):
    _job_of_one_line_maps(cluster, 1)
    time.sleep(_SETTLE_S * bench.scale)
    processes = psutil.Process().children(recursive=True)
    before_s = _cpu_seconds(processes)
    time.sleep(idle_s := _IDLE_S * bench.scale)
    used_s = sum(seconds - before_s[process] for process, seconds in _cpu_seconds(processes).items())
    bench.read(f"An idle cluster's CPU, over {idle_s:g} s", 100 * used_s / idle_s, "% of a core", at_most=2)
    sizes = [process.memory_full_info().pss for process in processes if process.is_running()]
    bench.read(f"An idle cluster's proportional set size, {len(sizes)} processes", sum(sizes) / MIB, "MiB")


def _cpu_seconds(processes):
    """From each process's CPU clock, which counts nanoseconds. /proc counts hundredths of a second."""
    found = {}
    for process in processes:
        with contextlib.suppress(OSError):
            found[process] = time.clock_gettime(~process.pid << 3 | 2)  # As clock_getcpuclockid(3) has it.
    return found


def _appends(bench, cluster):
    with cluster.client.appender("/alone") as log:
        alone_s = statistics.median(seconds_of(lambda: log.append(_RECORD)) for _ in range(500))
    bench.read("An append of 100 bytes, alone", alone_s * 1000, "ms", at_most=2)
    batches = max(int(100 * bench.scale), 1)
    with multiprocessing.get_context("spawn").Pool(_WRITERS) as writers:
        writers.map(_append_batches, [1] * _WRITERS * 4, chunksize=1)
        seconds = bench.time(lambda: writers.map(_append_batches, [batches] * _WRITERS, chunksize=1))
    records = _WRITERS * 1000 * (4 + batches * len(bench.outcome.tries_s))
    assert cluster.client.namespace.stat("/shared").length == records * len(_RECORD)
    rate = _WRITERS * batches * 1000 / seconds
    bench.read(f"Appends from {_WRITERS} processes, 1,000 to a call", rate, "a second", at_least=200_000)


def _append_batches(batches):
    with Client.connect() as client, client.appender("/shared") as log:
        for _ in range(batches):
            log.append_many([_RECORD] * 1000)


def _tiny_tasks(bench, cluster):
    tasks = int(10_000 * bench.scale)
    rate = tasks / bench.time(lambda: _job_of_one_line_maps(cluster, tasks), enough=once)
    bench.read(f"A job of {tasks:,} tiny maps", rate, "tasks a second", at_least=500)


def _job_of_one_line_maps(cluster, tasks):
    cluster.client.write("/lines", b"one word\n" * tasks, overwrite=True)
    status = compute.submit("wordcount", ["/lines"], overwrite=True, split_size=9)
    assert sum(status.locality.values()) == tasks


def _many_files(bench, cluster):
    folders = max(int(1_000_000 * bench.scale) // _FILES_A_FOLDER, 1)
    files = folders * _FILES_A_FOLDER
    master, caller = psutil.Process(cluster.pid("dfs-master")), master_caller(cluster)
    _claim_files(cluster.client, caller, "/first")
    before_bytes = private_bytes(master)
    for folder in range(folders):
        _claim_files(cluster.client, caller, f"/many/{folder}")
    heap_bytes = (private_bytes(master) - before_bytes) / files
    bench.read(f"The master's heap with {files:,} files and chunks", heap_bytes, "bytes a chunk", at_most=300)
    (chunk,) = cluster.client.namespace.locate("/many/0/0").chunks.values()
    assert len(chunk.replicas) == 3

    def restart():
        cluster.kill("dfs-master")
        cluster.start("dfs-master")
        cluster.client.namespace.stat("/many/0/0")

    bench.read("That master killed, started and answering", bench.time(restart), "s", at_most=2)


def _claim_files(client, caller, folder):
    """Tells the master what an upload of a chunk for each file would. The bytes are never sent."""
    with client.hold() as hold:
        request = pb.AllocateRequest(request_id=new_request_id(), hold=hold.keeping(), count=_FILES_A_FOLDER)
        mutations = []
        for name, chunk in enumerate(caller.call("AllocateChunks", request, pb.ChunkLocations).chunks):
            nodes = [replica.node for replica in chunk.replicas]
            extents = [{"chunk_id": chunk.chunk_id, "length": 1}]
            mutations += [
                pb.Mutation(finish_chunk={"chunk_id": chunk.chunk_id, "length": 1, "nodes": nodes}),
                pb.Mutation(create_file={"path": f"{folder}/{name}", "extents": extents}),
            ]
        client.namespace.commit(mutations)


def master_caller(cluster):
    service = pb.DESCRIPTOR.services_by_name["Master"]
    return RpcClient(cluster.settings, cluster.settings.dfs_masters, service, "the master")


_OURS = "Rackwise"
GROUPS = [
    Group(
        "limits",
        lambda _: cluster_under_test(),
        [
            Step("idle", _OURS, _idle),
            Step("appends", _OURS, _appends),
            Step("tiny tasks", _OURS, _tiny_tasks),
        ],
        70,
    ),
    Group(
        "million",
        lambda _: cluster_under_test(jobs=False, chunk_size=KIB),
        [Step("a million files", _OURS, _many_files, limit_s=300)],
        100,
    ),
]
