"""Times the job workloads on Rackwise and on each peer in turn, and checks that their results agree."""

import contextlib
import functools
import os
import shutil
import subprocess
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import xxhash

import mapred
from cluster.testing import cluster_under_test
from dfs.transfer.get import get
from dfs.transfer.put import put
from tests.bench import workloads as w
from tests.bench.measuring import Figure, Target
from tests.bench.peers import engines
from tests.commands import run

JOBS = Path(__file__).parent / "jobs"
COLD = "7 lines, whole command from cold"
MAPPER, REDUCER = r"tr ' ' '\n'", "uniq -c"
TARGETS = [
    *(target for workload in w.WORKLOADS for target in workload.targets),
    Target(COLD, w.RECORD, (w.FRAME,), 4),
    *(Target(name, w.BATCH, (against,), goal) for name, _, _, _, against, goal in w.SCALING),
]


def time_jobs(bench, shape):
    with cluster_under_test(**shape) as cluster:
        ours = OnRackwise(bench, cluster.client)
        for workload in w.WORKLOADS:
            for interface in workload.jobs:
                ours.time_workload(workload, interface)
        for name, example, dataset, other_dataset, against, _ in w.SCALING:
            for system, source in ((w.BATCH, dataset), (against, other_dataset)):
                ours.time(name, system, source, functools.partial(ours.submit, example))
    for peer in (w.RDD, w.FRAME, w.HADOOP, w.DASK, w.DUCKDB):
        with bench.unless_missing(peer):
            _time_engine(bench, peer)
    for workload in w.WORKLOADS:
        with bench.unless_missing(w.MRJOB):
            _time_mrjob(bench, workload)
        _time_pipeline(bench, workload)
    _time_cold_starts(bench)


class OnRackwise:
    """From submission to published output, with the input in the filesystem."""

    def __init__(self, bench, client):
        self._bench = bench
        self._client = client
        self._stored = None

    def time_workload(self, workload, interface):
        submit = functools.partial(self.submit, workload.jobs[interface], inputs=workload.inputs)
        if interface == w.STREAMING:
            submit = self._stream
        if workload.program == "eight_jobs":
            submit = functools.partial(self._eight_at_once, submit)
        if self.time(workload.name, interface, workload.dataset, submit):
            get(self._client, "/out", _fresh_output(self._bench))
            _check(self._bench, workload, interface)

    def time(self, name, system, dataset, submit):
        if not self._bench.wanted(name, system):
            return False
        if dataset != self._stored:
            self._remove("/in")
            put(self._client, self._bench.datasets[dataset], "/in")
            self._stored = dataset
        return self._bench.time(
            name,
            system,
            submit,
            before=lambda: self._remove("/out"),
            writes_bytes=_ballast(self._bench, name, dataset),
        )

    def submit(self, job, output="dfs:///out", inputs=("",)):
        job, *arguments = job.split()
        if job[0].isupper():
            job = f"{JOBS}/native.py:{job}"
        elif job.endswith(".py"):
            job = str(JOBS / job)
        options = {
            name.lstrip("-"): value for name, value in zip(arguments[::2], arguments[1::2], strict=True)
        }
        mapred.run(job, *(f"dfs:///in/{name}" for name in inputs), output=output, **options)

    def _stream(self):
        commands = ["-mapper", MAPPER, "-reducer", REDUCER, "-numReduceTasks", len(os.sched_getaffinity(0))]
        run("mapred", "streaming", "-input", "/in", "-output", "/out", *commands)

    def _eight_at_once(self, submit):
        with ThreadPoolExecutor(8) as pool:
            list(pool.map(submit, [f"dfs:///out/{index}" for index in range(8)]))

    def _remove(self, path):
        self._client.namespace.remove(path, recursive=True, skip_trash=True, missing_ok=True)


def _time_engine(bench, peer):
    workloads = [one for one in w.WORKLOADS if peer in one.peers and bench.wanted(one.name, peer)]
    if not workloads:
        return
    with engines.running(engines.command_of(peer, bench.peers_python, bench.scratch), bench.scratch) as ask:
        for program, dataset in (("wordcount", "words:8"), ("sort", "records:8"))[
            : 1 if peer == w.RDD else 2
        ]:
            ask(program, bench.datasets[dataset], _fresh_output(bench))
        for workload in workloads:
            request = (workload.program, bench.datasets[workload.dataset], _fresh_output(bench))
            _time_peer(bench, workload, peer, functools.partial(ask, *request))
            _check(bench, workload, peer)


