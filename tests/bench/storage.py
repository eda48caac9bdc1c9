"""Times the filesystem through each of its interfaces, beside SeaweedFS and MooseFS."""

import collections
import functools
import itertools
import os
import shutil
import subprocess
import sys
import urllib.request
from concurrent.futures import ThreadPoolExecutor

import xxhash

from cluster.testing import cluster_under_test
from dfs.net.rpc import RpcClient
from dfs.proto import master_pb2 as pb
from dfs.transfer.get import get
from dfs.transfer.put import put
from tests.bench.measuring import Target
from tests.bench.peers.stores import READ_BYTES, MooseFS, SeaweedFS, blocks_of
from tests.commands import run
from tests.dfs.shared_cluster import running_dfs
from tests.waiting import wait_until

PUT, GET, REPAIR, LS = "put 1 GiB", "get 1 GiB", "repair 1 GiB", "dfs ls"
PUT_SMALL, GET_SMALL, CREATE = "put 5,000 files of 4 KiB", "read 5,000 files of 4 KiB", "create 5,000 files"
API, COMMAND, FSSPEC, GATEWAY = "Python client", "command", "fsspec", "gateway"
FOLDER, SINGLY, BATCHED = "as a folder", "a call each", "in batches"
EMPTY_CALLS, IMPORTS = "as many empty gRPC calls", "importing grpc and click"
PEERS = ("SeaweedFS", "MooseFS")
TARGETS = [
    Target(PUT, API, PEERS, 2),
    Target(PUT, COMMAND, PEERS, None),
    Target(PUT, FSSPEC, PEERS, None),
    Target(GET, API, PEERS, 2),
    Target(GET, COMMAND, PEERS, None),
    Target(GET, FSSPEC, (COMMAND,), 0.8),
    Target(GET, GATEWAY, (COMMAND,), 0.5),
    Target(PUT_SMALL, FOLDER, PEERS, 2),
    Target(PUT_SMALL, SINGLY, PEERS, 0.7),
    Target(GET_SMALL, FOLDER, PEERS, 2),
    Target(GET_SMALL, SINGLY, PEERS, None),
    Target(CREATE, BATCHED, PEERS, 2),
    Target(CREATE, SINGLY, (EMPTY_CALLS,), 0.7),
    Target(REPAIR, API, PEERS, 1),
    Target(LS, COMMAND, (IMPORTS,), 1 / 1.5),
]
_fresh_names = (f"/{index}" for index in itertools.count())


def time_storage(bench, shape, isolated):
    files = Files(bench)
    with cluster_under_test(**shape) as cluster:
        _time_large_file(bench, files, cluster)
        _time_small_files(bench, files, cluster)
        bench.time(LS, COMMAND, lambda: run("dfs", "ls", "/"))
        bench.time(
            LS, IMPORTS, lambda: subprocess.run([sys.executable, "-c", "import grpc, click"], check=True)
        )
    if bench.wanted(REPAIR, API):
        with cluster_under_test(**shape, repair_delay=0, jobs=False) as cluster:
            _time_repair(bench, files, cluster)
    for peer, make in zip(PEERS, (SeaweedFS, functools.partial(MooseFS, isolated=isolated)), strict=True):
        if any(bench.wanted(target.workload, peer) for target in TARGETS):
            with bench.unless_missing(peer), make(bench.scratch / "store") as store:
                store.start()
                _time_peer(bench, files, peer, store)


