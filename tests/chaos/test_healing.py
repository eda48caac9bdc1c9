"""On real processes: the filesystem heals, grows, shrinks and outlives its master's disk, by itself."""

import contextlib
import itertools
import json
import shutil
import threading
from collections import defaultdict
from concurrent.futures import ThreadPoolExecutor

import pytest

from dfs.units import KIB
from tests.commands import run
from tests.dfs.chunkserver.nodes import noise
from tests.dfs.client.replicas import chunks_of, content_on_every_replica, data_file
from tests.waiting import wait_until

pytestmark = pytest.mark.filterwarnings("ignore::dfs.client.context.ReducedDurability")
small_chunks = pytest.mark.rackwise(racks=3, nodes_per_rack=2, chunk_size="64KiB", repair_delay=2, jobs=False)
three_nodes = pytest.mark.rackwise(racks=3, nodes_per_rack=1, chunk_size="64KiB", repair_delay=2, jobs=False)


def shapes(cluster, path):
    return {(len(c.replicas), len({r.rack for r in c.replicas})) for c in chunks_of(cluster, path)}


@contextlib.contextmanager
def load(cluster):
    """Puts and appends all through the block. Afterwards, everything that was acknowledged must be there."""
    stop, client = threading.Event(), cluster.client

    def work():
        with client.appender("/load/log") as log:
            for index in itertools.count():
                client.write(f"/load/{index}", noise(2000, index))
                log.append(b"%d\n" % index)
                if stop.wait(0.05):
                    break
        return index + 1

    with ThreadPoolExecutor() as pool:
        worker = pool.submit(work)
        try:
            wait_until(lambda: worker.done() or client.namespace.exists("/load/1"))
            yield
        finally:
            stop.set()
    count = worker.result()
    assert client.open("/load/log").read() == b"".join(b"%d\n" % index for index in range(count))
    assert all(client.open(f"/load/{index}").read() == noise(2000, index) for index in range(count))


@small_chunks
def test_fsck_turns_healthy_after_a_rack_dies_and_again_after_it_returns(rackwise_cluster):
    cluster, data = rackwise_cluster, noise(12 * 64 * KIB)
    cluster.client.write("/a", data)
    cluster.kill("rack-1")
    cluster.wait_healthy()
    health = json.loads(run("dfs", "fsck", "--json").stdout)
    assert (health["chunks"], health["racks_down"], shapes(cluster, "/a")) == (12, 1, {(3, 2)})
    cluster.client.write("/b", data)
    cluster.start("rack-1")
    cluster.wait_healthy()
    wait_until(lambda: shapes(cluster, "/a") | shapes(cluster, "/b") == {(3, 3)})

    chunk = chunks_of(cluster, "/a")[0]
    with data_file(cluster, chunk.replicas[0].node, chunk.chunk_id).open("r+b") as file:
        file.write(b"overwritten")
    assert cluster.client.admin.fsck(verify=True).corrupt == 1
    wait_until(lambda: cluster.client.admin.fsck(verify=True).healthy)
    assert content_on_every_replica(cluster, "/a") == data


@small_chunks
def test_under_load_a_disk_is_replaced_a_node_added_and_another_retired(rackwise_cluster):
    cluster, data = rackwise_cluster, noise(60 * 64 * KIB)
    cluster.client.write("/a", data)
    with load(cluster):
        (disk,) = cluster.layout.disks(cluster.topology.node("node-0-0"))
        cluster.kill("node-0-0")
        shutil.rmtree(disk)
        cluster.add_disk("node-0-0")
        cluster.add_node("rack-1")
        cluster.add_node("rack-2")
        run("cluster", "remove-node", "node-2-0")

    def used_by_rack():
        status, used = cluster.client.admin.status(), defaultdict(list)
        for node in status.nodes:
            used[node.rack].append(node.used_bytes)
        return not status.rebalancing and not status.copies_running and used

    cluster.wait_healthy()
    wait_until(lambda: (used := used_by_rack()) and all(min(of) >= 0.9 * max(of) for of in used.values()))
    assert sorted(map(len, wait_until(used_by_rack).values())) == [2, 2, 3]
    assert content_on_every_replica(cluster, "/a") == data


@three_nodes
def test_with_the_masters_folder_deleted_restore_brings_the_files_back(rackwise_cluster):
    cluster, data = rackwise_cluster, noise(200 * KIB)
    cluster.client.write("/a", data)
    cluster.client.appender("/log").append(b"record")
    wait_until(lambda: [copy.behind_ms for copy in cluster.client.admin.status().metadata_copies] == [0, 0])
    cluster.kill("dfs-master")
    shutil.rmtree(cluster.layout.data_dir("dfs-master"))
    cluster.start("dfs-master")
    wait_until(lambda: "Nothing was deleted" in cluster.log_tails())
    assert not cluster.client.admin.status().nodes
    run("cluster", "restore")
    assert (cluster.client.open("/a").read(), cluster.client.open("/log").read()) == (data, b"record")
    assert cluster.client.admin.fsck().collection_paused


@three_nodes
def test_a_killed_master_keeps_every_acknowledged_change_and_applies_none_twice(rackwise_cluster):
    cluster, stop = rackwise_cluster, threading.Event()
    namespace = cluster.client.namespace

    def rename_on(writer):
        namespace.create_empty(f"/{writer}/0")
        for step in itertools.count(1):
            namespace.rename(f"/{writer}/{step - 1}", f"/{writer}/{step}")
            steps[writer] = step
            if stop.is_set():
                return

    steps = [0] * 4
    with ThreadPoolExecutor(len(steps)) as pool:
        writers = [pool.submit(rename_on, writer) for writer in range(len(steps))]
        try:
            for _ in range(3):
                goal = max(steps) + 5
                wait_until(lambda goal=goal: min(steps) > goal or any(writer.done() for writer in writers))
                cluster.kill("dfs-master")
                cluster.start("dfs-master")
        finally:
            stop.set()
    assert [writer.result() for writer in writers] == [None] * len(steps)
    files = [status.path for status in namespace.walk("/") if not status.is_folder]
    assert files == [f"/{writer}/{step}" for writer, step in enumerate(steps)]
