import contextlib
import json
import os
import signal
import stat
import subprocess

import pytest

from dfs.progress import Meter
from dfs.transfer.get import get
from dfs.transfer.put import put
from tests.commands import installed
from tests.dfs.cli.shell import dfs
from tests.dfs.shared_cluster import AWKWARD_NAMES, CHUNK_BYTES, make_tree, noise, read_tree, running_dfs
from tests.waiting import wait_until


def test_a_file_goes_in_on_three_racks_and_comes_out_identical(here, tmp_path):
    content = noise(5 * CHUNK_BYTES + 17)
    (tmp_path / "in").write_bytes(content)
    dfs("put", tmp_path / "in", f"dfs://{here}/new/parents/big")
    pieces = json.loads(dfs("locate", f"{here}/new/parents/big", "--json").stdout)
    assert [(piece["offset"], piece["length"]) for piece in pieces][-2:] == [
        (4 * CHUNK_BYTES, CHUNK_BYTES),
        (5 * CHUNK_BYTES, 17),
    ]
    assert all(len({replica["rack"] for replica in piece["replicas"]}) == 3 for piece in pieces)
    dfs("-copyToLocal", f"hdfs://{here}/new/parents/big", tmp_path / "out")
    assert read_tree(tmp_path) == {"in": content, "out": content}


def test_a_tree_with_awkward_names_round_trips_and_is_packed(cluster, here, tmp_path):
    contents = {f"{name}/{name}": name.encode() for name in AWKWARD_NAMES}
    contents |= {"empty": b"", "hollow": None, ".hidden": b"h", "big": noise(5 * CHUNK_BYTES)}
    contents |= {f"many/{number}": noise(100, number) for number in range(100)}
    dfs("-put", make_tree(tmp_path / "tree", contents), here)
    located = cluster.client.namespace.walk_located(f"{here}/tree/many")
    assert len({extent.chunk_id for file in located for extent in file.status.extents}) <= 2
    dfs("get", f"{here}/tree", tmp_path / "back")
    assert read_tree(tmp_path / "back") == contents
    named = dfs("cat", *(f"{here}/tree/{name}/{name}" for name in AWKWARD_NAMES))
    assert named.stdout == "".join(AWKWARD_NAMES)


def test_put_refuses_to_overwrite_and_goes_on_to_its_other_arguments(fs, here, tmp_path):
    make_tree(tmp_path, {"a": b"new", "b": b"b", "other/b": b"second b"})
    fs.pipe(f"{here}/a", b"old")
    failed = dfs("put", "a", "missing", "b", "other/b", here, cwd=tmp_path, status=1)
    assert [line.split(": ")[1] for line in failed.stderr.splitlines()] == [
        "missing",
        f"{here}/b",
        f"{here}/a",
    ]
    assert "-f replaces it" in failed.stderr
    assert fs.cat(f"{here}/*") == {f"{here}/a": b"old", f"{here}/b": b"b"}
    dfs("put", "-f", "-", f"{here}/a", input="from stdin")
    assert fs.cat(f"{here}/a") == b"from stdin"
    dfs("restore", f"{here}/a")
    assert fs.cat(f"{here}/a") == b"old"


def test_a_tree_is_merged_into_a_folder_whole_or_not_at_all(fs, here, tmp_path):
    tree = make_tree(tmp_path / "tree", {"fresh/x": b"x", "sub/same": b"new"})
    fs.pipe({f"{here}/tree/sub/same": b"old", f"{here}/tree/kept": b"kept"})
    before = fs.cat(here, recursive=True)
    dfs("put", tree, here, status=1)
    (tree / "z-loop").symlink_to(tree)
    assert "z-loop" in dfs("put", "-f", tree, here, status=1).stderr
    assert fs.cat(here, recursive=True) == before
    (tree / "z-loop").unlink()
    dfs("put", "-f", tree, here)
    assert list(fs.cat(here, recursive=True).values()) == [b"x", b"kept", b"new"]


def test_a_killed_put_leaves_the_old_file(cluster, fs, here):
    fs.pipe(f"{here}/a", b"old")
    holds = set(cluster.client.namespace.holds())
    with running_dfs("put", "-f", "-", f"{here}/a") as put:
        while set(cluster.client.namespace.holds()) <= holds:
            put.stdin.write(noise(CHUNK_BYTES))
        put.kill()
    assert fs.cat(here, recursive=True) == {f"{here}/a": b"old"}


def test_get_never_writes_through_a_link_in_its_target(fs, here, tmp_path):
    fs.pipe({f"{here}/tree/sub/file": b"ours", f"{here}/file": b"ours"})
    outside = make_tree(tmp_path / "outside", {"file": b"precious"})
    target = make_tree(tmp_path / "target", {"tree": None})
    (target / "tree/sub").symlink_to(outside)
    (target / "file").symlink_to(outside / "file")
    assert "link" in dfs("get", "-f", f"{here}/*", target, status=1).stderr
    assert read_tree(outside) == {"file": b"precious"}
    assert (target / "file").read_bytes() == b"ours"
    assert os.listdir(target / "tree") == ["sub"]


