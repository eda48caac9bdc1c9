import threading
from types import SimpleNamespace

import pytest

from dfs.errors import InvalidRequest, NotLeader
from dfs.proto.master_pb2 import Lease
from mapred.layout import new_job_id
from mapred.master.leader import Leader
from mapred.master.leadership import keep_lease
from mapred.master.storage import Storage
from mapred.proto.jobs_pb2 import WatchRequest


def test_a_leader_whose_renewal_hangs_steps_down():
    healed = threading.Event()
    client = SimpleNamespace(namespace=None, leases=SimpleNamespace(renew=lambda *_: healed.wait()))
    storage = Storage(client, None, Lease())
    threading.Thread(target=keep_lease, args=(storage, 0.01), daemon=True).start()
    assert storage.deposed.wait(60)
    healed.set()


@pytest.mark.rackwise(racks=1, nodes_per_rack=1)
def test_a_replaced_leader_does_not_deny_a_job_that_it_has_not_heard_of(rackwise_cluster):
    """J7."""
    client, request = rackwise_cluster.client, WatchRequest(id=new_job_id())
    storage = Storage(client, None, client.leases.acquire("lead", "master", 60))
    leader = Leader(storage)
    try:
        with pytest.raises(InvalidRequest, match="there is no job"):
            leader.watch(request)
        client.leases.acquire("lead", "master", 60)
        with pytest.raises(NotLeader):
            leader.watch(request)
        assert storage.deposed.is_set()
    finally:
        leader.dispatcher.close()
