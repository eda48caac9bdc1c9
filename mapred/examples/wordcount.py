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
    import numpy as np
    import pyarrow as pa
    import pyarrow.compute as pc

    _, offsets, data = lines.buffers()
    bounds = np.frombuffer(offsets, np.int32, len(lines) + 1, 4 * lines.offset)
    text = np.frombuffer(data, np.uint8)[bounds[0] : bounds[-1]]
    if lines.type != pa.string() or not len(text) or text.max() > 127:
        words = pc.utf8_split_whitespace(lines).flatten()
        lengths = pc.binary_length(words)
        # Arrow finds an empty word before leading and after trailing space.
        return words if pc.min(lengths).as_py() else words.filter(lengths.cast("bool"))
    # Quicker for ASCII: its spare bit marks each word's last letter while the spaces are taken out.
    is_space = (text - 9 < 5) | (text - 28 < 5)
    is_last = np.append(is_space[1:], True)
    is_last[bounds[1:] - bounds[0] - 1] = True
    letters = np.compress(~is_space, text + is_last * np.uint8(128))
    ends = np.flatnonzero(np.append(True, letters > 127)).astype(np.int32)
    return pa.StringArray.from_buffers(len(ends) - 1, pa.py_buffer(ends), pa.py_buffer(letters & 127))
