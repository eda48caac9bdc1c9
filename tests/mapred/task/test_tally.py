from collections import Counter

import pyarrow as pa
from hypothesis import given
from hypothesis import strategies as st

from mapred.frontends.native.keys import encode_keys
from mapred.task.columns import PICKLE, to_python
from mapred.task.counting import is_tally
from mapred.task.grouping import Groups, join_pairs
from mapred.task.program import Pairs
from mapred.task.shuffle import buffers
from mapred.task.tally import tallied

WORDS = st.lists(st.sampled_from(["", "a", "a\0", "a longer word"]), min_size=1, max_size=60)
BATCHES = st.tuples(WORDS | WORDS | st.lists(st.integers(0, 2)), st.sampled_from([1, 1, 1, 1, 1, 0, 1.0]))


@given(st.lists(BATCHES, max_size=12), st.sampled_from([1, 20_000, 1 << 20]))
def test_tallying_keeps_every_pair(batches, memory_bytes):
    given_pairs = [Pairs(pa.array(keys), pa.scalar(value)) for keys, value in batches]
    kept = [
        (key, repr(value))
        for pairs in tallied(given_pairs, memory_bytes)
        for key, value in zip(to_python(pairs.keys), to_python(pairs.values), strict=True)
    ]
    assert Counter(kept) == Counter((key, repr(value)) for keys, value in batches for key in keys)


def test_repeating_keys_share_one_buffer_that_could_not_hold_them_spelt_out():
    output = [
        Pairs(pa.array([f"word {(n + shift) % 50}" for n in range(1000)]), pa.scalar(1))
        for shift in range(99)
    ]
    assert len(list(buffers(output, 1 << 20))) > 10
    ((buffer, _),) = buffers(tallied(output, 1 << 20), 1 << 20)
    groups = Groups.of(join_pairs(buffer, PICKLE, PICKLE).keys, encode_keys, alike=True)
    assert dict(zip(groups.keys.to_pylist(), groups.sizes(), strict=True)) == {
        f"word {n}": 1980 for n in range(50)
    }


def test_keys_that_do_not_repeat_are_soon_left_alone():
    output = [Pairs(pa.array(range(start, start + 1000)), pa.scalar(1)) for start in range(0, 50_000, 1000)]
    assert sum(is_tally(pairs.keys) for pairs in tallied(output, 1 << 20)) == 1
