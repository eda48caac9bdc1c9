import bz2
import gzip
import json
import os
import subprocess
import sys

import click
import pyarrow
import pytest

from dfs.cli import main
from dfs.client.namespace import user_name
from dfs.proto.master_pb2 import Attributes
from tests.commands import installed
from tests.dfs.cli.shell import dfs
from tests.dfs.shared_cluster import CHUNK_BYTES, noise, running_dfs


def test_ls_has_the_path_in_the_eighth_column_and_survives_a_bad_argument(fs, here):
    fs.pipe({f"{here}/a": b"x" * 2048, f"{here}/sub/b": b""})
    listed = dfs("-ls", "-h", f"{here}/missing", here, status=1)
    assert listed.stderr == f"dfs ls: {here}/missing: No such file or directory\n"
    heading, *rows = (line.split() for line in listed.stdout.splitlines())
    assert heading == ["Found", "2", "items"]
    assert [(row[0], row[1], row[4], row[7]) for row in rows] == [
        ("-rw-r--r--", "3", "2.0KiB", f"{here}/a"),
        ("drwxr-xr-x", "-", "0B", f"{here}/sub"),
    ]
    records = json.loads(dfs("ls", "-R", "--json", here).stdout)
    assert [(each["path"], each["size"]) for each in records] == [
        (f"{here}/a", 2048),
        (f"{here}/sub", 0),
        (f"{here}/sub/b", 0),
    ]


def test_no_owner_can_add_a_column_or_a_line_to_a_listing(cluster, fs, here):
    fs.pipe(f"{here}/a", b"")
    cluster.client.namespace.set_attributes(f"{here}/a", Attributes(owner="two words", group="a\n\x1b"))
    columns = dfs("ls", f"{here}/a").stdout.split()
    assert (columns[2:4], columns[7:]) == ([r"two\x20words", r"a\n\x1b"], [f"{here}/a"])


@pytest.mark.parametrize(
    ("command", "reason"),
    [
        ("ls $1 >&-", "input or output closed"),
        ("cat $1/a >&-", "input or output closed"),
        ("put -f - $1/a <&-", "input or output closed"),
        ("ls $1 >/dev/full", "No space left"),
        ("touch $1/a <&- >&- 2>&-", ""),
    ],
)
def test_a_stream_that_is_closed_or_full_fails_only_a_command_that_uses_it(fs, here, command, reason):
    fs.pipe(f"{here}/a", b"kept")
    done = subprocess.run(
        ["sh", "-c", f'"$0" {command}', installed("dfs"), here], capture_output=True, text=True
    )
    assert (done.returncode, len(done.stderr.splitlines())) == (bool(reason), bool(reason))
    assert reason in done.stderr
    assert fs.cat(f"{here}/a") == b"kept"


def test_globs_are_hadoops(fs, here):
    fs.pipe({f"{here}/{name}": b"" for name in ["a1", "a2", "b1", "c/d/e", "c/f", "g[1]/h", "x*", "xy"]})
    patterns = {
        "?1": ["a1", "b1"],
        "[!a]1": ["b1"],
        "{b*,c/{d/?,f},a2}": ["a2", "b1", "c/d/e", "c/f"],
        "*/*/e": ["c/d/e"],
        "g[1]/*": ["g[1]/h"],
        "?\\*": ["x*"],
    }
    listed = dfs("ls", "-C", *(f"{here}/{pattern}" for pattern in patterns))
    assert listed.stdout.split() == [f"{here}/{name}" for names in patterns.values() for name in names]


def test_other_hosts_are_refused_and_relative_paths_are_at_home(fs, here):
    fs.pipe({f"{here}/a": b"ours", f"/user/{user_name()}/note": b"note"})
    printed = dfs("cat", f"hdfs://namenode:8020{here}/a", "note", f"{here}/z*", here, status=1)
    assert printed.stdout == "note"
    host, pattern, folder = printed.stderr.splitlines()
    assert "names the host 'namenode:8020'" in host
    assert "dfs:///data/a" in dfs("cat", "dfs://data/a", status=1).stderr
    assert "Nothing matches" in pattern
    assert "Is a folder" in folder


