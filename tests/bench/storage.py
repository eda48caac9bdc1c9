"""Times the filesystem through each of its interfaces, beside SeaweedFS and MooseFS."""

import collections
import contextlib
import functools
import itertools
import os
import shutil
import subprocess
import sys
import urllib.parse
from concurrent.futures import ThreadPoolExecutor

from cluster.testing import cluster_under_test
from dfs.proto import master_pb2 as pb
from dfs.transfer.get import get
from dfs.transfer.put import put
from tests.bench import digests
from tests.bench.compute import remove
from tests.bench.limits import master_caller
from tests.bench.measuring import Group, Step
from tests.bench.peers.stores import READ_BYTES, HttpFiles, MooseFS, SeaweedFS, blocks_of
from tests.commands import run
from tests.dfs.shared_cluster import running_dfs
from tests.waiting import wait_until

PUT, GET, PUT_ONE, GET_ONE = "put 1 GiB", "get 1 GiB", "put 4 KiB", "get 4 KiB"
PUT_SMALL, GET_SMALL, CREATE = "put 5,000 files of 4 KiB", "read 5,000 files of 4 KiB", "create 5,000 files"
REPAIR, LS = "repair 1 GiB", "dfs ls"
API, COMMAND, FSSPEC, GATEWAY = "Python client", "`dfs` command", "fsspec", "WebHDFS gateway"
INTERFACES = (API, COMMAND, FSSPEC, GATEWAY)
FOLDER, SINGLY, BATCHED, TO_DISK = "as a folder", "a call each", "in batches", "to the local disk, synced"
EMPTY_CALLS, IMPORTS = "as many empty calls to the master", "importing grpc and click"
SEAWEED, MOOSE = "SeaweedFS", "MooseFS"
SOURCE = "the source"
_SMALL_BYTES = 4096
_fresh_names = (f"/{index}" for index in itertools.count())


