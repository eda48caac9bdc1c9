"""Real masters, when their folders, their line to etcd or etcd's own data are lost."""

import contextlib
import dataclasses
import itertools
import shutil
import signal
import subprocess
import sys

import pytest

from dfs.client import Client
from dfs.errors import Unavailable
from dfs.master.state.store import FILE_NAME, Store
from dfs.net.rpc import RpcClient
from dfs.proto import master_pb2 as pb
from dfs.proto.wire_pb2 import Empty
from tests.chaos.history import History
from tests.needs import needs_etcd
from tests.waiting import wait_until

pytestmark = needs_etcd


def rows(trio, master):
    with contextlib.closing(Store(trio.folder(master) / FILE_NAME)) as store, store.read() as view:
        return {table: list(view.scan(table)) for table in store.tables}


def test_a_leader_cut_off_from_etcd_serves_no_stale_read_and_rejoins(trio):
    trio.namespace.mkdir("/old")
    leader, *others = trio.leader_first()
    settings = trio.settings
    elsewhere = dataclasses.replace(settings, dfs_masters=tuple(settings.dfs_masters[one] for one in others))
    trio.lines[leader].toward.clear()
    with Client.connect(elsewhere) as client:
        client.namespace.rename("/old", "/new")
    with trio.only(leader) as stale:
        for ask in (lambda: stale.namespace.stat("/old"), lambda: list(stale.namespace.listdir("/new"))):
            with pytest.raises(Unavailable):
                ask()
    wait_until(lambda: "no majority of etcd" in trio.refusal(leader))
    trio.lines[leader].mend()
    trio.await_agreement()
    assert trio.names() == ["/new"]


def test_a_history_stays_linearizable_while_leaders_lose_etcd_but_not_their_clients(trio):
    history = History(trio.settings)
    with history.recording():
        line = trio.lines[trio.leader_first()[0]]
        line.toward.clear()
        history.await_progress()
        line.mend()
        history.await_progress()
    assert len(history.epochs()) >= 2


def test_a_leader_that_reaches_etcd_but_not_its_nodes_is_relieved(trio):
    leader, *standbys = trio.leader_first()
    registration = pb.Registration(node="node", rack="rack", address="127.0.0.1:1")
    registration.filesystem_id = trio.etcd.log.head().filesystem_id
    with contextlib.ExitStack() as ending:

        def register(master):
            address, service = trio.settings.dfs_masters[master], pb.DESCRIPTOR.services_by_name["Nodes"]
            line = ending.enter_context(
                contextlib.closing(RpcClient(trio.settings, [address], service, "it"))
            )
            orders = line.stream("Register", registration, pb.Orders)
            return line, orders, next(orders).welcome.session

        to_leader = register(leader)
        trio.await_agreement()
        to_standbys = [register(standby) for standby in standbys]
        sequence = itertools.count(1)

        def head_after_beating(*sessions):
            for line, _, session in sessions:
                line.call("Heartbeat", pb.Pulse(session=session, sequence=next(sequence)), Empty)
            return trio.etcd.log.head()

        wait_until(lambda: head_after_beating(to_leader).nodes_heard == 1)
        to_leader[0].close()
        wait_until(lambda: int(head_after_beating(*to_standbys).leader) in standbys)
    trio.namespace.mkdir("/after")
    trio.await_agreement()


def test_a_master_behind_the_trim_point_cannot_lead_and_copies_a_snapshot(trio):
    trio.await_agreement()
    leader, standby, absent = trio.leader_first()
    trio.kill(absent)
    left_at = trio.etcd.log.head().end.index
    for number in range(100):
        trio.namespace.mkdir(f"/{number}")
    wait_until(lambda: trio.etcd.log.head().trimmed_index > left_at)
    trio.kill(leader, standby)
    trio.start(absent)
    wait_until(lambda: "needs a snapshot" in trio.refusal(absent))

    trio.wipe(leader)
    trio.start(leader)
    wait_until(lambda: "needs a snapshot" in trio.refusal(leader))
    trio.start(standby)
    trio.await_agreement()
    assert len(trio.names()) == 100
    trio.kill(0, 1, 2, by=signal.SIGTERM)
    assert not trio.etcd.log.head().leader
    trio.start(0, 1, 2)
    trio.await_agreement()
    trio.kill(0, 1, 2)
    assert rows(trio, 0) == rows(trio, 1) == rows(trio, 2)

    alone = subprocess.run(trio.command(0)[:-1], capture_output=True, text=True, timeout=60)
    assert alone.returncode == 1 and "cannot run without --etcd" in alone.stderr


def test_etcd_put_back_to_an_earlier_state_loses_nothing(trio, tmp_path):
    trio.await_agreement()
    leader, standby, absent = trio.leader_first()
    trio.kill(absent)
    trio.etcd.kill()
    shutil.copytree(trio.etcd.folder, tmp_path / "earlier")
    trio.etcd.start()
    trio.namespace.mkdir("/later")
    trio.await_agreement()
    trio.kill(leader, standby)
    trio.etcd.kill()
    shutil.rmtree(trio.etcd.folder)
    (tmp_path / "earlier").rename(trio.etcd.folder)
    trio.etcd.start()

    trio.start(absent)
    wait_until(lambda: "no majority of the masters" in trio.refusal(absent))
    trio.start(standby)
    wait_until(lambda: "takes all 3 masters" in trio.refusal(standby))
    trio.start(leader)
    trio.await_agreement()
    assert trio.names() == ["/later"]
    assert not trio.client.admin.status().collection_paused


def test_a_wiped_etcd_loses_nothing_and_with_a_wiped_master_counts_as_a_restore(trio):
    for round_number, wiped in enumerate([(), (1,)]):
        trio.namespace.mkdir(f"/{round_number}")
        trio.await_agreement()
        trio.etcd.kill()
        shutil.rmtree(trio.etcd.folder)
        for master in wiped:
            trio.kill(master)
            trio.wipe(master)
            trio.start(master)
        trio.etcd.start()
        trio.await_agreement()
        assert len(trio.names()) == round_number + 1
        assert trio.client.admin.status().collection_paused == bool(wiped)


def test_a_single_master_imports_no_etcd_client():
    check = "import sys, dfs.master.__main__; assert not {'etcd3gw', 'requests'} & set(sys.modules)"
    subprocess.run([sys.executable, "-c", check], check=True)