def test_cat_ends_quietly_when_its_reader_has_enough(fs, here):
    fs.pipe(f"{here}/a", noise(8 * CHUNK_BYTES))
    with running_dfs("cat", f"{here}/a") as cat:
        cat.stdout.read(10)
        cat.stdout.close()
        assert (cat.stderr.read(), cat.wait()) == (b"", 141)


def test_text_reads_every_member_and_reports_a_truncated_file(fs, here):
    fs.pipe(
        {
            f"{here}/1": gzip.compress(b"one\n") + gzip.compress(b"two\n"),
            f"{here}/2.bz2": bz2.compress(b"three\n"),
            f"{here}/3.gz": gzip.compress(b"cut short")[:-6],
            f"{here}/4.zst": pyarrow.compress(b"four\n", "zstd", asbytes=True),
            f"{here}/5.txt": b"five\n",
        }
    )
    printed = dfs("text", f"{here}/*", status=1)
    assert printed.stdout.split() == ["one", "two", "three", "four", "five"]
    assert f"{here}/3.gz: Cannot be decompressed" in printed.stderr


def test_head_and_tail_count_lines_across_chunks(fs, here):
    lines = [f"{number:099}\n" for number in range(9000)]
    fs.pipe(f"{here}/a", "".join(lines).encode())
    assert dfs("head", "-n", 6000, f"{here}/a").stdout == "".join(lines[:6000])
    assert dfs("tail", "-n", 6000, f"{here}/a").stdout == "".join(lines[-6000:])
    assert dfs("-tail", f"{here}/a").stdout == "".join(lines)[-1024:]


def test_sizes_are_summed_and_described(fs, here):
    fs.pipe({f"{here}/a": b"12345", f"{here}/sub/b": b"123"})
    assert dfs("du", here).stdout.split() == ["5", "15", f"{here}/a", "3", "9", f"{here}/sub"]
    assert dfs("count", here).stdout.split() == ["2", "2", "8", here]
    assert dfs("stat", "%n %b %r %F", f"{here}/a").stdout == "a 5 3 regular file\n"
    assert dfs("find", here, "-type", "f", "-name", "[b-z]*").stdout == f"{here}/sub/b\n"


@pytest.mark.parametrize(
    ("flag", "name", "status"), [("-e", "no", 1), ("-d", "", 0), ("-f", "", 1), ("-z", "a", 0)]
)
def test_test_is_silent(fs, here, flag, name, status):
    fs.touch(f"{here}/a")
    tested = dfs("-test", flag, f"{here}/{name}", status=status)
    assert tested.stdout + tested.stderr == ""


def test_mv_and_cp_go_into_folders_and_refuse_to_overwrite(fs, here):
    fs.pipe({f"{here}/a": b"a", f"{here}/b": b"b", f"{here}/into/b": b"old"})
    assert "-f replaces it" in dfs("cp", f"{here}/?", f"{here}/into", status=1).stderr
    assert "No such folder" in dfs("mv", f"{here}/?", f"{here}/typo", status=1).stderr
    dfs("mv", f"{here}/into", f"{here}/moved")
    assert fs.cat(f"{here}/*/*") == {f"{here}/moved/a": b"a", f"{here}/moved/b": b"old"}


def test_what_rm_takes_is_in_the_trash_and_a_snapshot_stays_as_it_was(fs, here):
    fs.pipe({f"{here}/tree/a": b"a", f"{here}/gone": b"gone"})
    dfs("snapshot", f"{here}/tree", f"{here}/snapshots/one")
    fs.pipe(f"{here}/tree/a", b"changed")
    assert "-r removes it" in dfs("rm", f"{here}/tree", status=1).stderr
    dfs("-rm", "-r", "-f", f"{here}/tree", f"{here}/missing")
    dfs("-rm", "-skipTrash", f"{here}/gone")
    trashed = [entry["path"] for entry in json.loads(dfs("trash", "ls", "--json").stdout)]
    assert [path for path in trashed if path.startswith(f"{here}/")] == [f"{here}/tree/a", f"{here}/tree"]
    dfs("restore", f"{here}/tree")
    assert fs.cat(here, recursive=True) == {f"{here}/snapshots/one/a": b"a", f"{here}/tree/a": b"changed"}
    assert json.loads(dfs("df", "--json").stdout)["snapshot_bytes"] == 1
    dfs("trash", "empty")
    dfs("restore", f"{here}/tree/a", status=1)


