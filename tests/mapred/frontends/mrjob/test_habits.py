"""What jobs written for a process for each task, and their drivers, rely on."""

import importlib
import sys
from pathlib import Path

import pytest

import mapred
from mapred.frontends.mrjob.filesystem import Filesystem
from tests.mapred.frontends.mrjob.oracle import ours, real, same, write_job

GATHERS = """
seen = {"words": []}
def mapper(self, _, line):
    global lines
    lines += 1
    self.seen["words"].extend(line.split())
def mapper_final(self):
    yield "lines", lines
    yield from ((word, 1) for word in self.seen["words"])
def reducer(self, word, counts):
    yield word, sum(counts)
"""


def test_class_attributes_and_globals_start_afresh_for_each_mapper():
    write_job(GATHERS, before="lines = 0")
    output = ours("text", "text.gz", split_bytes=20).output
    assert b'"lines"\t10\n' in output and b'"the"\t6\n' in output
    assert output == ours("text", "text.gz").output == real("text", "text.gz", runner="local").output


def test_reporter_lines_that_the_job_writes_are_counted(capsys):
    body = """
    def mapper(self, _, line):
        print("reporter:counter:g,lines,1", file=sys.stderr)
        self.stderr.write(b"hello\\nreporter:counter:g,twice,2\\n")
        yield line, 1
    """
    write_job(body, before="import sys")
    stderr = sys.stderr
    assert ours("text").counters == {"g": {"lines": 5, "twice": 10}}
    assert sys.stderr is stderr and capsys.readouterr().err == "hello\n" * 5


def test_a_class_built_on_the_installed_mrjob_runs_and_is_left_as_it_was(tmp_path, monkeypatch):
    write_job("def reducer(self, word, counts):\n    yield word, sum(counts)", path="base_job.py")
    body = """
    INTERNAL_PROTOCOL = protocol.PickleProtocol
    def steps(self):
        return [MRStep(mapper=self.split, reducer=super().reducer)]
    def split(self, _, line):
        yield from ((word, 1) for word in line.split())
    """
    write_job(body, before="from base_job import Job as MRJob", path="derived_job.py")
    monkeypatch.syspath_prepend(tmp_path)
    try:
        job = importlib.import_module("derived_job").Job
        mapred.run_inline(job, "text", output="out")
        assert type(job([]).steps()[0]).__module__ == "mrjob.step"
    finally:
        del sys.modules["base_job"], sys.modules["derived_job"]
    assert Path("out/part-00000").read_bytes() == same("text", job="derived_job.py")


@pytest.mark.parametrize("scheme", ["", "hdfs://"])
def test_the_runners_filesystem(scheme, tmp_path, small_cluster):
    fs, top = Filesystem(), f"{scheme}{tmp_path}/top"
    fs.mkdir(fs.join(top, "sub"))
    fs.put("text.gz", f"{top}/sub/b.gz")
    fs.put("text", f"{top}/a")
    fs.touchz(f"{top}/empty")
    text = Path("text").read_bytes()
    assert list(fs.ls(top)) == [f"{top}/a", f"{top}/empty", f"{top}/sub/b.gz"]
    assert b"".join(fs.cat(f"{top}/*")) == 2 * text
    assert fs.du(f"{top}/a") == len(text) and fs.md5sum(f"{top}/empty").startswith("d41d8cd9")
    with pytest.raises(OSError, match="not empty"):
        fs.touchz(f"{top}/a")
    fs.rm(f"{top}/s*")
    assert fs.exists(f"{top}/a") and not fs.exists(f"{top}/sub")


@pytest.mark.parametrize("key", ["word", "len(word)"])
def test_many_repeated_keys_reach_the_combiner_as_they_were_yielded(key):
    body = f"""
    def mapper(self, _, line):
        yield from (({key}, 1) for word in line.split() * 300)
    def combiner(self, key, counts):
        yield key, sum(counts)
    reducer = combiner
    """
    write_job(body)
    same("text", settings={"rackwise.task.memory": "256KiB"})
