"""A replica's log: a header, an entry for each block, and an end mark or a seal.

The writer's checksums travel as log entries and are stored as they came, so whoever holds a block and its
entry can tell whether the block is what was written, and where in the chunk it belongs.
docs/replica-format.md has the layout.
"""

import struct
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

from xxhash import xxh3_64_intdigest, xxh32_intdigest

from dfs.errors import Corrupt, Incompatible
from dfs.units import KIB, MIB

FORMAT = 1
BLOCK_BYTES = 64 * KIB
MAX_BATCH_BYTES = 16 * MIB
ENTRY_BYTES = 40
END_OF_BATCH = 1
SEAL = 2
END_OF_LOG = 4

_MAGIC = b"RACKWLOG"
_HEADER = struct.Struct("<8sI4xQ12x")
_FIELDS = struct.Struct("<IIQQQI")
_ENTRY = struct.Struct(_FIELDS.format + "I")
_GUARD = struct.Struct("<I")


class Entry(NamedTuple):
    offset: int
    length: int
    checksum: int
    writer: int
    sequence: int
    flags: int


@dataclass(frozen=True)
class Summary:
    """A log's whole batches, up to the first entry that is damaged or missing."""

    length: int
    entry_count: int
    sealed: bool


def chunk_name(chunk_id: int) -> str:
    return f"{chunk_id:016x}"


def header(chunk_id: int) -> bytes:
    return _guarded(_HEADER.pack(_MAGIC, FORMAT, chunk_id))


def check_header(stored: bytes, chunk_id: int) -> None:
    if stored == header(chunk_id):
        return
    if _intact(stored) and (version := _HEADER.unpack_from(stored)[1]) > FORMAT:
        raise Incompatible(
            f"replica {chunk_name(chunk_id)} has format {version}, and this Rackwise reads up to {FORMAT}; "
            "upgrade Rackwise"
        )
    raise Corrupt("the header of its log is damaged")


def seal(length: int) -> bytes:
    return _guarded(_FIELDS.pack(length, 0, 0, 0, 0, SEAL))


def end_mark(length: int) -> bytes:
    """Ends an open replica's log, until the next entry or the seal takes its place."""
    return _guarded(_FIELDS.pack(length, 0, 0, 0, 0, END_OF_LOG))


def block_checksums(data: memoryview) -> list[int]:
    return [xxh3_64_intdigest(data[at : at + BLOCK_BYTES]) for at in range(0, len(data), BLOCK_BYTES)]


def batch_entries(
    offset: int, length: int, checksums: Sequence[int], writer: int = 0, sequence: int = 0
) -> bytes:
    entries = []
    for at, checksum in zip(range(0, length, BLOCK_BYTES), checksums, strict=True):
        flags = END_OF_BATCH if length - at <= BLOCK_BYTES else 0
        fields = _FIELDS.pack(offset + at, min(BLOCK_BYTES, length - at), checksum, writer, sequence, flags)
        entries.append(_guarded(fields))
    return b"".join(entries)


def entry_at(entries: bytes, index: int) -> Entry | None:
    """None if the entry is damaged or missing."""
    stored = entries[index * ENTRY_BYTES : (index + 1) * ENTRY_BYTES]
    return Entry(*_FIELDS.unpack_from(stored)) if _intact(stored) else None


def verified_prefix(entries: bytes, offset: int, data: memoryview) -> tuple[int, int]:
    """How many entries, and how many bytes, of blocks that start at `offset` are what was written."""
    position = good_bytes = 0
    for start, length, checksum, _, _, _, guard in _ENTRY.iter_unpack(_whole(entries)):
        if (
            start != offset + good_bytes
            or not 0 < length <= len(data) - good_bytes
            or guard != xxh32_intdigest(entries[position : position + _FIELDS.size])
            or checksum != xxh3_64_intdigest(data[good_bytes : good_bytes + length])
        ):
            break
        position += ENTRY_BYTES
        good_bytes += length
    return position // ENTRY_BYTES, good_bytes


def verify(entries: bytes, offset: int, data: memoryview) -> None:
    entry_count, good_bytes = verified_prefix(entries, offset, data)
    if good_bytes != len(data) or entry_count * ENTRY_BYTES != len(entries):
        raise bad_block(offset + good_bytes)


def bad_block(offset: int) -> Corrupt:
    return Corrupt(f"the block at byte {offset} does not match its checksum")


def summarize(entries: bytes) -> Summary:
    end = batch_end = batch_end_count = 0
    for index, (offset, length, _, _, _, flags, guard) in enumerate(_ENTRY.iter_unpack(_whole(entries))):
        position = index * ENTRY_BYTES
        if offset != end or guard != xxh32_intdigest(entries[position : position + _FIELDS.size]):
            break
        if flags & SEAL:
            return Summary(end, index, sealed=True)
        end += length
        if flags & END_OF_BATCH:
            batch_end, batch_end_count = end, index + 1
    return Summary(batch_end, batch_end_count, sealed=False)


def find_batch(entries: bytes, writer: int, sequence: int) -> int | None:
    """The offset of a writer's batch, in entries that are known to be intact."""
    for offset, _, _, its_writer, its_sequence, _, _ in _ENTRY.iter_unpack(entries):
        if its_writer == writer and its_sequence == sequence:
            return int(offset)
    return None


def _guarded(fields: bytes) -> bytes:
    return fields + _GUARD.pack(xxh32_intdigest(fields))


def _intact(stored: bytes) -> bool:
    return len(stored) == ENTRY_BYTES and stored == _guarded(stored[: _FIELDS.size])


def _whole(entries: bytes) -> memoryview:
    return memoryview(entries)[: len(entries) - len(entries) % ENTRY_BYTES]
