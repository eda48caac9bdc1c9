import io
import random
from datetime import UTC, date, datetime

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from mapred import formats
from mapred.formats import BadInput, BadOutput, parquet
from tests.mapred.formats.reading import WatchedSource, batches, objects, prepare, records, written


def as_parquet(table, group_rows):
    file = io.BytesIO()
    pq.write_table(table, file, row_group_size=group_rows)
    return file.getvalue()


@settings(max_examples=30)
@given(st.integers(0, 12), st.integers(1, 5), st.integers(3, 400), st.integers(1, 100))
def test_every_row_belongs_to_exactly_one_split(rows, group_rows, split_bytes, batch_bytes):
    table = pa.table({"n": pa.array(range(rows), pa.int64()), "s": [[str(n)] for n in range(rows)]})
    found = list(batches(*prepare(as_parquet(table, group_rows), "parquet"), split_bytes, batch_bytes))
    assert objects(found) == table.to_pylist()
    places = [str(batch.place(index)) for batch in found for index in range(len(batch))]
    assert places == [f"/in/a, row {n + 1}" for n in range(rows)]


def test_only_the_chosen_columns_are_read():
    noise = random.Random(0)
    table = pa.table({"wide": [noise.randbytes(2000) for _ in range(1000)], "n": range(1000)})
    source = WatchedSource("a", as_parquet(table, 250))
    spec = formats.input_spec("parquet", {"rackwise.input.columns": "n"})
    assert objects(formats.read(spec, source, 0, source.size)) == [{"n": n} for n in range(1000)]
    assert source.bytes_read_outside(0, 0) < source.size / 10


def test_a_wrong_column_or_a_damaged_file_is_refused_by_name():
    data = written("parquet", (["some text"], [1]))
    with pytest.raises(BadInput, match=r"/in/a has no column 'x'.*key, value"):
        prepare(data, "parquet", columns="x")
    for damaged in (b"", b"a,b\n1,2\n", data[:-1], data.replace(b"some", b"same", 1)):
        with pytest.raises(BadInput, match="/in/a is truncated, damaged or not Parquet"):
            records(damaged, "parquet")


def test_a_spark_timestamp_in_the_far_future_does_not_wrap():
    file, rows = io.BytesIO(), [{"until": datetime(9999, 12, 31)}]
    pq.write_table(pa.Table.from_pylist(rows), file, use_deprecated_int96_timestamps=True, store_schema=False)
    assert records(file.getvalue(), "parquet") == rows


def test_a_name_with_a_dot_chooses_only_its_own_column():
    data = as_parquet(pa.table({"a": [{"b": 1}], "a.b": [2]}), 1)
    assert records(data, "parquet", columns="a.b") == [{"a.b": 2}]


def test_a_long_text_that_is_stored_once_does_not_make_a_huge_batch():
    data = as_parquet(pa.table({"text": ["x" * 2000] * 2000}), 2000)
    sizes = [batch.arrow().nbytes for batch in batches(*prepare(data, "parquet"), batch_bytes=100_000)]
    assert max(sizes) < 110_000 and sum(sizes) > 4_000_000


@pytest.mark.parametrize(
    ("table", "told"),
    [
        (pa.table([[1], [2]], ["a", "a"]), "more than one column 'a'"),
        (pa.table({"day": pa.array([1 << 30], pa.date32())}), "row 1: .* no form in Python"),
        (pa.table({"text": pa.array([b"\xff"]).view(pa.string())}), "row 1: .* no form in Python"),
    ],
)
def test_rows_that_no_dict_holds_are_refused(table, told):
    with pytest.raises(BadInput, match=told):
        records(as_parquet(table, 1), "parquet")


@pytest.mark.parametrize(
    "values",
    [
        [1.5, True],
        ["a", b"b"],
        [date(2020, 1, 1), datetime(2020, 1, 1, 5)],
        [date(2020, 1, 1), 5],
        [datetime(2020, 1, 1), datetime(2020, 1, 1, tzinfo=UTC)],
        [{"deep": [{"n": 1.5}, None]}, {"deep": [{"n": True}]}],
        [{"always": {}}],
    ],
)
def test_values_that_arrow_would_change_are_refused(values):
    with pytest.raises(BadOutput, match="does not have one type"):
        written("parquet", (None, values))


def test_a_nested_field_that_a_later_row_group_gains_is_not_dropped(monkeypatch):
    monkeypatch.setattr(parquet, "_ROW_GROUP_BYTES", 1)
    with pytest.raises(BadOutput, match="is now struct<a: int64, b: int64>"):
        written("parquet", (None, [{"p": {"a": 1}}]), (None, [{"p": {"a": 1, "b": 2}}]))
