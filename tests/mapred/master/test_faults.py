"""Jobs on real processes, with a fault at a chosen point. The cluster is mended after each."""

import os
import signal
import subprocess
import sys
from collections import Counter
from pathlib import Path

import pytest

from cluster.testing import cluster_under_test
from dfs.errors import Fenced
from mapred.client import JobClient, JobFailed
from mapred.layout import JobFolder
from mapred.master import journal
from mapred.master.leadership import LEASE_NAME
from tests.mapred.master.gate import (
    COUNTS,
    LINES,
    MAPS,
    REDUCES,
    TEXT,
    Gate,
    attempts,
    leftovers,
    worker_folders,
)
from tests.waiting import wait_until

both_jobs = pytest.mark.parametrize("name", ["WordCount", "Sort"])
NO_BACKUPS = {"settings": {"rackwise.backups": "off"}}


@pytest.fixture(scope="module")
def cluster():
    with cluster_under_test(racks=3, nodes_per_rack=1, slots=3, repair_delay=600) as cluster:
        cluster.client.write("/text", TEXT)
        yield cluster


@pytest.fixture
def gate(cluster, tmp_path):
    yield Gate(cluster, tmp_path)
    cluster.up()
    cluster.wait_healthy()
    wait_until(lambda: not leftovers(cluster))


def journalled(cluster, job):
    return len(journal.decode(cluster.client.open(JobFolder(job.id).journal).read()))


def a_running(job, phase):
    return attempts(job, phase, "running")[0]


@both_jobs
@pytest.mark.parametrize(("point", "passing"), [("map", 3), ("shuffle", 0), ("reduce", 1)])
def test_losing_a_rack_changes_neither_output_nor_counters(cluster, gate, name, point, passing):
    job = gate.submit_and_hold(name, point, passing=passing, **NO_BACKUPS)
    finished_reduces = attempts(job, "reduce", "succeeded")
    cluster.kill(a_running(job, "map" if point == "map" else "reduce").rack)
    gate.open(point)

    status = gate.check(name, job)
    assert status.attempts["lost"] > 0
    assert status.attempts["failed"] == 0
    assert [note for note in status.notes if note.startswith("a file of the job got 2 of 3 copies")]
    assert "ReducedDurability" not in job.logs()
    for finished in finished_reduces:
        assert [
            each.id for each in job.attempts() if (each.phase, each.task) == ("reduce", finished.task)
        ] == [finished.id]


def test_a_paused_node_is_worked_around_and_its_late_attempts_do_not_count(cluster, gate, tmp_path_factory):
    gates = {"WordCount": gate, "Sort": Gate(cluster, tmp_path_factory.mktemp("sort"))}
    jobs = {name: each.submit_and_hold(name, "reduce", passing=0) for name, each in gates.items()}
    (node, *_) = set.intersection(
        *({a.node for a in attempts(job, "reduce", "running")} for job in jobs.values())
    )
    cluster.pause(node)
    try:
        for each in gates.values():
            each.open("reduce")
        for name, job in jobs.items():
            status = gates[name].check(name, job)
            assert status.attempts["backup"] + status.attempts["lost"] > 0
        master = JobClient(cluster.settings)
        wait_until(lambda: node not in [worker.name for worker in master.describe().workers])
    finally:
        cluster.resume(node)
    # The paused reducers wake up just before their commit (J5).
    cluster.wait_healthy()
    wait_until(lambda: not leftovers(cluster))
    for name, job in jobs.items():
        gates[name].check(name, job)


def test_a_straggler_is_backed_up_and_then_killed(gate):
    gate.close("map")
    job = gate.submit("WordCount")
    wait_until(lambda: gate.waiting("map") == MAPS)
    stuck = gate.waiters("map")[0]
    os.kill(stuck, signal.SIGSTOP)
    gate.open("map")

    assert gate.check("WordCount", job).attempts["backup"] >= 1
    assert attempts(job, "map", "killed")
    wait_until(lambda: not os.path.exists(f"/proc/{stuck}"))