def test_folders_empty_files_and_attributes(fs, here):
    assert "-p makes it" in dfs("mkdir", f"{here}/x/y", f"{here}/z", status=1).stderr
    fs.pipe(f"{here}/z/full", b"full")
    dfs("-touchz", f"{here}/z/full", f"{here}/z/empty", status=1)
    dfs("chmod", "-R", "g+w,o-rX", f"{here}/z")
    dfs("chown", "two words", f"{here}/z/full", status=2)
    dfs("chown", "ada:analysts", f"{here}/z/full")
    dfs("setrep", "-w", 2, f"{here}/z/full")
    fields = ["size", "mode", "owner", "group", "replication"]
    assert [fs.info(f"{here}/z/full")[field] for field in fields] == [4, 0o660, "ada", "analysts", 2]
    assert (fs.size(f"{here}/z/empty"), fs.info(f"{here}/z")["mode"]) == (0, 0o770)


def test_fsck_reports_health(fs, here):
    fs.pipe(f"{here}/a", noise(CHUNK_BYTES + 1))
    health = json.loads(dfs("fsck", "--verify", "--json", here).stdout)
    expected = {"chunks": 2, "under_replicated": 0, "corrupt": 0, "missing": 0, "rack_losses_tolerated": 2}
    assert {key: health[key] for key in expected} == expected
    assert dfs("fsck", "--orphans").stderr == "0 orphans\n"


def test_the_shell_completes_paths(fs, here):
    fs.pipe({f"{here}/{name}": b"" for name in ["apple", "apt/x", "ap$(x)", "berry"]})
    assert "_DFS_COMPLETE" in dfs("completion", "bash").stdout
    asking = {"_DFS_COMPLETE": "bash_complete", "COMP_WORDS": f"dfs cat {here}/ap", "COMP_CWORD": "2"}
    assert dfs(env=os.environ | asking).stdout.split() == [f"plain,{here}/apple", f"plain,{here}/apt/"]


def test_ls_loads_no_heavy_library(here):
    script = (
        f"import sys, dfs.cli; dfs.cli.main(['ls', '{here}'], standalone_mode=False); print(*sys.modules)"
    )
    loaded = subprocess.run(
        [sys.executable, "-c", script], capture_output=True, text=True, check=True
    ).stdout.split()
    assert "grpc" in loaded
    assert {"pyarrow", "numpy", "fsspec", "rich", "starlette"}.isdisjoint(loaded)


def test_every_command_has_an_example():
    context = click.Context(main)
    commands = [main.get_command(context, name) for name in main.list_commands(context)]
    assert [command.name for command in commands if "Example:" not in command.help] == []


def test_without_a_cluster_the_message_names_the_way_out(tmp_path):
    failed = dfs("ls", "/a", "/b", env=os.environ | {"RACKWISE_HOME": str(tmp_path)}, status=1)
    assert failed.stderr.count("cluster up") == len(failed.stderr.splitlines()) == 1


def test_locate_fsck_and_snapshot_take_globs(fs, here):
    fs.pipe({f"{here}/part-0": b"0", f"{here}/part-1": b"11"})
    pieces = json.loads(dfs("locate", f"{here}/part-*", "--json").stdout)
    assert [(piece["path"], piece["length"]) for piece in pieces] == [
        (f"{here}/part-0", 1),
        (f"{here}/part-1", 2),
    ]
    assert "name one" in dfs("fsck", f"{here}/part-*", status=1).stderr
    dfs("snapshot", f"{here}/*-1", f"{here}/kept")
    assert fs.cat(f"{here}/kept") == b"11"


@pytest.mark.parametrize("command", ["cat", "fsck"])
def test_a_failure_is_one_line_that_names_the_command(here, command):
    failed = dfs(command, f"{here}/two\nlines\a", status=1)
    assert failed.stderr == f"dfs {command}: {here}/two\\nlines\\x07: No such file or directory\n"
