"""Figures with a target of their own and no peer: appends, tiny tasks, a million files, an idle cluster."""

import multiprocessing
import statistics
import time

from cluster.testing import cluster_under_test
from dfs.client import Client
from dfs.proto import master_pb2 as pb
from mapred import run
from tests.leftovers import processes_of

_RECORD = bytes(99) + b"\n"
_WRITERS = 16
_IDLE_S = 20


def take_readings(bench, shape):
    readings = {"idle": _idle, "appends": _appends, "tiny tasks": _tiny_tasks, "a million files": _many_files}
    if wanted := [take for name, take in readings.items() if bench.wanted(name, "Rackwise")]:
        with cluster_under_test(**shape) as cluster:
            for take in wanted:
                take(bench, cluster)


def _idle(bench, cluster):
    _job_of_one_line_maps(cluster, 1)
    time.sleep(_IDLE_S / 2 * bench.scale)
    processes = processes_of(cluster.home)

    def cpu_s():
        return sum(sum(process.cpu_times()[:2]) for process in processes)

    before_s = cpu_s()
    time.sleep(idle_s := _IDLE_S * bench.scale)
    bench.read("Idle cluster, CPU", 100 * (cpu_s() - before_s) / idle_s, "% of a core", at_most=2)
    memory_bytes = sum(process.memory_full_info().pss for process in processes)
    bench.read(
        f"Idle cluster, proportional set size of {len(processes)} processes", memory_bytes >> 20, "MiB"
    )


def _appends(bench, cluster):
    with cluster.client.appender("/alone") as log:
        alone_s = statistics.median(_seconds(lambda: log.append(_RECORD)) for _ in range(500))
    bench.read("An append of 100 bytes, alone", alone_s * 1000, "ms", at_most=2)
    batches = max(int(100 * bench.scale), 1)
    with multiprocessing.get_context("spawn").Pool(_WRITERS) as writers:
        writers.map(_append_batches, [1] * _WRITERS * 4, chunksize=1)
        seconds = _median(bench, lambda: writers.map(_append_batches, [batches] * _WRITERS, chunksize=1))
    rate = _WRITERS * batches * 1000 / seconds
    bench.read(f"Appends from {_WRITERS} processes, 1,000 to a call", rate, "a second", at_least=200_000)


def _append_batches(batches):
    with Client.connect() as client, client.appender("/shared") as log:
        for _ in range(batches):
            log.append_many([_RECORD] * 1000)


def _tiny_tasks(bench, cluster):
    tasks = int(10_000 * bench.scale)
    rate = tasks / _median(bench, lambda: _job_of_one_line_maps(cluster, tasks))
    bench.read(f"A job of {tasks:,} tiny maps", rate, "tasks a second", at_least=500)


def _job_of_one_line_maps(cluster, tasks):
    cluster.client.write("/lines", b"one word\n" * tasks, overwrite=True)
    status = run("wordcount", "dfs:///lines", output="dfs:///counts", overwrite=True, split_size=9)
    assert sum(status.locality.values()) == tasks


def _many_files(bench, cluster):
    files, namespace = int(1_000_000 * bench.scale), cluster.client.namespace
    namespace.commit_each(pb.Mutation(create_file={"path": f"/many/{n // 1000}/{n}"}) for n in range(files))

    def restart():
        cluster.kill("dfs-master")
        cluster.start("dfs-master")
        namespace.stat("/many/0/0")

    bench.read(
        f"Master killed, started and answering, {files:,} files", _median(bench, restart), "s", at_most=2
    )


def _median(bench, act):
    return statistics.median(_seconds(act) for _ in range(bench.repeats))


def _seconds(act):
    started = time.perf_counter()
    act()
    return time.perf_counter() - started
