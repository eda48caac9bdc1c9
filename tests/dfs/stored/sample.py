"""Writes an archive of data folders with one of everything in them: `python -m tests.dfs.stored.sample FILE`.

Old archives are checked against what is written here, so add to it only under new paths.
"""

import sys
import tarfile
from pathlib import Path

from cluster.testing import cluster_under_test
from dfs.proto import master_pb2 as pb
from tests.waiting import wait_until

SHAPE = {"racks": 3, "nodes_per_rack": 1, "chunk_size": "128KiB", "jobs": False}
FOLDERS = ["dfs-master", "node-0-0", "node-1-0", "node-2-0"]
LARGE = b"".join(b"%09d\n" % (line // 1000) for line in range(30_000))
ATTRIBUTES = pb.Attributes(modified_ms=1234, owner="ann", group="staff", mode=0o640, tag=b"tag")


def fill(client):
    client.write("/data/large", LARGE, attributes=ATTRIBUTES)
    client.write("/data/twice", b"two copies", replication=2)
    client.write("/data/empty", b"")
    client.namespace.mkdir("/data/folder")
    with client.upload() as upload:
        upload.add("/data/packed/one", b"first")
        upload.add("/data/packed/café 50%", b"second")
    with client.appender("/data/log") as log:
        log.append_many([b"sealed\n", b"records\n"])
        client.namespace.snapshot("/data", "/snapshot")
        log.append(b"still open\n")
    client.write("/pinned", b"kept by a pin")
    client.namespace.pin("job", ["/pinned"])
    client.write("/trashed", b"in the trash")
    client.write("/deleted", b"leaves a tombstone")
    client.namespace.remove("/trashed")
    for path in ("/pinned", "/deleted"):
        client.namespace.remove(path, skip_trash=True)
    client.leases.acquire("leader", "ann", 1)


def _without_traces(member):
    if member.name.endswith(("ballast", "lock")):
        return None
    return member.replace(uid=0, gid=0, uname="", gname="", mtime=0, deep=False)


def main(archive):
    with cluster_under_test(**SHAPE) as cluster, tarfile.open(archive, "x:gz") as tar:
        fill(cluster.client)
        wait_until(
            lambda: [copy.behind_ms for copy in cluster.client.admin.status().metadata_copies] == [0, 0]
        )
        cluster.down()
        for name in FOLDERS:
            tar.add(cluster.layout.data_dir(name), name, filter=_without_traces)


if __name__ == "__main__":
    main(Path(sys.argv[1]))
