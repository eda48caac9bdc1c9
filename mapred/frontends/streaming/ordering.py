"""Hadoop's partitioners and its field comparator, over whole columns.

The engine sorts by `memcmp`, so the comparator becomes an encoding. Each stretch of the key is written so
that no encoding is a prefix of another. Stretches can then be joined, and one is reversed by inverting its
bytes.
"""

from collections.abc import Iterator, Sequence

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from mapred.frontends.streaming.fields import KeyField
from mapred.frontends.streaming.jobconf import JobConf
from mapred.frontends.streaming.lines import (
    NOT_FOUND,
    find_separator,
    from_offsets,
    lengths,
    substrings,
)
from mapred.proto.task_pb2 import StepPlan
from mapred.task.columns import Indices, binary_rows, join_bytes, offsets_and_bytes, terminated
from mapred.task.program import Pairs, Rows
from mapred.task.sorting import sort_order

_SLICE_ROWS = 16384
_MISSING, _NEGATIVE, _PRESENT = b"\0", b"\1", b"\2"
# As for `sort -n`, the number is whatever digits come first, and zero if there are none.
_NUMBER = r"^(?P<sign>-?)0*(?P<whole>[0-9]*)(?:\.(?P<fraction>[0-9]*[1-9]))?"

_Hashes = NDArray[np.uint32]


class KeyOrder:
    """Which reducer gets each of a step's keys, and in what order."""

    def __init__(self, conf: JobConf, step: StepPlan, *, sorts_values: bool = False) -> None:
        self._conf = conf
        self._step = step
        self._sorts_values = sorts_values

    def rows(self, pairs: Pairs) -> Rows:
        return Rows(
            self._sort_keys(pairs.keys),
            pairs.values,
            labels=pairs.keys if self._conf.sort_fields else None,
            partitions=pa.array(self._partitions(pairs.keys)) if self._step.partitioned else None,
            order=pairs.values.fill_null(b"") if self._sorts_values else None,
        )

    def sort(self, buffer: Sequence[Pairs]) -> Iterator[Pairs]:
        """A map's buffer in the reducers' order, for a combiner."""
        keys = pa.concat_arrays([pairs.keys for pairs in buffer])
        values = pa.concat_arrays([pairs.values for pairs in buffer])
        sort_keys = pa.concat_arrays([self._sort_keys(pairs.keys) for pairs in buffer])
        if self._sorts_values:
            sort_keys = join_bytes(terminated(sort_keys), values.fill_null(b""))
        order = sort_order(sort_keys)
        for start in range(0, len(order), _SLICE_ROWS):
            chosen = order[start : start + _SLICE_ROWS]
            yield Pairs(keys.take(chosen), values.take(chosen))

    def _sort_keys(self, keys: pa.Array) -> pa.Array:
        if not self._conf.sort_fields:
            return keys
        return join_bytes(*(self._comparable(keys, field) for field in self._conf.sort_fields))

    def _comparable(self, keys: pa.Array, field: KeyField) -> pa.Array:
        text, present = self._select(keys, field)
        encoded = _encode_number(text) if field.numeric else join_bytes(_PRESENT, terminated(text))
        encoded = pc.if_else(pa.array(present), encoded, _MISSING)
        return _inverted(encoded) if field.reverse else encoded

    def _partitions(self, keys: pa.Array) -> _Hashes:
        fields = self._conf.partition_fields
        hashed = join_bytes(*(self._select(keys, field)[0] for field in fields)) if fields else keys
        return (java_hashes(hashed, seed=0 if fields else 1) & 0x7FFFFFFF) % np.uint32(self._step.reducers)

    def _select(self, keys: pa.Array, field: KeyField) -> tuple[pa.Array, NDArray[np.bool_]]:
        """The field's stretch of each key, and whether the key is long enough to have it."""
        sizes = lengths(keys)
        starts = np.minimum(self._field_starts(keys, field.first_field) + field.first_byte - 1, sizes)
        ends = sizes
        if field.last_field and field.last_byte:
            ends = np.minimum(self._field_starts(keys, field.last_field) + field.last_byte, sizes)
        elif field.last_field:
            found = find_separator(keys, self._conf.field_separator, field.last_field)
            ends = np.where(found == NOT_FOUND, sizes, found)
        return substrings(keys, starts, np.maximum(starts, ends)), starts < sizes

    def _field_starts(self, keys: pa.Array, number: int) -> Indices:
        """Where that field begins; in a key with too few, at the end."""
        if number == 1:
            return np.zeros(len(keys), np.int64)
        found = find_separator(keys, self._conf.field_separator, number - 1)
        return np.where(found == NOT_FOUND, lengths(keys), found + len(self._conf.field_separator))


def as_pairs(rows: Rows) -> Pairs:
    """The keys and values that `KeyOrder.rows` was given."""
    return Pairs(rows.keys if rows.labels is None else rows.labels, rows.values)


def java_hashes(column: pa.Array, seed: int) -> _Hashes:
    """h = 31h + signed byte, modulo 2**32, for each row.

    31 has an inverse modulo 2**32. With byte i divided by 31**(i + 1), a row's hash is the difference of two
    running sums, multiplied back.
    """
    offsets, data = offsets_and_bytes(column)
    signed = data[offsets[0] : offsets[-1]].view(np.int8).astype(np.uint32)
    offsets = offsets - offsets[0]
    powers, inverses = _powers(31, len(signed)), _powers(pow(31, -1, 1 << 32), len(signed))
    sums = np.zeros(len(signed) + 1, np.uint32)
    np.cumsum(signed * inverses[1:], dtype=np.uint32, out=sums[1:])
    hashes: _Hashes = np.diff(sums[offsets]) * powers[offsets[1:]] + seed * powers[np.diff(offsets)]
    return hashes


def _powers(base: int, highest: int) -> _Hashes:
    factors = np.full(highest + 1, base, np.uint32)
    factors[0] = 1
    return np.cumprod(factors, dtype=np.uint32)


def _encode_number(text: pa.Array) -> pa.Array:
    """Exact for any number of digits: more whole digits is larger, and then the digits decide."""
    sign, whole, fraction = pc.extract_regex(text, _NUMBER).flatten()
    size = join_bytes(binary_rows(lengths(whole).astype(">u4")), whole, fraction, b"\0")
    negative = (lengths(sign) > 0) & (lengths(whole) + lengths(fraction) > 0)
    return pc.if_else(pa.array(negative), join_bytes(_NEGATIVE, _inverted(size)), join_bytes(_PRESENT, size))


def _inverted(column: pa.Array) -> pa.Array:
    offsets, data = offsets_and_bytes(column)
    return from_offsets(offsets, ~data)