def test_get_refuses_to_overwrite_and_writes_into_a_pipe_without_replacing_it(fs, here, tmp_path):
    fs.pipe({f"{here}/a": b"new", f"{here}/b": b"b"})
    make_tree(tmp_path, {"a": b"old"})
    assert "-f replaces it" in dfs("get", f"{here}/{{a,b}}", tmp_path, status=1).stderr
    assert read_tree(tmp_path) == {"a": b"old", "b": b"b"}
    os.mkfifo(tmp_path / "pipe")
    with running_dfs("get", "-f", f"{here}/a", tmp_path / "pipe"):
        assert (tmp_path / "pipe").read_bytes() == b"new"
    assert stat.S_ISFIFO((tmp_path / "pipe").stat().st_mode)


def test_a_get_that_runs_out_of_room_names_its_target_and_keeps_the_old_file(fs, here, tmp_path):
    fs.pipe(f"{here}/a", noise(8 * CHUNK_BYTES))
    make_tree(tmp_path, {"a": b"old"})
    limited = [
        "sh",
        "-c",
        'ulimit -f 64; exec "$@"',
        "sh",
        installed("dfs"),
        "get",
        "-f",
        f"{here}/a",
        tmp_path,
    ]
    failed = subprocess.run(limited, capture_output=True, text=True)
    assert (failed.returncode, failed.stderr) == (1, f"dfs get: {tmp_path}/a: File too large\n")
    assert read_tree(tmp_path) == {"a": b"old"}


def test_getmerge_joins_in_name_order(fs, here, tmp_path):
    fs.pipe(
        {f"{here}/part-1": b"two", f"{here}/part-0": b"one", f"{here}/_SUCCESS": b"", f"{here}/sub/x": b"x"}
    )
    dfs("-getmerge", "-nl", "-skip-empty-file", here, tmp_path / "all")
    assert read_tree(tmp_path) == {"all": b"one\ntwo\n"}


def test_append_sends_a_quiet_pipes_lines_and_tail_follows_them_over_a_rotation(fs, here):
    log = f"{here}/logs/app"
    with running_dfs("append", log) as append:
        append.stdin.write(b"first\nhalf a ")
        wait_until(lambda: fs.exists(log) and fs.cat(log) == b"first\n")
        with running_dfs("tail", "-f", log) as tail:
            assert tail.stdout.readline() == b"first\n"
            append.stdin.write(b"line\r\n")
            assert tail.stdout.readline() == b"half a line\r\n"
            fs.mv(log, f"{log}.1")
            append.stdin.write(b"\xff no end")
            append.stdin.close()
            assert tail.stdout.readline() == b"\xff no end\n"
            tail.send_signal(signal.SIGINT)
            assert (tail.wait(), tail.stderr.read()) == (130, b"")
        assert append.wait() == 0
    assert fs.cat(f"{log}.1") == b"first\nhalf a line\r\n"


def test_append_says_how_far_it_got_when_a_line_is_too_long(fs, here):
    failed = dfs("append", f"{here}/log", input="a\nb\n" + "c" * 2**24 + "\nd\n", status=1)
    assert "line 3 is longer" in failed.stderr
    assert "2 records were acknowledged" in failed.stderr
    assert fs.cat(f"{here}/log") == b"a\nb\n"


def test_append_to_file_keeps_bytes_as_they_are_at_any_size(fs, here, tmp_path):
    large = noise(2**24 + 1)
    make_tree(tmp_path, {"small": b"no newline", "large": large})
    dfs("-appendToFile", tmp_path / "small", tmp_path / "large", "-", f"{here}/all", input="end")
    assert fs.cat(f"{here}/all") == b"no newline" + large + b"end"


def sync(*arguments):
    report = json.loads(dfs("sync", "--json", *arguments).stdout)
    return report["copied"], report["removed"]


def test_sync_copies_only_what_differs_in_every_direction(fs, here, tmp_path):
    contents = {"a": b"a", "hollow": None, "sub/b[1]": b"b", "sub/c": b"c"}
    source, back = make_tree(tmp_path / "source", contents), tmp_path / "back"
    route = [
        (source, f"dfs://{here}/one"),
        (f"dfs://{here}/one", f"dfs://{here}/two"),
        (f"dfs://{here}/two", back),
    ]
    for step in route:
        assert sync(*step) == (["a", "sub/b[1]", "sub/c"], [])
    assert read_tree(back) == contents
    (source / "sub/c").write_bytes(b"C")
    os.utime(source / "sub/c", (1e9, 1e9))
    (source / "a").unlink()
    assert sync("--dry-run", *route[0]) == (["sub/c"], [])
    for step in route:
        assert sync("--delete", *step) == (["sub/c"], ["a"])
    assert read_tree(back) == read_tree(source)
    (back / "sub/c").write_bytes(b"?")
    os.utime(back / "sub/c", (1e9, 1e9))
    assert sync("--checksum", *route[2]) == (["sub/c"], [])