@both_jobs
@pytest.mark.parametrize(("point", "passing"), [("map", 5), ("reduce", 1)])
def test_a_restarted_job_master_keeps_the_finished_tasks(cluster, gate, name, point, passing):
    job = gate.submit_and_hold(name, point, passing=passing, **NO_BACKUPS)
    finished = passing if point == "map" else MAPS + passing
    plans = 1 if point == "map" else 2
    wait_until(lambda: journalled(cluster, job) == 1 + plans + finished)
    cluster.kill("mapred-master")
    gate.open(point)
    cluster.start("mapred-master")

    assert gate.check(name, job).attempts["recovered"] == finished
    assert [each.outcome for each in job.attempts()] == ["succeeded"] * (MAPS + REDUCES)


def test_a_job_is_recovered_in_its_second_step(cluster, gate):
    gate.close("map")
    job = gate.submit("TwoSteps")
    wait_until(lambda: gate.waiting("map") and journalled(cluster, job) == 1 + 3 + MAPS + REDUCES)
    cluster.kill("mapred-master")
    gate.open("map")
    cluster.start("mapred-master")

    assert job.wait(60).attempts["recovered"] == MAPS + REDUCES
    expected = sorted(Counter(COUNTS.values()).items())
    assert gate.result().decode() == "".join(f"{count}\t{words}\n" for count, words in expected)


@both_jobs
def test_a_job_rides_through_a_restart_of_the_filesystem_master(cluster, gate, name):
    job = gate.submit_and_hold(name, "map", passing=3, **NO_BACKUPS)
    cluster.kill("dfs-master")
    gate.open("map")
    # The reducers have begun, and cannot store their output.
    assert job.wait_for("reduce").state == "running"
    cluster.start("dfs-master")

    assert gate.check(name, job).attempts["failed"] == 0


def test_a_job_survives_the_whole_cluster_going_down_and_history_does_too(cluster, gate):
    job = gate.submit_and_hold("Sort", "shuffle", passing=0)
    earlier = [status.id for status in JobClient(cluster.settings).jobs()]
    cluster.down()
    gate.open("shuffle")
    cluster.up()

    assert gate.check("Sort", job).attempts["recovered"] > 0
    assert [status.id for status in JobClient(cluster.settings).jobs()] == earlier


@pytest.mark.parametrize(
    ("last_change", "is_published"), [("copy", False), ("rename", True), ("finish_chunk", True)]
)
def test_output_is_published_whole_and_once_wherever_the_master_dies(
    cluster, gate, last_change, is_published
):
    """J5 and J7. It dies while gathering the parts, right after the rename, and after storing the history."""
    namespace = cluster.client.namespace
    cluster.kill("mapred-master")
    (master,) = cluster.daemons("mapred-master")
    arguments = ["--name=mapred-master", f"--data-dir={master.data_dir}", *master.options]
    with subprocess.Popen(
        [sys.executable, Path(__file__).with_name("doomed.py"), last_change, *arguments]
    ) as doomed:
        try:
            job = gate.submit("WordCount")
            assert doomed.wait(60) == -signal.SIGKILL
        finally:
            doomed.kill()
    assert namespace.exists(gate.output) == is_published
    published = gate.output
    if is_published:
        gate.output += "-moved"
        namespace.rename(published, gate.output)
    cluster.start("mapred-master")

    gate.check("WordCount", job)
    assert namespace.exists(published) != is_published
    assert len(attempts(job, "reduce", "succeeded")) == REDUCES


def test_a_deposed_master_changes_nothing_and_then_leads_again(cluster, gate):
    job = gate.submit_and_hold("WordCount", "reduce", passing=0, **NO_BACKUPS)
    usurper = cluster.client.leases.acquire(LEASE_NAME, "mapred-master", 60)
    gate.open("reduce")

    assert gate.check("WordCount", job).attempts["recovered"] > 0
    with pytest.raises(Fenced):
        cluster.client.leases.renew(usurper, 60)


