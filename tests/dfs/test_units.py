import pytest

from dfs.errors import InvalidRequest
from dfs.units import format_size, parse_duration, parse_size


@pytest.mark.parametrize(
    ("text", "length_bytes"),
    [("4096", 4096), ("7B", 7), ("64MiB", 64 << 20), ("64m", 64 << 20), ("1.5 GB", 1_500_000_000)],
)
def test_sizes(text, length_bytes):
    assert parse_size(text) == length_bytes


def test_durations():
    assert list(map(parse_duration, ["2", "500ms", "30m", "3d"])) == [2, 0.5, 1800, 259_200]


@pytest.mark.parametrize("parse", [parse_size, parse_duration])
@pytest.mark.parametrize("text", ["", "-1", "1e9", "ten", "5 x", "9" * 400])
def test_anything_else_is_refused_with_an_example(parse, text):
    with pytest.raises(InvalidRequest, match="write one like"):
        parse(text)


def test_sizes_are_shown_in_the_largest_unit():
    assert list(map(format_size, [0, 1023, 1536, 64 << 20])) == ["0 B", "1023 B", "1.5 KiB", "64.0 MiB"]
