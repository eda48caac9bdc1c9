"""Jobs on Rackwise: from submission to published output, with the input in the filesystem."""

import contextlib
import functools
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path, PurePosixPath

import mapred
from cluster.testing import cluster_under_test
from dfs.transfer.put import put
from dfs.units import GIB
from tests.bench import digests
from tests.bench import workloads as w
from tests.bench.datasets import content_of
from tests.bench.machine import CORES
from tests.bench.measuring import Group, Step
from tests.commands import run

JOBS = Path(__file__).parent / "jobs"
_LONG_S = 3
_CLOSE = 1.05


@contextlib.contextmanager
def warm_cluster(bench, **shape):
    with cluster_under_test(**shape) as cluster:
        warm_up(bench, cluster)
        yield cluster


def warm_up(bench, cluster):
    """As the peers are, on a small input."""
    source = store(bench, cluster, "words:8")
    for job in ("WordCount", "wordcount", "sort"):
        submit(job, [source])
        remove(cluster, "/out")


def time_job(workload, interface, bench, cluster):
    job, source = workload.jobs[interface], store(bench, cluster, workload.dataset)
    act = functools.partial(submit, job, [f"{source}/{name}" for name in workload.inputs])
    if interface == w.STREAMING:
        commands = ["-mapper", w.MAPPER, "-reducer", w.REDUCER, "-numReduceTasks", CORES]
        act = functools.partial(run, "mapred", "streaming", "-input", source, "-output", "/out", *commands)
    elif interface == w.COMMAND:
        act = functools.partial(run, "mapred", "run", job_named(job), f"dfs://{source}", "-o", "dfs:///out")
    elif workload.program == "eight_jobs":
        act = functools.partial(_eight_at_once, act)
    time_ours(
        bench, act, lambda: remove(cluster, "/out"), ballast_bytes(bench, workload.program, workload.dataset)
    )
    _note_digest(bench, cluster, workload.program, workload.dataset)
    if interface == w.MRJOB_FILE and w.MRJOB in workload.peers:
        put(cluster.client, bench.datasets[workload.tenth], "/tenth")
        submit(job, ["/tenth"])
        _note_digest(bench, cluster, workload.program, workload.tenth)
        remove(cluster, "/tenth")


def time_ours(bench, act, before, writes_bytes):
    def two_agree(tries_s):
        return len(tries_s) == 2 and _LONG_S < max(tries_s) < _CLOSE * min(tries_s)

    bench.outcome.is_ours = True
    bench.time(act, before=before, writes_bytes=writes_bytes, enough=two_agree)


def store(bench, cluster, dataset):
    """Returns the dataset's folder in the filesystem. It takes the place of the one before."""
    path = f"/in/{dataset.replace(':', '-')}"
    if not cluster.client.namespace.exists(path):
        remove(cluster, "/in")
        put(cluster.client, bench.datasets[dataset], path)
    return path


def submit(job, inputs, output="/out", **options):
    job, *arguments = job.split()
    options |= {name.lstrip("-"): value for name, value in zip(arguments[::2], arguments[1::2], strict=True)}
    return mapred.run(job_named(job), [f"dfs://{one}" for one in inputs], output=f"dfs://{output}", **options)


def job_named(name):
    if name[0].isupper():
        return f"{JOBS}/native.py:{name}"
    return str(JOBS / name) if name.endswith(".py") else name


def remove(cluster, path):
    cluster.client.namespace.remove(path, recursive=True, skip_trash=True, missing_ok=True)


def output_parts(cluster):
    """A reader for each, in order."""
    files = (one.path for one in cluster.client.namespace.walk("/out") if not one.is_folder)
    return [cluster.client.open(path) for path in sorted(files) if PurePosixPath(path).name[0] not in "._"]


def ballast_bytes(bench, program, dataset):
    """Only the sorts write much."""
    if program != "sort":
        return 0
    return min(4 * sum(file.stat().st_size for file in bench.datasets[dataset].iterdir()), 8 * GIB)


def _eight_at_once(submit_to):
    with ThreadPoolExecutor(8) as pool:
        list(pool.map(submit_to, [f"/out/{index}" for index in range(8)]))


def _note_digest(bench, cluster, program, dataset):
    parts = (part.read() for part in output_parts(cluster))
    bench.outcome.digests[content_of(dataset)] = digests.of_output(program, parts)
    remove(cluster, "/out")


def _steps(workloads):
    return [
        Step(workload.name, interface, functools.partial(time_job, workload, interface))
        for workload in workloads
        for interface in workload.jobs
    ]


GROUPS = [
    Group("jobs", warm_cluster, _steps(w.HEADLINE), 200),
    Group("shapes", warm_cluster, _steps([*w.SHAPES, w.MANY_FILES, w.ONE_FILE]), 130),
]
