"""What is read, and refused, before a cluster is looked for."""

import os

import click
import pytest

import mapred
from dfs.errors import InvalidRequest
from mapred.cli.launching import run
from mapred.client import inputs
from mapred.limits import MAX_PLAN_BYTES


def read_conf(folder, data):
    (folder / "conf").write_bytes(data)
    return run.make_context("run", ["job", "--conf", str(folder / "conf")]).params["conf"]


@pytest.mark.parametrize(
    ("line", "value"),
    [
        ("a = two words ", "two words"),
        ("a=2  # checked", "2"),
        ('a=" x # y " #why', " x # y "),
        ("a='\"x\"'", '"x"'),
        ('a="', '"'),
        ('a="x" or "y"', '"x" or "y"'),
        ("a=^#", "^#"),
        ("a=#1, #2", "#1, #2"),
    ],
)
def test_a_conf_file_may_have_quotes_and_comments(tmp_path, line, value):
    assert read_conf(tmp_path, f"\ufeff# top\r\n\r\n{line}\r\n".encode()) == {"a": value}


def test_a_conf_file_in_another_encoding_is_refused(tmp_path):
    with pytest.raises(click.BadParameter, match="not UTF-8"):
        read_conf(tmp_path, "city=Köln".encode("cp1252"))


def test_oversized_settings_are_refused():
    with pytest.raises(InvalidRequest, match="the limit is 16"):
        mapred.run("wordcount", "dfs:///in", settings={"big": "x" * MAX_PLAN_BYTES})


@pytest.mark.parametrize("limit", ["MAX_NAMED_FILES", "MAX_NAME_BYTES"])
def test_too_many_local_files_are_refused(tmp_path, monkeypatch, limit):
    monkeypatch.setattr(inputs, limit, 2)
    for name in "abc":
        (tmp_path / name).touch()
    with pytest.raises(InvalidRequest, match="name their folder"):
        mapred.run("wordcount", tmp_path / "a", tmp_path / "[bc]")


def test_an_argument_that_is_not_utf8_is_refused_by_name():
    with pytest.raises(InvalidRequest, match=r"'caf\\udce9' is not UTF-8"):
        mapred.run("wordcount", os.fsdecode(b"caf\xe9"))
