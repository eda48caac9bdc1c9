import io

from hypothesis import given
from hypothesis import strategies as st

from dfs.transfer.append import line_batches
from dfs.transfer.streams import as_file


@given(st.lists(st.text("ab\r\n", max_size=6).map(str.encode)))
def test_lines_do_not_depend_on_how_the_input_arrives(pieces):
    records = [line for batch in line_batches(as_file(pieces)) for line in batch]
    assert records == [line.removesuffix(b"\n") + b"\n" for line in io.BytesIO(b"".join(pieces))]
