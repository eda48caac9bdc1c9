"""Writing, reading and appending on a healthy cluster of real processes."""

import array
import itertools
import os
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from cluster.testing import cluster_under_test
from dfs.chunks import fetch
from dfs.client import MAX_RECORD_BYTES, Client, holds, staging, upload
from dfs.errors import Conflict, Fenced, InvalidRequest
from dfs.net.rpc import RpcClient
from dfs.proto import master_pb2 as pb
from dfs.units import KIB, MIB
from tests.dfs.chunkserver.nodes import noise
from tests.dfs.client.replicas import chunks_of, content_on_every_replica
from tests.waiting import wait_until

CHUNK_BYTES = MIB + 100 * KIB
DATA = noise(3 * CHUNK_BYTES + 17)


@pytest.fixture(scope="module")
def cluster():
    with cluster_under_test(racks=3, nodes_per_rack=2, chunk_size=CHUNK_BYTES, jobs=False) as cluster:
        cluster.client.write("/data", DATA)
        yield cluster


@pytest.fixture
def client(cluster):
    return cluster.client


@pytest.fixture
def path(request):
    return f"/{request.node.name}/file"


def test_the_client_loads_neither_grpc_nor_numpy():
    code = "import sys, dfs.client; sys.exit(bool({'grpc', 'numpy', 'pyarrow'} & set(sys.modules)))"
    subprocess.run([sys.executable, "-c", code], check=True)


def test_chunks_are_bounded_and_on_three_racks(cluster):
    chunks = chunks_of(cluster, "/data")
    assert [chunk.length for chunk in chunks] == [CHUNK_BYTES] * 3 + [17]
    assert all(len({replica.rack for replica in chunk.replicas}) == 3 for chunk in chunks)
    assert content_on_every_replica(cluster, "/data") == DATA


edges = st.builds(
    lambda unit, count, slip: max(unit * count + slip, 0),
    st.sampled_from([64 * KIB, MIB, CHUNK_BYTES]),
    st.integers(0, 4),
    st.integers(-2, 20),
)


@settings(max_examples=40)
@given(edges, edges)
def test_any_range_reads_back(cluster, offset, length):
    reader, buffer = cluster.client.open("/data"), bytearray(length)
    assert reader.read(offset, length) == DATA[offset : offset + length]
    assert buffer[: reader.readinto(offset, buffer)] == DATA[offset : offset + length]


