"""`mapred streaming`, as a command on a real cluster."""

import json
import os
from collections import Counter
from pathlib import Path

import pytest

from dfs.transfer.urls import home_folder
from tests.commands import run
from tests.mapred.frontends.streaming.test_program import LIB, SUM

pytestmark = pytest.mark.usefixtures("small_cluster")


def read_parts(cluster, folder):
    return [cluster.fs.cat(path) for path in sorted(cluster.fs.glob(f"{folder}/part-*"))]


def test_word_count_with_shipped_scripts_and_several_reducers(small_cluster, tmp_path):
    text = Path(os.__file__).read_bytes() * 4
    small_cluster.fs.pipe({f"{home_folder()}/books/a": text, "/lib/sum.sh": f"#!/bin/sh\n{SUM}".encode()})
    (tmp_path / "map.sh").write_text(
        """awk '{for (i = 1; i <= NF; i++) print $i "\t1"}
        END {print "reporter:counter:in,lines," NR | "cat >&2"}'"""
    )
    run(
        *(
            "mapred",
            "streaming",
            "-files",
            "map.sh,hdfs:///lib/sum.sh",
            "-input",
            "books",
            "-output",
            "/counts",
        ),
        *("-mapper", "map.sh", "-combiner", "sum.sh", "-reducer", "./sum.sh", "-numReduceTasks", 3),
        *("--report", "report.json"),
        cwd=tmp_path,
    )
    parts = read_parts(small_cluster, "/counts")
    assert len(parts) == 3 and all(parts)
    expected = sorted(b"%s\t%d" % pair for pair in Counter(text.split()).items())
    assert sorted(b"".join(parts).splitlines()) == expected
    report = json.loads((tmp_path / "report.json").read_text())
    assert report["counters"] == {"in": {"lines": text.count(b"\n")}}


def test_n_line_input_spreads_over_tasks(small_cluster):
    small_cluster.fs.pipe("/list", b"a\nb\nc\nd\n")
    run(
        *("mapred", "streaming", "-input", "/list", "-output", "/each", "-reducer", "NONE"),
        *("-inputformat", f"{LIB}.NLineInputFormat", "-mapper", "cut -f2"),
    )
    parts = read_parts(small_cluster, "/each")
    assert b"".join(parts) == b"a\t\nb\t\nc\t\nd\t\n"
    assert len(list(filter(None, parts))) >= 3


def test_failures_are_one_message(small_cluster):
    small_cluster.fs.pipe("/one", b"line\n")
    flags = "mapred", "streaming", "-output", "/never", "-Drackwise.task.tries=1"
    failed = run(*flags, "-input", "/one", "-mapper", "sh -c 'echo why >&2; exit 2'", status=1).stderr
    assert "exited with status 2.\nwhy" in failed and "Traceback" not in failed
    assert "/nothing*" in run(*flags, "-input", "/nothing*", status=1).stderr
    assert "-input" in run(*flags, status=2).stderr
    assert not small_cluster.fs.exists("/never")
