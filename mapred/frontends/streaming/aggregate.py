"""Hadoop's `-reducer aggregate`: a key such as `LongValueSum:apples` says what to do with its values."""

import math
import statistics
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from decimal import Decimal
from typing import Any

from mapred.formats.errors import excerpt
from mapred.frontends.streaming.ordering import as_pairs
from mapred.task import grouping
from mapred.task.collect import collect
from mapred.task.columns import PICKLE, to_python
from mapred.task.failures import GaveUp
from mapred.task.program import Pairs, Rows

_Values = Iterator[bytes]


def _java_double(number: float) -> bytes:
    """As Java prints a double."""
    if not math.isfinite(number):
        return repr(number).replace("inf", "Infinity").replace("nan", "NaN").encode()
    if not number or 1e-3 <= abs(number) < 1e7:
        return repr(number).encode()
    digits, _, exponent = f"{Decimal(repr(number)).normalize():E}".partition("E")
    return f"{digits if '.' in digits else digits + '.0'}E{int(exponent)}".encode()


def _histogram(values: _Values) -> bytes:
    """The number of different values, then the least, median, most, mean and deviation of their counts."""
    totals: Counter[bytes] = Counter()
    for text in values:
        value, tab, count = text.rpartition(b"\t")
        totals[value if tab else text] += int(count) if tab else 1
    counts = sorted(totals.values())
    whole = len(counts), counts[0], statistics.median_high(counts), counts[-1]
    spread = statistics.fmean(counts), statistics.pstdev(counts)
    return b"\t".join([*(b"%d" % number for number in whole), *map(_java_double, spread)])


def _of_integers(function: Callable[[Iterable[int]], int]) -> Callable[[_Values], bytes]:
    return lambda values: b"%d" % function(map(int, values))


# These give a value of the kind that they take, so they are their own combiners.
_FOLDS: dict[bytes, Callable[[_Values], bytes]] = {
    b"LongValueSum": _of_integers(sum),
    b"LongValueMin": _of_integers(min),
    b"LongValueMax": _of_integers(max),
    b"DoubleValueSum": lambda values: _java_double(sum(map(float, values))),
    b"StringValueMin": min,
    b"StringValueMax": max,
}
_REPORTS = _FOLDS | {
    b"UniqValueCount": lambda values: b"%d" % len(set(values)),
    b"ValueHistogram": _histogram,
}


def combine(buffer: Sequence[Pairs]) -> Iterator[Pairs]:
    pairs = grouping.join_pairs(buffer, PICKLE, PICKLE)
    groups = grouping.Groups.of(pairs.keys, lambda keys: keys)
    return collect(grouping.combine(_combiner, groups, pairs, PICKLE, PICKLE), PICKLE, PICKLE)


def reduce(batches: Iterable[Rows]) -> Iterator[Pairs]:
    results = grouping.reduce(_reducer, batches, lambda rows: to_python(as_pairs(rows).keys), PICKLE)
    return collect(results, PICKLE, PICKLE)


def _combiner(key: bytes, values: _Values) -> Iterator[tuple[bytes, Any]]:
    kind = key.partition(b":")[0]
    if kind in _FOLDS:
        yield key, _report(key, values)
    else:
        for value in dict.fromkeys(values) if kind == b"UniqValueCount" else values:
            yield key, value


def _reducer(key: bytes, values: _Values) -> Iterator[tuple[bytes, bytes]]:
    yield key.partition(b":")[2], _report(key, values)


def _report(key: bytes, values: _Values) -> bytes:
    kind, colon, _ = key.partition(b":")
    if not colon or kind not in _REPORTS:
        known = ", ".join(name.decode() for name in _REPORTS)
        raise GaveUp(f"aggregate got the key {excerpt(key)}; start each key with one of {known} and a colon")
    try:
        return _REPORTS[kind](values)
    except ValueError as error:
        raise GaveUp(f"aggregate needs a number after the tab for the key {excerpt(key)}: {error}") from None
