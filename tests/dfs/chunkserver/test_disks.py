"""Several disks in a node, the reserve, and the labels that keep a disk with its cluster (F8)."""

import json
import shutil

import pytest

from dfs.chunks.chain import ChainBroken
from dfs.chunkserver.identity import Identity
from dfs.errors import Incompatible, RackwiseError
from dfs.proto import chunk_pb2 as pb
from tests.dfs.chunkserver.nodes import CHUNK, noise, open_chunk, read, store


def test_replicas_spread_over_disks_and_a_failed_disk_takes_only_its_own(new_node):
    node = new_node(disks=2, capacity_bytes=100_000)
    for chunk_id in range(6):
        store([node], noise(1000, chunk_id), chunk_id)
    lost = {chunk_id for chunk_id in range(6) if node.catalog.get(chunk_id).disk is node.disk}
    assert len(lost) == 3
    node.catalog.take_changes()
    node.disk.fail_from(0)
    with pytest.raises(ChainBroken):
        store([node], b"meets the failure", 6)
    store([node], b"goes to the other disk", 7)
    assert node.catalog.take_changes() == lost | {7}
    assert set(node.catalog.chunk_ids()) == {0, 1, 2, 3, 4, 5, 7} - lost
    for chunk_id in set(range(6)) - lost:
        assert read([node], 1000, chunk_id=chunk_id) == noise(1000, chunk_id)


def test_a_disk_that_is_pulled_out_fails_at_the_next_measure(new_node):
    node = new_node()
    store([node], b"data")
    shutil.rmtree(node.disk.root)
    assert node.catalog.measure() == []
    assert node.catalog.chunk_ids() == []
    with pytest.raises(ChainBroken, match="all its disks have failed") as failure:
        store([node], b"more", 2)
    assert not failure.value.out_of_space


def test_repair_stops_at_the_reserve_and_writers_halfway_into_it(new_node):
    source, node = new_node(), new_node(capacity_bytes=100_000)
    store([source], noise(2000))
    store([node], noise(94_000), 1)
    assert not node.copy([source], 2000)
    store([node], noise(2000), 2)
    with pytest.raises(ChainBroken, match="full"):
        store([node], noise(2000), 3)
    node.catalog.delete(1)
    assert node.copy([source], 2000)
    assert node.catalog.spaces[node.disk].used_bytes == 4000


def test_appends_stop_before_the_disk_is_full(new_node):
    node = new_node(capacity_bytes=100_000)
    open_chunk([node])
    assert node.append(noise(97_000), 1).HasField("offset")
    assert node.append(noise(1000), 2).failure.out_of_space
    assert node.freeze().length == 97_000


def test_a_replica_of_a_newer_format_stops_the_start(new_node, monkeypatch):
    node = new_node()
    with monkeypatch.context() as newer:
        newer.setattr("dfs.chunks.log.FORMAT", 2)
        store([node], b"data")
    with pytest.raises(Incompatible, match=f"{CHUNK:016x} has format 2"):
        node.start()


def test_a_metadata_copy_replaces_the_last_only_when_whole(new_node):
    node = new_node()
    request = pb.Request(store_metadata=pb.StoreMetadata())
    with node.pool.connection(node.address) as connection:
        connection.send(request)
        connection.send(pb.Piece(), b"first ")
        connection.send(pb.Piece(last=True), b"copy")
        assert connection.receive(pb.Length).readable_bytes == 10
        connection.send(request)
        connection.send(pb.Piece(), b"half of the second")
        connection.close()
    assert (node.disk.root / "metadata.backup").read_bytes() == b"first copy"


class TestLabels:
    @pytest.fixture(autouse=True)
    def _labelled(self, tmp_path):
        self.home, self.disks = tmp_path, [tmp_path / "a", tmp_path / "b"]
        self.identity().adopt("filesystem")
        (self.disks[0] / "replicas" / "0000000000000001.data").write_bytes(b"precious")

    def identity(self, node="node", cluster_id="cluster", **options):
        return Identity(node, cluster_id, self.home, self.disks, **options)

    def empty(self, disk):
        shutil.rmtree(disk)
        disk.mkdir()

    def test_a_restart_knows_its_filesystem_and_refuses_another(self):
        assert self.identity().filesystem_id == "filesystem"
        with pytest.raises(Incompatible, match="another filesystem"):
            self.identity().adopt("an empty master's")

    @pytest.mark.parametrize("stranger", [{"cluster_id": "other"}, {"node": "other"}])
    def test_a_foreign_disk_is_refused_untouched(self, stranger):
        (self.home / "node.json").unlink()
        with pytest.raises(Incompatible, match="mount the right disk") as refusal:
            self.identity(**stranger)
        assert "disk.json" not in str(refusal.value)
        assert (self.disks[0] / "replicas" / "0000000000000001.data").read_bytes() == b"precious"

    def test_an_empty_mount_point_is_not_taken_for_a_new_disk(self):
        self.empty(self.disks[1])
        identity = self.identity()
        identity.adopt("filesystem")
        assert (identity.usable, list(identity.lost)) == (self.disks[:1], self.disks[1:])
        assert not list(self.disks[1].iterdir())
        self.empty(self.disks[0])
        with pytest.raises(RackwiseError, match=r"no usable disk.*mount that disk"):
            self.identity()

    def test_a_replaced_or_added_disk_is_labelled(self):
        self.empty(self.disks[1])
        self.disks.append(self.home / "c")
        self.identity(replaced=[self.disks[1]]).adopt("filesystem")
        assert self.identity().usable == self.disks

    def test_a_label_of_a_newer_format_is_refused_by_name(self):
        (self.disks[0] / "disk.json").write_text(json.dumps({"format": 2}))
        with pytest.raises(Incompatible, match="format 2"):
            self.identity()
