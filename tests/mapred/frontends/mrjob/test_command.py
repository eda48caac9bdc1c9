"""`mapred run` and `mapred python`, as commands on a real cluster."""

import os
import subprocess
import sys
from pathlib import Path

import pytest

from tests.commands import run
from tests.mapred.frontends.mrjob.oracle import real, write_job

pytestmark = pytest.mark.usefixtures("small_cluster")

COUNT = """
def mapper(self, _, line):
    self.increment_counter("input", "lines")
    for word in line.split():
        yield word, 1
def combiner(self, word, counts):
    yield word, sum(counts)
def reducer(self, word, counts):
    yield word, sum(counts)
"""
TWO_STEPS = f"""{COUNT}
def by_count(self, word, count):
    self.increment_counter("words", "different")
    yield count, word
def first(self, count, words):
    yield count, min(words)
def steps(self):
    count = MRStep(mapper=self.mapper, reducer=self.reducer)
    return [count, MRStep(mapper=self.by_count, reducer=self.first)]
"""
DRIVER = """
from job import Job
compress = "-Dmapred.output.compress=true", "-Dmapred.output.compression.codec=ZStandardCodec"
job = Job(["--no-conf", "text", *compress])
with job.make_runner() as runner:
    runner.run()
    print(list(job.parse_output(runner.cat_output())), runner.counters())
"""


def test_a_job_file_runs_unchanged_over_many_chunks(small_cluster):
    write_job(COUNT + "def mapper_final(self):\n    print('for the log')")
    text = Path(os.__file__).read_bytes() * 4
    small_cluster.fs.pipe("/text", text)
    done = run("mapred", "run", "job.py", "dfs:///text", "-r", "local", "--jobconf", "a=b", text=False)
    write_job(COUNT)
    Path("big").write_bytes(text)
    assert done.stdout == real("big").output
    assert b"lines = %s" % f"{len(text.splitlines()):,}".encode() in done.stderr


def test_an_exception_shows_the_users_traceback_and_the_record():
    write_job("def mapper(self, _, line):\n    yield line, 1 / len(line)")
    message = run("mapred", "python", "job.py", "-q", "text", "-Drackwise.task.tries=1", status=1).stderr
    assert "yield line, 1 / len(line)" in message and "text, line 3" in message
    assert "frontends" not in message
    missing = run("mapred", "python", "job.py", "absent", status=1).stderr
    assert missing == "mapred python: absent: No such file or directory\n"


def test_python_reads_stdin_and_replaces_an_earlier_local_result():
    write_job(COUNT)
    for command in ("python", "run"):
        done = run("mapred", command, "job.py", "--no-conf", "-q", input="b a b")
        assert done.stdout == '"a"\t1\n"b"\t2\n'
    Path("out").mkdir()
    for stale in ("_SUCCESS", "part-00007"):
        Path("out", stale).write_text("stale")
    assert run("mapred", "python", "job.py", "-", "--output-dir", "out", input="c").stdout == ""
    assert {path.name: path.read_text() for path in Path("out").iterdir()} == {
        "_SUCCESS": "",
        "part-00000": '"c"\t1\n',
    }


def test_python_takes_a_hadoop_command_line(small_cluster):
    write_job("def mapper(self, _, line):\n    yield jobconf_from_env('map.input.file'), open('side').read()")
    small_cluster.fs.pipe({"/in/a": b"1\n", "/in/b": b"2\n", "/side": b"shipped"})
    arguments = "-r", "hadoop", "--hadoop-streaming-jar", "x.jar", "hdfs:///in", "--files", "hdfs:///side"
    done = run("mapred", "python", "job.py", *arguments, "--output-dir", "hdfs:///out", "--cat-output")
    assert done.stdout == '"dfs:///in/a"\t"shipped"\n"dfs:///in/b"\t"shipped"\n'
    assert small_cluster.fs.cat("/out/part-00000").decode() == done.stdout


def test_a_driver_gets_the_same_pairs_and_counters_as_from_mrjob():
    write_job(TWO_STEPS)
    Path("driver.py").write_text(DRIVER)
    expected = subprocess.check_output([sys.executable, "driver.py"], text=True)
    done = run("mapred", "python", "driver.py")
    assert (done.stdout, done.stderr) == (expected, "")


def test_a_driver_that_defines_its_job_is_not_run_again_in_the_tasks():
    Path("driver.py").write_text(
        "from mrjob.job import MRJob\n"
        "PREFIX = open('text').read(3)\n"
        "class Job(MRJob):\n    def mapper_raw(self, path, uri): yield PREFIX, uri\n"
        + DRIVER.replace("from job import Job", "")
    )
    assert run("mapred", "python", "driver.py").stdout == "[('the', 'text')] [{}]\n"


def test_an_old_driver_is_refused_before_it_starts():
    Path("driver.py").write_text("print('started')" + DRIVER.replace("cat_output", "stream_output"))
    done = run("mapred", "python", "driver.py", status=1)
    assert not done.stdout and "job.parse_output(runner.cat_output())" in done.stderr


def test_one_phase_runs_alone_for_debugging():
    write_job(COUNT)
    done = run("mapred", "python", "job.py", "--mapper", input="a b\n")
    assert (done.stdout, done.stderr) == ('"a"\t1\n"b"\t1\n', "reporter:counter:input,lines,1\n")
    assert run("mapred", "python", "job.py", "--reducer", input='"a"\t1\n"a"\t2\n').stdout == '"a"\t3\n'
