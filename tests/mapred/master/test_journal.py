import pytest
from hypothesis import given
from hypothesis import strategies as st

from dfs.errors import Incompatible
from mapred.master import journal


@pytest.fixture(autouse=True, scope="module")
def _tiny_fragments():
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(journal, "_FRAGMENT_BYTES", 3)
        yield


def fragments(entries, first=0):
    return [part for number, entry in enumerate(entries, first) for part in journal.encode(number, entry)]


entry_lists = st.lists(st.binary(min_size=1, max_size=10), max_size=5)


@given(entry_lists, entry_lists, st.integers(0, 20))
def test_a_new_leader_continues_after_the_last_whole_entry(old, new, written):
    torn = b"".join(fragments(old)[:written])
    kept = journal.decode(torn)
    assert kept == old[: len(kept)]
    assert len(fragments(old[: len(kept) + 1])) > written or kept == old
    assert journal.decode(torn + b"".join(fragments(new, len(kept)))) == kept + new


@given(entry_lists, st.integers(0, 20))
def test_an_append_that_is_sent_again_counts_once(entries, landed):
    sent = fragments(entries)
    assert journal.decode(b"".join(sent[:landed] + sent)) == entries


def test_a_newer_format_is_refused_by_name():
    with pytest.raises(Incompatible, match="format 2"):
        journal.decode(b"\x02 whatever comes next")
