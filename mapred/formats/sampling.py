"""A few batches from across a job's input, for a probe to learn its columns from."""

from collections.abc import Sequence

from dfs.units import KIB
from mapred.formats.reading import Batch, can_split, read
from mapred.formats.source import Source
from mapred.proto import formats_pb2 as pb

_FILES = 16
_RANGES = 16
_RANGE_BYTES = 128 * KIB


def spread(count: int, chosen: int) -> list[int]:
    """Up to `chosen` evenly spaced indices below `count`, the first and the last among them."""
    return list(range(count)) if count <= chosen else [i * (count - 1) // (chosen - 1) for i in range(chosen)]


def sample_batches(spec: pb.InputSpec, sources: Sequence[Source]) -> tuple[list[Batch], list[int]]:
    """The batches, in input order, and the indices of those that end a file."""
    chosen = [sources[index] for index in spread(len(sources), _FILES)]
    batches: list[Batch] = []
    last_batches = []
    for source in chosen:
        found, reached_end = _sample_file(spec, source, max(2, _RANGES // len(chosen)))
        batches += found
        if found and reached_end:
            last_batches.append(len(batches) - 1)
    return batches, last_batches


def _sample_file(spec: pb.InputSpec, source: Source, ranges: int) -> tuple[list[Batch], bool]:
    if can_split(spec, source.path) and source.size > ranges * _RANGE_BYTES:
        starts = spread(source.size - _RANGE_BYTES + 1, ranges)
        return [batch for start in starts for batch in read(spec, source, start, start + _RANGE_BYTES)], True
    batches = []
    for batch in read(spec, source, 0, source.size, _RANGE_BYTES):
        batches.append(batch)
        if len(batches) > ranges:
            return batches, False
    return batches, True
