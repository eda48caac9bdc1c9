"""The job workloads on the compute peers, which read and write local files."""

import contextlib
import functools
import os
import shutil
import subprocess
from pathlib import Path

from tests.bench import digests
from tests.bench import workloads as w
from tests.bench.compute import JOBS, ballast_bytes, job_named
from tests.bench.datasets import content_of
from tests.bench.machine import CORES
from tests.bench.measuring import Group, Step
from tests.bench.peers import engines
from tests.commands import run

_LONG_S = 2
_FAR_BEHIND = 1.4
_WARM_UPS = {"wordcount": "words:8", "ratings": "ratings:8", "sort": "records:8"}


@contextlib.contextmanager
def _warm_engine(peer, bench):
    with engines.running(engines.command_of(peer, bench.peers_python, bench.scratch), bench.scratch) as ask:
        for program, dataset in _WARM_UPS.items():
            if (peer, program) != (w.RDD, "sort"):
                ask(program, bench.datasets[dataset], _fresh_output(bench))
        yield ask


@contextlib.contextmanager
def _mrjob(bench):
    engines.package_folder(bench.peers_python, "mrjob")
    local = ["--no-conf", "-q", "-r", "local", f"--num-cores={CORES}", "--no-bootstrap-mrjob"]
    environment = os.environ | {"PYTHONPATH": str(Path(__file__).parents[1] / "for_mrjob")}
    files = {
        workload.program: workload.jobs.get(w.MRJOB_FILE) for workload in (w.WORD_COUNT, w.RATINGS, w.MEAN)
    }

    def ask(program, source, output):
        command = [bench.peers_python, JOBS / files[program], *local, source, "-o", output]
        subprocess.run(command, check=True, cwd=bench.scratch, env=environment)

    yield ask


@contextlib.contextmanager
def _pipeline(_bench):
    sort = f"LC_ALL=C sort -S 4G --parallel={CORES}"
    script = f'mkdir "$2"; cat "$1"/* | {w.MAPPER} | {sort} | {w.REDUCER} > "$2/part"'
    yield lambda _, source, output: subprocess.run(["sh", "-c", script, "sh", source, output], check=True)


def _time_peer(workload, peer, bench, ask):
    dataset = workload.tenth if peer == w.MRJOB else workload.dataset
    source = bench.datasets[dataset]
    _bring_into_cache(source)
    bench.time(
        functools.partial(ask, workload.program, source, _fresh_output(bench)),
        before=lambda: _fresh_output(bench),
        writes_bytes=ballast_bytes(bench, workload.program, dataset),
        enough=functools.partial(_is_settled, workload, peer, bench.results),
    )
    if peer == w.MRJOB:
        bench.outcome.tries_s = [10 * seconds for seconds in bench.outcome.tries_s]
    bench.outcome.digests[content_of(dataset)] = _digest(bench, workload.program)


def _is_settled(workload, peer, results, tries_s):
    """Whether a slow peer's remaining tries can be spared. Neither rule can flatter Rackwise at a target."""
    if min(tries_s) < _LONG_S or peer in (w.FRAME, w.DUCKDB):
        return False
    # Only the fastest engine counts against a batch job.
    fastest_s = results.seconds(workload.name, w.FRAME)
    only_batch = peer == w.DASK or (peer == w.HADOOP and w.RECORD not in workload.jobs)
    if only_batch and fastest_s and min(tries_s) > _FAR_BEHIND * fastest_s:
        return True
    return len(tries_s) == 2


def _time_our_cold_start(bench, _session):
    source, output = bench.datasets[w.WARM.dataset], _fresh_output(bench)
    bench.time(
        lambda: run("mapred", "run", job_named("Ratings"), source, "-o", output),
        before=lambda: _fresh_output(bench),
    )
    bench.outcome.digests[w.WARM.dataset] = _digest(bench, w.WARM.program)


def _time_cold_start(bench, command):
    source, output = bench.datasets[w.WARM.dataset], _fresh_output(bench)

    def start_and_ask():
        with engines.running(command, bench.scratch) as ask:
            ask(w.WARM.program, source, output)

    bench.time(start_and_ask, before=lambda: _fresh_output(bench))
    bench.outcome.digests[w.WARM.dataset] = _digest(bench, w.WARM.program)


def _bring_into_cache(folder):
    for path in folder.glob("*.*"):
        with path.open("rb") as file:
            while file.read(1 << 20):
                pass


def _fresh_output(bench):
    with contextlib.suppress(FileNotFoundError):
        shutil.rmtree(bench.scratch / "output")
    return bench.scratch / "output"


def _digest(bench, program):
    parts = sorted(file for file in (bench.scratch / "output").rglob("[!._]*") if file.is_file())
    digest = digests.of_output(program, (part.read_bytes() for part in parts))
    _fresh_output(bench)  # Before the kernel writes it out, during the next step.
    return digest


def _group(name, peer, expected_s, session=None):
    steps = [
        Step(workload.name, peer, functools.partial(_time_peer, workload, peer), limit_s=120)
        for workload in (*w.HEADLINE, *w.SHAPES)
        if peer in workload.peers
    ]
    return Group(name, session or functools.partial(_warm_engine, peer), steps, expected_s)


def _cold_group(name, peer):
    def session(bench):
        return contextlib.nullcontext(engines.command_of(peer, bench.peers_python, bench.scratch))

    return Group(name, session, [Step(w.COLD, peer, _time_cold_start)], 25)


GROUPS = [
    _group("spark-frame", w.FRAME, 120),
    _group("duckdb", w.DUCKDB, 40),
    _group("polars", w.POLARS, 30),
    _group("pipeline", w.PIPELINE, 10, _pipeline),
    Group("cold", contextlib.nullcontext, [Step(w.COLD, w.RECORD, _time_our_cold_start)], 10),
    _cold_group("cold-spark", w.FRAME),
    _cold_group("cold-hadoop", w.HADOOP),
    _group("hadoop", w.HADOOP, 170),
    _group("spark-rdd", w.RDD, 340),
    _group("dask", w.DASK, 85),
    _group("mrjob", w.MRJOB, 70, _mrjob),
]
