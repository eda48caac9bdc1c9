"""Gathers the pairs that Python functions yield into typed columns.

This is the one loop of ours that runs for every pair, so it is written for the pairs at hand. A shape says
what all keys, or all values, have been so far: one constant, one exact scalar type, a tuple of shapes, or
anything. From the two shapes comes a loop that checks each pair against them and appends its parts to plain
lists. A pair that does not fit widens the shape, which can happen only a few times, and a new loop takes
over.

Only immutable scalars wait in those lists. Anything else is boxed at the `yield`, because the function may
change it afterwards. A shape decides the speed alone: every column gives back exactly what was yielded.
"""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import lru_cache
from itertools import chain, islice, repeat
from typing import Any

import pyarrow as pa

from dfs.units import MIB
from mapred.formats.errors import excerpt
from mapred.task.columns import (
    PICKLE,
    SCALAR_TYPES,
    Codec,
    boxed_column,
    concatenate,
    list_column,
    tuple_column,
    typed_column,
)
from mapred.task.program import Pairs

Results = Iterable[Iterable[Any] | None]
"""What each call of a user's function returned: its pairs, or None."""

_FIRST_BATCH_PAIRS = 16
# Few enough that the objects are still in the processor's cache when they become a column.
_MOST_BATCH_PAIRS = 8192
_BATCH_BYTES = MIB
_MAX_FIELDS = 16
_MAX_DEPTH = 3


@dataclass(frozen=True)
class _Constant:
    value: int


@dataclass(frozen=True)
class _Sequence:
    kind: type
    fields: tuple[_Shape, ...]


# A scalar type stands for itself, and `object` for anything.
_Shape = _Constant | _Sequence | type


