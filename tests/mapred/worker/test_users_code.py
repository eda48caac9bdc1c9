"""Whatever a job's code does, its attempt ends with a clear cause, the worker lives, and nothing is left."""

import dataclasses
import os
from pathlib import Path

import psutil
import pytest

from cluster.testing import cluster_under_test
from dfs.errors import Unauthorized
from dfs.net.bulk import connect
from dfs.settings import Credentials
from mapred.client import JobClient, JobFailed
from mapred.master.ledger import ATTEMPT_LOG_BYTES
from tests.mapred.master.gate import leftovers
from tests.waiting import wait_until

JOBS = Path(__file__).with_name("unruly_jobs.py")
ONE_TRY = {"rackwise.task.tries": 1}


@pytest.fixture(scope="module")
def cluster(with_pandas):
    with cluster_under_test(racks=1, nodes_per_rack=1, replication=1, slots=2) as cluster:
        cluster.client.write("/one", b"good\nbad\ngood\n")
        cluster.client.write("/two", b"good\nbad 1\ngood\nbad 2\n")
        yield cluster


class Trial:
    def __init__(self, cluster, folder):
        self.output = f"/output/{folder.name}"
        self._cluster = cluster
        self._folder = folder

    def submit(self, misdeed, source="/one", **options):
        output, notes = f"dfs://{self.output}", str(self._folder)
        return self._cluster.submit(
            JOBS, f"dfs://{source}", output=output, misdeed=misdeed, notes=notes, **options
        )

    def failure(self, misdeed, **options):
        with pytest.raises(JobFailed) as failure:
            self.submit(misdeed, **options).wait(60)
        assert not self._cluster.client.namespace.exists(self.output)
        return failure.value.status

    def read(self, name):
        return self._cluster.client.open(f"{self.output}/{name}").read()

    def pids(self):
        return list(map(int, os.listdir(self._folder)))

    def survivors(self):
        return list(filter(psutil.pid_exists, self.pids()))


@pytest.fixture
def trial(cluster, tmp_path):
    trial = Trial(cluster, tmp_path)
    yield trial
    assert trial.pids()
    wait_until(lambda: not trial.survivors() and not leftovers(cluster))
    assert cluster.pid("node-0-0.worker")


def test_an_exception_is_tried_four_times_and_shown_with_the_users_traceback_and_the_record(trial):
    status = trial.failure("divide")
    assert status.attempts["failed"] == 4
    assert "map 0 failed 4 times, last on node-0-0" in status.error
    assert "return 1 / 0" in status.error and "ZeroDivisionError" in status.error
    assert "dfs:///one, line 2 (byte 5)" in status.error
    assert "mapred/task" not in status.error


def test_a_passing_failure_is_retried_in_a_fresh_process(trial):
    assert trial.submit("fail_twice").wait(60).attempts["failed"] == 2
    assert trial.read("part-00000") == b"bad\t1\ngood\t2\n"
    assert len(trial.pids()) == 3


@pytest.mark.parametrize(
    ("misdeed", "settings", "told"),
    [
        (
            "hang",
            {"rackwise.task.timeout": "1s"},
            ["no progress for 1 s", "rackwise.task.timeout", "in hang"],
        ),
        ("leak", {"rackwise.task.memory_limit": "150MiB"}, ["more than 150.0 MiB", "memory_limit"]),
        ("leak_in_a_child", {"rackwise.task.memory_limit": "150MiB"}, ["more than 150.0 MiB"]),
        ("segfault", {}, ["signal 11 (Segmentation fault)", "in segfault"]),
        ("leave_children_and_crash", {}, ["Segmentation fault"]),
        ("fill_the_disk", {}, ["node-0-0 is down to its reserve"]),
        ("exit", {}, ["called exit()"]),
        ("vanish", {}, ["exited with status 0", "last words"]),
    ],
)
def test_the_cause_is_named(trial, misdeed, settings, told):
    error = trial.failure(misdeed, settings=ONE_TRY | settings).error
    assert [words for words in told if words not in error] == [], error
    assert "mapred/task/" not in error and "forkserver" not in error


