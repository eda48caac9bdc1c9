"""A damaged file gives what was written or an error of ours, never other data."""

import contextlib
import io
import json
from unittest import mock

import pyarrow as pa
import pytest
from hypothesis import example, given
from hypothesis import strategies as st

from dfs.chunks import log
from dfs.chunks.fetch import Fetcher, Unreadable
from dfs.chunks.stored import DATA, LOG, REPLICAS_FOLDER, StoredReplica
from dfs.chunkserver.identity import LABEL_FILE, NODE_FILE, Identity
from dfs.errors import Corrupt, Incompatible, InvalidRequest
from dfs.net.protocol import split_address
from dfs.proto.master_pb2 import Replica
from dfs.settings import CONNECT_TIMEOUT_VARIABLE, SECRET_FILE, SETTINGS_FILE, Credentials, Settings
from mapred.master.history import History
from mapred.master.journal import Journal
from mapred.task.program import Pairs
from mapred.task.runs import BlockReader, BlockWriter
from tests.fuzz.strategies import damaged, fuzzing
from tests.mapred.master.test_stored import STORED

REFUSALS = (Corrupt, Incompatible)
BATCHES = [b"first", b"second batch", b"3", b"the fourth"]
CONTENT = b"".join(BATCHES)
JSON_VALUES = st.sampled_from([None, True, 0, -1, 2, 1.5, float("inf"), "", "x", [], [1], ["x"], [[]], {}])


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("stored")
    (folder / REPLICAS_FOLDER).mkdir()
    return folder


def damaged_documents(good):
    altered = st.dictionaries(st.sampled_from(list(good)), JSON_VALUES, min_size=1, max_size=2).map(
        good.__or__
    )
    lacking = st.sampled_from([{key: good[key] for key in good if key != gone} for gone in good])
    encoded = (altered | lacking | JSON_VALUES).map(lambda document: json.dumps(document).encode())
    return encoded | damaged(json.dumps(good).encode())


def replica_log():
    entries = [
        log.batch_entries(CONTENT.index(batch), len(batch), log.block_checksums(memoryview(batch)))
        for batch in BATCHES
    ]
    return log.header(7) + b"".join(entries) + log.seal(len(CONTENT))


@fuzzing
@given(
    files=st.tuples(damaged(replica_log()), st.just(CONTENT))
    | st.tuples(st.just(replica_log()), damaged(CONTENT)),
    offset=st.integers(0, len(CONTENT) - 1),
)
def test_a_replica(folder, files, offset):
    for suffix, content in zip((LOG, DATA), files, strict=True):
        (folder / REPLICAS_FOLDER / (log.chunk_name(7) + suffix)).write_bytes(content)
    fetcher = Fetcher(None, "here", [folder])
    fetcher._note_failure = lambda *_: None
    try:
        for blocks in fetcher.fetch(7, [Replica(node="here")], offset, len(CONTENT)):
            assert blocks.offset <= offset
            offset = blocks.offset + len(blocks.data)
            assert blocks.data == CONTENT[blocks.offset : offset]
        assert offset == len(CONTENT)
    except Unreadable as failure:
        assert failure.is_damage
    with contextlib.suppress(Corrupt), StoredReplica(folder, 7) as stored:
        assert stored.sealed_length() in (None, len(CONTENT))
        summary = log.summarize(stored.entries())
        assert summary.length == len(b"".join(BATCHES[: summary.entry_count]))


def run_file():
    sink = io.BytesIO()
    writer = BlockWriter(sink)
    for batch in BATCHES:
        writer.write_pairs(Pairs(pa.array([batch]), pa.array([len(batch)])))
    writer.finish()
    return sink.getvalue()


@fuzzing
@given(damaged(run_file()))
def test_a_run_file(data):
    def read(offset, length):
        assert 0 <= offset <= offset + length <= len(data)
        return data[offset : offset + length]

    with contextlib.suppress(*REFUSALS):
        blocks = BlockReader(read, len(data), "the run").read(1 << 20)
        assert [batch.column(0)[0].as_py() for batch, _ in blocks] == BATCHES


