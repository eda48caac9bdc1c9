"""The test's side of `gated_jobs`, and what it expects of them."""

import random
from collections import Counter
from pathlib import Path

from mapred.layout import is_job_id
from tests.waiting import wait_until

JOBS = Path(__file__).with_name("gated_jobs.py")
_random = random.Random(4)
LINES = [" ".join(f"w{_random.randrange(300)}" for _ in range(6)) for _ in range(2000)]
TEXT = "".join(f"{line}\n" for line in LINES).encode()
COUNTS = Counter(TEXT.decode().split())
MAPS = 8
REDUCES = 3

# The output and counters of an undisturbed run.
EXPECTED = {
    "WordCount": (
        "".join(f"{word}\t{count}\n" for word, count in sorted(COUNTS.items())).encode(),
        {"input": {"lines": len(LINES)}, "output": {"words": len(COUNTS)}},
    ),
    "Sort": (
        "".join(f"{line}\n" for line in sorted(LINES)).encode(),
        {"input": {"lines": len(LINES)}, "output": {"lines": len(LINES)}},
    ),
}


class Gate:
    def __init__(self, cluster, folder):
        self.output = f"/output/{folder.name}"
        self._cluster = cluster
        self._folder = folder

    def close(self, point, *, passing=0):
        for number in range(passing):
            (self._folder / f"{point}.pass.{number}").touch()
        (self._folder / point).touch()

    def open(self, point):
        (self._folder / point).unlink()

    def waiting(self, point):
        return len(self.waiters(point))

    def waiters(self, point):
        """Their process ids."""
        return [int(path.suffix[1:]) for path in self._folder.glob(f"{point}.waiting.*")]

    def submit(self, name, source="/text", **options):
        options = {"reducers": REDUCES, "split_size": -(-len(TEXT) // MAPS), **options}
        return self._cluster.submit(
            f"{JOBS}:{name}",
            f"dfs://{source}",
            output=f"dfs://{self.output}",
            gate=str(self._folder),
            **options,
        )

    def submit_and_hold(self, name, point, *, passing, **options):
        """Returns once `passing` tasks of the point's phase are done, and the rest are at the gate."""
        self.close(point, passing=passing)
        job = self.submit(name, **options)
        total, phase = (MAPS, "map") if point == "map" else (REDUCES, "reduce")
        job.wait_for(phase)
        wait_until(lambda: self.waiting(point) >= total - passing)
        wait_until(lambda: len(attempts(job, phase, "succeeded")) == passing)
        return job

    def result(self):
        return read_output(self._cluster, self.output)

    def check(self, name, job):
        """Waits for the job, compares it with an undisturbed run, and returns its status."""
        status = job.wait(timeout_s=120)
        assert (self.result(), status.counters) == EXPECTED[name]
        return status


def attempts(job, phase, outcome):
    return [each for each in job.attempts() if (each.phase, each.outcome) == (phase, outcome)]


def read_output(cluster, folder):
    client = cluster.client
    marker, *parts = (file.path for file in client.namespace.listdir(folder) if not file.is_folder)
    assert marker == f"{folder}/_SUCCESS"
    return b"".join(client.open(part).read() for part in parts)


def leftovers(cluster):
    """Of any job: holds in the filesystem, and files on the workers."""
    holds = [name for name in cluster.client.namespace.holds() if is_job_id(name)]
    return holds + [
        path
        for path in worker_folders(cluster, "*") + worker_folders(cluster, "jobs/*")
        if path.name != "jobs"
    ]


def worker_folders(cluster, pattern):
    workers = [daemon for daemon in cluster.daemons() if daemon.role == "mapred.worker"]
    return [path for worker in workers for path in (worker.data_dir / "tasks").glob(pattern)]
