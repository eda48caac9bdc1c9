import random

import pyarrow as pa
import pytest

from mapred.task.sorting import sort_order

SHAPES = {
    "random": lambda r: r.randbytes(10),
    "short, with zeros": lambda r: bytes(r.choices(b"\0\1\xff", k=r.randrange(14))),
    "only zeros": lambda r: bytes(r.randrange(3000)),
    "few distinct": lambda r: b"%d" % r.randrange(40),
    "some repeats": lambda r: b"%020d" % r.randrange(200_000),
    "one long prefix": lambda r: b"https://example.com/" * 9 + b"%d" % r.randrange(10**9),
    "several long prefixes": lambda r: bytes([r.randrange(3)]) * r.choice([7, 30, 200]) + r.randbytes(3),
    "a prefix of two": lambda r: b"ab" + bytes(r.choices(b"\0\1\xff", k=r.randrange(12))),
    "a prefix of three": lambda r: b"abc" + bytes(r.choices(b"\0\1\xff", k=r.randrange(12))),
    "a prefix of four": lambda r: b"abcd" + bytes(r.choices(b"\0\1\xff", k=r.randrange(12))),
    "all equal": lambda r: b"same",
    "all empty": lambda r: b"",
}


@pytest.mark.parametrize("shape", SHAPES)
@pytest.mark.parametrize("count", [1, 257, 6000])
def test_sorts_by_memcmp_and_keeps_equal_keys_in_order(shape, count):
    rng = random.Random(count)
    keys = [SHAPES[shape](rng) for _ in range(count)]
    column = pa.array([b"not in the slice", *keys], pa.binary())[1:]
    assert sort_order(column).tolist() == sorted(range(count), key=keys.__getitem__)
