import asyncio
import contextlib
import io
import multiprocessing
import pickle
import subprocess
import sys
from unittest import mock

import fsspec
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from dfs.net.rpc import RpcClient
from dfs.settings import NoCluster
from tests.dfs.shared_cluster import AWKWARD_NAMES, CHUNK_BYTES, make_tree, noise, read_tree


def test_a_cached_instance_never_answers_for_another_home(here, tmp_path, monkeypatch):
    ours = fsspec.filesystem("dfs")
    assert ours is fsspec.filesystem("dfs")
    monkeypatch.setenv("RACKWISE_HOME", str(tmp_path))
    with pytest.raises(NoCluster):
        fsspec.filesystem("dfs").exists(here)
    assert pickle.loads(pickle.dumps(ours)).exists(here)


def test_it_works_in_a_forked_child(fs, here):
    fs.pipe(f"{here}/a", b"from the parent")
    with multiprocessing.get_context("fork").Pool(1) as pool:
        assert pool.apply_async(fs.cat, [f"{here}/a"]).get(30) == b"from the parent"
        pool.apply_async(fs.pipe, [f"{here}/b", b"from the child"]).get(30)
    assert fs.cat(f"{here}/b") == b"from the child"


def test_it_pickles_without_the_secret_and_a_program_that_crashes_keeps_the_old_file(cluster, fs, here):
    fs.pipe(f"{here}/a", b"from the parent")
    assert cluster.settings.credentials.secret.encode() not in pickle.dumps(fs)
    program = f"""if True:
        import pickle, sys
        fs = pickle.load(sys.stdin.buffer)
        fs.pipe("{here}/b", fs.cat("{here}/a") + b" and the child")
        file = fs.open("{here}/a", "w")
        file.write("half")
        1 / 0
    """
    done = subprocess.run([sys.executable, "-c", program], input=pickle.dumps(fs), capture_output=True)
    assert b"ZeroDivisionError" in done.stderr
    assert b"Exception ignored" not in done.stderr
    assert fs.cat(f"{here}/?") == {
        f"{here}/a": b"from the parent",
        f"{here}/b": b"from the parent and the child",
    }


def test_errors_are_pythons_own(fs, here):
    fs.pipe(f"{here}/sub/a", b"a")
    for error, call, path in [
        (FileNotFoundError, fs.open, "missing"),
        (FileNotFoundError, fs.ls, "missing"),
        (FileNotFoundError, fs.rm, "missing"),
        (IsADirectoryError, fs.cat, "sub"),
        (IsADirectoryError, fs.rm_file, "sub"),
        (FileExistsError, fs.mkdir, "sub"),
        (NotADirectoryError, fs.touch, "sub/a/b"),
        (OSError, fs.rm, "sub"),
    ]:
        with pytest.raises(error, match=path.removesuffix("/b")):
            call(f"{here}/{path}")


def test_reads_and_seeks_equal_those_of_a_local_file(fs, here):
    content = noise(3 * CHUNK_BYTES) + bytes(CHUNK_BYTES)
    fs.pipe(f"{here}/a", content)
    sizes = st.sampled_from([0, 1, 100, 70_000, 600_000, len(content) - 10, len(content) + 10])

    def apply(file, name, size):
        buffer = bytearray(size)
        return (file.readinto(buffer), buffer) if name == "readinto" else getattr(file, name)(size)

    @settings(max_examples=40)
    @given(st.lists(st.tuples(st.sampled_from(["read", "readline", "readinto", "seek"]), sizes), max_size=12))
    def check(steps):
        with fs.open(f"{here}/a") as ours, io.BytesIO(content) as model:
            for step in steps:
                assert (apply(ours, *step), ours.tell()) == (apply(model, *step), model.tell())

    check()
    with fs.open(f"{here}/a") as file:
        assert list(file) == list(io.BytesIO(content))
    assert fs.cat_file(f"{here}/a", -CHUNK_BYTES - 3, -1) == content[-CHUNK_BYTES - 3 : -1]