def test_sync_deletes_nothing_for_a_missing_source_or_through_a_link(fs, here, tmp_path):
    outside = make_tree(tmp_path / "outside", {"file": b"precious"})
    target = make_tree(tmp_path / "target", {"mine": b"mine"})
    (target / "sub").symlink_to(outside)
    dfs("sync", "--delete", f"dfs://{here}/typo", target, status=1)
    assert (target / "mine").exists()
    fs.pipe(f"{here}/sub/file", b"ours")
    dfs("sync", "--delete", f"dfs://{here}", target)
    assert (read_tree(target), read_tree(outside)) == ({"sub/file": b"ours"}, {"file": b"precious"})


def test_dev_stdout_is_written_to_even_when_it_is_a_file(fs, here, tmp_path):
    fs.pipe(f"{here}/a", b"new")
    make_tree(tmp_path, {"log": b"old "})
    with (tmp_path / "log").open("ab") as log:
        subprocess.run([installed("dfs"), "getmerge", here, "/dev/stdout"], stdout=log, check=True)
    assert read_tree(tmp_path) == {"log": b"old new"}


@pytest.mark.parametrize("command", ["get", "getmerge"])
def test_a_private_file_stays_private_when_it_is_replaced(fs, here, tmp_path, command):
    fs.pipe(f"{here}/a", b"new")
    (make_tree(tmp_path, {"a": b"old"}) / "a").chmod(0o600)
    dfs(command, "-f", f"{here}/a", tmp_path / "a")
    assert (read_tree(tmp_path), (tmp_path / "a").stat().st_mode & 0o777) == ({"a": b"new"}, 0o600)


def test_ctrl_c_amid_the_renames_of_a_merge_lets_them_finish(cluster, fs, here, tmp_path, monkeypatch):
    names = ["a", "b", "sub/c"]
    fs.pipe({f"{here}/{name}": b"new" for name in names})
    make_tree(tmp_path, dict.fromkeys(names, b"old"))

    def interrupted(source, target):
        monkeypatch.undo()
        os.replace(source, target)
        raise KeyboardInterrupt

    monkeypatch.setattr(os, "replace", interrupted)
    with pytest.raises(KeyboardInterrupt):
        get(cluster.client, here, tmp_path, overwrite=True)
    assert read_tree(tmp_path) == dict.fromkeys(names, b"new")


def test_a_closed_terminal_ends_a_put_that_then_leaves_nothing(cluster, fs, here, request):
    # Under nohup the command would inherit the order to ignore it.
    before = signal.signal(signal.SIGHUP, signal.SIG_DFL)
    request.addfinalizer(lambda: signal.signal(signal.SIGHUP, before))
    holds = set(cluster.client.namespace.holds())
    with running_dfs("put", "-", f"{here}/a") as put:
        while set(cluster.client.namespace.holds()) <= holds:
            put.stdin.write(noise(CHUNK_BYTES))
        put.send_signal(signal.SIGHUP)
        assert (put.wait(), put.stderr.read().count(b"Traceback")) == (128 + signal.SIGHUP, 0)
    assert fs.ls(here) == []
    assert set(cluster.client.namespace.holds()) <= holds


@pytest.mark.parametrize("last", ["a folder", "nothing"])
def test_a_merge_of_more_files_than_a_batch_holds_is_all_or_nothing(cluster, fs, here, tmp_path, last):
    contents = {f"sub/{number:04}": b"" for number in range(2100)} | {"log": b"new", "z": b""}
    fs.pipe(f"{here}/sub/kept", b"kept")
    with fs.appender(f"{here}/log") as log:
        log.append(b"old")

    class Racing(Meter):
        def expect(self, amount):
            """Called between the checks and the upload."""
            if last == "a folder":
                fs.mkdir(f"{here}/z")

    with pytest.raises(IsADirectoryError) if last == "a folder" else contextlib.nullcontext():
        put(cluster.client, make_tree(tmp_path, contents), here, overwrite=True, meter=Racing("", None, True))
    expected = (1, b"old") if last == "a folder" else (2101, b"new")
    assert (cluster.client.namespace.stat(f"{here}/sub").children, fs.cat(f"{here}/log")) == expected
    assert fs.cat(f"{here}/sub/kept") == b"kept"


def test_a_tree_is_merged_into_the_root(cluster, fs, here, tmp_path):
    put(cluster.client, make_tree(tmp_path, {f"{here[1:]}/a": b"a"}), "/", overwrite=True)
    assert fs.cat(f"{here}/a") == b"a"
