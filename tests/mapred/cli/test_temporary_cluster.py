"""`mapred run` where no cluster is set up."""

import os
import subprocess

import pytest

from tests.commands import installed, run
from tests.leftovers import processes_of
from tests.mapred.master.gate import JOBS, Gate
from tests.waiting import wait_until

RATINGS = "100,6,3.0\n122,1,3.0\n100,7,3.0\n144,10,5.0\n133,47,2.5\n122,73,4.0\n122,150,3.0\n"
JOB = """
import mapred

class MoviesRatedPerUser(mapred.Job):
    def mapper_init(self):
        print("a word from the task")

    def mapper(self, _, line):
        yield line.split(",")[0], 1

    def reducer(self, user, counts):
        yield user, sum(counts)
"""


@pytest.fixture
def scratch(tmp_path, monkeypatch):
    """The temporary folder of the commands, and of every process that they start."""
    (tmp_path / "ratings.csv").write_text(RATINGS)
    (tmp_path / "job.py").write_text(JOB)
    (tmp_path / "scratch").mkdir()
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("TMPDIR", str(tmp_path / "scratch"))
    return tmp_path / "scratch"


def left_in(scratch):
    return processes_of(scratch) + list(scratch.iterdir())


def test_local_paths_get_a_cluster_that_leaves_nothing_behind(scratch):
    done = run("mapred", "run", "job.py", "ratings.csv")
    assert done.stdout == "100\t2\n122\t3\n133\t1\n144\t1\n"
    assert "temporary" in done.stderr and "a word from the task" in done.stderr
    assert left_in(scratch) == []
    assert sorted(os.listdir()) == ["job.py", "ratings.csv", "scratch"]


def test_the_cluster_goes_even_if_the_command_is_killed(scratch, tmp_path):
    gate = Gate(None, tmp_path)
    gate.close("map")
    with subprocess.Popen(
        [installed("mapred"), "run", f"{JOBS}:WordCount", "ratings.csv", "--gate", tmp_path]
    ) as command:
        wait_until(lambda: gate.waiting("map"))
        assert left_in(scratch)
        command.kill()
    wait_until(lambda: not left_in(scratch))


@pytest.mark.parametrize("paths", [["dfs:///ratings.csv"], ["ratings.csv", "-o", "dfs:///out"]])
def test_a_path_in_the_filesystem_needs_a_real_cluster(scratch, paths):
    assert "cluster up" in run("mapred", "run", "job.py", *paths, status=1).stderr
