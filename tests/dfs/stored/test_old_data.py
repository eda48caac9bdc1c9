"""Data folders that earlier versions wrote open whole (F10)."""

import dataclasses
import json
import shutil
from pathlib import Path

import pytest

from dfs.master import backup
from dfs.master.chunkservers import Chunkservers
from dfs.master.master import Master, Options
from dfs.master.state.store import FILE_NAME, Store
from dfs.proto import master_pb2 as pb
from mapred.task.archives import unpack
from tests.dfs.stored.sample import ATTRIBUTES, FOLDERS, LARGE, SHAPE

TREE = {
    "empty": b"",
    "folder": None,
    "large": LARGE,
    "log": b"sealed\nrecords\n",
    "packed": None,
    "packed/café 50%": b"second",
    "packed/one": b"first",
    "twice": b"two copies",
}


def content(client, top):
    return {
        file.status.path.removeprefix(f"{top}/"): None if file.status.is_folder else client.open(file).read()
        for file in client.namespace.walk_located(top)
    }


def take_out_of_the_trash(data_dir, credentials):
    """With a master that does no chores: a real one would find the trash long expired."""
    master = Master(Store(data_dir / FILE_NAME), Options(1, 3, 30), Chunkservers(credentials))
    master.lead()
    master.writes.commit(pb.Batch(mutations=[pb.Mutation(restore=pb.Restore(path="/trashed"))]))
    master.close()


@pytest.mark.parametrize(
    "archive", sorted(Path(__file__).parent.glob("*.tar.gz")), ids=lambda path: path.name
)
@pytest.mark.rackwise(**SHAPE)
def test_an_old_data_folder_opens_whole(rackwise_cluster, archive, tmp_path):
    cluster, root = rackwise_cluster, rackwise_cluster.layout.root
    cluster.down()
    for name in FOLDERS:
        shutil.rmtree(root / name)
    unpack(archive, root)
    cluster_id = json.loads((root / "node-0-0/disk-0/disk.json").read_text())["cluster_id"]
    dataclasses.replace(cluster.settings, cluster_id=cluster_id).save()
    backup.restore(backup.newest_copy(root.glob("node-*/disk-*")), tmp_path)
    for data_dir in (tmp_path, root / "dfs-master"):
        take_out_of_the_trash(data_dir, cluster.settings.credentials)
    cluster.up()

    client = cluster.client
    assert content(client, "/snapshot") == TREE
    assert content(client, "/data") == TREE | {"log": b"sealed\nrecords\nstill open\n"}
    assert client.open("/trashed").read() == b"in the trash"
    ((pinned,),) = client.namespace.pinned("job", ["/pinned"])
    assert client.open(pinned).read() == b"kept by a pin"
    large, twice = client.namespace.stat_many(["/data/large", "/data/twice"])
    assert all(getattr(large, field.name) == value for field, value in ATTRIBUTES.ListFields())
    assert (large.replication, twice.replication) == (3, 2)
    assert client.leases.acquire("leader", "ann", 1).number == 2
    assert client.appender("/data/log").append(b"more\n") == 26
    assert client.admin.fsck(verify=True).healthy and not list(client.admin.orphans())
