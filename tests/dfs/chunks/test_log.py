import struct

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from xxhash import xxh3_64_intdigest, xxh32_intdigest

from dfs.chunks import log
from dfs.chunks.stored import PIECE_BYTES, StoredReplica
from dfs.errors import Corrupt, Incompatible
from tests.dfs.chunkserver.nodes import noise

batch_lengths = st.lists(
    st.one_of(st.integers(1, 50), st.sampled_from([65535, 65536, 65537, 700_000])), min_size=1, max_size=12
)


def logged(lengths):
    data, entries, offset = memoryview(noise(sum(lengths))), b"", 0
    for sequence, length in enumerate(lengths):
        entries += log.batch_entries(
            offset, length, log.block_checksums(data[offset : offset + length]), 7, sequence
        )
        offset += length
    return data, entries


def guarded(fields):
    return fields + struct.pack("<I", xxh32_intdigest(fields))


def test_records_are_laid_out_as_the_manual_says():
    checksum = xxh3_64_intdigest(b"abc")
    assert log.header(9) == guarded(b"RACKWLOG" + struct.pack("<QQQI", 1, 9, 0, 0))
    assert log.batch_entries(5, 3, [checksum], 7, 8) == guarded(
        struct.pack("<IIQQQI", 5, 3, checksum, 7, 8, 1)
    )
    assert log.seal(8) == guarded(struct.pack("<IIQQQI", 8, 0, 0, 0, 0, 2))
    assert log.end_mark(8) == guarded(struct.pack("<IIQQQI", 8, 0, 0, 0, 0, 4))


def test_a_newer_format_is_refused_by_name_and_another_chunks_log_is_damage():
    with pytest.raises(Incompatible, match="has format 2, and this Rackwise reads up to 1"):
        log.check_header(guarded(b"RACKWLOG" + struct.pack("<QQQI", 2, 9, 0, 0)), 9)
    with pytest.raises(Corrupt):
        log.check_header(log.header(8), 9)


def test_every_flipped_byte_of_an_entry_is_noticed():
    data, entries = logged([10, 20])
    log.verify(entries, 0, data)
    for position in range(len(entries)):
        damaged = entries[:position] + bytes([entries[position] ^ 1]) + entries[position + 1 :]
        with pytest.raises(Corrupt):
            log.verify(damaged, 0, data)


def test_a_good_block_at_the_wrong_offset_is_refused():
    data, entries = logged([10])
    with pytest.raises(Corrupt):
        log.verify(entries, 10, data)


def test_a_log_cut_anywhere_counts_only_its_whole_batches():
    _, entries = logged([10, 2 * log.BLOCK_BYTES + 1, 5])
    lengths = [log.summarize(entries[:cut]).length for cut in range(len(entries) + 1)]
    assert lengths == [0] * 40 + [10] * 120 + [2 * log.BLOCK_BYTES + 11] * 40 + [2 * log.BLOCK_BYTES + 16]


@settings(max_examples=60)
@given(batch_lengths, st.data())
def test_spans_cover_a_range_with_no_block_to_spare(tmp_path_factory, lengths, draws):
    data, entries = logged(lengths)
    root = tmp_path_factory.getbasetemp() / "spans"
    (root / "replicas").mkdir(parents=True, exist_ok=True)
    (root / "replicas" / f"{1:016x}.data").write_bytes(data)
    (root / "replicas" / f"{1:016x}.log").write_bytes(log.header(1) + entries + log.seal(len(data)))
    offset = draws.draw(st.integers(0, len(data) - 1))
    end = draws.draw(st.integers(offset + 1, len(data)))
    with StoredReplica(root, 1) as stored:
        spans = list(stored.spans(offset, end))
        for span in spans:
            assert span.length <= PIECE_BYTES
            log.verify(span.entries, span.offset, stored.read(span))
    covering = b"".join(span.entries for span in spans)
    first, last = log.entry_at(covering, 0), log.entry_at(covering, len(covering) // 40 - 1)
    assert covering in entries
    assert first.offset <= offset < first.offset + first.length
    assert last.offset < end <= last.offset + last.length
