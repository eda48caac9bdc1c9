from collections.abc import Iterator
from typing import Any

import mapred


class WordCount(mapred.Job):
    """Counts each word. Words are separated by whitespace."""

    aggregate = "sum"

    def batch_mapper(self, lines: Any) -> Iterator[tuple[Any, int]]:
        yield split_words(lines), 1


def split_words(lines: Any) -> Any:
    """All the words of a column of text, as str.split would find them."""
    import pyarrow.compute as pc

    # Twice as quick, and the same unless the text has spaces that are not ASCII's six.
    data = lines.buffers()[2].to_pybytes()
    plain = data.isascii() and not any(separator in data for separator in b"\x1c\x1d\x1e\x1f")
    words = (pc.ascii_split_whitespace if plain else pc.utf8_split_whitespace)(lines).flatten()
    lengths = pc.binary_length(words)
    # Arrow finds an empty word before leading and after trailing space.
    return words if pc.min(lengths).as_py() else words.filter(lengths.cast("bool"))
