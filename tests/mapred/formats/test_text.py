import codecs
import subprocess
import sys

import pyarrow as pa
import pytest
from hypothesis import given
from hypothesis import strategies as st

from dfs.errors import InvalidRequest
from mapred import formats
from mapred.formats import BadInput, BadOutput
from tests.mapred.formats.reading import (
    WatchedSource,
    assert_same_at_every_split,
    batches,
    objects,
    prepare,
    written,
)


@given(
    lines=st.lists(st.text("aé \t\x0b\u2028", max_size=9), max_size=7),
    ending=st.sampled_from(["\n", "\r\n"]),
    has_bom=st.booleans(),
    has_last_newline=st.booleans(),
    skip_header=st.booleans(),
    batch_bytes=st.integers(1, 40),
)
def test_every_line_belongs_to_exactly_one_split(
    lines, ending, has_bom, has_last_newline, skip_header, batch_bytes
):
    text = "".join(line + ending for line in lines)
    if lines and lines[-1] and not has_last_newline:
        text = text.removesuffix(ending)
    spec, sources = prepare(codecs.BOM_UTF8 * has_bom + text.encode(), skip_header=skip_header)
    assert_same_at_every_split(spec, sources, lines[skip_header:], batch_bytes)
    for batch in batches(spec, sources, 5, batch_bytes):
        assert batch.arrow().to_pylist() == batch.objects()
        assert len(batch) == len(batch.objects()) > 0


@given(st.lists(st.sampled_from([b"\n", b"\r", b"\xff\xfe", b"a\0", codecs.BOM_UTF8]), max_size=12))
def test_raw_lines_keep_every_byte_and_know_their_offsets(parts):
    data = b"".join(parts)
    spec, sources = prepare(data, "raw")
    expected = data.removesuffix(b"\n").split(b"\n") if data else []
    assert_same_at_every_split(spec, sources, expected, 4)
    offsets = [batch.place(i).offset for batch in batches(spec, sources, 7, 4) for i in range(len(batch))]
    assert offsets == [sum(len(line) + 1 for line in expected[:i]) for i in range(len(expected))]


def test_lines_as_bytes_lose_the_bom_and_cr_but_need_not_be_text():
    (batch,) = batches(*prepare(codecs.BOM_UTF8 + b"caf\xe9\r\na\rb", "bytes"))
    assert batch.data == b"caf\xe9\na\rb\n"
    assert batch.arrow().to_pylist() == [b"caf\xe9", b"a\rb"]


def test_a_lone_cr_ends_lines_only_in_a_file_with_no_lf():
    assert_same_at_every_split(*prepare(b"a\rb\r\rc\r"), ["a", "b", "", "c"])
    assert_same_at_every_split(*prepare(b"a\rb\nc\rd"), ["a\rb", "c\rd"])


@pytest.mark.parametrize("encoding", ["cp1252", "utf-16", "utf-32-be", "gb18030", "utf-8-sig"])
def test_a_named_encoding_is_read_at_every_split(encoding):
    spec, sources = prepare("café\r\n€5\n".encode(encoding), encoding=encoding)
    assert_same_at_every_split(spec, sources, ["café", "€5"], 3)
    assert [line for batch in batches(spec, sources) for line in batch.arrow().to_pylist()] == ["café", "€5"]
    assert formats.can_split(spec, "a") == (encoding in ("cp1252", "utf-8-sig"))


@pytest.mark.parametrize(
    ("data", "options", "message"),
    [
        (b"ok\ncaf\xe9\n", {}, r"/in/a, line 2 \(byte 6\).*not utf-8.*rackwise.input.encoding="),
        ("hello\n".encode("utf-16"), {}, r"/in/a, line 1.*rackwise.input.encoding=utf-16"),
        ("hello\n".encode("utf-16-le"), {}, r"/in/a, line 1.*rackwise.input.encoding=utf-16"),
        ("hello".encode("utf-16")[:-1], {"encoding": "utf-16"}, r"/in/a, byte 10.*not utf-16"),
    ],
)
@pytest.mark.parametrize("form", ["objects", "arrow"])
def test_another_encoding_is_refused_with_its_place(data, options, message, form):
    with pytest.raises(BadInput, match=message):
        [getattr(batch, form)() for batch in batches(*prepare(data, **options))]


