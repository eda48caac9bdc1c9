"""One of three masters: it follows the log in etcd, takes the lead when that is free, and stands down again.

The log is the truth, and a store is a prefix of it. Every write to etcd replaces the leader key on condition
that the key is as the writer last saw it, and the key says where the log ends. So only a master that has
applied the whole log can take the lead, and from that moment its predecessor can add nothing. Reads are
answered only after etcd has confirmed the lead. No clock is trusted: time only decides when a standby tries.

A `Master` stands by, leads at most once, and is then thrown away with all that it believed about its nodes.
"""

import logging
import secrets
import threading
import time
from collections.abc import Callable
from typing import NoReturn

from dfs.errors import Fenced, Incompatible, NotLeader, RackwiseError, Unavailable
from dfs.master import backup
from dfs.master.committer import is_short_of_room, now_ms
from dfs.master.failover import rules
from dfs.master.failover.log import FORMAT, Log, after
from dfs.master.failover.peers import Peers, PeerService
from dfs.master.failover.rules import Relation
from dfs.master.failover.term import Term
from dfs.master.failover.upkeep import keep_beating, keep_room, keep_small
from dfs.master.master import Master, start_operation
from dfs.master.services import ClientService, NodeService
from dfs.master.state.store import Store, StoreDamaged
from dfs.proto.failover_pb2 import Entry, Head
from dfs.proto.store_pb2 import LogPosition, Operation
from dfs.proto.wire_pb2 import Empty

# How long the leader key must stand still before a standby takes it.
SILENCE_S = 2.0
# After an outage of etcd, the leader gets this long to show that it is still there.
_GRACE_S = 0.6
# How long most nodes must reach a standby and not the leader, before the standby takes the lead from it.
_CUT_OFF_S = 3.0
_POLL_S = 0.15
# While the log stands still. Polls are most of what an idle cluster's etcd does.
_IDLE_POLL_S = 0.45
_MOST_ENTRIES_A_READ = 128

log = logging.getLogger(__name__)


