"""How pairs travel between the phases of an mrjob job.

mrjob puts every pair through a protocol, as a line. Under the JSON protocol we keep the pairs in typed
columns instead, and write JSON only where its bytes matter: for the keys that are sorted, and for the output.
The result is the same, because a typed column holds only what JSON gives back unchanged, and all else is
boxed as JSON at the `yield`. Under any other protocol, and from commands, the pairs are lines: a binary
column of keys, which typed JSON never has, and no values. Either form turns into the other.
"""

import json
from collections.abc import Callable, Iterable, Iterator
from itertools import chain, islice
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from dfs.units import MIB
from mapred.formats.errors import excerpt
from mapred.frontends.mrjob.api.protocol import JSONProtocol, dump_json, load_json
from mapred.frontends.streaming.lines import cut, split_lines
from mapred.task.collect import Results, as_pair, collect
from mapred.task.columns import BOXED, Codec, is_tuple, join_bytes, offsets_and_bytes, to_python
from mapred.task.failures import GaveUp
from mapred.task.program import Pairs

JSON = Codec(
    dump_json,
    load_json,
    scalars=frozenset({type(None), bool, int, float, str}),
    sequences=frozenset({tuple, list}),
    sequence=list,
)

_MOST_BATCH_LINES = 8192


def belongs_to(method: Callable[..., Any], *protocols: type) -> bool:
    """Whether this is the `read` or `write` of exactly one of these protocols, and not of a subclass."""
    return type(getattr(method, "__self__", None)) in protocols


def emit(results: Results, write: Callable[[Any, Any], bytes]) -> Iterator[Pairs]:
    """What a job's functions yield, through a protocol."""
    if belongs_to(write, JSONProtocol):
        return collect(results, JSON, JSON)
    pairs = chain.from_iterable(filter(None, results))
    return from_blocks(_blocks(write(*as_pair(pair)) for pair in pairs))


def from_blocks(blocks: Iterable[bytes]) -> Iterator[Pairs]:
    return (Pairs(split_lines(block), pa.scalar(None)) for block in blocks)


def holds_lines(pairs: Pairs) -> bool:
    return bool(pairs.keys.type == pa.binary())


def to_lines(pairs: Pairs) -> pa.Array:
    return pairs.keys if holds_lines(pairs) else join_bytes(encode(pairs.keys), b"\t", encode(pairs.values))


def to_json_pairs(pairs: Pairs) -> Pairs:
    if not holds_lines(pairs):
        return pairs
    keys, values = cut(pairs.keys, b"\t")
    if values.null_count:
        line = keys.filter(values.is_null())[0].as_py()
        raise GaveUp(f"JSONProtocol expected a key, a tab and a value in the line {excerpt(line)}")
    return Pairs(keys.cast(BOXED), values.cast(BOXED))


def encode(column: pa.Array) -> pa.Array:
    """Each cell as `json.dumps` writes it."""
    kind = column.type
    if kind == BOXED:
        return column.cast(pa.binary())
    if kind == pa.string():
        return _encode_text(column)
    if is_tuple(kind):
        fields = pc.binary_join_element_wise(*map(encode, column.flatten()), b", ")
        return join_bytes(b"[", fields, b"]")
    if kind == pa.float64() and len(column):
        return pa.array(dump_json(to_python(column))[1:-1].split(b", "), pa.binary())
    return column.cast(pa.string()).cast(pa.binary()).fill_null(b"null")


def decode(column: pa.Array) -> list[Any]:
    """The objects in a binary column of JSON, parsed in one call."""
    whole = pc.binary_join(pa.ListArray.from_arrays([0, len(column)], column), b",")[0].as_py()
    try:
        objects: list[Any] = json.loads(b"[%s]" % whole)
    except ValueError:
        objects = []
    # A command may have written cells that are not JSON. One at a time, the error says which.
    return objects if len(objects) == len(column) else list(map(load_json, to_python(column)))


def _encode_text(column: pa.Array) -> pa.Array:
    quoted = join_bytes(b'"', column.cast(pa.binary()), b'"')
    offsets, data = offsets_and_bytes(column)
    data = data[offsets[0] : offsets[-1]]
    escaped = np.flatnonzero((data < 0x20) | (data > 0x7E) | (data == ord('"')) | (data == ord("\\")))
    if not len(escaped):
        return quoted
    rows = np.zeros(len(column), bool)
    rows[offsets.searchsorted(escaped + offsets[0], "right") - 1] = True
    texts = map(json.encoder.encode_basestring_ascii, to_python(column.filter(rows)))
    return pc.replace_with_mask(quoted, pa.array(rows), pa.array(list(texts), pa.binary()))


def _blocks(lines: Iterator[bytes]) -> Iterator[bytes]:
    count = 1
    while batch := list(islice(lines, count)):
        try:
            block = b"\n".join([*batch, b""])
        except TypeError:
            wrong = next(line for line in batch if not isinstance(line, bytes))
            raise GaveUp(f"a protocol's write() must return bytes, and it gave {excerpt(wrong)}") from None
        yield block
        count = max(1, min(8 * count, _MOST_BATCH_LINES, MIB * len(batch) // len(block)))
