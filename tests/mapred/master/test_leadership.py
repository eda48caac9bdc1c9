import threading
from types import SimpleNamespace

import pytest

from dfs.errors import InvalidRequest, NotLeader
from dfs.proto.master_pb2 import Lease
from mapred.layout import new_job_id
from mapred.master.leader import Leader
from mapred.master.leadership import keep_lease
from mapred.master.storage import Storage
from mapred.proto.jobs_pb2 import ListJobsRequest, WatchRequest


def test_a_leader_whose_renewal_hangs_steps_down():
    healed = threading.Event()
    client = SimpleNamespace(namespace=None, leases=SimpleNamespace(renew=lambda *_: healed.wait()))
    storage = Storage(client, None, Lease())
    threading.Thread(target=keep_lease, args=(storage, 0.01), daemon=True).start()
    assert storage.deposed.wait(60)
    healed.set()


@pytest.fixture
def leader(rackwise_cluster):
    client = rackwise_cluster.client
    leader = Leader(Storage(client, None, client.leases.acquire("lead", "master", 60)))
    yield leader
    leader.dispatcher.close()


@pytest.mark.rackwise(racks=1, nodes_per_rack=1, jobs=False)
def test_a_replaced_leader_does_not_deny_a_job_that_it_has_not_heard_of(rackwise_cluster, leader):
    """J7."""
    request = WatchRequest(id=new_job_id())
    with pytest.raises(InvalidRequest, match="there is no job"):
        leader.watch(request)
    assert not leader.list_jobs(ListJobsRequest()).jobs
    rackwise_cluster.client.leases.acquire("lead", "master", 60)
    with pytest.raises(NotLeader, match="no longer leads"):
        leader.watch(request)
    with pytest.raises(NotLeader, match="no longer leads"):
        leader.list_jobs(ListJobsRequest())


@pytest.mark.rackwise(racks=1, nodes_per_rack=1, jobs=False)
def test_a_leader_cut_off_from_the_filesystem_sends_its_client_on(rackwise_cluster, leader):
    rackwise_cluster.kill("dfs-master")
    with pytest.raises(NotLeader, match="cannot reach the filesystem master"):
        leader.watch(WatchRequest(id=new_job_id()))
    assert not leader.list_jobs(ListJobsRequest(may_be_stale=True)).jobs
