"""Keys of any shape: their bytes sort as the documented order says, or they are refused."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from mapred.frontends.native.keys import (
    KEY_CODEC,
    decode_keys,
    encode_key,
    encode_keys,
    encode_order,
    needs_labels,
)
from mapred.task.collect import column_of
from mapred.task.columns import to_python
from mapred.task.program import Rows
from tests.fuzz.strategies import fuzzing

# Few values, made of the bytes that the encoding itself uses, so that near misses are common.
SCALARS = (
    st.sampled_from([None, True, False, 0, -0.0, 1, 1.0, 2**53 + 1, 2.0**53, 2**63, -(10**400), float("inf")])
    | st.lists(st.sampled_from("\0\1\6a\xff\ud800"), max_size=3).map("".join)
    | st.lists(st.sampled_from(b"\0\1\6\xff"), max_size=3).map(bytes)
)
KEYS = st.recursive(SCALARS, lambda inner: st.lists(inner, max_size=3).map(tuple), max_leaves=5)
RANKS = {type(None): 0, bool: 1, int: 2, float: 2, str: 3, bytes: 4, tuple: 5}


def model(key):
    return RANKS[type(key)], tuple(map(model, key)) if type(key) is tuple else key or type(key)()


@fuzzing
@given(st.lists(KEYS, min_size=2, max_size=4), st.booleans())
def test_encodings_compare_as_their_keys_do(keys, descending):
    keys = sorted(keys, key=model, reverse=descending)
    encoded = encode_order(column_of(keys, KEY_CODEC), descending).to_pylist()
    assert encoded == sorted(encoded)
    assert len(set(encoded)) == len(set(map(encode_key, keys))) == len(set(map(model, keys)))


@fuzzing
@given(st.lists(KEYS, min_size=1, max_size=4))
def test_sorted_keys_come_back_as_they_went_in(keys):
    keys = sorted(keys, key=encode_key)
    column = column_of(keys, KEY_CODEC)
    assert encode_keys(column).to_pylist() == list(map(encode_key, keys))
    decoded = decode_keys(Rows(encode_keys(column), column, labels=column if needs_labels(column) else None))
    assert repr(decoded if isinstance(decoded, list) else to_python(decoded)) == repr(keys)


def test_a_key_that_is_too_deep_or_holds_itself_is_refused():
    deep, endless = (), []
    endless += [endless, endless]
    for _ in range(2000):
        deep = (deep,)
    for key in (deep, endless):
        with pytest.raises(TypeError, match="at most 32 deep"):
            encode_keys(column_of([key], KEY_CODEC))