def _time_mrjob(bench, workload):
    if w.MRJOB not in workload.peers or not bench.wanted(workload.name, w.MRJOB):
        return
    engines.package_folder(bench.peers_python, "mrjob")
    kind, mebibytes = workload.dataset.split(":")
    tenth = bench.datasets[f"{kind}:{int(mebibytes) / 10}"]
    local = [
        "--no-conf",
        "-q",
        "-r",
        "local",
        f"--num-cores={len(os.sched_getaffinity(0))}",
        "--no-bootstrap-mrjob",
    ]
    command = [
        bench.peers_python,
        JOBS / workload.jobs[w.MRJOB_FILE],
        *local,
        tenth,
        "-o",
        _fresh_output(bench),
    ]
    _time_peer(bench, workload, w.MRJOB, lambda: subprocess.run(command, check=True, cwd=bench.scratch))
    figure = bench.figures[workload.name, w.MRJOB]
    bench.figures[workload.name, w.MRJOB] = Figure(10 * figure.seconds, figure.peak_bytes)
    bench.check(f"a tenth of {workload.name}", w.MRJOB, _digest(bench, workload))
    mapred.run(str(JOBS / workload.jobs[w.MRJOB_FILE]), str(tenth), output=str(_fresh_output(bench)))
    bench.check(f"a tenth of {workload.name}", w.MRJOB_FILE, _digest(bench, workload))


def _time_pipeline(bench, workload):
    if w.PIPELINE in workload.peers and bench.wanted(workload.name, w.PIPELINE):
        script = f'mkdir "$2"; cat "$1"/* | {MAPPER} | LC_ALL=C sort -S 4G | {REDUCER} > "$2/part"'
        command = ["sh", "-c", script, "sh", bench.datasets[workload.dataset], _fresh_output(bench)]
        _time_peer(bench, workload, w.PIPELINE, lambda: subprocess.run(command, check=True))
        _check(bench, workload, w.PIPELINE)


def _time_cold_starts(bench):
    source = bench.datasets["seven-lines"]
    bench.time(COLD, w.RECORD, lambda: run("mapred", "run", f"{JOBS}/native.py:Ratings", source))
    with bench.unless_missing(w.FRAME):
        command = engines.command_of(w.FRAME, bench.peers_python, bench.scratch)

        def on_spark():
            with engines.running(command, bench.scratch) as ask:
                ask("ratings", source, _fresh_output(bench))

        bench.time(COLD, w.FRAME, on_spark)


def _time_peer(bench, workload, peer, act):
    ballast = _ballast(bench, workload.name, workload.dataset)
    bench.time(workload.name, peer, act, before=lambda: _fresh_output(bench), writes_bytes=ballast)


def _ballast(bench, name, dataset):
    """Only the sorts write much."""
    length_bytes = sum(file.stat().st_size for file in bench.datasets[dataset].iterdir())
    return min(4 * length_bytes, 8 << 30) if name.startswith("sort") else 0


def _fresh_output(bench):
    with contextlib.suppress(FileNotFoundError):
        shutil.rmtree(bench.scratch / "output")
    return bench.scratch / "output"


def _check(bench, workload, system):
    bench.check(workload.name, system, _digest(bench, workload))


def _digest(bench, workload):
    """Of the lines in order for a sort; otherwise of their set, whatever their quoting and spacing."""
    parts = sorted(file for file in (bench.scratch / "output").rglob("[!._]*") if file.is_file())
    assert parts, f"{workload.name} wrote nothing"
    if workload.program == "sort":
        digest = xxhash.xxh3_64()
        for part in parts:
            digest.update(part.read_bytes())
        return digest.intdigest()
    rows = (line.replace(b'"', b"").split() for part in parts for line in part.read_bytes().splitlines())
    if workload.program == "mean":
        rows = ([movie, b"%.9f" % float(mean)] for movie, mean in rows)
    return sum(xxhash.xxh3_64_intdigest(b"".join(row)) for row in rows)
