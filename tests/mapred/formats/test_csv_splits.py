import csv
import io

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from mapred import formats
from mapred.formats import BadInput
from mapred.formats.csv import records as record_cutting
from mapred.formats.csv.quotes import QuoteScan, Syntax
from tests.mapred.formats.reading import WatchedSource, assert_same_at_every_split, batches, objects, prepare

# Cells that are mostly syntax, so that the inside of one looks like records.
tables = st.lists(st.tuples(st.text('x,"\n\r ', max_size=6), st.text('x,"\n', max_size=6)), max_size=4)


def as_csv(table, **dialect):
    file = io.StringIO(newline="")
    csv.writer(file, **dialect).writerows([("n", "a", "b"), *((n, *row) for n, row in enumerate(table))])
    return file.getvalue().encode()


def as_records(table):
    return [{"n": n, "a": a, "b": b} for n, (a, b) in enumerate(table)]


@settings(max_examples=25)
@given(tables, st.sampled_from([csv.QUOTE_MINIMAL, csv.QUOTE_ALL]), st.booleans(), st.integers(1, 60))
def test_every_record_belongs_to_exactly_one_split(table, quoting, has_last_newline, batch_bytes):
    data = as_csv(table, quoting=quoting)
    spec, sources = prepare(data if has_last_newline else data[:-2], "csv", skip_header=not table)
    assert_same_at_every_split(spec, sources, as_records(table), batch_bytes)


@settings(max_examples=60)
@given(tables, st.integers(1, 30), st.integers(1, 6))
def test_a_wrong_assumption_about_quotes_never_gives_a_wrong_result(table, split_bytes, look_back_bytes):
    spec, sources = prepare(as_csv(table), "csv", not table, max_quoted_size=str(look_back_bytes))
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(record_cutting, "_SUSPICIOUS_LOOK_BACK_BYTES", 0)
        try:
            assert objects(batches(spec, sources, split_bytes)) == as_records(table)
        except BadInput as refusal:
            assert "max_quoted_size" in str(refusal)


@settings(max_examples=300)
@given(st.text('x,"\n', max_size=20))
def test_record_ends_are_those_of_pythons_csv_module(text):
    lines = (text + '\nx"\n').splitlines(keepends=True)
    reader = csv.reader(lines)
    expected = [len("".join(lines[: reader.line_num])) for _ in reader]
    assert QuoteScan("".join(lines).encode(), Syntax(b",", b'"')).record_ends().tolist() == expected


def test_a_long_quoted_cell_is_found_from_its_middle():
    table = [("prose with no quotes\n" * 10_000, "b"), ("c", "d")]
    assert objects(batches(*prepare(as_csv(table), "csv"), 50_000)) == as_records(table)


def test_a_long_cell_of_text_like_records_names_the_option_that_settles_it():
    table = [("7,like a,record\n" * 10_000, "b"), ("c", "d")]
    with pytest.raises(BadInput, match=r"/in/a, .*rackwise.input.max_quoted_size"):
        objects(batches(*prepare(as_csv(table), "csv"), 50_000))
    spec, sources = prepare(as_csv(table), "csv", max_quoted_size="1MiB")
    assert objects(batches(spec, sources, 50_000)) == as_records(table)


@pytest.mark.parametrize("row", [b"1,plain,text\n", b'1,"two\nlines",text\n'])
def test_a_split_reads_little_beyond_its_range(row):
    source = WatchedSource("a", b"n,a,b\n" + row * 300_000)
    spec = formats.probe(formats.input_spec("csv"), [source])
    source.reads.clear()
    assert sum(map(len, formats.read(spec, source, 1_500_000, 2_500_000))) > 50_000
    assert source.bytes_read_outside(1_500_000, 2_500_000) < 128 << 10


@pytest.mark.parametrize("split_bytes", [1, 7, 100])
def test_a_record_of_many_short_lines_is_held_to_the_limit(split_bytes):
    data = b'a,b\n1,"' + b"x\n" * 10 + b'"\n2,y\n'
    spec, sources = prepare(data, "csv", max_record_size="24")
    assert len(objects(batches(spec, sources, split_bytes))) == 2
    spec.max_record_bytes = 23
    with pytest.raises(BadInput, match=r"byte 4\)?: .*max_record_size"):
        objects(batches(spec, sources, split_bytes))


def test_small_files_share_a_batch_and_records_know_their_place():
    spec, _ = prepare(b"n,a\n1,x\n", "csv")
    sources = [WatchedSource(f"f{n}", b'n,a\n\n%d,"x\ny"\n,\n%d,z' % (n, n)) for n in range(50)]
    (batch,) = formats.read_pieces(spec, [formats.Piece(source, 0, source.size) for source in sources])
    assert batch.arrow()["n"].to_pylist() == [n for n in range(50) for _ in range(2)]
    assert str(batch.place(2 * 7 + 1)) == "f7, line 6 (byte 15)"
    assert {len(source.reads) for source in sources} == {1}
