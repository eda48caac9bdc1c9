import csv
import io
import json

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st

from mapred.formats import BadOutput
from tests.mapred.formats.reading import records, written

awkward = st.sampled_from(
    ["", " ", "007", "7", "1.50", "1,234", "NA", "null", "key", "value", "\ufeff", "a;b\n" * 3]
)
texts = st.text() | st.text(',;|\t"\r\n\\ 1') | awkward


@pytest.mark.parametrize("name", ["csv", "tsv", "jsonl", "parquet"])
@settings(max_examples=60)
@given(st.lists(st.tuples(texts, texts), min_size=1, max_size=5))
@example([("key", "value"), ("", "")])
def test_any_text_survives_being_written_and_read_back(name, pairs):
    keys, values = map(list, zip(*pairs, strict=True))
    expected = [{"key": key, "value": value} for key, value in pairs]
    assert records(written(name, (keys, values)), name) == expected
    assert records(written(name, (pa.array(keys), pa.array(values))), name) == expected


@settings(max_examples=60)
@given(st.lists(texts, min_size=1, max_size=5))
def test_a_single_column_of_any_text_survives_csv(values):
    data = written("csv", (None, values))
    assert records(data, "csv") == [{"value": value} for value in values]
    assert list(csv.reader(io.StringIO(data.decode(), newline=""))) == [["value"], *([v] for v in values)]


@pytest.mark.parametrize("name", ["csv", "parquet"])
def test_dicts_and_tuples_become_columns(name):
    first = ([("a", 1)], [{"n": 1, "mean": 2.0}])
    second = ([("b", 2)], [{"mean": 0.5}])
    assert repr(records(written(name, first, second), name)) == repr(
        [{"key_0": "a", "key_1": 1, "n": 1, "mean": 2.0}, {"key_0": "b", "key_1": 2, "n": None, "mean": 0.5}]
    )
    assert records(written(name, (["a"], [1]), columns="word,count"), name) == [{"word": "a", "count": 1}]
    rows = pa.record_batch({"x": [1, None], "y": [2.5, None]})
    assert records(written(name, ([None, None], rows)), name) == rows.to_pylist()


@pytest.mark.parametrize("name", ["csv", "parquet"])
def test_a_column_that_appears_late_is_refused_unless_it_is_listed(name):
    writes = (None, [{"a": 1}]), (None, [{"a": 2, "b": 3}])
    with pytest.raises(BadOutput, match=r"column 'b'.*rackwise.output.columns"):
        written(name, *writes)
    assert records(written(name, *writes, columns="a,b"), name) == [{"a": 1, "b": None}, {"a": 2, "b": 3}]


def test_csv_output_takes_a_delimiter_and_can_drop_its_header():
    assert written("csv", (["a", 2], [1.0, None]), delimiter=";", header="false") == b'"a";1.0\n2;\n'


def test_json_lines_hold_the_value_alone_where_there_is_no_key():
    data = written("jsonl", (["k", None, ("a", 1)], [2.0, {"x": "\udc80"}, None]))
    assert [json.loads(line) for line in data.splitlines()] == [
        {"key": "k", "value": 2.0},
        {"x": "\udc80"},
        {"key": ["a", 1], "value": None},
    ]


def test_parquet_widens_its_types_within_a_row_group_and_never_bends_a_value(monkeypatch):
    table = pq.read_table(io.BytesIO(written("parquet", (None, [None]), (None, [1]), (None, [2.5]))))
    assert table["value"].to_pylist() == [None, 1.0, 2.5]
    monkeypatch.setattr("mapred.formats.parquet._ROW_GROUP_BYTES", 1)
    for later in (2.5, "007"):
        with pytest.raises(BadOutput, match=r"rackwise\.output\.types"):
            written("parquet", (None, [1]), (None, [later]))
    assert len(records(written("parquet", (None, [1]), (None, [2.5]), types="value:float"), "parquet")) == 2


def test_an_empty_parquet_part_reads_back_as_no_records():
    assert records(written("parquet"), "parquet", columns="any") == []
