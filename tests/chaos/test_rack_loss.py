"""Three masters under the campaign's load, while each rack dies in turn."""

import threading

import pytest

from mapred.client import JobClient
from tests.chaos.campaign import users
from tests.chaos.campaign.crowd import await_steps, working
from tests.chaos.campaign.scene import Scene
from tests.needs import needs_etcd
from tests.waiting import wait_until


@needs_etcd
@pytest.mark.timeout(400)
@pytest.mark.rackwise(nodes_per_rack=1, masters=3, chunk_size="256KiB", slots=1)
def test_killing_each_rack_in_turn_loses_nothing_and_changes_no_jobs_output(rackwise_cluster):
    cluster = rackwise_cluster
    scene = Scene(cluster, seed=1)
    crowd = users.everyone(scene)
    for user in crowd:
        user.step()
    first_epoch, spared = cluster.client.admin.status().epoch, cluster.topology.racks
    hurry, job_master = threading.Event(), JobClient(cluster.settings)
    with scene.hearing_warnings(), working(crowd, hurry) as failures:
        while spared:
            (leader,) = cluster.daemons("dfs-master")
            spared.remove(rack := leader.rack if leader.rack in spared else spared[0])
            hurry.set()
            await_steps(
                {user: user.steps for user in crowd if not isinstance(user, users.JobRunner)}, failures
            )
            wait_until(lambda: failures or any(job.state == "running" for job in job_master.jobs()))
            cluster.kill(rack)
            hurry.clear()
            await_steps({user: user.steps for user in crowd}, failures)
            cluster.start(rack)
            cluster.wait_healthy()
    assert cluster.client.admin.status().epoch >= first_epoch + 2
    for user in crowd:
        user.check()
    assert cluster.client.admin.fsck(verify=True).healthy
