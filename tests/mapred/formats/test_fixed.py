import gzip
from types import SimpleNamespace

import pyarrow as pa
import pytest
from hypothesis import given
from hypothesis import strategies as st

from mapred.formats import BadInput, BadOutput, open_writer, output_spec
from tests.mapred.formats.reading import assert_same_at_every_split, batches, prepare, records, written


@given(st.binary(max_size=30), st.integers(1, 7), st.integers(1, 20))
def test_every_record_belongs_to_exactly_one_split(data, length, batch_bytes):
    expected = [data[start : start + length] for start in range(0, len(data) - length + 1, length)]
    spec, sources = prepare(written("fixed", (None, expected)), "fixed", record_size=str(length))
    assert_same_at_every_split(spec, sources, expected, batch_bytes)
    found = list(batches(spec, sources, 9, batch_bytes))
    assert [record for batch in found for record in batch.arrow().to_pylist()] == expected
    offsets = [batch.place(index).offset for batch in found for index in range(len(batch))]
    assert offsets == [length * n for n in range(len(expected))]


def test_a_compressed_file_is_read_whole():
    assert_same_at_every_split(
        *prepare({"a.gz": gzip.compress(b"abcd\0\0")}, "fixed", record_size="3"), [b"abc", b"d\0\0"]
    )


@pytest.mark.parametrize("files", [{"a": b"abcde"}, {"a.gz": gzip.compress(b"abcde")}])
def test_a_partial_last_record_is_refused(files):
    with pytest.raises(BadInput, match=r"byte 3: the last record has 2 bytes.*record_size"):
        records(files, "fixed", record_size="3")


def test_output_is_key_then_value_and_all_of_one_length():
    assert written("fixed", (pa.array([b"a", b"bc"]), [b"xy", "z"])) == b"axybcz"
    with pytest.raises(BadOutput, match=r"has 1 bytes.* have 2"):
        written("fixed", (None, [b"ab"]), (None, [b"c"]))
    with pytest.raises(BadOutput, match="only bytes and text"):
        written("fixed", (None, [12]))


def test_the_sink_is_not_lent_memory_that_the_job_may_fill_again():
    kept, data = [], bytearray(b"abcd")
    writer = open_writer(output_spec("fixed", {}), SimpleNamespace(write=kept.append))
    offsets = pa.array([0, 2, 4], pa.int32()).buffers()[1]
    writer.write(None, pa.Array.from_buffers(pa.binary(), 2, [None, offsets, pa.py_buffer(data)]))
    data[:] = b"zzzz"
    assert b"".join(kept) == b"abcd"
