"""Shrinks pairs whose value is 1 while a map is still running, so that its whole output fits in one buffer.

Such pairs differ only in their keys, so their order cannot be seen, and equal keys can stand together. A
run-end encoded column then holds each key once, yet is the same pairs as before. The combiner runs once for
each key of the task, nothing is spilled, and the memory that is touched stays small and warm.
"""

from collections.abc import Iterable, Iterator

import numpy as np
import pyarrow as pa

from dfs.units import MIB
from mapred.task.counting import COUNTABLE, count_keys
from mapred.task.program import Pairs

_ONE = pa.scalar(1)
_SLICE_BYTES = 16 * MIB
_ARRAY_OVERHEAD_BYTES = 256


def tallied(output: Iterable[Pairs], memory_bytes: int) -> Iterator[Pairs]:
    """The same pairs, for a step that groups its buffer and needs only the sizes of the groups."""
    room_bytes = min(_SLICE_BYTES, memory_bytes // 32)
    batches = iter(output)
    held: list[pa.Array] = []
    held_bytes, has_tallied = 0, False
    for pairs in batches:
        keys = pairs.keys
        if pairs.constant != _ONE or keys.type not in COUNTABLE or keys.null_count:
            break
        if held and (keys.type != held[0].type or held_bytes + keys.nbytes > room_bytes):
            yield (tally := _tally(held))
            held_bytes, has_tallied = 0, True
            if 2 * len(tally.keys.values) > len(tally):  # Few keys repeat, so this gains nothing.
                break
        if len(keys):
            held.append(keys)
            held_bytes += keys.nbytes + _ARRAY_OVERHEAD_BYTES
    else:
        pairs = Pairs(pa.nulls(0), _ONE)
    if held and has_tallied:
        yield _tally(held)
    yield from (Pairs(keys, _ONE) for keys in held)
    yield pairs
    yield from batches


def _tally(held: list[pa.Array]) -> Pairs:
    """Empties the list, to free its memory."""
    distinct, counts = count_keys(pa.chunked_array(held))
    held.clear()
    return Pairs(pa.RunEndEncodedArray.from_arrays(np.cumsum(counts), distinct), _ONE)
