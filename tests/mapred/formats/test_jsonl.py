import json
import math

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from mapred.formats import BadInput
from tests.mapred.formats.reading import assert_same_at_every_split, batches, prepare, records

leaves = st.none() | st.integers() | st.text('a"\n\u2028', max_size=3)
values = leaves | st.lists(leaves, max_size=2) | st.dictionaries(st.text("ab", max_size=1), leaves)


@settings(max_examples=40)
@given(st.lists(values, max_size=4), st.sampled_from(["\n", "\r\n", "\n \n"]), st.integers(1, 40))
def test_every_value_belongs_to_exactly_one_split(expected, ending, batch_bytes):
    text = "\ufeff" + ending.join(json.dumps(value, ensure_ascii=False) for value in expected)
    assert_same_at_every_split(*prepare(text.encode(), "jsonl"), expected, batch_bytes)


@pytest.mark.parametrize(
    "line", [b'{"a": 1,}', b"1, 2", b'{"a": 1} {"a": 2}', b"{", b"[" * 100_000, b"9" * 5000]
)
def test_a_line_that_is_not_one_value_is_refused_with_its_place(line):
    spec, _ = prepare(b'{"a": 0}', "jsonl")
    (batch,) = batches(spec, prepare(b'{"a": 0}\n\n' + line + b'\n{"a": 3}\n')[1])
    for form in (batch.objects, batch.arrow):
        with pytest.raises(BadInput, match=r"/in/a, line 3 \(byte 10\): .*not one JSON value"):
            form()


def test_a_file_that_is_one_array_of_records_is_refused():
    with pytest.raises(BadInput, match="one JSON array"):
        records(b'[{"a": 1}, {"a": 2}]', "jsonl")
    assert len(records(b'[{"a": 1}, {"a": 2}]\n[]\n', "jsonl")) == 2


def test_batches_have_the_same_columns_whatever_each_split_holds():
    data = b'{"n": 1, "day": "2024-01-01"}\n{"n": 2.5, "tags": ["a"]}\n{"n": Infinity}\n'
    found = [batch.arrow() for batch in batches(*prepare(data, "jsonl"), 1)]
    assert len({rows.schema for rows in found}) == 1
    assert [rows.to_pylist() for rows in found] == [
        [{"n": 1.0, "day": "2024-01-01", "tags": None}],
        [{"n": 2.5, "day": None, "tags": ["a"]}],
        [{"n": math.inf, "day": None, "tags": None}],
    ]


@pytest.mark.parametrize("line", [b'{"n": 2.5}', b'{"n": "7"}', b'{"n": 1, "new": 2}', b"7", b"null"])
def test_a_record_that_does_not_fit_the_columns_is_refused_with_its_place(line):
    spec, _ = prepare(b'{"n": 1}', "jsonl")
    (batch,) = batches(spec, prepare(b'{"n": 1}\n' * 4 + line + b'\n{"n": 1}')[1])
    with pytest.raises(BadInput, match=r"/in/a, line 5 "):
        batch.arrow()


def test_fields_of_several_types_stop_only_a_batch_mapper_that_reads_them():
    data = b'{"a": 1, "b": 1}\n{"a": 2, "b": "x"}\n'
    (batch,) = batches(*prepare(data, "jsonl"))
    assert batch.objects()[1] == {"a": 2, "b": "x"}
    with pytest.raises(BadInput, match=r"rackwise\.input\.columns"):
        batch.arrow()
    (batch,) = batches(*prepare(data, "jsonl", columns="a"))
    assert batch.arrow().to_pylist() == batch.objects() == [{"a": 1}, {"a": 2}]


def test_field_names_that_are_data_do_not_become_columns():
    (batch,) = batches(*prepare(b"".join(b'{"id%d": 1}\n' % n for n in range(20_000)), "jsonl"))
    assert batch.objects()[-1] == {"id19999": 1}
    with pytest.raises(BadInput, match="thousands of different field names"):
        batch.arrow()


def test_records_nested_deeper_than_arrow_reads_stop_only_a_batch_mapper():
    (batch,) = batches(*prepare(b'{"a":' * 200 + b"1" + b"}" * 200, "jsonl"))
    assert len(batch.objects()) == 1
    with pytest.raises(BadInput, match="nested too deeply"):
        batch.arrow()


def test_true_among_fractions_does_not_become_one():
    (batch,) = batches(*prepare(b'{"n": 1.5}\n{"n": true}', "jsonl"))
    with pytest.raises(BadInput, match="line 2"):
        batch.arrow()
