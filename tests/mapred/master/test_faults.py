"""Jobs on real processes, with a fault at a chosen point. The cluster is mended after each."""

import io
import os
import signal
import subprocess
import sys
from collections import Counter
from pathlib import Path

import pyarrow.parquet as pq
import pytest

from cluster.testing import cluster_under_test
from dfs.errors import Fenced
from mapred.client import JobClient, JobFailed
from mapred.layout import JobFolder
from mapred.master import journal
from mapred.master.leadership import LEASE_NAME
from mapred.proto.jobs_pb2 import JournalEntry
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
    master = JobClient(cluster.settings)
    for status in master.jobs():
        if status.state == "running":
            master.job(status.id).kill()
    wait_until(lambda: not leftovers(cluster))


@pytest.fixture
def gates(cluster, gate, tmp_path_factory):
    """One fault hits both jobs."""
    return {"WordCount": gate, "Sort": Gate(cluster, tmp_path_factory.mktemp("sort"))}


def hold_both(gates, point, passing, **options):
    return {
        name: gate.submit_and_hold(name, point, passing=passing, **options) for name, gate in gates.items()
    }


def open_both(gates, point):
    for gate in gates.values():
        gate.open(point)


def journalled(cluster, job):
    stored = journal.decode(cluster.client.open(JobFolder(job.id).journal).read())
    return list(map(JournalEntry.FromString, stored))


def journalled_winners(cluster, job):
    return sum(entry.attempt.HasField("end") for entry in journalled(cluster, job))


def run_until_the_master_dies(cluster, last_change, submit):
    cluster.kill("mapred-master")
    (master,) = cluster.daemons("mapred-master")
    arguments = ["--name=mapred-master", f"--data-dir={master.data_dir}", *master.options]
    with subprocess.Popen(
        [sys.executable, Path(__file__).with_name("doomed.py"), last_change, *arguments]
    ) as doomed:
        try:
            job = submit()
            assert doomed.wait(60) == -signal.SIGKILL
        finally:
            doomed.kill()
    return job


def node_needed_by(jobs):
    """One that runs tasks of each job, or at least holds its runs."""
    needed = [
        [each for each in job.attempts() if each.outcome == "running" or each.phase == "map"] for job in jobs
    ]
    shared = set.intersection(*({each.node for each in its} for its in needed))
    return max(shared, key=lambda node: sum(a.node == node and not a.ended_ms for its in needed for a in its))


@pytest.mark.parametrize(("point", "passing"), [("map", 4), ("shuffle", 0), ("reduce", 1)])
def test_losing_a_rack_changes_neither_output_nor_counters(cluster, gates, point, passing):
    jobs = hold_both(gates, point, passing, **NO_BACKUPS)
    finished = {name: attempts(job, "reduce", "succeeded") for name, job in jobs.items()}
    cluster.kill(f"rack-{node_needed_by(jobs.values()).split('-')[1]}")
    for job in jobs.values():
        wait_until(lambda job=job: job.status().attempts["lost"])
    open_both(gates, point)

    for name, job in jobs.items():
        status = gates[name].check(name, job)
        assert status.attempts["failed"] == 0
        assert [note for note in status.notes if note.startswith("a file of the job got 2 of 3 copies")]
        assert "ReducedDurability" not in job.logs()
        for done in finished[name]:
            assert [a.id for a in job.attempts() if (a.phase, a.task) == ("reduce", done.task)] == [done.id]


def test_a_reducer_that_has_fetched_outlives_the_nodes_of_its_runs(cluster, gate):
    gate.close("reduce")
    job = gate.submit("Sort", reducers=1, **NO_BACKUPS)
    # The report that has its status also says that it has fetched.
    (reducer,) = wait_until(
        lambda: [a for a in attempts(job, "reduce", "running") if a.status == "at reduce"]
    )
    (other, *_) = {each.node for each in attempts(job, "map", "succeeded")} - {reducer.node}
    cluster.kill(f"{other}.worker")
    wait_until(lambda: job.status().attempts["lost"])
    gate.open("reduce")

    gate.check("Sort", job)
    assert [each.id for each in job.attempts() if each.phase == "reduce"] == [reducer.id]


