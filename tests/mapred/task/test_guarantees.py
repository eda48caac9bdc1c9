"""J1 to J4: any split size, memory setting and reducer count give what a plain loop gives."""

import math
from collections import defaultdict

from hypothesis import example, given, settings
from hypothesis import strategies as st

import mapred

integers = st.integers(-3, 3) | st.sampled_from([2**53 + 1, 2**63 - 1, 2**63, -(2**63), -(10**30)])
floats = st.sampled_from([0.0, -0.0, 1.0, 2.0, 2.5, -1e300, 2.0**53, math.inf])
texts = st.text("a\0é\ud800\U0001f600", max_size=2)
byte_strings = st.sampled_from([b"", b"a", b"a\0", b"\xff", b"\xff\0"])
scalars = st.one_of(st.none(), st.booleans(), integers, floats, texts, byte_strings)
any_keys = scalars | st.lists(scalars | st.tuples(scalars), max_size=2).map(tuple)
any_values = any_keys | st.lists(scalars, max_size=2) | st.dictionaries(texts, scalars, max_size=1)
# Stretches of one shape take the typed paths, and their joins mix them.
stretch = st.tuples(
    st.sampled_from([integers, floats, texts, byte_strings, st.tuples(texts, integers), any_keys]),
    st.sampled_from(
        [
            st.just(1),
            integers,
            floats,
            texts,
            st.tuples(floats, texts),
            st.tuples(floats, texts).map(list),
            any_values,
        ]
    ),
).flatmap(lambda shape: st.lists(st.tuples(*shape), max_size=10))
pair_lists = st.lists(stretch, max_size=5).map(lambda stretches: [pair for s in stretches for pair in s])
shapes = st.fixed_dictionaries(
    {
        "split_size": st.sampled_from([7, 23, 1000]),
        "reducers": st.integers(1, 3),
        "settings": st.sampled_from([{"rackwise.task.memory": size} for size in ("1KiB", "16KiB", "1GiB")]),
    }
)


def rank(key, whole=True):
    """The documented order of keys, written plainly."""
    if isinstance(key, tuple):
        return 6, [rank(part, whole=False) for part in key]
    kinds = {type(None): 1, bool: 2, int: 3, float: 3, str: 4, bytes: 0 if whole else 5}
    return kinds[type(key)], key


def grouped(pairs):
    """Each key as it was first yielded, with its values in input order."""
    groups = []
    for key, value in sorted(pairs, key=lambda pair: rank(pair[0])):
        if not groups or rank(groups[-1][0]) != rank(key):
            groups.append((key, []))
        groups[-1][1].append(value)
    return groups


def run(pairs, shape, **parts):
    def mapper(self, _, line):
        yield pairs[int(line)]

    job = type("Replay", (mapred.Job,), {"mapper": mapper, **parts})
    return mapred.run_inline(job, lines=map(str, range(len(pairs))), **shape).pairs


def as_list(self, key, values):
    yield key, list(values)


@settings(max_examples=120)
@given(pair_lists, shapes)
@example([("", 1), (b"", 1), (None, 1)], {"split_size": 1})
def test_equal_keys_meet_in_order_with_their_values_in_input_order(pairs, shape):
    # repr tells 2 from 2.0, and 0.0 from -0.0.
    assert repr(run(pairs, shape, reducer=as_list)) == repr(grouped(pairs))


@settings(max_examples=40)
@given(pair_lists, shapes)
def test_keys_in_descending_order_are_given_back_as_they_were(pairs, shape):
    expected = sorted(grouped(pairs), key=lambda group: rank(group[0], whole=False), reverse=True)
    assert repr(run(pairs, shape, reducer=as_list, key_order="desc")) == repr(expected)


@settings(max_examples=50)
@given(pair_lists, shapes)
def test_a_combiner_sees_values_in_input_order_too(pairs, shape):
    def flatten(self, key, lists):
        yield key, [value for values in lists for value in values]

    assert repr(run(pairs, shape, combiner=as_list, reducer=flatten)) == repr(grouped(pairs))


@settings(max_examples=40)
@given(st.lists(st.tuples(any_keys, any_keys), max_size=30), shapes, st.sampled_from([None, "hash"]))
def test_sorted_values_never_split_a_group(pairs, shape, partitioner):
    result = run(pairs, shape, reducer=as_list, value_order="desc", partitioner=partitioner)
    expected = [
        (rank(key), sorted(values, key=lambda value: rank(value, whole=False), reverse=True))
        for key, values in grouped(pairs)
    ]
    result = sorted(((rank(key), values) for key, values in result), key=lambda pair: pair[0])
    assert [key for key, _ in result] == [key for key, _ in expected]
    assert repr([values for _, values in result]) == repr([values for _, values in expected])


@settings(max_examples=60)
@given(
    st.lists(st.tuples(st.integers(0, 3), integers | st.none()), max_size=30),
    shapes,
    st.sampled_from(["sum", "count", "min", "max", "mean"]),
)
def test_aggregates_are_exact_and_never_wrap(pairs, shape, name):
    folds = defaultdict(lambda: len, sum=sum, min=min, max=max, mean=lambda values: sum(values) / len(values))
    expected = []
    for key, values in grouped(pairs):
        present = [value for value in values if value is not None or name == "count"]
        expected.append((key, folds[name](present) if present else None))
    assert repr(run(pairs, shape, aggregate=name)) == repr(expected)