def collect(results: Results, key_codec: Codec, value_codec: Codec) -> Iterator[Pairs]:
    """The pairs, in order and in bounded batches, however many one call yields."""
    pairs = chain.from_iterable(filter(None, results))
    waiting = list(islice(pairs, 1))
    shapes: tuple[_Shape, _Shape] | None = None
    limit = _FIRST_BATCH_PAIRS
    while waiting:
        shapes = _shapes_for(waiting[0], shapes, key_codec, value_codec)
        fill = _compile(*shapes)
        while True:
            lists, misfit = fill(waiting or islice(pairs, limit), key_codec, value_codec)
            if waiting:
                # The first pair shares a batch with those after it, and has been boxed before they are made.
                lists, misfit = fill(islice(pairs, limit - 1), key_codec, value_codec, lists)
            waiting, count = [], len(lists[0])
            if count:
                batch = _as_pairs(shapes, iter(lists), key_codec, value_codec)
                del lists
                yield batch
            if misfit or count < limit:
                waiting = misfit
                break
            limit = max(2, min(limit * 8, _MOST_BATCH_PAIRS, _BATCH_BYTES * count // (batch.size_bytes + 1)))


def column_of(objects: Sequence[Any], codec: Codec) -> pa.Array:
    """The column that `collect` would make of these objects."""
    parts = [pairs.keys for pairs in collect([zip(objects, repeat(0))], codec, PICKLE)]
    return concatenate(parts, codec) if parts else pa.nulls(0)


def as_pair(pair: Any) -> tuple[Any, Any]:
    if not isinstance(pair, tuple | list) or len(pair) != 2:
        raise TypeError(f"expected a (key, value) pair, but the job yielded {excerpt(pair)}")
    return pair[0], pair[1]


def _shapes_for(
    pair: Any, shapes: tuple[_Shape, _Shape] | None, key_codec: Codec, value_codec: Codec
) -> tuple[_Shape, _Shape]:
    key, value = as_pair(pair)
    if shapes is not None:
        return _widen(shapes[0], _shape_of(key, key_codec)), _widen(
            shapes[1], _shape_of(value, value_codec), value
        )
    # The loop compares a constant by identity, which small integers have.
    if type(value) is int and 0 <= value <= 1 and int in value_codec.scalars:
        return _shape_of(key, key_codec), _Constant(value)
    return _shape_of(key, key_codec), _shape_of(value, value_codec)


def _shape_of(example: Any, codec: Codec, depth: int = 0) -> _Shape:
    kind = type(example)
    if kind in codec.scalars:
        return kind
    if kind in codec.sequences and 0 < len(example) <= _MAX_FIELDS >> depth and depth < _MAX_DEPTH:
        return _Sequence(kind, tuple(_shape_of(part, codec, depth + 1) for part in example))
    return object


def _widen(old: _Shape, new: _Shape, example: Any = None) -> _Shape:
    if isinstance(old, _Constant):
        return old if example is old.value else _widen(int, new)
    if isinstance(old, _Sequence) and isinstance(new, _Sequence):
        alike = old.kind is new.kind and len(old.fields) == len(new.fields)
        return (
            _Sequence(old.kind, tuple(map(_widen, old.fields, new.fields, strict=True))) if alike else object
        )
    return old if old == new else object


def _as_pairs(
    shapes: tuple[_Shape, _Shape], lists: Iterator[list[Any]], key_codec: Codec, value_codec: Codec
) -> Pairs:
    keys = _as_column(shapes[0], lists, key_codec)
    return Pairs(keys, _as_column(shapes[1], lists, value_codec))


def _as_column(shape: _Shape, lists: Iterator[list[Any]], codec: Codec) -> pa.Array | pa.Scalar:
    if isinstance(shape, _Constant):
        return pa.scalar(shape.value, pa.int64())
    if isinstance(shape, _Sequence):
        fields = [_as_column(field, lists, codec) for field in shape.fields]
        return list_column(fields) if shape.kind is list and codec.sequence is tuple else tuple_column(fields)
    return boxed_column(next(lists), codec) if shape is object else typed_column(next(lists), shape, codec)


_LOOP = """
def fill(pairs, key_codec, value_codec, lists=None, type=type, len=len, {names}):
    box_key, bulk_key = key_codec.box, key_codec.boxed_in_bulk
    box_value, bulk_value = value_codec.box, value_codec.boxed_in_bulk
    {lists}, = lists = lists or [[] for _ in range({count})]
    try:
        for key, value in pairs:
            {body}
        else:
            return lists, []
    except (TypeError, ValueError) as error:
        if error.__traceback__.tb_next is None and "unpack" in str(error):
            raise TypeError(f"the job yielded something other than a (key, value) pair: {{error}}") from None
        raise
    return lists, [(key, value)]
"""
_NAMES = {kind.__name__: kind for kind in (*SCALAR_TYPES, tuple, list)} | {"constant0": 0, "constant1": 1}


@lru_cache(maxsize=256)
def _compile(key: _Shape, value: _Shape) -> Callable[..., tuple[list[list[Any]], list[Any]]]:
    """The loop for two shapes. It returns the filled lists, and in a list the pair that did not fit."""
    lines: list[str] = []
    leaves = _describe(key, "key", "key", lines) + _describe(value, "value", "value", lines)
    lines += [f"list{n}.append({leaf})" for n, leaf in enumerate(leaves)]
    source = _LOOP.format(
        names=", ".join(f"{name}={name}" for name in _NAMES),
        lists=", ".join(f"list{n}" for n in range(len(leaves))),
        count=len(leaves),
        body="\n            ".join(lines),
    )
    scope: dict[str, Any] = dict(_NAMES)
    exec(compile(source, f"{__file__}:loop", "exec"), scope)
    return scope["fill"]  # type: ignore[no-any-return]


def _describe(shape: _Shape, name: str, side: str, lines: list[str]) -> list[str]:
    """Adds the lines that check the variable `name`, and returns an expression for each of its lists."""
    if isinstance(shape, _Constant):
        lines.append(f"if {name} is not constant{shape.value}: break")
        return []
    if isinstance(shape, _Sequence):
        parts = [f"{name}_{n}" for n in range(len(shape.fields))]
        lines.append(f"if type({name}) is not {shape.kind.__name__} or len({name}) != {len(parts)}: break")
        lines.append(f"{', '.join(parts)}, = {name}")
        described = zip(shape.fields, parts, strict=True)
        return [leaf for field, part in described for leaf in _describe(field, part, side, lines)]
    if shape is object:
        return [f"{name} if type({name}) in bulk_{side} else box_{side}({name})"]
    lines.append(f"if type({name}) is not {shape.__name__}: break")
    return [name]
