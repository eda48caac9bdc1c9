import pytest

from dfs.errors import InvalidRequest
from dfs.transfer.globs import expand_local
from dfs.transfer.urls import filesystem_path, home_folder
from tests.dfs.shared_cluster import make_tree


@pytest.mark.parametrize(
    ("text", "path"),
    [
        ("dfs:///a//b/", "/a/b"),
        ("HDFS:/a", "/a"),
        ("dfs://", "/"),
        ("dfs:///50%25 #1?x=y", "/50%25 #1?x=y"),
        ("/a/../../b", "/b"),
        ("12:30", f"{home_folder()}/12:30"),
    ],
)
def test_spellings_of_a_path(text, path):
    assert filesystem_path(text) == path


@pytest.mark.parametrize("text", ["", "dfs://data/a", "hdfs://namenode:8020/a", "s3://bucket/a", "file:///a"])
def test_what_is_not_ours_is_refused(text):
    with pytest.raises(InvalidRequest):
        filesystem_path(text)


@pytest.mark.parametrize(
    ("pattern", "names"),
    [
        ("{b,a}*", ["a1", "b1"]),
        ("[^a]1", ["b1"]),
        ("d[1]/*", ["d[1]/.e"]),
        ("{*", ["{,x"]),
        ("[{,]?x", ["{,x"]),
    ],
)
def test_local_globs(tmp_path, pattern, names):
    make_tree(tmp_path, dict.fromkeys(["a1", "b1", "d[1]/.e", "{,x"], b""))
    assert expand_local(f"{tmp_path}/{pattern}") == [tmp_path / name for name in names]


def test_braces_that_stand_for_too_much_are_refused(tmp_path):
    with pytest.raises(InvalidRequest, match="at most 4096"):
        expand_local(f"{tmp_path}/" + "{a,b}" * 40)
