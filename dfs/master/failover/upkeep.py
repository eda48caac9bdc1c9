"""The leader's chores in etcd. Each returns when the term is over."""

import contextlib
import logging
import time

from dfs.errors import NotLeader, Unavailable
from dfs.master.committer import is_short_of_room
from dfs.master.failover.log import Log
from dfs.master.failover.peers import Peers
from dfs.master.failover.rules import can_relieve, trim_point
from dfs.master.failover.term import BEAT_S, Term
from dfs.master.membership import Membership
from dfs.master.state.store import Store
from dfs.units import MIB

_ROUND_S = 1.0
_HUNG_DISK_S = 10.0
_HISTORY_S = 300.0
_HISTORY_BYTES = 128 * MIB

log = logging.getLogger(__name__)


def keep_beating(term: Term, store: Store, members: Membership) -> None:
    """A leader whose disk hangs answers no write, so it must not look alive."""
    awaited_index, since_s = 0, time.monotonic()
    while not term.over.wait(BEAT_S):
        term.nodes_heard = members.count_talking()
        if store.header().log_position.index >= awaited_index:
            awaited_index, since_s = term.head.end.index, time.monotonic()
        elif time.monotonic() - since_s > _HUNG_DISK_S:
            term.end(f"its disk has not stored a change in {_HUNG_DISK_S:.0f} s")
        with contextlib.suppress(NotLeader):
            term.beat()


def keep_room(term: Term, store: Store, peers: Peers) -> None:
    """A leader whose disk is full would refuse writes that another master could take."""
    while True:
        # A standby that has stored this much by the next round is following the log.
        end = term.head.end
        if term.over.wait(_ROUND_S):
            return
        if is_short_of_room(store) and any(can_relieve(standing, end) for _, standing in peers.ask()):
            term.resign("its disk is nearly full")


def keep_small(term: Term, shared: Log, peers: Peers, log_bytes: int) -> None:
    """Trimming deletes entries, and compaction frees their room."""
    revision, marked_at_s, marked_bytes = shared.etcd.revision, time.monotonic(), 0
    may_compact = True
    while not term.over.wait(_ROUND_S):
        head = term.head
        if head.end.index > head.trimmed_index:
            positions = (standing.header.log_position for _, standing in peers.ask())
            stored = [position.index for position in positions if position.log_id == head.end.log_id]
            with contextlib.suppress(NotLeader):
                term.trim(trim_point(stored, peers.count, head.kept_bytes > log_bytes))
        if time.monotonic() - marked_at_s > _HISTORY_S or term.written_bytes - marked_bytes > _HISTORY_BYTES:
            may_compact = may_compact and _compact(shared, revision)
            revision, marked_at_s, marked_bytes = shared.etcd.revision, time.monotonic(), term.written_bytes


def _compact(shared: Log, revision: int) -> bool:
    """False if etcd has other users: compaction is for all keys, and would cut off their watches."""
    try:
        if shared.shares_etcd():
            log.warning("etcd has other users, so its history is left alone; make sure that it is compacted")
            return False
        shared.etcd.compact(revision)
    except Unavailable as error:
        if "has been compacted" not in str(error):
            log.warning("cannot compact %s", error)
    return True