def test_a_random_map_that_runs_again_loses_and_doubles_no_record(cluster, gate):
    """J6."""
    job = gate.submit_and_hold("Scatter", "shuffle", passing=2, **NO_BACKUPS)
    cluster.kill(f"{attempts(job, 'map', 'succeeded')[0].node}.worker")
    wait_until(lambda: job.status().attempts["lost"])
    gate.open("shuffle")

    job.wait(60)
    assert sorted(gate.result().decode().splitlines()) == sorted(LINES)
    assert len(attempts(job, "reduce", "succeeded")) == REDUCES + 2


@pytest.mark.parametrize("damage", [os.unlink, lambda run: run.write_bytes(bytes(run.stat().st_size))])
def test_a_run_that_cannot_be_fetched_is_made_again_whatever_the_reducer_catches(cluster, gate, damage):
    """J8."""
    job = gate.submit_and_hold("Swallowing", "shuffle", passing=0, **NO_BACKUPS)
    damage(worker_folders(cluster, f"jobs/{job.id}/runs-0/*")[0])
    gate.open("shuffle")

    job.wait(60)
    assert gate.result().decode() == "".join(f"{word}\t{count}\n" for word, count in sorted(COUNTS.items()))
    assert any("cannot read the output of map" in each.error for each in job.attempts())


def test_reducers_in_every_slot_make_way_for_a_map_that_must_run_again(cluster, gate):
    gate.close("shuffle")
    job = gate.submit("WordCount", reducers=12, **NO_BACKUPS)
    wait_until(lambda: gate.waiting("shuffle") == 9)
    cluster.kill(f"{attempts(job, 'map', 'succeeded')[0].node}.worker")
    wait_until(lambda: len(attempts(job, "map", "succeeded")) > MAPS)
    gate.open("shuffle")

    gate.check("WordCount", job)


def test_replacing_the_input_of_a_running_job_does_not_change_its_result(cluster, gate):
    """J9."""
    client = cluster.client
    client.write("/changing/a", TEXT[: len(TEXT) // 2].rpartition(b"\n")[0] + b"\n")
    client.appender("/changing/b").append(TEXT[client.namespace.stat("/changing/a").length :])
    gate.close("map")
    job = gate.submit("WordCount", "/changing")
    client.appender("/changing/b").append(b"appended\n")
    client.write("/changing/a", b"replaced\n", overwrite=True, skip_trash=True)
    client.write("/changing/c", b"added\n")
    # The next master has to find the same files.
    cluster.kill("mapred-master")
    client.namespace.remove("/changing/b", skip_trash=True)
    gate.open("map")
    cluster.start("mapred-master")

    gate.check("WordCount", job)


def test_a_killed_job_publishes_nothing_and_stays_killed(cluster, gate):
    job = gate.submit_and_hold("WordCount", "reduce", passing=1, **NO_BACKUPS)
    assert job.kill().state == "killed"
    cluster.kill("mapred-master")
    cluster.start("mapred-master")

    with pytest.raises(JobFailed, match="was killed"):
        job.wait()
    assert not cluster.client.namespace.exists(gate.output)
    assert len(attempts(job, "reduce", "killed")) == REDUCES - 1


def test_an_output_that_appears_meanwhile_is_left_alone(cluster, gate):
    job = gate.submit_and_hold("WordCount", "reduce", passing=0)
    cluster.client.write(f"{gate.output}/mine", b"precious")
    gate.open("reduce")

    with pytest.raises(JobFailed, match="exists"):
        job.wait(60)
    assert [file.path for file in cluster.client.namespace.listdir(gate.output)] == [f"{gate.output}/mine"]


def test_a_small_job_gets_the_next_slot_of_a_large_one(cluster, gate, tmp_path_factory):
    gate.close("map")
    large = gate.submit("WordCount", split_size=len(TEXT) // 40, **NO_BACKUPS)
    wait_until(lambda: gate.waiting("map") == 9)
    other = Gate(cluster, tmp_path_factory.mktemp("small"))
    small = other.submit("Sort")
    wait_until(lambda: small.status().phases)
    os.kill(gate.waiters("map")[0], signal.SIGKILL)

    wait_until(lambda: small.status().phases[0].completed == MAPS)
    assert large.status().phases[0].completed == 0
    large.kill()
    other.check("Sort", small)