@pytest.mark.parametrize("split_bytes", [1, 4, 9, 100])
def test_a_record_over_the_limit_is_refused_with_its_place(split_bytes):
    data = b"ab\n0123456789\ncd\n"
    assert len(objects(batches(*prepare(data, max_record_size="10"), split_bytes))) == 3
    with pytest.raises(BadInput, match=r"/in/a, byte 3: .*9 B.*max_record_size"):
        objects(batches(*prepare(data, max_record_size="9"), split_bytes))


def test_an_endless_record_is_refused_without_reading_all_of_it():
    source = WatchedSource("a", bytes(8 << 20))
    with pytest.raises(BadInput, match="over the limit"):
        list(formats.read(prepare(b"", max_record_size="1KiB")[0], source, 0, source.size))
    assert source.bytes_read_outside(0, 1 << 20) == 0


def test_a_split_reads_little_beyond_its_range():
    source = WatchedSource("a", b"some words\n" * 100_000)
    list(formats.read(formats.input_spec(), source, 300_000, 600_000))
    assert 0 < source.bytes_read_outside(300_000, 600_000) <= 4096


def test_small_files_share_a_batch_and_cost_one_read_each():
    sources = [WatchedSource(f"f{n}", codecs.BOM_UTF8 + b"title\n%d\nend" % n) for n in range(500)]
    pieces = [formats.Piece(source, 0, source.size) for source in sources]
    (batch,) = formats.read_pieces(formats.input_spec(skip_header=True), pieces)
    assert batch.objects() == [line for n in range(500) for line in (str(n), "end")]
    assert str(batch.place(2 * 123 + 1)) == "f123, line 3 (byte 13)"
    assert {len(source.reads) for source in sources} == {1}


def test_text_is_written_as_it_is_and_anything_else_as_json():
    keys = ["é", 7, None, ("a", 1), b"\xff", "nothing"]
    values = ["x\ty", 2.0, "alone", {"k": [True]}, 10**30, None]
    expected = (
        'é\tx\ty\n7\t2.0\nalone\n["a", 1]\t{"k": [true]}\n'.encode() + b"\xff\t%d\nnothing\tnull\n" % 10**30
    )
    assert written("text", (keys, values)) == expected


@pytest.mark.parametrize(
    "values",
    [[1, None, -3], [2.0, 1e-7, float("inf")], [True, False, None], ["a", "", None], [[1], [], None]],
)
@pytest.mark.parametrize("name", ["text", "csv", "jsonl"])
def test_a_column_is_written_alike_from_arrow_and_from_python(name, values):
    keys = ["a", None, 'c"']
    sliced = pa.array(["skipped\t\n", *keys])[1:]
    assert written(name, (sliced, pa.chunked_array([values]))) == written(name, (keys, values))


def test_bare_lines_may_hold_tabs():
    assert written("text", (pa.array([b"a\tb", b""]), None)) == b"a\tb\n\n"


@pytest.mark.parametrize(("key", "value"), [("a\tb", 1), ("a\nb", 1), ("a", "b\nc"), (None, "\n")])
def test_text_output_refuses_what_would_not_read_back(key, value):
    with pytest.raises(BadOutput, match="--output-format jsonl"):
        written("text", (["fine", key], [0, value]))


def test_a_value_that_json_lacks_is_refused():
    with pytest.raises(BadOutput, match="JSON has no set"):
        written("text", (["a"], [{1}]))


@pytest.mark.parametrize(
    ("name", "options", "message"),
    [
        ("xml", {}, "choose from text, csv"),
        ("text", {"encodng": "x"}, "no setting rackwise.input.encodng"),
        ("text", {"encoding": "base64"}, "not a text encoding"),
        ("text", {"delimiter": ";"}, "add --input-format csv"),
        ("csv", {"delimiter": "::"}, "one ASCII"),
        ("csv", {"types": "a:date"}, "'string', 'int'"),
        ("csv", {"skip_pattern": "("}, "skip_pattern"),
        ("fixed", {}, "record_size"),
    ],
)
def test_a_wrong_option_is_refused_by_name(name, options, message):
    with pytest.raises(InvalidRequest, match=message):
        prepare(b"", name, **options)


def test_planning_a_text_job_loads_no_pyarrow():
    script = (
        "import sys; from mapred.formats import *; can_split(probe(input_spec(), []), 'a.gz');"
        "sys.exit('pyarrow' in sys.modules or 'numpy' in sys.modules)"
    )
    subprocess.run([sys.executable, "-c", script], check=True)
