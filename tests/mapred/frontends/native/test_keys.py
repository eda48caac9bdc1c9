"""J3: a key's bytes depend on its value alone, whichever path it takes."""

import datetime
import math

from hypothesis import example, given
from hypothesis import strategies as st

from mapred.frontends.native.keys import KEY_CODEC, encode_key, encode_keys, encode_order
from mapred.task.collect import column_of
from mapred.task.columns import box

int64s = st.integers(-(2**63), 2**63 - 1)
numbers = (
    int64s | st.floats(allow_nan=False) | st.integers(-(10**400), 10**400) | st.integers(2**70, 2**70 + 10**6)
)
scalars = [st.none(), st.booleans(), int64s, st.floats(), st.text(), st.binary()]
columns = st.one_of(
    st.lists(shape, min_size=1, max_size=8)
    for shape in [*scalars, st.tuples(*scalars), st.tuples(st.tuples(st.none(), st.text()), int64s)]
)


@given(columns)
@example([2**63 - 1, -(2**63), 2**53 + 1, -(2**53) - 1])
@example([-0.0, math.nan, -math.nan, -math.inf])
@example([b"\xff", b"\0"])
def test_a_column_is_encoded_as_its_keys_are_one_by_one(keys):
    column = column_of(keys, KEY_CODEC)
    assert encode_keys(column).to_pylist() == [encode_key(key) for key in keys]
    for order in (True, False, *[[False, True]] * isinstance(keys[0], tuple)):
        assert encode_order(column, order) == encode_order(box(keys, KEY_CODEC), order)


@given(numbers, numbers)
@example(2**53 + 1, 2.0**53)
@example(-(10**400), -math.inf)
@example(1, 1.0)
def test_numbers_compare_by_value(one, other):
    assert (encode_key(one) < encode_key(other), encode_key(one) == encode_key(other)) == (
        one < other,
        one == other,
    )


@given(st.lists(st.lists(st.text("a\0\1é\uffff\U00010000", max_size=3), max_size=3).map(tuple)))
def test_tuples_sort_field_by_field_and_text_by_code_point(keys):
    assert sorted(keys, key=encode_key) == sorted(keys)


def test_true_is_not_one_and_bytes_are_not_text():
    assert len({encode_key(key) for key in (True, 1, "1", b"1", (1,), None)}) == 6


@given(st.one_of(st.lists(kind) for kind in (st.dates(), st.datetimes(), st.times(), st.timedeltas())))
def test_dates_and_times_sort_by_time(keys):
    assert sorted(keys, key=encode_key) == sorted(keys)


def test_one_moment_in_two_zones_is_one_key():
    moments = ("2020-01-01T12:00+00:00", "2020-01-01T14:00+02:00")
    assert len({encode_key(datetime.datetime.fromisoformat(moment)) for moment in moments}) == 1
