"""Shuffles a line that a mapper writes many times, such as `word<TAB>1`, as one pair with a count.

The count follows the value after an LF, which no value holds, so such pairs mix freely with plain ones. The
reducer still reads every line. Lines are merged only where each key has one value, since the order of a
key's values then cannot be seen (J4).
"""

from collections.abc import Callable, Iterable, Iterator
from itertools import chain, pairwise

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from dfs.units import MIB
from mapred.formats.cells import BYTES, concatenated, contains, join_lines
from mapred.frontends.streaming.lines import as_block, cut, lengths, split_lines
from mapred.task.columns import join_bytes
from mapred.task.counting import count_keys
from mapred.task.program import Pairs

_SLICE_BYTES = 8 * MIB


def merge_repeats(
    blocks: Iterable[bytes], parse: Callable[[pa.Array], Pairs], memory_bytes: int
) -> Iterator[Pairs]:
    """A slice of the lines at a time. After one that gains nothing, the rest are left as they are."""
    blocks = iter(blocks)
    while held := take_bytes(blocks, min(_SLICE_BYTES, memory_bytes // 64)):
        lines = pa.concat_arrays([split_lines(block) for block in held])
        distinct, counts = count_keys(lines)
        pairs = parse(distinct) if 2 * len(distinct) <= len(lines) else None
        if pairs is None or not _has_one_value_a_key(pairs):
            yield from (parse(split_lines(block)) for block in chain(held, blocks))
            return
        digits = pa.array(counts).cast(pa.string()).cast(pa.binary())
        yield Pairs(pairs.keys, join_bytes(pairs.values, b"\n", digits))


def take_bytes(blocks: Iterator[bytes], wanted_bytes: int) -> list[bytes]:
    """The next blocks, until they have so many bytes."""
    held = []
    for block in blocks:
        held.append(block)
        if (wanted_bytes := wanted_bytes - len(block)) <= 0:
            break
    return held


def spell_out(pairs: Pairs, separator: bytes) -> Iterator[memoryview]:
    """The lines that the pairs stand for, in blocks of a MiB, or of one pair's lines if those are more."""
    if not contains(pairs.values.cast(BYTES), b"\n"):
        yield as_block([pairs.keys, pairs.values], separator)
        return
    values, digits = cut(pairs.values, b"\n")
    counts = digits.cast(pa.string()).cast(pa.int64()).fill_null(1)
    lines = join_lines([pairs.keys.cast(BYTES), values.cast(BYTES)], separator)
    mebibytes = np.cumsum(lengths(lines) * counts.to_numpy()) // MIB
    for start, end in pairwise([*np.flatnonzero(np.diff(mebibytes, prepend=-1)), len(lines)]):
        yield concatenated(pc.binary_repeat(lines[start:end], counts[start:end]))


def _has_one_value_a_key(pairs: Pairs) -> bool:
    """Of pairs from distinct lines."""
    return len(pc.unique(pairs.values)) == 1 or len(pc.unique(pairs.keys)) == len(pairs)