def test_an_open_file_stays_as_it_was(fs, here):
    fs.pipe(f"{here}/a", b"before")
    with fs.open(f"{here}/a") as file:
        fs.pipe(f"{here}/a", b"after")
        assert file.read() == b"before"


@pytest.mark.parametrize("compression", [None, "gzip", "bz2", "zip"])
@pytest.mark.parametrize(("mode", "data"), [("wb", b"new"), ("w", "new")])
def test_a_with_block_replaces_the_old_file_only_if_it_succeeds(fs, here, mode, data, compression):
    url = f"dfs://{here}/a"
    for opener in (fs.open, fsspec.open):
        fs.pipe(f"{here}/a", b"old")
        with pytest.raises(ZeroDivisionError), opener(url, mode, compression=compression) as file:
            file.write(data)
            file.flush()
            raise ZeroDivisionError
        del file
        assert fs.cat(f"{here}/a") == b"old"
        with opener(url, mode, compression=compression) as file:
            file.write(data)
        with fs.open(f"{here}/a", compression=compression) as stored:
            assert stored.read() == b"new"


def test_a_file_that_is_closed_on_purpose_beside_an_exception_is_stored(fs, here):
    file = fs.open(f"{here}/handled", "wb")
    try:
        next(iter(()))
    except StopIteration:
        file.close()

    def report():
        with fs.open(f"{here}/report", "wb"):
            pass

    with pytest.raises(ZeroDivisionError), contextlib.ExitStack() as stack:
        stack.callback(report)
        raise ZeroDivisionError
    assert fs.find(here) == [f"{here}/handled", f"{here}/report"]


def test_a_handler_that_goes_on_raising_keeps_the_old_file(fs, here):
    def with_finally(file):
        try:
            raise ZeroDivisionError
        finally:
            if not file.closed:
                file.close()

    def with_raise(file):
        try:
            raise KeyError
        except KeyError as error:
            file.close()
            raise ZeroDivisionError from error

    def with_second_thoughts(file):
        try:
            raise KeyError
        except KeyError:
            file.close()
            if not file.closed:
                raise
        raise ZeroDivisionError

    fs.pipe(f"{here}/a", b"old")
    for close, kept in [(with_finally, b"old"), (with_raise, b"old"), (with_second_thoughts, b"")]:
        with pytest.raises(ZeroDivisionError):
            close(fs.open(f"{here}/a", "w"))
        assert fs.cat(f"{here}/a") == kept


@pytest.mark.parametrize(("divisor", "kept"), [(0, b"old"), (1, b"new")])
def test_an_async_block_stores_its_file_only_if_it_succeeds(fs, here, divisor, kept):
    async def write():
        async with contextlib.AsyncExitStack() as stack:
            file = fs.open(f"{here}/a", "w")
            stack.callback(file.close)
            stack.push_async_callback(asyncio.sleep, 0)
            file.write("new")
            return 1 / divisor

    fs.pipe(f"{here}/a", b"old")
    with contextlib.suppress(ZeroDivisionError):
        asyncio.run(write())
    assert fs.cat(f"{here}/a") == kept


def test_a_block_that_ends_without_a_failure_loses_nothing_in_silence(fs, here):
    with pytest.raises(SystemExit), fs.open(f"{here}/exited", "wb"):
        sys.exit(0)
    with (
        pytest.warns(RuntimeWarning, match="stopped was not stored: StopIteration"),
        contextlib.suppress(StopIteration),
        fs.open(f"{here}/stopped", "wb"),
    ):
        next(iter(()))
    assert fs.find(here) == [f"{here}/exited"]


@pytest.mark.parametrize("compression", [None, "gzip"])
@pytest.mark.parametrize(("mode", "data"), [("wb", b"half"), ("w", "half")])
def test_a_file_that_is_never_closed_is_stored_when_it_is_dropped(fs, here, mode, data, compression):
    fs.pipe(f"{here}/old", b"old")
    for name in ("new", "old"):
        fs.open(f"{here}/{name}", mode, compression=compression).write(data)
        with fs.open(f"{here}/{name}", compression=compression) as stored:
            assert stored.read() == b"half"


