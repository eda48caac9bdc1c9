"""Counts the equal keys in a column.

A hash table of many keys misses the processor's cache at nearly every row. Sorting 64-bit integers does not,
and is several times quicker, so integers are counted that way, and so are text and bytes that fit in one.
"""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from mapred.task.columns import Indices, concatenate, offsets_and_bytes, take
from mapred.task.sorting import key_words

COUNTABLE = (pa.string(), pa.binary(), pa.int64())
"""The types whose keys are equal exactly when their cells are."""

_WORD_BYTES = 8
_SLICE_ROWS = 32768


def is_tally(keys: pa.Array) -> bool:
    return isinstance(keys, pa.RunEndEncodedArray)


def join_tallies(tallies: Sequence[pa.Array]) -> pa.Array:
    """Arrow's own concatenation takes memory for every pair, not for every run of them."""
    ends = np.cumsum(np.concatenate([_run_lengths(tally) for tally in tallies]))
    return pa.RunEndEncodedArray.from_arrays(ends, pa.concat_arrays([tally.values for tally in tallies]))


def count_keys(keys: pa.Array | pa.ChunkedArray) -> tuple[pa.Array, Indices]:
    """The distinct keys of a countable column with no nulls, or of its tally, and how often each occurs."""
    keys, weights = (keys.values, _run_lengths(keys)) if is_tally(keys) else (keys, None)
    keys = keys if isinstance(keys, pa.ChunkedArray) else pa.chunked_array([keys])
    if keys.type == pa.int64():
        numbers, counts = _count_numbers(np.concatenate([chunk.to_numpy() for chunk in keys.chunks]), weights)
        return pa.array(numbers), counts
    texts = [data[offsets[0] : offsets[-1]] for offsets, data in map(offsets_and_bytes, keys.chunks)]
    # A word is padded with zeros, so a key's own would be lost.
    has_zeros = any(np.count_nonzero(text) < len(text) for text in texts)
    if has_zeros or len(keys) < _SLICE_ROWS or sum(map(len, texts)) > 2 * _WORD_BYTES * len(keys):
        return _count_by_hashing(keys, weights)
    words, longer = _words_and_longer(keys)
    short_weights = long_weights = None
    if weights is not None:
        fits = pc.binary_length(keys).to_numpy() <= _WORD_BYTES
        short_weights, long_weights = np.compress(fits, weights), np.compress(~fits, weights)
    distinct, counts = _count_numbers(words, short_weights)
    long_keys, long_counts = _count_by_hashing(longer, long_weights)
    short_keys = _unpadded(distinct).view(keys.type)
    return pa.concat_arrays([short_keys, long_keys]), np.concatenate([counts, long_counts])


def _run_lengths(tally: pa.Array) -> Indices:
    lengths: Indices = np.diff(tally.run_ends.to_numpy(), prepend=0)
    return lengths


def _words_and_longer(keys: pa.ChunkedArray) -> tuple[NDArray[np.uint64], pa.ChunkedArray]:
    words, filled = np.empty(len(keys), np.uint64), 0
    longer = []
    for start in range(0, len(keys), _SLICE_ROWS):
        part = concatenate(keys.slice(start, _SLICE_ROWS).chunks)
        offsets, data = offsets_and_bytes(part)
        begins, lengths = offsets[:-1], np.diff(offsets)
        if lengths.max() > _WORD_BYTES:
            longer.append(take(part, pa.array(np.flatnonzero(lengths > _WORD_BYTES))))
            short = np.flatnonzero(lengths <= _WORD_BYTES)
            begins, lengths = begins.take(short), lengths.take(short)
        if len(begins):
            words[filled : filled + len(begins)] = key_words(data, begins, lengths, 0)
            filled += len(begins)
    return words[:filled], pa.chunked_array(longer, keys.type)


def _count_numbers(numbers: NDArray[Any], weights: Indices | None) -> tuple[NDArray[Any], Indices]:
    if weights is None:
        numbers.sort()
    else:
        order = np.argsort(numbers, kind="stable")  # It merges sorted stretches, which tallies are.
        numbers, weights = numbers.take(order), weights.take(order)
    starts = np.flatnonzero(np.concatenate([[len(numbers) > 0], numbers[1:] != numbers[:-1]]))
    counts = np.diff(starts, append=len(numbers)) if weights is None else np.add.reduceat(weights, starts)
    return numbers[starts], counts


def _count_by_hashing(keys: pa.ChunkedArray, weights: Indices | None) -> tuple[pa.Array, Indices]:
    if weights is None:
        distinct, counts = pc.value_counts(keys).flatten()
        return distinct, counts.to_numpy()
    coded = pc.dictionary_encode(keys.combine_chunks())
    counts = np.zeros(len(coded.dictionary), np.int64)
    np.add.at(counts, coded.indices.to_numpy(), weights)
    return coded.dictionary, counts


def _unpadded(words: NDArray[np.uint64]) -> pa.Array:
    padded = words.byteswap().view(np.uint8)
    used = padded != 0
    offsets = np.zeros(len(words) + 1, np.int32)
    np.cumsum(np.bitwise_count(used.view(np.uint64)), out=offsets[1:], dtype=np.int32)
    buffers = [None, pa.py_buffer(offsets), pa.py_buffer(padded[used])]
    return pa.Array.from_buffers(pa.binary(), len(words), buffers)