class Seat:
    def __init__(
        self,
        name: str,
        store: Store,
        shared: Log,
        peers: Peers,
        new_master: Callable[[], Master],
        log_bytes: int,
    ) -> None:
        self.peer_service = PeerService(name, store)
        self._name = name
        self._store = store
        self._log = shared
        self._peers = peers
        self._new_master = new_master
        self._log_bytes = log_bytes
        self._leading: tuple[Term, ClientService] | None = None
        self._excuse = "it is starting"
        self._resigned = False
        self._page = 1
        self._seen: Head | None = None
        self._free_at_s = 0.0
        self._stand_by()

    def leading(self) -> tuple[Term, ClientService]:
        if (leading := self._leading) and not leading[0].over.is_set():
            return leading
        raise NotLeader(f"{self._name} does not lead: {self._excuse}; `cluster status` shows what is down")

    def run(self, on_ready: Callable[[], None]) -> NoReturn:
        while True:
            pause_s, position = _POLL_S, self._store.header().log_position
            try:
                if self._step(on_ready):
                    continue
                if self._store.header().log_position == position:
                    pause_s = max(_POLL_S, min(_IDLE_POLL_S, self._free_at_s - time.monotonic()))
            except Fenced:
                pass  # Another master was quicker.
            except Incompatible, StoreDamaged:
                raise
            except RackwiseError as error:
                self._explain(str(error))
            time.sleep(pause_s)

    def resign(self) -> None:
        self._resigned = True
        if leading := self._leading:
            leading[0].resign("it is stopping")

    def _stand_by(self) -> None:
        self._cut_off_since_s: float | None = None
        self._master = self._new_master()
        self._master.start_clock()
        self.node_service = NodeService(self._master)

    def _step(self, on_ready: Callable[[], None]) -> bool:
        """Whether there is more to do at once."""
        header = self._store.header()
        head, entries = self._read(header.log_position.index)
        self.peer_service.awaits_log = head is None
        if head is None:
            return self._found()
        match relation := rules.relate(header, head, entries):
            case Relation.AHEAD:
                log.error("the log in etcd is older than this master's metadata; a new one will be started")
                self._log.abandon(head)
            case Relation.TRIMMED | Relation.APART:
                self._copy_snapshot(head, keep_own=relation is Relation.APART and bool(header.filesystem_id))
            case Relation.BEHIND:
                if self._apply(header.log_position, entries) != head.end:
                    return True
                return self._wait_in_line(head, on_ready)
            case Relation.CURRENT:
                return self._wait_in_line(head, on_ready)
        return True

    def _read(self, after_index: int) -> tuple[Head | None, list[bytes]]:
        try:
            head, entries = self._log.read(after_index, self._page)
        except Unavailable as error:
            # A page of large entries may be what took too long.
            self._page, self._free_at_s = 1, max(self._free_at_s, time.monotonic() + _GRACE_S)
            raise Unavailable(f"no majority of etcd answers it ({error})") from None
        self._page = min(2 * self._page, _MOST_ENTRIES_A_READ)
        if head != self._seen:
            self._seen, self._free_at_s = head, time.monotonic() + SILENCE_S
        return head, entries

    def _apply(self, position: LogPosition, entries: list[bytes]) -> LogPosition:
        operations: list[Operation] = []
        for stored in entries:
            entry = Entry.FromString(stored)
            if entry.previous_digest != position.digest:
                break
            operations += entry.operations
            position = after(position, stored)
        self._master.follow(operations, position)
        return position

    def _wait_in_line(self, head: Head, on_ready: Callable[[], None]) -> bool:
        if not self._leader_is_cut_off(head) and head.leader and time.monotonic() < self._free_at_s:
            self._explain(f"{head.leader} was the last to take the lead")
            on_ready()
        elif time.monotonic() < self._free_at_s + SILENCE_S and is_short_of_room(self._store):
            self._explain("its disk is nearly full, so the others go first")
        elif not self._resigned:
            self._require_seconder(head)
            self._lead(Term(self._log, head, self._name), on_ready)
        return False

    def _leader_is_cut_off(self, head: Head) -> bool:
        members = self._master.fleet.members
        if not rules.is_cut_off(head, members.count_talking(), len(members.nodes)):
            self._cut_off_since_s = None
            return False
        self._cut_off_since_s = self._cut_off_since_s or time.monotonic()
        return time.monotonic() - self._cut_off_since_s > _CUT_OFF_S

    def _require_seconder(self, head: Head) -> None:
        """Alone, a master could not tell that etcd was put back, or would hold a new log's only base."""
        agreeing = {self._name}
        for _, standing in self._peers.ask():
            if standing.header.filesystem_id not in ("", head.filesystem_id):
                continue
            if rules.relate(standing.header, head) is Relation.AHEAD:
                raise Fenced(f"{standing.name} is further on")
            if standing.header.log_position.log_id == head.end.log_id:
                agreeing.add(standing.name)
            if len(agreeing) > self._peers.count // 2:
                return
        raise Unavailable("no majority of the masters answers it")

    def _lead(self, term: Term, on_ready: Callable[[], None]) -> None:
        self._explain("it is taking over")
        beating = (term, self._store, self._master.fleet.members)
        threading.Thread(target=keep_beating, args=beating, name="beat", daemon=True).start()
        try:
            self._master.lead(term.append)
            self._master.start_chores()
            self._leading = term, ClientService(self._master)
            log.info("leading, in epoch %d", self._master.epoch)
            on_ready()
            upkeep = (term, self._log, self._peers, self._log_bytes)
            threading.Thread(target=keep_small, args=upkeep, name="upkeep", daemon=True).start()
            keep_room(term, self._store, self._peers)
        except NotLeader:
            pass
        self._explain(f"it has stepped down ({term.why_over})")
        self._leading = None
        self._master.retire()
        self._stand_by()

    def _found(self) -> bool:
        standings = [standing for _, standing in self._peers.ask()]
        founder = rules.founder(standings, self._peers.count)
        if founder != self._name:
            self._explain(f"etcd holds no log, and it takes all {self._peers.count} masters to start one")
            return False
        header = self._store.header()
        operations = [] if header.filesystem_id else [start_operation()]
        if rules.may_have_lost_changes(header, standings):
            log.error("the log and a master's folder are both lost; going on as after a restore")
            operations.append(Operation(time_ms=now_ms(), restored=Empty()))
        # An earlier try may yet reach etcd, so an unused id is kept.
        start = header.log_position
        if start.index or not start.log_id:
            start = LogPosition(log_id=secrets.token_bytes(16))
        self._master.follow(operations, start)
        header = self._store.header()
        log.info("starting a log from this master's metadata")
        self._log.found(
            Head(format=FORMAT, filesystem_id=header.filesystem_id, founding_epoch=header.epoch, end=start)
        )
        return True

    def _copy_snapshot(self, head: Head, keep_own: bool) -> None:
        self._explain("it lacks changes that the log no longer has")
        usable = (Relation.CURRENT, Relation.BEHIND)
        for address, standing in self._peers.ask():
            position = standing.header.log_position
            if standing.name == self._name or position.log_id != head.end.log_id:
                continue
            if position.index > head.end.index or rules.relate(standing.header, head) in usable:
                with self._peers.snapshot(address, self._store.file.parent) as snapshot:
                    if keep_own:
                        log.warning("its own metadata is kept as %s", backup.set_aside(self._store))
                    self._master.retire()
                    self._store.replace_with(snapshot)
                log.info("copied a snapshot from %s", standing.name)
                return self._stand_by()
        raise Unavailable("it needs a snapshot, and no master that has one answers")

    def _explain(self, excuse: str) -> None:
        # Members of etcd are tried in turn, and each has its own words for one outage.
        if excuse.partition("(")[0] != self._excuse.partition("(")[0]:
            log.info("not leading: %s", excuse)
        self._excuse = excuse