def test_tiny_maps_in_batches_survive_a_crash_and_a_lost_worker(cluster, gate):
    cluster.client.write("/tiny", b"".join(b"%03d\n" % number for number in range(300)))
    job = gate.submit("StopsMidway", "/tiny", split_size=4, reducers=1, **NO_BACKUPS)
    (stopped,) = wait_until(lambda: [a for a in attempts(job, "map", "running") if a.status == "stopped"])
    cluster.kill(f"{stopped.node}.worker")

    status = job.wait(60)
    assert gate.result() == b"".join(b"%03d\t1\n" % number for number in range(300))
    assert status.counters["input"] == {"lines": 300}
    assert status.attempts["failed"] == 1 and status.attempts["lost"] > 0


def test_a_paused_node_is_worked_around_and_its_late_attempts_do_not_count(cluster, gates):
    jobs = hold_both(gates, "reduce", 0)
    (node, *_) = set.intersection(
        *({a.node for a in attempts(job, "reduce", "running")} for job in jobs.values())
    )
    cluster.pause(node)
    try:
        open_both(gates, "reduce")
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


@pytest.mark.parametrize(("point", "passing"), [("map", 5), ("reduce", 1)])
def test_a_restarted_job_master_keeps_the_finished_tasks(cluster, gates, point, passing):
    jobs = hold_both(gates, point, passing, **NO_BACKUPS)
    finished = passing if point == "map" else MAPS + passing
    wait_until(lambda: all(journalled_winners(cluster, job) == finished for job in jobs.values()))
    cluster.kill("mapred-master")
    open_both(gates, point)
    cluster.start("mapred-master")

    for name, job in jobs.items():
        assert gates[name].check(name, job).attempts["recovered"] == finished
        assert [each.outcome for each in job.attempts()] == ["succeeded"] * (MAPS + REDUCES)


def test_a_restarted_job_master_remembers_how_many_attempts_were_lost(cluster, gate):
    job = gate.submit_and_hold("Sort", "shuffle", passing=0, **NO_BACKUPS)
    cluster.kill(f"{node_needed_by([job])}.worker")
    lost = wait_until(lambda: job.status().attempts["lost"])
    wait_until(lambda: any(entry.counts.lost >= lost for entry in journalled(cluster, job)))
    cluster.kill("mapred-master")
    cluster.start("mapred-master")

    assert wait_until(lambda: (status := job.status()).phases and status).attempts["lost"] >= lost


def test_a_job_is_recovered_in_its_second_step(cluster, gate):
    gate.close("map")
    job = gate.submit("TwoSteps")
    wait_until(lambda: gate.waiting("map") and any(entry.maps.step for entry in journalled(cluster, job)))
    cluster.kill("mapred-master")
    gate.open("map")
    cluster.start("mapred-master")

    assert job.wait(60).attempts["recovered"] == MAPS + REDUCES
    expected = sorted(Counter(COUNTS.values()).items())
    assert gate.result().decode() == "".join(f"{count}\t{words}\n" for count, words in expected)


def test_a_job_rides_through_a_restart_of_the_filesystem_master(cluster, gates):
    jobs = hold_both(gates, "map", 4, **NO_BACKUPS)
    cluster.kill("dfs-master")
    open_both(gates, "map")
    # The reducers have begun, and cannot store their output.
    assert [job.wait_for("reduce").state for job in jobs.values()] == ["running"] * 2
    cluster.start("dfs-master")

    for name, job in jobs.items():
        assert gates[name].check(name, job).attempts["failed"] == 0


def test_a_job_survives_the_whole_cluster_going_down_and_history_does_too(cluster, gate):
    job = gate.submit_and_hold("Sort", "shuffle", passing=0)
    wait_until(lambda: journalled_winners(cluster, job) == MAPS)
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
    job = run_until_the_master_dies(cluster, last_change, lambda: gate.submit("WordCount"))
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
    wait_until(lambda: journalled_winners(cluster, job) == MAPS)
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


def test_parquet_parts_are_rewritten_by_tasks_also_under_a_new_master(cluster, gate):
    cluster.client.write("/numbers", b"0\n1\n2\n")
    job = run_until_the_master_dies(
        cluster, "copy", lambda: gate.submit("UnevenParquet", "/numbers", **NO_BACKUPS)
    )
    cluster.start("mapred-master")

    assert job.wait(60).attempts["recovered"] == 1 + REDUCES + 1
    parts = [cluster.client.open(f"{gate.output}/part-0000{number}.parquet").read() for number in range(3)]
    values = [pq.ParquetFile(io.BytesIO(part)).read(use_threads=False).to_pylist() for part in parts]
    assert repr(values) == repr([[{"value": 0.0}], [{"value": 1.0}], [{"value": 2.5}]])
