"""What the fuzzers share. `FUZZ_EXAMPLES=20000 pytest tests/fuzz` searches longer, from a fresh seed."""

import os

from hypothesis import settings
from hypothesis import strategies as st

_EXAMPLES = int(os.environ.get("FUZZ_EXAMPLES", 0))
fuzzing = settings(max_examples=_EXAMPLES or 40, derandomize=not _EXAMPLES)


def texts_of(*pieces, max_size=10):
    """Strings of a language's own tokens, which get further into its parser than random ones do."""
    return st.lists(st.sampled_from(pieces), max_size=max_size).map("".join)


@st.composite
def damaged(draw, good):
    """Other bytes than `good`: a stretch of it is replaced, or it is cut short. Often near its ends."""
    start = draw(st.integers(0, len(good) - 1))
    start = draw(st.sampled_from([start, len(good) - 1 - start]))
    patch = draw(st.binary(min_size=1, max_size=8) | st.sampled_from([b"\xff" * 8, bytes(8)]))
    end = start + draw(st.sampled_from([len(patch), 0, len(good)]))
    bad = good[:start] + patch + good[end:]
    return good[:start] if bad == good or draw(st.integers(0, 7)) == 7 else bad
