import random
from collections import Counter

import numpy as np
import pyarrow as pa
import pytest

from mapred.task.counting import count_keys

SHAPES = {
    "short and long text": lambda r: "".join(r.choices("aé", k=r.randrange(9))),
    "only long": lambda r: f"{r.randrange(99):09}",
    "only empty": lambda r: "",
    "bytes with zeros": lambda r: bytes(r.choices(b"\0\xff", k=r.randrange(4))),
    "integers": lambda r: r.choice([-(2**63), -1, 0, 2**63 - 1]),
}


@pytest.mark.parametrize("shape", SHAPES)
def test_counts_equal_counter(shape):
    rng = random.Random(0)
    keys = [SHAPES[shape](rng) for _ in range(70_000)]
    distinct, counts = count_keys(pa.array(keys)[3:])
    assert sorted(zip(distinct.to_pylist(), counts.tolist(), strict=True)) == sorted(
        Counter(keys[3:]).items()
    )


@pytest.mark.parametrize("runs", [10, 70_000])
@pytest.mark.parametrize("shape", SHAPES)
def test_a_tally_counts_as_its_keys_spelt_out(shape, runs):
    rng, expected = random.Random(0), Counter()
    keys, lengths = [SHAPES[shape](rng) for _ in range(runs)], rng.choices(range(1, 9), k=runs)
    for key, length in zip(keys, lengths, strict=True):
        expected[key] += length
    distinct, counts = count_keys(pa.RunEndEncodedArray.from_arrays(np.cumsum(lengths), pa.array(keys)))
    assert sorted(zip(distinct.to_pylist(), counts.tolist(), strict=True)) == sorted(expected.items())
