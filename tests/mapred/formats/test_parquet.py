import io
import random

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from mapred import formats
from mapred.formats import BadInput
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