def test_a_compressed_file_that_cannot_be_stored_says_so(fs, here):
    with pytest.raises(FileExistsError), fs.open(f"{here}/a.gz", "xb", compression="infer"):
        fs.pipe(f"{here}/a.gz", b"first")


def test_a_transaction_defers_its_files(fs, here):
    with fs.transaction:
        fs.pipe(f"{here}/a", b"a")
        assert not fs.exists(f"{here}/a")
    with pytest.raises(ZeroDivisionError), fs.transaction:
        fs.pipe({f"{here}/b": b"b"})
        raise ZeroDivisionError
    assert fs.cat(f"{here}/*") == {f"{here}/a": b"a"}


def test_appending_by_appender_and_by_open(fs, here):
    with fs.appender(f"dfs://{here}/log") as log:
        assert log.append(b"one\n") == 0
        with fs.open(f"{here}/log", "a") as file:
            file.write("two\n")
            file.flush()
            assert log.append_many([b"three\n", b"four\n"]) == [8, 14]
            file.write("five\n")
    assert fs.cat(f"{here}/log") == b"one\ntwo\nthree\nfour\nfive\n"
    fs.open(f"{here}/empty", "ab").close()
    assert fs.size(f"{here}/empty") == 0


def test_awkward_names_mean_themselves(fs, here, tmp_path):
    for name in AWKWARD_NAMES:
        fs.pipe(f"{here}/in/{name}", name.encode())
    for name in AWKWARD_NAMES:
        fs.copy(f"{here}/in/{name}", f"{here}/copy/{name}")
        fs.get(f"{here}/copy/{name}", str(tmp_path / name))
        fs.put(str(tmp_path / name), f"{here}/back/{name}")
        assert fs.cat(f"{here}/back/{name}") == name.encode()
    fs.rm(f"{here}/back/*")
    assert len(fs.ls(f"{here}/back")) == len(AWKWARD_NAMES) - 1


def test_moves_rename_merge_and_never_lose_a_file(fs, here):
    fs.pipe({f"{here}/a/x": b"x", f"{here}/a/sub/y": b"y", f"{here}/c/b/z": b"z"})
    identity = fs.info(f"{here}/a")["id"]
    fs.mv(f"{here}/a", f"{here}/b", recursive=True)
    assert fs.info(f"{here}/b")["id"] == identity
    fs.mv(f"{here}/b", f"{here}/c", recursive=True)
    fs.mv(f"{here}/c/b/?", f"{here}/c/b/")
    fs.mv(f"{here}/c/b/x", f"{here}/c/b/sub")
    assert fs.ls(here, detail=False) == [f"{here}/c"]
    assert fs.find(here) == [f"{here}/c/b/{name}" for name in ["sub/x", "sub/y", "z"]]


def test_get_does_not_follow_a_link_out_of_its_target(fs, here, tmp_path):
    fs.pipe(f"{here}/sub/file", b"ours")
    make_tree(tmp_path, {"outside/file": b"precious", "target": None})
    (tmp_path / "target/sub").symlink_to(tmp_path / "outside")
    with pytest.raises(OSError, match="Leads outside"):
        fs.get(f"{here}/", str(tmp_path / "target"), recursive=True)
    assert (tmp_path / "outside/file").read_bytes() == b"precious"


def test_bulk_calls_take_few_requests(fs, here, tmp_path):
    contents = {f"{number % 3}/{number}": noise(50, number) for number in range(300)}
    piped = {f"{here}/piped/{name}": content for name, content in contents.items()}
    with mock.patch.object(RpcClient, "call", autospec=True, side_effect=RpcClient.call) as calls:
        fs.put(str(make_tree(tmp_path / "in", contents)), f"{here}/put", recursive=True)
        fs.copy(f"{here}/put", f"{here}/copy", recursive=True)
        fs.get(f"{here}/copy", str(tmp_path / "out"), recursive=True)
        fs.pipe(piped)
        assert fs.cat(list(piped)) == piped
        fs.rm(list(piped))
        assert fs.find(f"{here}/piped") == []
    assert 0 < calls.call_count < 40
    assert read_tree(tmp_path / "out") == contents
