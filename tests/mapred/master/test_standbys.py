"""Three job masters, of which one leads."""

import pytest

from mapred.client import JobClient
from tests.mapred.master.gate import MAPS, TEXT, Gate, leftovers
from tests.mapred.master.test_faults import NO_BACKUPS, journalled_winners
from tests.needs import needs_etcd
from tests.waiting import wait_until


@needs_etcd
@pytest.mark.rackwise(nodes_per_rack=1, slots=2, masters=3)
def test_workers_and_clients_leave_a_paused_leader_which_publishes_nothing_when_it_wakes(
    rackwise_cluster, tmp_path
):
    """J7."""
    cluster, gate = rackwise_cluster, Gate(rackwise_cluster, tmp_path)
    cluster.client.write("/text", TEXT)
    job = gate.submit_and_hold("WordCount", "reduce", passing=0, **NO_BACKUPS)
    wait_until(lambda: journalled_winners(cluster, job) == MAPS)
    (leader,) = cluster.daemons("mapred-master")
    cluster.pause(leader.name)
    try:
        gate.open("reduce")
        assert gate.check("WordCount", job).attempts["recovered"] == MAPS
        assert JobClient(cluster.settings).describe().name != leader.name
        published, gate.output = gate.output, "/moved"
        cluster.client.namespace.rename(published, gate.output)
    finally:
        cluster.resume(leader.name)

    wait_until(lambda: any("job master has taken the lead" in log for log in cluster.logs().values()))
    wait_until(lambda: not leftovers(cluster))
    gate.check("WordCount", job)
    assert not cluster.client.namespace.exists(published)
