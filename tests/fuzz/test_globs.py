"""Globs against plain models, and against patterns that would take a backtracking matcher years."""

import contextlib
import itertools
from pathlib import Path

import pytest
from fsspec import AbstractFileSystem
from hypothesis import example, given
from hypothesis import strategies as st

from dfs.errors import InvalidRequest
from dfs.transfer.globs import expand, expand_local
from dfs.transfer.urls import filesystem_path
from tests.dfs.shared_cluster import make_tree
from tests.fuzz.strategies import fuzzing, texts_of

TREE = dict.fromkeys(["a/a/a", "a/ab", "a/b/b", "ab/b", "b", "[/{", "*", "a,b", "a" * 255], b"")
STARS = "*a" * 100 + "*b"


@pytest.fixture(scope="module")
def root(cluster, tmp_path_factory):
    """The same tree at the same path, locally and in the cluster."""
    root = make_tree(tmp_path_factory.mktemp("tree"), TREE)
    cluster.fs.pipe({f"{root}/{name}": content for name, content in TREE.items()})
    return root


def outcome(find):
    try:
        return sorted(find())
    except FileNotFoundError:
        return []
    except InvalidRequest:
        return "refused"


@fuzzing
@given(text=texts_of(*"ab*?[]{},!^-\\/", "{a,", "b}"))
@example(text="a/{,b}/b")
@example(text="{/a,b}")
def test_a_pattern_means_the_same_locally_and_in_the_cluster(cluster, root, text):
    pattern = filesystem_path(f"{root}/{text}")
    theirs = outcome(lambda: (Path(each.path) for each in expand(cluster.client.namespace, pattern)))
    assert outcome(lambda: expand_local(pattern)) == theirs


@fuzzing
@given(
    groups=st.lists(st.lists(texts_of(*"ab?/", max_size=2), min_size=2, max_size=3), min_size=1, max_size=3)
)
def test_braces_stand_for_each_of_their_choices(root, groups):
    def found(text):
        return outcome(lambda: expand_local(f"{root}/{text}".rstrip("/")))

    one_by_one = {path for choice in itertools.product(*groups) for path in found("".join(choice))}
    assert found("".join("{" + ",".join(group) + "}" for group in groups)) == sorted(one_by_one)


@fuzzing
@given(
    text=texts_of(*"ab*?/", "/**", "**/", "[ab]", "[a-b]", max_size=6),
    maxdepth=st.none() | st.integers(1, 3),
    withdirs=st.booleans(),
)
def test_fsspec_globs_find_what_fsspecs_own_would(cluster, root, text, maxdepth, withdirs):
    def found(glob):
        with contextlib.suppress(ValueError):
            return glob(cluster.fs, f"{root}/a{text}", maxdepth, withdirs=withdirs)

    assert found(type(cluster.fs).glob) == found(AbstractFileSystem.glob)


def test_a_negated_class_never_matches_a_slash_as_it_does_in_fsspec(cluster, root):
    assert cluster.fs.glob(f"{root}/a[!a]/**", withdirs=False) == [f"{root}/ab/b"]
    assert cluster.fs.glob(f"{root}/a[!a]a/**") == []


def test_many_stars_take_no_exponential_time(cluster, root):
    assert outcome(lambda: expand_local(f"{root}/{STARS}")) == []
    assert outcome(lambda: expand(cluster.client.namespace, f"{root}/{STARS}")) == []
    assert cluster.fs.glob(f"{root}/{STARS}") == []
    cluster.fs.touch("/deep" + "/a" * 100)
    assert cluster.fs.glob("/deep" + "/**/a" * 50 + "/b") == []


@pytest.mark.parametrize(
    "text",
    ["{" + ("{a,b}" * 12 + ",") * 5 + "}", "{a,b}" * 12 + "{}" * 1000, "*/" * 1500, "[" * 100_000, "\0/*"],
    ids=["choices", "braces", "levels", "length", "NUL"],
)
def test_an_outsized_pattern_is_refused(tmp_path, text):
    with pytest.raises(InvalidRequest, match="at most"):
        expand_local(f"{tmp_path}/{text}")
