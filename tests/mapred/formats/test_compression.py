import bz2
import gc
import gzip
import io
import lzma

import pyarrow as pa
import pytest

from dfs.errors import Unavailable
from mapred import formats
from mapred.formats import BadInput
from mapred.formats.compression import SUFFIXES, decompress
from tests.mapred.formats.reading import assert_same_at_every_split, prepare, records, written

COMPRESS = {
    ".gz": gzip.compress,
    ".bz2": bz2.compress,
    ".xz": lzma.compress,
    ".zst": lambda data: pa.compress(data, "zstd", asbytes=True),
}
every_compression = pytest.mark.parametrize("suffix", COMPRESS)


@every_compression
def test_every_member_is_read_by_the_first_split_alone(suffix):
    data = b"".join(map(COMPRESS[suffix], [b"a\nb", b"", b"c\nd\n"]))
    spec, sources = prepare({f"a.txt{suffix.upper()}": data})
    assert not formats.can_split(spec, sources[0].path)
    assert_same_at_every_split(spec, sources, ["a", "bc", "d"])


@every_compression
def test_a_file_cut_anywhere_but_between_members_fails(suffix):
    member = COMPRESS[suffix](b"one\ntwo\n")
    for length in set(range(2 * len(member))) - {len(member)}:
        with pytest.raises(BadInput, match=f"a{suffix} is truncated"):
            records({f"a{suffix}": (2 * member)[:length]})


@every_compression
def test_a_damaged_later_member_is_not_taken_for_the_end(suffix):
    member = COMPRESS[suffix](b"one\n")
    with pytest.raises(BadInput, match="damaged"):
        records({f"a{suffix}": member + b"?" + member[1:]})


@every_compression
def test_memory_stays_bounded_however_much_a_file_expands(suffix):
    source = formats.MemorySource(f"a{suffix}", COMPRESS[suffix](bytes(3 << 20)) * 2)
    lengths = [len(chunk) for chunk in decompress(source, 1 << 16)]
    assert (max(lengths), sum(lengths)) == (1 << 16, 6 << 20)


@pytest.mark.parametrize(
    ("name", "path"), [*(("text", f"a{suffix}") for suffix in COMPRESS), ("parquet", "a")]
)
@pytest.mark.parametrize("failure", [Unavailable("no replica"), OSError(5, "disk")])
def test_a_failed_read_is_not_blamed_on_the_file(name, path, failure):
    class Failing(formats.MemorySource):
        def read(self, offset, length):
            raise failure

    with pytest.raises(type(failure)):
        list(formats.read(formats.input_spec(name), Failing(path, bytes(100)), 0, 100))


@pytest.mark.parametrize("compression", SUFFIXES)
@pytest.mark.parametrize("name", ["csv", "jsonl"])
def test_compressed_output_reads_back(name, compression):
    path = "part-00000" + formats.part_suffix(
        formats.output_spec(name, {"rackwise.output.compression": compression})
    )
    assert records({path: written(name, (["a\n"], [1]), compression=compression)}, name) == [
        {"key": "a\n", "value": 1}
    ]
    assert records({path: written(name, compression=compression)}, name) == []


@pytest.mark.parametrize("compression", SUFFIXES)
def test_an_abandoned_writer_writes_no_trailer(compression):
    sink = io.BytesIO()
    writer = formats.open_writer(
        formats.output_spec("text", {"rackwise.output.compression": compression}), sink
    )
    writer.write(["a"], [1])
    before = sink.getvalue()
    del writer
    gc.collect()
    assert sink.getvalue() == before
