"""Three masters under load, while leaders are paused or cut off and the majority is lost."""

import dataclasses

import pytest

from dfs.client import Client
from dfs.errors import NotLeader, Unavailable
from tests.chaos.history import History
from tests.needs import needs_docker, needs_etcd
from tests.waiting import wait_until

RACKS = ("rack-0", "rack-1", "rack-2")


def depose_leaders(cluster, fault, cure):
    history = History(cluster.settings)
    with history.recording():
        for whole_rack in (False, True):
            (leader,) = cluster.daemons("dfs-master")
            target = leader.rack if whole_rack else leader.name
            fault(target)
            history.await_progress()
            cure(target)
            cluster.wait_healthy()
            history.await_progress()
    assert len(history.epochs()) >= 3


def lose_the_majority(cluster, fault, cure):
    cluster.client.namespace.mkdir("/before")
    (leader,) = cluster.daemons("dfs-master")
    others = [rack for rack in RACKS if rack != leader.rack]
    for rack in others:
        fault(rack)
    with Client.connect(dataclasses.replace(cluster.settings, connect_timeout_s=5)) as hasty:

        def refusal():
            with pytest.raises(Unavailable) as raised:
                hasty.namespace.mkdir("/during")
            return raised.type is NotLeader and "no majority of etcd" in str(raised.value)

        wait_until(refusal)
    cure(*others)
    cluster.client.write("/before/after", b"healed")
    assert cluster.client.open("/before/after").read() == b"healed"


@needs_etcd
@pytest.mark.filterwarnings("ignore::dfs.client.ReducedDurability")
@pytest.mark.rackwise(nodes_per_rack=1, masters=3, jobs=False)
def test_a_paused_leader_loses_no_write_and_serves_no_stale_read(rackwise_cluster):
    depose_leaders(rackwise_cluster, rackwise_cluster.pause, rackwise_cluster.resume)
    lose_the_majority(rackwise_cluster, rackwise_cluster.kill, rackwise_cluster.start)


@needs_docker
@pytest.mark.filterwarnings("ignore::dfs.client.ReducedDurability")
@pytest.mark.rackwise(nodes_per_rack=1, masters=3, jobs=False, backend="docker")
def test_an_isolated_leader_loses_no_write_and_serves_no_stale_read(rackwise_cluster):
    depose_leaders(rackwise_cluster, rackwise_cluster.isolate, rackwise_cluster.heal)
    lose_the_majority(rackwise_cluster, rackwise_cluster.isolate, rackwise_cluster.heal)