SETTINGS = {"format": 1, "cluster_id": "c", "dfs_masters": ["a:1"], "mapred_masters": ["b:2"], "tls": True}


@fuzzing
@given(content=damaged_documents(SETTINGS))
@example(content=b"[" * 100_000)
@example(content=b'{"format": Infinity}')
def test_settings(folder, content):
    (folder / SECRET_FILE).write_text("secret")
    (folder / SETTINGS_FILE).write_bytes(content)
    try:
        settings = Settings.load(folder)
    except REFUSALS as refusal:
        assert SETTINGS_FILE in str(refusal)
    else:
        assert isinstance(settings.cluster_id, str)
        assert all(split_address(address)[0] for address in settings.dfs_masters + settings.mapred_masters)


@pytest.mark.parametrize("secret", [b"", b"\n", b"\xff", b"two\nlines"])
def test_a_secret_that_is_none_is_refused(tmp_path, secret):
    Settings(tmp_path, "c", (), (), Credentials("secret")).save()
    (tmp_path / SECRET_FILE).write_bytes(secret)
    with pytest.raises(Corrupt, match="secret is damaged"):
        Settings.load(tmp_path)


@pytest.mark.parametrize("text", ["soon", "nan", "-1"])
def test_a_timeout_in_the_environment_is_refused_by_name(tmp_path, monkeypatch, text):
    Settings(tmp_path, "c", (), (), Credentials("secret")).save()
    monkeypatch.setenv(CONNECT_TIMEOUT_VARIABLE, text)
    with pytest.raises(InvalidRequest, match=CONNECT_TIMEOUT_VARIABLE):
        Settings.load(tmp_path)


LABEL = {"format": 1, "cluster_id": "c", "filesystem_id": "f", "node": "n"}


@fuzzing
@given(label=damaged_documents(LABEL))
def test_a_disks_label_costs_that_disk_at_most(folder, label):
    disks = [folder / "good", folder / "bad"]
    for disk, content in zip(disks, [json.dumps(LABEL).encode(), label], strict=True):
        disk.mkdir(exist_ok=True)
        (disk / LABEL_FILE).write_bytes(content)
    with contextlib.suppress(Incompatible):  # It reads as another cluster's, or as a newer format.
        identity = Identity("n", "c", folder, disks)
        assert (identity.filesystem_id, [*identity.usable, *identity.lost]) == ("f", disks)


@fuzzing
@given(record=damaged_documents(LABEL | {"disks": ["disk"]}))
def test_a_nodes_record_of_its_disks(folder, record):
    (folder / "node").mkdir(exist_ok=True)
    (folder / "node" / NODE_FILE).write_bytes(record)
    try:
        assert Identity("n", "c", folder / "node", [folder / "node" / "new"]).usable == [
            folder / "node" / "new"
        ]
    except REFUSALS as refusal:
        assert str(folder / "node") in str(refusal)


def storage_with(data):
    """These files rely on the filesystem's checksums, so damage that still parses goes unnoticed here."""
    storage = mock.MagicMock()
    reader = storage.client.open.return_value
    reader.length, reader.read = len(data), lambda offset=0, length=None: data[offset:][:length]
    return storage


@fuzzing
@given(damaged(next(STORED.glob("*.journal-1")).read_bytes()))
def test_a_jobs_journal(data):
    with contextlib.suppress(*REFUSALS):
        assert sum(entry.ByteSize() for entry in Journal(storage_with(data), "/it").recover()) <= len(data)


@fuzzing
@given(damaged(next(STORED.glob("*.history-1")).read_bytes()))
def test_a_jobs_history(data):
    history = History(storage_with(data))
    for read in (history.status, history.attempts):
        with contextlib.suppress(*REFUSALS):
            assert read("job").ByteSize() <= len(data)
