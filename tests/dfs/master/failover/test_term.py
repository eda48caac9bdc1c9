"""The leader's side of the log, against a real etcd."""

import contextlib

import pytest

from dfs.errors import Fenced, Incompatible, InvalidRequest, NotLeader, Unavailable
from dfs.master.failover import log, upkeep
from dfs.master.failover.etcd import Etcd, put
from dfs.master.failover.term import Term
from dfs.master.membership import Membership
from dfs.master.state.store import Store
from dfs.proto.failover_pb2 import Entry, Head
from dfs.proto.store_pb2 import Operation
from tests.dfs.master.failover.trio import Line
from tests.needs import needs_etcd
from tests.waiting import wait_until

pytestmark = needs_etcd


def operation(text):
    return Operation(labelled_node=text)


def logged(etcd):
    entries = map(Entry.FromString, log.persistently(lambda: etcd.log.read(0, 100))[1])
    return [one.labelled_node for entry in entries for one in entry.operations]


@pytest.fixture
def line(etcd):
    etcd.log.found(Head(format=log.FORMAT))
    with contextlib.closing(Line(etcd.address)) as line:
        yield line


def lead(etcd, *urls):
    return Term(log.Log(Etcd(urls, None), "cluster"), etcd.log.head(), "first")


def test_a_successor_needs_the_whole_log_and_fences_writes_and_reads(etcd, line):
    for attempt in (lambda term: term.append([operation("late")]), Term.confirm):
        first = lead(etcd, line.url)
        seen = etcd.log.head()
        first.append([operation("kept")])
        with pytest.raises(Fenced):
            Term(etcd.log, seen, "behind")
        first.confirm()
        Term(etcd.log, etcd.log.head(), "second")
        with pytest.raises(NotLeader):
            attempt(first)
    assert logged(etcd) == ["kept", "kept"]


def test_a_write_whose_reply_is_lost_is_settled_through_another_member(etcd, line):
    term = lead(etcd, line.url, f"http://{etcd.address}")
    line.back.clear()
    assert term.append([operation("once")]).index == 1
    assert logged(etcd) == ["once"]


def test_a_write_that_times_out_ends_the_term_for_good_though_it_happened(etcd, line, monkeypatch):
    term = lead(etcd, line.url)
    monkeypatch.setattr(log, "PATIENCE_S", 0)
    line.back.clear()
    with pytest.raises(NotLeader):
        term.append([operation("unknown")])
    line.mend()
    wait_until(lambda: logged(etcd) == ["unknown"])
    with pytest.raises(NotLeader):
        term.confirm()


def test_a_group_past_etcds_request_limit_is_split(etcd, line):
    term = lead(etcd, f"http://{etcd.address}")
    texts = [letter * 1_000_000 for letter in "ab"] + ["c"] * 200
    term.append([operation(text) for text in texts])
    assert logged(etcd) == texts


@pytest.mark.parametrize(
    ("other_key", "is_shared"), [(b"/rackwise/another/leader", False), (b"/a", True), (b"/registry/a", True)]
)
def test_history_is_compacted_only_in_an_etcd_with_no_other_user(
    etcd, line, monkeypatch, other_key, is_shared
):
    members = etcd.log.etcd
    term = lead(etcd, f"http://{etcd.address}")
    members.swap(other_key, None, [put(other_key, b"")])
    watched = members.revision
    term.append([operation("trimmed")])
    term.trim(term.head.end.index)
    assert logged(etcd) == []

    monkeypatch.setattr(upkeep, "_HISTORY_BYTES", 0)
    one_round = iter([False, True])
    monkeypatch.setattr(term.over, "wait", lambda _: next(one_round))
    upkeep.keep_small(term, etcd.log, None, 0)
    past = {"request_range": {"key": "YQ==", "revision": watched}}
    with contextlib.nullcontext() if is_shared else pytest.raises(Unavailable, match="compacted"):
        members.read(past)


def test_a_leader_whose_store_does_not_follow_its_log_steps_down(etcd, line, monkeypatch, tmp_path):
    term = lead(etcd, line.url)
    term.append([operation("never stored")])
    monkeypatch.setattr(upkeep, "_HUNG_DISK_S", 0)
    with contextlib.closing(Store(tmp_path / "store")) as store:
        upkeep.keep_beating(term, store, Membership(30))
    with pytest.raises(NotLeader, match="its disk"):
        term.confirm()


def test_a_newer_log_and_a_bad_url_are_refused_by_name(etcd):
    etcd.log.found(Head(format=log.FORMAT + 1))
    with pytest.raises(Incompatible, match="format 3"):
        etcd.log.head()
    for url in ("etcd:2379", "https://etcd:port", ""):
        with pytest.raises(InvalidRequest, match="not the URL"):
            Etcd([url], None)