class Files:
    def __init__(self, bench):
        # Not text, which SeaweedFS would spend its time compressing.
        self.large = bench.datasets["noise:1024"] / "data"
        self.ballast_bytes = 3 * self.large.stat().st_size
        self.folder = bench.scratch / "small"
        self.folder.mkdir()
        with self.large.open("rb") as large:
            self.small = {f"{index:05}": large.read(_SMALL_BYTES) for index in range(int(5000 * bench.scale))}
        for name, content in self.small.items():
            (self.folder / name).write_bytes(content)
        self.one = self.folder / "00000"
        self.digests = {self.folder: digests.of_bytes(self.small.values())}
        for path in (self.large, self.one):
            with path.open("rb") as file:
                self.digests[path] = digests.of_bytes(blocks_of(file))
        os.sync()

    def each(self, call, folder):
        """`call(path, content)` for every small file, on eight threads."""
        names = list(self.small)

        def share(start):
            return [call(f"{folder}/{name}", self.small[name]) for name in names[start : start + size]]

        size = -(-len(names) // 8)
        with ThreadPoolExecutor(8) as pool:
            return list(itertools.chain.from_iterable(pool.map(share, range(0, len(names), size))))

    def require_equal(self, bench, source, blocks):
        digest = bench.outcome.digests[SOURCE] = digests.of_bytes(blocks)
        assert digest == self.digests[source], f"read {digest} and not {self.digests[source]}"

    def time_reads(self, bench, source, blocks, before=None):
        bench.time(lambda: collections.deque(blocks(), maxlen=0), before=before)
        self.require_equal(bench, source, blocks())


_files_of = functools.cache(Files)


@contextlib.contextmanager
def _through(interface, cluster):
    """Gives `write(local file, path)` and `blocks(path)`. The command's blocks are discarded."""

    def through_fsspec(path):
        with cluster.fs.open(path) as file:
            yield from iter(lambda: file.read(READ_BYTES), b"")

    def through_command(path):
        run("dfs", "get", "-f", path, os.devnull)
        return []

    if interface == API:
        yield functools.partial(put, cluster.client), lambda path: cluster.client.open(path).blocks()
    elif interface == FSSPEC:
        yield lambda source, path: cluster.fs.put_file(str(source), path), through_fsspec
    elif interface == COMMAND:
        yield functools.partial(run, "dfs", "put"), through_command
    else:
        with running_dfs("gateway", "--port", 0, "--no-auth", stderr=None) as gateway:
            files = HttpFiles(urllib.parse.urlsplit(gateway.stdout.readline().decode().strip()).port)
            yield (
                lambda source, path: files.put(source, f"/webhdfs/v1{path}?op=CREATE&data=true"),
                lambda path: files.blocks(f"/webhdfs/v1{path}?op=OPEN&data=true"),
            )


def _time_put(which, interface, bench, cluster):
    files = _files_of(bench)
    source, path = getattr(files, which), f"/{which}"
    with _through(interface, cluster) as (write, _):
        ballast_bytes = 3 * source.stat().st_size
        bench.time(
            lambda: write(source, path), before=lambda: remove(cluster, path), writes_bytes=ballast_bytes
        )
    files.require_equal(bench, source, cluster.client.open(path).blocks())


def _time_get(which, interface, bench, cluster):
    files = _files_of(bench)
    source, path = _stored(files, cluster, which)
    with _through(interface, cluster) as (_, blocks):
        if interface == COMMAND:  # What it fetches is checked where it goes to the disk.
            bench.time(lambda: blocks(path))
        else:
            files.time_reads(bench, source, lambda: blocks(path))


def _stored(files, cluster, which):
    source, path = getattr(files, which), f"/{which}"
    if not cluster.client.namespace.exists(path):
        put(cluster.client, source, path)
    return source, path


def _time_get_to_disk(bench, cluster):
    files, local = _files_of(bench), bench.scratch / "fetched-large"
    source, path = _stored(files, cluster, "large")
    bench.time(
        lambda: run("dfs", "get", path, local),
        before=lambda: local.unlink(missing_ok=True),
        writes_bytes=source.stat().st_size,
    )
    with local.open("rb") as file:
        files.require_equal(bench, source, blocks_of(file))
    local.unlink()


def _time_small_reads(how, bench, cluster):
    files, client, local = _files_of(bench), cluster.client, bench.scratch / "fetched"
    source, path = _stored(files, cluster, "folder")

    def as_a_folder():
        located = (file for file in client.namespace.walk_located(path) if not file.status.is_folder)
        return client.read_many(map(client.open, located))

    if how == FOLDER:
        files.time_reads(bench, source, as_a_folder)
    elif how == SINGLY:
        files.time_reads(bench, source, lambda: files.each(lambda name, _: client.open(name).read(), path))
    else:
        bench.time(lambda: get(client, path, local), before=lambda: shutil.rmtree(local, ignore_errors=True))
        files.require_equal(bench, source, (file.read_bytes() for file in sorted(local.iterdir())))


def _time_small_writes(workload, how, bench, cluster):
    files, client, namespace = _files_of(bench), cluster.client, cluster.client.namespace

    def create_in_batches(folder):
        mutations = (pb.Mutation(create_file={"path": f"{folder}/{name}"}) for name in files.small)
        assert not any(namespace.commit_each(mutations))

    fill = {
        (PUT_SMALL, FOLDER): functools.partial(put, client, files.folder),
        (PUT_SMALL, SINGLY): functools.partial(files.each, client.write),
        (CREATE, BATCHED): create_in_batches,
        (CREATE, SINGLY): functools.partial(files.each, lambda path, _: namespace.create_empty(path)),
    }[workload, how]
    folders = []
    bench.time(lambda: fill(folders[-1]), before=lambda: folders.append(next(_fresh_names)))
    lengths = [file.length for file in namespace.listdir(folders[-1])]
    assert lengths == [_SMALL_BYTES if workload == PUT_SMALL else 0] * len(files.small)


def _time_empty_calls(bench, cluster):
    files, master = _files_of(bench), master_caller(cluster)
    bench.time(lambda: files.each(lambda *_: master.call("Stat", pb.StatRequest(), pb.StatReply), ""))


def _time_ls(bench, cluster):
    cluster.client.write("/listed/file", b"")
    bench.time(lambda: run("dfs", "ls", "/listed"))


def _time_imports(bench, _cluster):
    bench.time(lambda: subprocess.run([sys.executable, "-c", "import grpc, click"], check=True))


def _time_repair(bench, cluster):
    """Every chunk loses a replica with the rack, so a whole GiB is copied."""
    files = _files_of(bench)

    def restore():
        cluster.start("rack-1")
        cluster.wait_healthy()
        remove(cluster, "/large")
        put(cluster.client, files.large, "/large")

    def repair():
        cluster.kill("rack-1")
        wait_until(lambda: (health := cluster.client.admin.fsck()).racks_down and health.healthy)

    restore()
    repair()  # A master that has just started waits some seconds before it repairs anything.
    bench.time(repair, before=restore, writes_bytes=files.ballast_bytes)
    for chunk in cluster.client.namespace.locate("/large").chunks.values():
        assert [replica.rack != "rack-1" for replica in chunk.replicas] == [True] * 3
    files.require_equal(bench, files.large, cluster.client.open("/large").blocks())


@contextlib.contextmanager
def _running(kind, bench):
    with kind(bench) as store:
        store.start()
        yield store


def _time_peer_put(bench, store):
    files = _files_of(bench)
    store.write("/large", b"")
    bench.time(
        lambda: store.put(files.large, "/large"),
        before=lambda: store.remove("/large"),
        writes_bytes=files.ballast_bytes,
    )
    store.remove("/large")


def _time_peer_get(bench, store):
    files = _files_of(bench)
    store.put(files.large, "/to-get")
    os.sync()  # The peers sync nothing, and the kernel would do it during the reads.
    files.time_reads(bench, files.large, lambda: store.blocks("/to-get"), store.forget_cache)


def _time_peer_small_writes(workload, bench, store):
    files = _files_of(bench)
    write = store.write if workload == PUT_SMALL else lambda path, _: store.write(path, b"")

    def fill_a_folder():
        store.make_folder(folder := next(_fresh_names))
        files.each(write, folder)

    bench.time(fill_a_folder)


def _time_peer_small_reads(bench, store):
    files = _files_of(bench)
    store.make_folder("/small")
    files.each(store.write, "/small")
    read_all = functools.partial(files.each, lambda path, _: store.read(path), "/small")
    files.time_reads(bench, files.folder, read_all, store.forget_cache)


def _time_peer_repair(bench, store):
    files = _files_of(bench)
    store.put(files.large, "/large")
    os.sync()
    bench.time(
        lambda: store.lose_a_server("/large"), before=store.add_server, writes_bytes=files.ballast_bytes
    )


def _step(workload, system, take, *arguments):
    return Step(workload, system, functools.partial(take, *arguments))


def _peer_steps(peer):
    return [
        *(_step(workload, peer, _time_peer_small_writes, workload) for workload in (PUT_SMALL, CREATE)),
        Step(GET_SMALL, peer, _time_peer_small_reads),
        Step(GET, peer, _time_peer_get),
        Step(PUT, peer, _time_peer_put),
    ]


_OUR_STEPS = [
    *(_step(PUT, interface, _time_put, "large", interface) for interface in INTERFACES),
    *(_step(GET, interface, _time_get, "large", interface) for interface in INTERFACES),
    Step(GET, TO_DISK, _time_get_to_disk),
    *(_step(PUT_ONE, interface, _time_put, "one", interface) for interface in INTERFACES),
    *(_step(GET_ONE, interface, _time_get, "one", interface) for interface in INTERFACES),
    *(_step(PUT_SMALL, how, _time_small_writes, PUT_SMALL, how) for how in (FOLDER, SINGLY)),
    *(_step(GET_SMALL, how, _time_small_reads, how) for how in (FOLDER, SINGLY, TO_DISK)),
    *(_step(CREATE, how, _time_small_writes, CREATE, how) for how in (BATCHED, SINGLY)),
    Step(CREATE, EMPTY_CALLS, _time_empty_calls),
    Step(LS, COMMAND, _time_ls),
    Step(LS, IMPORTS, _time_imports),
]
GROUPS = [
    Group("files", lambda _: cluster_under_test(), _OUR_STEPS, 100),
    Group("seaweedfs", functools.partial(_running, SeaweedFS), _peer_steps(SEAWEED), 75),
    Group("moosefs", functools.partial(_running, MooseFS), _peer_steps(MOOSE), 65),
    Group(
        "repair",
        lambda _: cluster_under_test(repair_delay=0, jobs=False),
        [Step(REPAIR, API, _time_repair)],
        25,
    ),
    Group(
        "repair-moosefs",
        functools.partial(_running, MooseFS),
        [Step(REPAIR, MOOSE, _time_peer_repair, limit_s=120)],
        30,
    ),
]
