"""The `mapred` command and `mapred.run`, on a running cluster."""

import gzip
import io
import json
import os
import signal
import subprocess
from pathlib import Path

import pytest

import mapred
from cluster.testing import cluster_under_test
from dfs.errors import InvalidRequest
from dfs.proto.master_pb2 import Lease
from mapred.cli import main
from mapred.client import JobClient
from mapred.layout import HISTORY
from mapred.master.history import History
from mapred.master.storage import Storage
from tests.commands import installed, run
from tests.mapred.master.gate import EXPECTED, JOBS, TEXT, Gate, leftovers, read_output
from tests.waiting import wait_until

COUNTS = EXPECTED["WordCount"][0]


class Paths(mapred.Job):
    """Every line with its file's name, in input order."""

    def mapper(self, _, line):
        yield "all", f"{os.path.basename(self.input_path)}:{line}"

    def reducer(self, _, lines):
        yield None, " ".join(lines)


@pytest.fixture(scope="module")
def shared_cluster():
    with cluster_under_test(racks=1, nodes_per_rack=2, replication=1, slots=2, chunk_size="8KiB") as cluster:
        cluster.client.write("/text", TEXT)
        yield cluster


@pytest.fixture
def cluster(shared_cluster, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    yield shared_cluster
    wait_until(lambda: not leftovers(shared_cluster))
    wait_until(
        lambda: not any(hold.startswith("upload-") for hold in shared_cluster.client.namespace.holds())
    )


def printed(job, *inputs, **options):
    stdout = io.BytesIO()
    mapred.run(job, *inputs, stdout=stdout, **options)
    return stdout.getvalue()


def write(files):
    for name, content in files.items():
        Path(name).parent.mkdir(parents=True, exist_ok=True)
        Path(name).write_bytes(content)


def test_run_publishes_parts_in_key_order_and_reports(cluster):
    done = run(
        "mapred", "run", "wordcount", "dfs:///text", "-o", "dfs:///counts", "--reducers", 3, "--report", "r"
    )
    names = [file.path for file in cluster.client.namespace.listdir("/counts")]
    assert names == [f"/counts/{name}" for name in ("_SUCCESS", "part-00000", "part-00001", "part-00002")]
    assert read_output(cluster, "/counts") == COUNTS
    assert done.stdout == "" and "succeeded" in done.stderr
    report = json.loads(Path("r").read_text())
    assert report["state"] == "succeeded"
    assert sum(report["locality"].values()) == -(-len(TEXT) // 8192)
    assert sum(report["bytes_read"].values()) >= len(TEXT)
    assert report == json.loads(run("mapred", "status", report["id"], "--json").stdout)


def test_stdin_and_the_jobs_own_options_reach_the_job(cluster):
    done = run("mapred", "run", "grep", "--pattern=-xo", "-q", "-", input="a\n-xo\nb\n")
    assert (done.stdout, done.stderr) == ("-xo\n", "")


def test_inputs_are_read_by_argument_then_path_without_hidden_files(cluster):
    files = {
        "b": b"1\n",
        "a/z": b"2\n3",
        "a.gz": gzip.compress(b"4\n"),
        "empty": b"",
        "_x": b"no",
        ".y/z": b"no",
    }
    write({f"in/{name}": content for name, content in files.items()})
    Path("in/.#lock").symlink_to("nowhere")
    for name, content in files.items():
        cluster.client.write(f"/ordered/{name}", content)
    in_order = b"z:2 z:3 a.gz:4 b:1"

    for folder in ("in", "dfs:///ordered"):
        assert printed(Paths, folder) == printed(Paths, f"{folder}/*") == in_order + b"\n"
    assert printed(Paths, "dfs:///ordered/b", "in/_x", "dfs:///ordered") == b"b:1 _x:no " + in_order + b"\n"


def test_staged_files_that_span_chunks_keep_their_edges(cluster):
    lines = TEXT.splitlines(keepends=True)
    write(
        {
            f"in/{start:04}": b"".join(lines[start : start + 700]).rstrip()
            for start in range(0, len(lines), 700)
        }
    )
    assert printed("wordcount", "in", split_size=5000) == COUNTS


@pytest.mark.parametrize("order", [1, -1])
def test_packed_small_files_each_get_their_own_bytes(cluster, order):
    contents = {f"{number:03}": str(number) * (number * 7 % 90) for number in range(200)}
    with cluster.client.upload() as upload:
        for name in list(contents)[::order]:
            upload.add(f"/packed{order}/{name}", contents[name].encode())
    expected = " ".join(f"{name}:{content}" for name, content in contents.items() if content)
    assert printed(Paths, f"dfs:///packed{order}").decode() == f"{expected}\n"


def test_a_record_far_longer_than_its_split_is_read_whole(cluster):
    cluster.client.write("/long", b"a\n" + b"b" * 50_000 + b"\nc\n")
    assert printed("sort", "dfs:///long", split_size=2000) == b"a\n" + b"b" * 50_000 + b"\nc\n"


def test_an_empty_folder_gives_an_empty_output(cluster):
    Path("in").mkdir()
    mapred.run("wordcount", "in", output="out")
    assert {path.name: path.read_bytes() for path in Path("out").iterdir()} == {
        "_SUCCESS": b"",
        "part-00000": b"",
    }


def test_csv_is_probed_once_and_has_one_header_on_stdout(cluster):
    class Totals(mapred.Job):
        input_format = output_format = "csv"
        aggregate = "sum"

        def mapper(self, _, row):
            yield row["user"], row["score"]

    write({"scores.csv": b"user;score\n" + b"ann;1\nbob;2\n" * 1000})
    header, *rows = printed(Totals, "scores.csv", reducers=2).splitlines()
    assert rows == [b'"ann",1000', b'"bob",2000'] and header.count(b",") == 1


def test_csv_parts_with_other_columns_are_not_joined_on_stdout(cluster):
    class Unlike(mapred.Job):
        output_format = "csv"

        def mapper(self, _, line):
            yield line, 1

        def reducer(self, line, _):
            yield None, {line: 1}

    write({"in": b"left\nright\n" * 50})
    with pytest.raises(InvalidRequest, match="different columns"):
        printed(Unlike, "in", reducers=2)


def test_a_large_side_file_travels_through_the_filesystem(cluster):
    class Measure(mapred.Job):
        def mapper(self, _, line):
            yield line, Path("side").read_bytes()[-4:].hex()

    write({"side": os.urandom(300_000), "in": b"end\n"})
    assert printed(Measure, "in", files="side") == f"end\t{Path('side').read_bytes()[-4:].hex()}\n".encode()


@pytest.mark.parametrize("place", ["", "dfs:///replaced/"])
def test_overwrite_replaces_only_an_earlier_output_and_only_on_success(cluster, place):
    def parts(folder):
        return printed("grep", f"{place}{folder}", pattern="")

    write({"first": b"a b\n", "second": b"c\n", "broken.gz": b"not gzip", "mine/notes": b"keep\n"})
    cluster.client.write("/replaced/mine/notes", b"keep\n", overwrite=True)
    output = f"{place}out"
    mapred.run("wordcount", "first", output=output, reducers=2)
    with pytest.raises(FileExistsError, match="--overwrite"):
        mapred.run("wordcount", "second", output=output)
    with pytest.raises(mapred.JobFailed, match="gzip"):
        mapred.run("wordcount", "broken.gz", output=output, overwrite=True)
    with pytest.raises(InvalidRequest, match="holds the input"):
        mapred.run("wordcount", output, output=output, overwrite=True)
    with pytest.raises(FileExistsError, match="not a job's output"):
        mapred.run("wordcount", "second", output=f"{place}mine", overwrite=True)
    with pytest.raises(NotADirectoryError):
        mapred.run("wordcount", "second", output=f"{place}mine/notes/out")
    assert (parts("out"), parts("mine")) == (b"a\t1\nb\t1\n", b"keep\n")

    mapred.run("wordcount", "second", output=output, overwrite=True)
    assert parts("out") == b"c\t1\n"
    assert not list(Path().glob(".rackwise*"))


@pytest.mark.parametrize(
    ("arguments", "status", "told"),
    [
        (["run", "wordcount", "dfs:///nothing"], 1, "dfs:///nothing: No such file"),
        (["run", "wordcount", "/text"], 1, "write dfs:///text"),
        (["run", "wordcount", "dfs:///text", "-o", "dfs:///text"], 1, "exists"),
        (["run", "wordcount", "dfs:///text", "-D", "rackwise.locality=maybe"], 1, "on or off"),
        (["run", "wordcount", "dfs:///text", "-D", "rackwise.localty=off"], 1, "rackwise.locality"),
        (["run", "wordcount", "dfs:///text", "--no-such-option"], 2, "--no-such-option"),
        (["submit", "wordcount", "dfs:///text", "-o", "local"], 2, "dfs://"),
        (["run", "wordcount"], 2, "no input"),
        (["status", "job-1"], 1, "mapred list"),
    ],
)
def test_a_mistake_is_refused_before_anything_runs(cluster, capsys, arguments, status, told):
    before = len(JobClient().jobs())
    with pytest.raises(SystemExit) as ended:
        main.main(arguments)
    stderr = capsys.readouterr().err
    assert ended.value.code == status and told in stderr and "Traceback" not in stderr
    assert len(JobClient().jobs()) == before


def test_a_mappers_exception_ends_the_command_with_its_traceback_and_the_record(cluster):
    job = "import mapred\nclass P(mapred.Job):\n    def mapper(self, _, line):\n        yield int(line), 1\n"
    write({"parse.py": job.encode(), "numbers.txt": b"10\n20\nthirty\n"})
    done = run("mapred", "run", "parse.py", "numbers.txt", "-o", "out", "--report", "r", status=1)
    assert 'File "parse.py", line 4, in mapper\n    yield int(line), 1' in done.stderr
    assert "numbers.txt, line 3 (byte 6)" in done.stderr
    assert done.stderr.count('  File "') == 1
    assert json.loads(Path("r").read_text())["state"] == "failed"
    assert not Path("out").exists()


def test_a_detached_job_is_listed_followed_and_killed(cluster, tmp_path):
    gate = Gate(cluster, tmp_path)
    gate.close("map")
    arguments = [f"{JOBS}:WordCount", "dfs:///text", "-o", "dfs:///detached", "--gate", tmp_path]
    job_id = run("mapred", "submit", *arguments).stdout.strip()
    wait_until(lambda: gate.waiting("map") == 4)

    assert sum(len(worker.attempts) for worker in JobClient().describe().workers) == 4
    assert run("mapred", "list").stdout.splitlines()[-1].split()[:2] == [job_id, "map"]
    assert "4 running" in run("mapred", "status", job_id).stdout
    with pytest.raises(InvalidRequest, match=f"{job_id} is already writing"):
        mapred.submit("wordcount", "dfs:///text", output="dfs:///detached")
    with pytest.raises(TimeoutError):
        JobClient().job(job_id).wait(timeout_s=0.01)
    run("mapred", "kill", job_id)
    assert "was killed" in run("mapred", "wait", job_id, status=1).stderr


def test_what_a_task_prints_is_in_the_logs_and_not_in_the_output(cluster, capsys):
    class Chatty(mapred.Job):
        def mapper(self, _, line):
            print("saw", line)
            self.increment_counter("clear", "\x1b[2J\n")
            yield line, 1

    write({"in": b"it\n"})
    status = mapred.run(Chatty, "in", output="dfs:///chatty")
    assert read_output(cluster, "/chatty") == b"it\t1\n"
    heading, *lines = run("mapred", "logs", status.id).stdout.splitlines()
    assert heading.startswith("== step 1, map 0 on node-0-") and lines == ["saw it"]
    main.main(["status", status.id], standalone_mode=False)
    assert "clear: \\x1b[2J\\n = 1" in capsys.readouterr().out


def test_ctrl_c_kills_a_foreground_job(cluster, tmp_path):
    gate = Gate(cluster, tmp_path)
    gate.close("map")
    write({"in": TEXT})
    command = [installed("mapred"), "run", f"{JOBS}:WordCount", "in", "-o", "out", "--gate", tmp_path]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as process:
        wait_until(lambda: gate.waiting("map"))
        process.send_signal(signal.SIGINT)
        assert "Traceback" not in process.communicate()[1]
    assert process.returncode == 130
    assert JobClient().jobs()[-1].state == "killed"
    assert not Path("out").exists()


def test_a_skewed_reducer_is_reported_with_its_key_and_not_backed_up(cluster, tmp_path):
    cluster.client.write("/skewed", TEXT + b"hot\n" * 40_000)
    gate = Gate(cluster, tmp_path)
    gate.close("reduce")
    job = gate.submit("StuckOnHotKey", "/skewed", reducers=4, split_size=None)
    (note,) = wait_until(lambda: job.status().notes)
    gate.open("reduce")
    assert note.startswith("skew: reduce 0") and "hot" in note
    assert job.wait(60).attempts["backup"] == 0


def test_history_keeps_the_latest_jobs(cluster):
    """Last in this module, since it removes files behind the master's back."""
    write({"in": b"a\n"})
    ids = [mapred.run("wordcount", "in", output=f"dfs:///history/{number}").id for number in range(3)]
    wait_until(lambda: not leftovers(cluster))
    history = History(Storage(cluster.client, None, Lease()), kept_jobs=2)
    cluster.client.namespace.commit(history.trim())

    assert [file.path for file in cluster.client.namespace.listdir(HISTORY)] == [
        f"{HISTORY}/{each}" for each in sorted(ids[1:])
    ]
    assert [history.status(each).state for each in history.ids()] == ["succeeded"] * 2
