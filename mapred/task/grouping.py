"""Brings equal keys together, for combiners and reducers that are Python functions."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import chain, repeat
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from mapred.task.collect import Results
from mapred.task.columns import Codec, Indices, concatenate, to_python
from mapred.task.counting import COUNTABLE, count_keys, is_tally, join_tallies
from mapred.task.inputs import apply
from mapred.task.program import Pairs, Rows
from mapred.task.sorting import group_starts, order_of_codes

# Values become Python objects this many at a time, however large a group is.
_SLICE_ROWS = 16384

Function = Callable[[Any, Iterator[Any]], Any]


def join_pairs(buffer: Sequence[Pairs], key_codec: Codec, value_codec: Codec) -> Pairs:
    """One batch from a buffer. A list is emptied, to free its memory."""
    columns = [pairs.keys for pairs in buffer]
    keys = join_tallies(columns) if is_tally(columns[0]) else concatenate(columns, key_codec)
    values = buffer[0].constant
    # Only integers, since equal floats may differ in sign.
    if values is None or values.type != pa.int64() or not all(values == pairs.constant for pairs in buffer):
        values = concatenate([pairs.values for pairs in buffer], value_codec)
    if isinstance(buffer, list):
        buffer.clear()
    return Pairs(keys, values)


class Groups:
    """The groups of a map's buffer."""

    def __init__(self, codes: Indices | None, keys: pa.Array, sizes: Indices | None = None) -> None:
        self.keys = keys
        """Each group's key, as it was first yielded."""
        self._codes = codes
        self._sizes = sizes

    @classmethod
    def of(cls, keys: pa.Array, encode: Callable[[pa.Array], pa.Array], *, alike: bool = False) -> Groups:
        """`encode` says which keys are equal. It is not needed for text, bytes and integers.

        `alike` says that the values are interchangeable, so that it is enough to count each group's pairs.
        """
        is_countable = keys.type in COUNTABLE and not keys.null_count
        if is_tally(keys) or (is_countable and alike):
            return cls(None, *count_keys(keys))
        if is_countable:
            coded = pc.dictionary_encode(keys)
            return cls(coded.indices.to_numpy(), coded.dictionary)
        codes = pc.dictionary_encode(encode(keys)).indices.to_numpy()
        # Numbers are handed out in order, so a group begins wherever the highest so far rises.
        firsts = np.flatnonzero(np.diff(np.maximum.accumulate(codes), prepend=-1))
        return cls(codes, keys.take(firsts))

    def in_order(self, order: Indices) -> Groups:
        """The same groups, numbered so that group `order[0]` is the first."""
        keys = self.keys.take(order)
        if self._codes is None:
            return Groups(None, keys, self.sizes()[order])
        ranks = np.empty(len(order), np.int64)
        ranks[order] = np.arange(len(order))
        return Groups(ranks.take(self._codes), keys)

    @property
    def codes(self) -> Indices:
        """The group of each value."""
        return np.repeat(np.arange(len(self.keys)), self.sizes()) if self._codes is None else self._codes

    def sizes(self) -> Indices:
        return np.bincount(self.codes, minlength=len(self.keys)) if self._sizes is None else self._sizes


def combine(
    function: Function, groups: Groups, pairs: Pairs, key_codec: Codec, value_codec: Codec
) -> Results:
    """Calls function(key, values) for each group of a buffer, lazily, for `collect`."""
    sizes = groups.sizes()
    if pairs.constant is not None:
        (constant,) = to_python(pa.repeat(pairs.constant, 1), value_codec)
        slices = (slice(start, start + _SLICE_ROWS) for start in range(0, len(sizes), _SLICE_ROWS))
        return chain.from_iterable(
            apply(
                function,
                to_python(groups.keys[s], key_codec),
                map(repeat, repeat(constant), sizes[s].tolist()),
            )
            for s in slices
        )
    values = pairs.values.take(order_of_codes(groups.codes))
    segments = _slices(values, np.cumsum(sizes) - sizes, lambda at: to_python(groups.keys[at], key_codec))
    return chain.from_iterable(_Caller(function, segments, value_codec).calls())


def reduce(
    function: Function, batches: Iterable[Rows], decode: Callable[[Rows], list[Any]], value_codec: Codec
) -> Results:
    """Calls function(key, values) for each group of sorted rows, lazily, for `collect`.

    `decode` gives the key of each row that it is handed: the first of each group.
    """
    return chain.from_iterable(_Caller(function, _segments(batches, decode), value_codec).calls())


def first_rows(rows: Rows, starts: Indices) -> Rows:
    return rows if len(starts) == len(rows) else rows.take(starts)


@dataclass(frozen=True)
class _Segment:
    """Consecutive values. Those before the first start continue the group that came before."""

    values: pa.Array
    starts: list[int]
    keys: list[Any]


def _segments(batches: Iterable[Rows], decode: Callable[[Rows], list[Any]]) -> Iterator[_Segment]:
    last_key = None
    for rows in batches:
        starts = group_starts(rows.keys)
        if rows.keys[0].as_py() == last_key:
            starts = starts[1:]
        last_key = rows.keys[-1].as_py()
        heads = first_rows(rows, starts)
        yield from _slices(rows.values, starts, lambda at: decode(heads[at]))  # noqa: B023


def _slices(values: pa.Array, starts: Indices, keys: Callable[[slice], list[Any]]) -> Iterator[_Segment]:
    for begin in range(0, len(values), _SLICE_ROWS):
        first, last = starts.searchsorted([begin, begin + _SLICE_ROWS]).tolist()
        names = keys(slice(first, last)) if first < last else []
        yield _Segment(values.slice(begin, _SLICE_ROWS), (starts[first:last] - begin).tolist(), names)


class _Caller:
    """Groups that end inside a segment are slices of one list. The last one reads on into later segments."""

    def __init__(self, function: Function, segments: Iterator[_Segment], codec: Codec) -> None:
        self._function = function
        self._segments = segments
        self._codec = codec
        self._current: tuple[_Segment, list[Any]] | None = None
        self._failure: Exception | None = None

    def calls(self) -> Iterator[Results]:
        self._advance()
        while self._current:
            segment, values = self._current
            starts = segment.starts
            whole = map(iter, map(values.__getitem__, map(slice, starts, starts[1:], strict=False)))
            yield apply(self._function, segment.keys[:-1], whole)
            rest = self._rest_of_group(values[starts[-1] :])
            yield apply(self._function, segment.keys[-1:], [chain.from_iterable(rest)])
            for _ in rest:  # whatever the function left unread
                pass
            if self._failure:  # raised under the function, which caught it
                raise self._failure

    def _rest_of_group(self, values: list[Any]) -> Iterator[list[Any]]:
        yield values
        while current := self._advance():
            segment, values = current
            if segment.starts:
                yield values[: segment.starts[0]]
                return
            yield values

    def _advance(self) -> tuple[_Segment, list[Any]] | None:
        self._current = None
        try:
            if segment := next(self._segments, None):
                self._current = segment, to_python(segment.values, self._codec)
        except Exception as error:
            self._failure = error
            raise
        return self._current
