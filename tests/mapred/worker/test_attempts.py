import pytest

from tests.mapred.master.gate import MAPS, TEXT, Gate, attempts, worker_folders
from tests.waiting import wait_until


@pytest.mark.rackwise(racks=1, nodes_per_rack=1, replication=1, slots=MAPS)
def test_two_attempts_of_a_map_on_one_worker_write_separate_files(rackwise_cluster, tmp_path):
    def runs():
        return {
            path
            for path in worker_folders(rackwise_cluster, "jobs/**/*")
            if path.name.isdecimal() and path.is_file()
        }

    rackwise_cluster.client.write("/text", TEXT)
    gate = Gate(rackwise_cluster, tmp_path)
    gate.close("reduce")
    job = gate.submit_and_hold("WordCount", "shuffle", passing=0)
    first_runs = runs()
    damaged = min(first_runs)
    damaged.write_bytes(b"")
    gate.open("shuffle")

    wait_until(lambda: gate.waiting("reduce"))
    assert len(attempts(job, "map", "succeeded")) > len(first_runs) == MAPS
    assert runs() - first_runs
    assert not damaged.exists() or damaged.read_bytes() == b""
    gate.open("reduce")
    gate.check("WordCount", job)
