import pickle

from hypothesis import given
from hypothesis import strategies as st

from mapred.task import pickles

NUMBERS = st.integers() | st.floats() | st.sampled_from([-(2**63) - 1, -(2**63), 2**63 - 1, 2**63])
VALUES = NUMBERS | st.booleans() | st.none() | st.binary() | st.lists(NUMBERS) | st.tuples(st.text(), NUMBERS)


@given(st.lists(VALUES, min_size=1), st.integers(0, 3))
def test_values_come_back_with_their_types_and_each_cell_is_a_pickle(values, skipped):
    items = [value if type(value) in pickles.NUMBERS else pickle.dumps(value) for value in values]
    column = pickles.pack(items)[skipped:]
    assert repr(pickles.unpack(column)) == repr(values[skipped:])
    assert repr([pickle.loads(cell) for cell in column.to_pylist()]) == repr(values[skipped:])
