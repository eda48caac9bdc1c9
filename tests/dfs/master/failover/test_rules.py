import pytest

from dfs.errors import Incompatible
from dfs.master.failover import rules
from dfs.master.failover.rules import Relation
from dfs.proto.failover_pb2 import Entry, Head, Standing
from dfs.proto.store_pb2 import Header, LogPosition

END = LogPosition(log_id=b"log", index=20, digest=b"20")
HEAD = Head(filesystem_id="ours", founding_epoch=5, end=END, trimmed_index=10)


def store(index, digest=b"", log_id=b"log", epoch=5, **fields):
    position = LogPosition(log_id=log_id, index=index, digest=digest)
    return Header(filesystem_id="ours", epoch=epoch, log_position=position, **fields)


@pytest.mark.parametrize(
    ("header", "relation"),
    [
        (store(20, b"20"), Relation.CURRENT),
        (store(10, b"10"), Relation.BEHIND),
        (store(9), Relation.TRIMMED),
        (store(10, b"forked"), Relation.APART),
        (store(20, b"forked"), Relation.AHEAD),
        (store(21), Relation.AHEAD),
        (Header(), Relation.APART),
        (store(20, b"20", log_id=b"earlier"), Relation.APART),
        (store(0, log_id=b"", epoch=6), Relation.AHEAD),
    ],
)
def test_only_a_store_with_the_whole_log_is_current(header, relation):
    assert rules.relate(header, HEAD, [Entry(previous_digest=b"10").SerializeToString()]) is relation


def test_another_filesystem_is_never_overwritten():
    with pytest.raises(Incompatible, match="ours, theirs"):
        rules.relate(Header(filesystem_id="theirs"), HEAD)


def test_the_newest_store_founds_a_log_once_all_have_answered():
    headers = {"a": Header(), "b": store(9, applied_index=9), "c": store(1, epoch=6, applied_index=1)}
    standings = [Standing(name=name, header=header, awaits_log=True) for name, header in headers.items()]
    assert rules.founder(standings, 3) == "c"
    assert rules.founder(standings[:2], 3) is None
    standings[0].awaits_log = False
    assert rules.founder(standings, 3) is None


def test_the_log_is_never_trimmed_past_a_majority():
    assert [rules.trim_point(stored, 3, False) for stored in ([9, 5, 7], [9, 7])] == [5, 0]
    assert [rules.trim_point(stored, 3, True) for stored in ([9, 5, 7], [9, 7], [9])] == [7, 7, 0]


def test_a_leader_is_cut_off_only_if_a_standby_hears_the_majority_that_it_lacks():
    cases = [(2, 4), (3, 4), (4, 6), (0, 3), (None, 6)]
    verdicts = [rules.is_cut_off(Head(nodes_heard=there), here, 6) for there, here in cases]
    assert verdicts == [True, True, False, False, False]