class Files:
    def __init__(self, bench):
        # Not text, which SeaweedFS would spend its time compressing.
        self.large = bench.datasets["noise:1024"] / "data"
        self.ballast_bytes = 3 * self.large.stat().st_size
        self.folder = bench.scratch / "small"
        self.folder.mkdir()
        with self.large.open("rb") as large:
            self.small = {f"{index:05}": large.read(4096) for index in range(int(5000 * bench.scale))}
        for name, content in self.small.items():
            (self.folder / name).write_bytes(content)
        bench.check(GET, "the source", _digest([self.large.read_bytes()]))
        bench.check(GET_SMALL, "the source", _digest(self.small.values()))

    def each(self, call, folder):
        """`call(path, content)` for every small file, on eight threads."""
        names = list(self.small)

        def share(start):
            return [call(f"{folder}/{name}", self.small[name]) for name in names[start : start + size]]

        size = -(-len(names) // 8)
        with ThreadPoolExecutor(8) as pool:
            return list(itertools.chain.from_iterable(pool.map(share, range(0, len(names), size))))


def _time_large_file(bench, files, cluster):
    client = cluster.client

    def remove():
        client.namespace.remove("/large", skip_trash=True, missing_ok=True)

    def through_fsspec():
        with cluster.fs.open("/large") as file:
            yield from iter(lambda: file.read(READ_BYTES), b"")

    puts = {
        API: lambda: put(client, files.large, "/large"),
        COMMAND: lambda: run("dfs", "put", files.large, "/large"),
        FSSPEC: lambda: cluster.fs.put_file(str(files.large), "/large"),
    }
    for interface, act in puts.items():
        bench.time(PUT, interface, act, before=remove, writes_bytes=files.ballast_bytes)
    if not client.namespace.exists("/large"):
        puts[API]()
    _time_reads(bench, GET, API, lambda: client.open("/large").blocks())
    _time_reads(bench, GET, FSSPEC, through_fsspec)
    bench.time(GET, COMMAND, lambda: run("dfs", "get", "-f", "/large", os.devnull))
    local = bench.scratch / "fetched-large"
    bench.time(
        GET,
        "command, into a synced file",
        lambda: run("dfs", "get", "/large", local),
        before=lambda: local.unlink(missing_ok=True),
        writes_bytes=files.ballast_bytes,
    )
    local.unlink(missing_ok=True)
    with running_dfs("gateway", "--port", 0, "--no-auth") as gateway:
        url = f"{gateway.stdout.readline().decode().strip()}/webhdfs/v1/large?op=OPEN"
        _time_reads(bench, GET, GATEWAY, lambda: blocks_of(urllib.request.urlopen(url)))
        gateway.terminate()


def _time_small_files(bench, files, cluster):
    client, namespace = cluster.client, cluster.client.namespace
    service = pb.DESCRIPTOR.services_by_name["Master"]
    master = RpcClient(cluster.settings, cluster.settings.dfs_masters, service, "the master")

    def empty_call():
        master.call("Stat", pb.StatRequest(), pb.StatReply)

    def create_in_batches():
        folder = next(_fresh_names)
        namespace.commit_each(pb.Mutation(create_file={"path": f"{folder}/{name}"}) for name in files.small)

    bench.time(PUT_SMALL, FOLDER, lambda: put(client, files.folder, next(_fresh_names)))
    bench.time(PUT_SMALL, SINGLY, lambda: files.each(client.write, next(_fresh_names)))
    put(client, files.folder, "/small")
    _time_reads(bench, GET_SMALL, FOLDER, lambda: client.read_many(map(client.open, _located(namespace))))
    _time_reads(bench, GET_SMALL, SINGLY, lambda: files.each(lambda p, _: client.open(p).read(), "/small"))
    fetched = bench.scratch / "fetched"
    bench.time(
        GET_SMALL,
        "into a local folder, synced",
        lambda: get(client, "/small", fetched),
        before=lambda: shutil.rmtree(fetched, ignore_errors=True),
    )
    bench.time(CREATE, BATCHED, create_in_batches)
    bench.time(CREATE, SINGLY, lambda: files.each(lambda p, _: namespace.create_empty(p), next(_fresh_names)))
    bench.time(CREATE, EMPTY_CALLS, lambda: files.each(lambda *_: empty_call(), ""))


def _located(namespace):
    return (file for file in namespace.walk_located("/small") if not file.status.is_folder)


def _time_repair(bench, files, cluster):
    """Every chunk loses a replica with the rack, so a whole GiB is copied."""

    def restore():
        cluster.start("rack-1")
        cluster.wait_healthy()
        cluster.client.namespace.remove("/large", skip_trash=True, missing_ok=True)
        put(cluster.client, files.large, "/large")

    def repair():
        cluster.kill("rack-1")
        wait_until(lambda: (health := cluster.client.admin.fsck()).racks_down and health.healthy)

    bench.time(REPAIR, API, repair, before=restore, writes_bytes=files.ballast_bytes)


def _time_peer(bench, files, peer, store):
    def in_new_folder(call):
        store.make_folder(folder := next(_fresh_names))
        files.each(call, folder)

    store.write("/large", b"")
    store_large = functools.partial(store.put, files.large, "/large")
    remove = functools.partial(store.remove, "/large")
    if not bench.time(PUT, peer, store_large, before=remove, writes_bytes=files.ballast_bytes):
        store_large()
    _time_reads(bench, GET, peer, lambda: store.blocks("/large"), store.forget_cache)
    if isinstance(store, MooseFS):
        bench.time(
            REPAIR,
            peer,
            lambda: store.lose_a_server("/large"),
            before=store.add_server,
            writes_bytes=files.ballast_bytes,
        )
    bench.time(PUT_SMALL, peer, lambda: in_new_folder(store.write))
    bench.time(CREATE, peer, lambda: in_new_folder(lambda path, _: store.write(path, b"")))
    store.make_folder("/small")
    files.each(store.write, "/small")
    _time_reads(
        bench, GET_SMALL, peer, lambda: files.each(lambda p, _: store.read(p), "/small"), store.forget_cache
    )


def _time_reads(bench, workload, system, blocks, before=None):
    if bench.time(workload, system, lambda: collections.deque(blocks(), maxlen=0), before=before):
        bench.check(workload, system, _digest(blocks()))


def _digest(blocks):
    digest = xxhash.xxh3_64()
    for block in blocks:
        digest.update(block)
    return digest.intdigest()
