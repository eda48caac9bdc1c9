import random
import re
import sys
from collections import Counter
from pathlib import Path

import numpy as np
import pyarrow as pa
import pytest
from hypothesis import given
from hypothesis import strategies as st

import mapred
from mapred.examples.pagerank import rank_until_settled
from mapred.examples.wordcount import split_words
from mapred.task.loader import WrongUsage

SMALL = {"split_size": "20KiB", "reducers": 3, "settings": {"rackwise.task.memory": "128KiB"}}


def output_of(tmp_path, job, data, **options):
    (tmp_path / "input").write_bytes(data)
    mapred.run_inline(job, tmp_path / "input", output=tmp_path / "out", **options)
    return b"".join(part.read_bytes() for part in sorted((tmp_path / "out").glob("part-*")))


def raw_lines(count):
    rng = random.Random(0)
    return [bytes(rng.choices(b"ab\0\r\t\xff\xc3\xa9 ", k=rng.randrange(12))) for _ in range(count)]


@pytest.mark.parametrize("more", ["", "ascii", "unicode"])
def test_wordcount_equals_counter(more):
    limit = {"": 0, "ascii": 128, "unicode": sys.maxunicode}[more]
    odd = "".join(f" x{chr(n)}y " for n in range(min(limit, 0x3001)) if chr(n) not in "\t\n")
    lines = [*Path(random.__file__).read_text().splitlines(), odd]
    assert mapred.run_inline("wordcount", lines=lines, **SMALL).pairs == sorted(
        Counter(" ".join(lines).split()).items()
    )


@given(st.lists(st.text("ab \0\x08\t\r\x0e\x1b\x1c!\x7f", max_size=5), min_size=1), st.integers(0, 2))
def test_words_end_with_their_line_wherever_the_column_starts(lines, start):
    for kind in (pa.string(), pa.large_string()):
        words = split_words(pa.array(lines, kind)[start:])
        words.validate(full=True)
        assert words.to_pylist() == " ".join(lines[start:]).split()


def test_sort_is_bytewise(tmp_path):
    lines = raw_lines(9000)
    assert output_of(tmp_path, "sort", b"\n".join(lines), **SMALL) == b"\n".join(sorted(lines)) + b"\n"


def test_sort_by_a_field_is_stable(tmp_path):
    lines = raw_lines(3000)
    expected = sorted(lines, key=lambda line: line.split(b"\t")[1:2] or [b""])
    assert output_of(tmp_path, "sort", b"\n".join(lines), key=2, **SMALL) == b"\n".join(expected) + b"\n"


@pytest.mark.parametrize("pattern", ["ab.?a", "^a+$", "é", "bbbbb", "a b", r"\bab\b", "x*"])
def test_grep_keeps_matching_lines_in_order(tmp_path, pattern):
    lines = raw_lines(3000)
    character = rb"(?:[\0-\x7f]|\xc3\xa9)"
    expected = [line for line in lines if re.search(pattern.encode().replace(b".", character), line)]
    found = output_of(tmp_path, "grep", b"\n".join(lines) + b"\n", pattern=pattern, split_size="5KiB")
    assert found == b"".join(line + b"\n" for line in expected)


@pytest.mark.parametrize("header", [b"", b"userId,movieId,rating,timestamp\r\n"])
def test_ratings_counts_movies_per_user(tmp_path, header):
    rows = b"100,6,3.0,854194023\n122,1,3.0,832773057\n100,7,3.0,854194024\n9,10,5.0,837455462\n"
    assert output_of(tmp_path, "ratings", header + rows) == b"9\t1\n100\t2\n122\t1\n"


def test_join_pairs_every_match(tmp_path):
    (tmp_path / "movies").write_text('id,title\n1,"Heat, 1995"\n2,Up\n2,Up again\n')
    (tmp_path / "ratings").write_text("user,id,title\n7,2.0,4\n8,3,5\n9,1,3\n")
    assert mapred.run_inline("join", tmp_path / "movies", tmp_path / "ratings", on="id").pairs == [
        ("1", {"title": "Heat, 1995", "user": 9, "title_right": 3}),
        ("2", {"title": "Up", "user": 7, "title_right": 4}),
        ("2", {"title": "Up again", "user": 7, "title_right": 4}),
    ]


def test_index_lists_the_files_of_each_word(tmp_path):
    one, two = tmp_path / "one", tmp_path / "two"
    one.write_text("The cat, the hat\n")
    two.write_text("the end")
    expected = {"cat": [one], "end": [two], "hat": [one], "the": [one, two]}
    assert mapred.run_inline("index", tmp_path).pairs == [(w, list(map(str, p))) for w, p in expected.items()]


def test_pagerank_loops_until_it_equals_the_linear_solution(tmp_path):
    links = {0: [1, 2], 1: [2], 2: [0, 3], 3: [], 4: [0]}
    (tmp_path / "links").write_text("".join(f"{page} {target}\n" for page in links for target in links[page]))
    last = rank_until_settled(str(tmp_path / "links"), str(tmp_path), run=mapred.run_inline)
    moves = np.array([[(to in out) / len(out) if out else 1 / 5 for out in links.values()] for to in links])
    exact = np.linalg.solve(np.eye(5) - 0.85 * moves, np.full(5, 0.15 / 5))
    ranks = [float(line.split("\t")[1]) for line in Path(last, "part-00000").read_text().splitlines()]
    assert ranks == pytest.approx(exact, rel=1e-4)
    assert not last.endswith("round-1")


def test_grep_refuses_a_bad_pattern_before_it_runs():
    with pytest.raises(WrongUsage, match="missing \\)"):
        mapred.run_inline("grep", lines=["a"], arguments=["--pattern", "("])