@settings(max_examples=12)
@given(st.lists(st.tuples(edges.map(lambda size: size // 3), st.booleans()), max_size=6))
def test_any_mix_of_writes_reads_back_though_buffers_are_reused(cluster, writes):
    bounds = itertools.pairwise([0, *itertools.accumulate(size for size, _ in writes)])
    with cluster.client.create("/mixed", overwrite=True, skip_trash=True) as writer:
        for (start, end), (_, reused) in zip(bounds, writes, strict=True):
            buffer = bytearray(DATA[start:end])
            writer.write(buffer if reused else bytes(buffer))
            buffer[:] = bytes(len(buffer))
    assert cluster.client.open("/mixed").read() == DATA[: sum(size for size, _ in writes)]


@pytest.mark.parametrize("source", ["large file", "small file", "pipe"])
def test_a_descriptor_is_copied_from_its_position_and_back(client, path, tmp_path, monkeypatch, source):
    monkeypatch.setattr(staging, "_WORTH_NOT_BUFFERING_BYTES", MIB if source == "large file" else 8 * MIB)
    (tmp_path / "in").write_bytes(b"skip" + DATA)
    sent, received = [], []
    with (tmp_path / "in").open("rb", buffering=0) as file, client.create(path) as writer:
        file.seek(4)
        writer.write(array.array("H", [0x6161]))
        if source == "pipe":
            with subprocess.Popen(["cat"], stdin=file, stdout=subprocess.PIPE) as cat:
                writer.write_from(cat.stdout.fileno(), sent.append)
        else:
            writer.write_from(file.fileno(), sent.append)
    with (tmp_path / "out").open("wb") as file:
        client.open(path).copy_to_fd(file.fileno(), received.append)
    assert (tmp_path / "out").read_bytes() == b"aa" + DATA
    assert sum(sent) == sum(received) == len(DATA) + 2


def test_a_source_that_shrinks_fails_the_put(client, path, tmp_path, monkeypatch):
    monkeypatch.setattr(staging, "_WORTH_NOT_BUFFERING_BYTES", MIB)
    (tmp_path / "in").write_bytes(DATA)
    with (
        pytest.raises(Conflict, match="shrank"),
        (tmp_path / "in").open("rb") as file,
        client.create(path) as writer,
    ):
        writer.write_from(file.fileno(), lambda _: os.truncate(tmp_path / "in", 10))
    assert not client.namespace.exists(path)


def test_a_put_is_all_or_nothing_also_when_it_overwrites(client, path):
    client.write(path, b"old")
    with pytest.raises(ZeroDivisionError), client.create(path, overwrite=True) as writer:
        writer.write(DATA)
        assert client.open(path).read() == b"old"
        raise ZeroDivisionError
    assert client.open(path).read() == b"old"
    assert not list(client.namespace.holds())
    with pytest.raises(InvalidRequest, match="closed"):
        writer.commit()
    with pytest.raises(FileExistsError):
        client.create(path)
    with pytest.raises(IsADirectoryError):
        client.create(path.removesuffix("/file"), overwrite=True)


def test_a_file_with_more_extents_than_fit_one_operation_appears_whole(client, path, monkeypatch):
    monkeypatch.setattr(upload, "_EXTENTS_A_MUTATION", 3)
    client.write(path, b"old")
    client.write(path, DATA, overwrite=True, replication=2, attributes=pb.Attributes(modified_ms=1234))
    reader = client.open(path)
    assert (reader.read(), reader.status.modified_ms, reader.status.replication) == (DATA, 1234, 2)


def test_a_slow_writer_keeps_its_hold_and_a_dropped_one_loses_it(client, path, monkeypatch):
    monkeypatch.setattr(holds, "TTL_S", 3.0)
    slow, dropped = client.create(path), client.create(path + "-dropped")
    slow.write(DATA)
    dropped.write(DATA)
    wait_until(lambda: len(list(client.namespace.holds())) == 2)
    del dropped
    wait_until(lambda: len(list(client.namespace.holds())) == 1)
    slow.commit()
    assert client.open(path).read() == DATA


def test_an_upload_packs_small_files_and_they_are_read_together(client, path, tmp_path, monkeypatch):
    monkeypatch.setattr(upload, "_FILES_A_COMMIT", 120)
    files = {f"{path}/{n:03}": noise(n * 7 % 900, n) for n in range(300)} | {f"{path}/150-large": DATA}
    sent = []
    with client.upload(progress=sent.append) as uploading:
        for name, content in sorted(files.items()):
            (tmp_path / "source").write_bytes(content)
            uploading.add_file(name, tmp_path / "source") if len(content) % 2 else uploading.add(
                name, content
            )
    located = list(client.namespace.walk_located(path))
    assert list(client.read_many(map(client.open, located))) == [files[name] for name in sorted(files)]
    assert len({extent.chunk_id for file in located for extent in file.status.extents}) == 4 + 4
    assert sum(sent) == sum(map(len, files.values()))
    assert not list(client.namespace.holds())


def test_concurrent_small_writes_each_get_their_own_outcome(client, path):
    def write(number):
        try:
            return client.write(f"{path}/{number % 40}", b"%d" % number)
        except FileExistsError as error:
            return error.filename

    with ThreadPoolExecutor(8) as threads:
        outcomes = list(threads.map(write, range(60)))
    winners = [number for number, outcome in enumerate(outcomes) if outcome is None]
    assert len(winners) == 40
    assert all(client.open(f"{path}/{number % 40}").read() == b"%d" % number for number in winners)
    assert all(outcome in (None, f"{path}/{number % 40}") for number, outcome in enumerate(outcomes))


def test_reads_take_the_nearest_replica_and_count_it(cluster, monkeypatch):
    monkeypatch.setattr(fetch, "PATIENCES_S", (30.0,))
    (chunk,) = chunks_of(cluster, "/data")[:1]
    holder, service = chunk.replicas[0], pb.DESCRIPTOR.services_by_name["Master"]
    caller = RpcClient(cluster.settings, cluster.settings.dfs_masters, service, "the master")
    disks = cluster.layout.disks(cluster.topology.node(holder.node))
    places = {"node": (holder.node, disks, holder.rack), "rack": ("neighbour", (), holder.rack), "remote": ()}
    for tier, place in places.items():
        client = Client(caller, cluster.settings.credentials, *place)
        reader = client.reader([pb.Extent(chunk_id=chunk.chunk_id, offset=5, length=1000)])
        assert all(reader.read() == DATA[5:1005] for _ in range(10))
        assert vars(client.bytes_read) == {"node": 0, "rack": 0, "remote": 0, tier: 10_000}
        client.close()
    caller.close()


def test_a_reader_with_stale_locations_asks_again(client):
    file = client.namespace.locate("/data")
    for chunk in file.chunks.values():
        del chunk.replicas[:]
    assert client.open(file).read() == DATA


def test_records_land_whole_at_their_offsets_across_chunks(cluster, client, path):
    records = [noise(length, length) for length in [1, 70_000, 600_000, 600_001, 2 * CHUNK_BYTES, 5]]
    with client.appender(path) as log:
        offsets = [log.append(records[0]), *log.append_many(map(bytearray, records[1:]))]
    assert offsets == [0, *itertools.accumulate(map(len, records[:-1]))]
    assert log.acknowledged == len(records)
    assert content_on_every_replica(cluster, path) == b"".join(records)


def test_a_record_of_16_mib_is_the_most(client, path):
    with client.appender(path) as log:
        for refused in (b"", bytes(MAX_RECORD_BYTES + 1)):
            with pytest.raises(InvalidRequest, match="16 MiB"):
                log.append_many([b"good", refused])
        with pytest.raises(TypeError):
            log.append("text")
        assert log.append(bytes(MAX_RECORD_BYTES)) == 0
    assert client.namespace.stat(path).length == MAX_RECORD_BYTES


def test_appenders_that_come_and_go_fill_one_chunk(cluster, client, path):
    for number in range(5):
        with client.appender(path) as log:
            assert log.append(b"%d" % number) == number
    assert len(chunks_of(cluster, path)) == 1


def test_threads_may_share_an_appender(client, path):
    with client.appender(path) as log, ThreadPoolExecutor(8) as threads:
        offsets = list(threads.map(lambda number: log.append(b"%03d" % number), range(200)))
    content = client.open(path).read()
    assert len(content) == 600
    assert [int(content[offset : offset + 3]) for offset in offsets] == list(range(200))


def test_a_rotated_log_never_grows_and_its_appender_goes_on_in_a_new_file(client, path):
    with client.appender(path) as log:
        log.append(b"old")
        client.namespace.rename(path, path + ".1")
        assert log.append(b"new") == 0
    assert (client.open(path + ".1").read(), client.open(path).read()) == (b"old", b"new")


def test_a_writer_that_lost_its_lease_is_fenced_off(client, path):
    lease = client.leases.acquire("fencing", "first", 60)
    with client.appender(path, lease=lease) as log:
        log.append(b"mine")
        client.leases.release(lease)
        client.leases.acquire("fencing", "second", 60)
        with pytest.raises(Fenced):
            log.append(b"late")
    with pytest.raises(Fenced):
        client.write(path + "-other", b"late", lease=lease)
    assert client.open(path).read() == b"mine"


def test_follow_sees_appends_across_chunks_and_rotations(client, path):
    def expect(wanted):
        seen = b""
        while len(seen) < len(wanted):
            seen += next(following)
        assert seen == wanted

    client.write(path, b"skipped, kept")
    following = client.follow(path, 9)
    expect(b"kept")
    with client.appender(path) as log:
        appending = threading.Thread(target=log.append_many, args=([b"a", DATA, b"b"],))
        appending.start()
        expect(b"a" + DATA + b"b")
        appending.join()
        log.append_many([b"more chunks, ", DATA, b"just before"])
        client.namespace.rename(path, path + ".1")
        log.append(b", just after")
        expect(b"more chunks, " + DATA + b"just before, just after")


@pytest.mark.parametrize("frozen", [False, True])
def test_an_uncached_file_of_ragged_writes_is_whole_on_every_replica(cluster, path, monkeypatch, frozen):
    monkeypatch.setattr(staging, "_WORTH_NOT_CACHING_BYTES", 0)
    cuts = [0, 1, 300 * KIB + 5, 900 * KIB, 901 * KIB, 2 * MIB + 77, len(DATA)]
    with cluster.client.create(path, uncached=True) as writer:
        for start, end in itertools.pairwise(cuts):
            writer.write(memoryview(DATA)[start:end], frozen=frozen)
    assert content_on_every_replica(cluster, path) == DATA