def test_a_slow_task_that_shows_signs_of_life_is_left_alone(trial):
    job = trial.submit("dawdle", settings={"rackwise.task.timeout": "1s", **ONE_TRY})
    job.wait(60)
    assert job.attempts()[0].status == "still here"


def test_a_pool_of_processes_can_call_the_jobs_functions(trial):
    assert trial.submit("use_a_pool", settings=ONE_TRY).wait(60).counters["pool"] == {"sum": 13}


def test_children_and_litter_go_when_the_job_ends(trial):
    trial.submit("leave_children").wait(60)
    assert len(trial.pids()) == 3


def test_killing_the_job_kills_its_children(trial):
    job = trial.submit("leave_children_and_hang")
    wait_until(lambda: len(trial.survivors()) == 3)
    assert job.kill().state == "killed"


def test_nothing_is_left_when_the_worker_itself_is_killed(cluster, trial):
    job = trial.submit("leave_children_and_hang")
    wait_until(lambda: len(trial.survivors()) == 3)
    worker = psutil.Process(cluster.pid("node-0-0.worker"))
    family = worker.children(recursive=True)
    worker.kill()

    wait_until(lambda: not trial.survivors() and not any(map(is_alive, family)))
    assert wait_until(lambda: job.status().notes) == [
        "waiting for a worker; `cluster status` shows what is down"
    ]
    job.kill()
    cluster.start("node-0-0.worker")


def is_alive(process):
    try:
        return process.status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False


def test_the_worker_outlives_its_fork_server(trial):
    assert trial.submit("kill_the_fork_server").wait(60).attempts["failed"] == 1


def test_the_fork_server_has_one_thread(cluster, trial):
    """With two, its tasks die before the worker can see that it has, and the retry goes to it."""
    trial.submit("draw").wait(60)
    (server,) = psutil.Process(cluster.pid("node-0-0.worker")).children()
    assert server.num_threads() == 1


def test_a_log_keeps_its_end_and_says_how_much_is_left_out(trial):
    job = trial.submit("flood")
    job.wait(60)
    attempt = job.attempts(with_logs=True)[0]
    assert len(attempt.log) == ATTEMPT_LOG_BYTES
    assert len(attempt.log) + attempt.log_dropped_bytes == sum(len(f"{n} \n") + 100 for n in range(20_000))
    assert "MiB left out]" in job.logs() and "\n19999 xxx" in job.logs()


@pytest.mark.parametrize("misdeed", ["divide", "segfault"])
def test_bad_records_are_skipped_counted_and_saved(cluster, trial, misdeed):
    status = trial.submit(misdeed, "/two", skip_bad_records=2).wait(60)
    assert trial.read("part-00000") == b"good\t2\n"
    assert status.attempts["failed"] == 0
    assert any("bad records skipped: 2" in note for note in status.notes)
    (saved,) = cluster.client.namespace.listdir(f"{trial.output}/_skipped")
    content = cluster.client.open(saved.path).read()
    assert b"bad 1" in content and b"bad 2" in content


@pytest.mark.parametrize(
    ("misdeed", "told"), [("divide", "--skip-bad-records"), ("segfault", "Segmentation")]
)
def test_the_limit_on_bad_records_is_for_the_whole_job(trial, misdeed, told):
    assert told in trial.failure(misdeed, source="/two", skip_bad_records=1, split_size=11).error


def test_a_task_has_neither_grpc_nor_the_secret_in_its_environment(cluster, trial):
    job = trial.submit("look_around")
    job.wait(60)
    assert "\nFalse {" in job.logs()
    assert cluster.settings.credentials.secret not in job.logs()


def test_both_ports_refuse_a_wrong_secret(cluster):
    stranger = Credentials("wrong")
    (worker,) = JobClient(cluster.settings).describe().workers
    with pytest.raises(Unauthorized):
        connect(worker.address, stranger)
    with pytest.raises(Unauthorized):
        JobClient(dataclasses.replace(cluster.settings, credentials=stranger)).jobs()


def test_task_processes_do_not_inherit_the_same_random_numbers_from_numpy(trial):
    first, second = (trial.submit("draw", overwrite=True).wait(60).counters["drawn"] for _ in range(2))
    assert first != second
