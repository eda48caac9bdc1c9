"""Looking behind the client, at the replicas of a cluster of real processes."""

from dfs.chunks.fetch import Fetcher
from dfs.chunks.log import chunk_name
from dfs.net.bulk import ConnectionPool


def chunks_of(cluster, path):
    file = cluster.client.namespace.locate(path)
    return [file.chunks[extent.chunk_id] for extent in file.status.extents]


def data_file(cluster, node, chunk_id):
    disks = cluster.layout.disks(cluster.topology.node(node))
    (path,) = [path for disk in disks for path in disk.glob(f"replicas/{chunk_name(chunk_id)}.data")]
    return path


def content_on_every_replica(cluster, path):
    """The file's bytes, after checking that each live replica serves the same ones."""
    file, pool, content = (
        cluster.client.namespace.locate(path),
        ConnectionPool(cluster.settings.credentials),
        [],
    )
    for extent in file.status.extents:
        end, copies = extent.offset + extent.length, set()
        for replica in file.chunks[extent.chunk_id].replicas:
            blocks = Fetcher(pool).fetch(extent.chunk_id, [replica], 0, end)
            copies.add(b"".join(block.data for block in blocks)[extent.offset : end])
        assert len(copies) == 1
        content += copies
    pool.close()
    return b"".join(content)
