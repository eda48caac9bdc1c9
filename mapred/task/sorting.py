"""A stable sort of binary keys, built on numpy's sort of 64-bit integers, which is ten times Arrow's speed.

Each round packs three things into one integer for each row that is still tied: the number of its tie, the
next few bytes of its key, and its position within the tie. Sorting those integers refines every tie at once,
and the position keeps it stable. Short keys are padded with zeros, which can only leave a tie, never a wrong
order. Whatever is still tied after a few rounds goes to Arrow, which compares whole keys.
"""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from mapred.task.columns import Indices, offsets_and_bytes

_FEW_ROWS = 256
_MAX_ROUNDS = 12
_SAMPLE_PAIRS = 2048
_DISTINCT_SHARE = 0.97
# A common prefix this short is shifted out of a key's first word, and leaves enough for the first round.
_SPARE_BYTES = 3
_LEADING_BYTES = np.array([(1 << 64) - (1 << 64 - 8 * count) for count in range(9)], np.uint64)

_Words = NDArray[np.uint64]


def sort_order(keys: pa.Array) -> Indices:
    """The indices that sort the keys by memcmp, with equal keys in their present order."""
    if len(keys) <= _FEW_ROWS:
        return _compare_whole(keys)
    # Neighbours are sampled too: a concatenation of sorted runs has its repeats side by side.
    spots = np.arange(0, len(keys) - 1, max(len(keys) // _SAMPLE_PAIRS, 2))
    sample = keys.take(np.concatenate([spots, spots + 1]))
    if len(pc.unique(sample)) > _DISTINCT_SHARE * len(sample):
        return _radix_order(keys)
    coded = pc.dictionary_encode(keys)
    ranks = np.empty(len(coded.dictionary), np.int64)
    ranks[_radix_order(coded.dictionary)] = np.arange(len(ranks))
    return order_of_codes(ranks.take(coded.indices.to_numpy()))


def order_of_codes(codes: Indices) -> Indices:
    """The stable order of integers from 0 to 2**31."""
    packed = codes.astype(np.int64)
    packed <<= 32
    packed |= np.arange(len(codes), dtype=np.uint32)
    packed.sort()
    packed &= 0xFFFFFFFF
    return packed


def group_starts(keys: pa.Array) -> Indices:
    """Where each run of equal keys begins, in a column that is not empty."""
    changes = pc.not_equal(keys[1:], keys[:-1]).to_numpy(zero_copy_only=False)
    return np.flatnonzero(np.concatenate([[True], changes]))


def _compare_whole(keys: pa.Array) -> Indices:
    order: Indices = pc.array_sort_indices(keys).to_numpy().astype(np.int64)
    return order


def _radix_order(keys: pa.Array) -> Indices:
    if len(keys) <= _FEW_ROWS:
        return _compare_whole(keys)
    offsets, data = offsets_and_bytes(keys)
    begins, lengths = offsets[:-1], np.diff(offsets)
    words = key_words(data, begins, lengths, 0)
    depth = (64 - int(words.min() ^ words.max()).bit_length()) // 8
    if depth <= _SPARE_BYTES:
        words <<= 8 * depth
        known_bytes = 8 - depth
    else:
        least, most = pc.min_max(keys).as_py().values()
        depth = next((at for at, byte in enumerate(least) if byte != most[at]), len(least))
        words, known_bytes = key_words(data, begins, lengths, depth), 8
    order, width, starts = _refine(words, np.zeros(1, np.int64), known_bytes)
    depth += width
    tied, starts = _still_tied(starts, lengths, order, depth)
    for _ in range(_MAX_ROUNDS):
        if len(tied) <= _FEW_ROWS:
            break
        rows = order[tied]
        moves, width, starts = _refine(key_words(data, begins[rows], lengths[rows], depth), starts)
        order[tied] = rows = rows[moves]
        depth += width
        kept, starts = _still_tied(starts, lengths, rows, depth)
        tied = tied[kept]
    if len(tied):
        rows = order[tied]
        order[tied] = rows[_compare_whole(keys.take(rows))]
    return order


def key_words(
    data: NDArray[np.uint8], begins: NDArray[np.int32], lengths: NDArray[np.int32], depth: int
) -> _Words:
    """Eight bytes of each key from `depth` on, as a big-endian integer."""
    if len(data) < 8:
        data = np.concatenate([data, np.zeros(8, np.uint8)])
    last = len(data) - 8
    at = begins.astype(np.int64)
    at += depth
    near_end = np.flatnonzero(at > last)
    excess = at[near_end] - last
    at[near_end] = last
    words: _Words = np.ndarray(last + 1, "<u8", data, strides=(1,))[at].byteswap(inplace=True)
    words[near_end] <<= (8 * np.minimum(excess, 7)).astype(np.uint64)
    if lengths.min() < depth + 8:
        words &= _LEADING_BYTES.take(lengths - depth, mode="clip")
    return words


def _refine(words: _Words, starts: Indices, known_bytes: int = 8) -> tuple[Indices, int, Indices]:
    """Sorts within the ties that begin at `starts`. Returns the order, the bytes used, and the new starts."""
    sizes = np.diff(starts, append=len(words))
    position_bits, tie_bits = int(sizes.max() - 1).bit_length(), (len(starts) - 1).bit_length()
    width = min((64 - position_bits - tie_bits) // 8, known_bytes)
    words >>= 64 - 8 * width
    words <<= position_bits
    words += np.arange(len(words), dtype=np.uint64)
    if tie_bits:
        numbers = np.arange(len(starts), dtype=np.uint64) << (64 - tie_bits)
        words += np.repeat(numbers - starts.view(np.uint64), sizes)
    words.sort()
    order = (words & (1 << position_bits) - 1).view(np.int64)
    if tie_bits:
        order += np.repeat(starts, sizes)
    words >>= position_bits
    return order, width, np.flatnonzero(np.concatenate([[True], words[1:] != words[:-1]]))


def _still_tied(
    starts: Indices, lengths: NDArray[np.int32], rows: Indices, depth: int
) -> tuple[Indices, Indices]:
    """The positions in ties whose keys may yet differ, and where those ties begin among them."""
    sizes = np.diff(starts, append=len(rows))
    several = np.flatnonzero(sizes > 1)
    if not len(several):
        return several, several
    positions, begins = _spread(starts[several], sizes[several])
    tied_lengths = lengths[rows[positions]]
    longest = np.maximum.reduceat(tied_lengths, begins)
    open_ties = several[(longest > depth) | (np.minimum.reduceat(tied_lengths, begins) < longest)]
    if len(open_ties) == len(several):
        return positions, begins
    return _spread(starts[open_ties], sizes[open_ties])


def _spread(starts: Indices, sizes: Indices) -> tuple[Indices, Indices]:
    begins = np.cumsum(sizes) - sizes
    return np.repeat(starts - begins, sizes) + np.arange(sizes.sum()), begins
