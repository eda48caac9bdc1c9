"""Carries out `repair.plan`: finds the chunks that need work, and orders copies, the most endangered first.

A chunk is looked at when there is news of it, and all are when a node changes state. Each has at most one
copy under way, and is planned afresh when that ends. Moves that even out usage run only when no repair waits.
"""

import logging
import random
from collections.abc import Callable
from itertools import islice

from dfs.master import repair
from dfs.master.copies import Copies, Copy
from dfs.master.fleet import SLICE, Fleet
from dfs.master.membership import Node, Session, State
from dfs.master.placement import Crowding, Placer
from dfs.master.state.chunks import Chunks
from dfs.proto import master_pb2 as pb
from dfs.proto.store_pb2 import Chunk

COPIES_A_NODE = 4
_COPY_TIMEOUT_S = 600.0
_LONGEST_BACKOFF_S = 300.0
# How soon chunks that had nowhere to go are looked at again; room may have been freed.
_RESCAN_S = 30.0
# Usage that has drifted this far apart, as a share of capacity, is evened out unasked.
_DRIFT = 0.10
_DRIFT_CHECK_S = 600.0

log = logging.getLogger(__name__)


class Repairer:
    def __init__(self, fleet: Fleet, on_balanced: Callable[[], bool]) -> None:
        self._safe_mode = True
        self.copies_ordered = 0
        self.copies = Copies()
        self._fleet = fleet
        self._members = fleet.members
        self._on_balanced = on_balanced
        self._rng = random.Random()
        # By the number of readable replicas; each in the order of arrival.
        self._backlog: list[dict[int, None]] = [{}, {}, {}, {}]
        self._backoff: dict[int, tuple[float, float]] = {}
        self._changes_seen = -1
        self._scan_from: int | None = None
        self._rescan_at_s: float | None = None
        self._all_located = True
        self._balance_from: int | None = None
        self._moved_in_pass = False
        # Nodes whose usage counts on a move that their heartbeat has yet to confirm.
        self._relieved: set[Node] = set()
        self._drift_check_at_s = _DRIFT_CHECK_S
        self._open_racks = repair.OpenRacks([])
        self._expired_at: tuple[float, int] | None = None
        fleet.listeners.append(self._hear)

    @property
    def in_safe_mode(self) -> bool:
        return self._safe_mode and bool(self._members.awaited())

    @property
    def backlog(self) -> int:
        return sum(map(len, self._backlog))

    @property
    def rebalancing(self) -> bool:
        return self._balance_from is not None or any(n.record.filling for n in self._taking_work())

    @property
    def _is_scanning(self) -> bool:
        return self._scan_from is not None or self._changes_seen != self._members.changes

    def step(self) -> bool:
        """Do a slice of work, and say whether more can be done at once."""
        with self._fleet.looking() as chunks:
            self._take_in_changes()
            if self._members.settling:
                return False
            self._scan(chunks)
            if self._safe_mode:
                self._fleet.news.chunks.clear()
                return self._is_scanning or self._leave_safe_mode()
            news = self._fleet.news.chunks
            for chunk_id in [news.pop() for _ in range(min(SLICE, len(news)))]:
                self._review(chunk_id, chunks.get(chunk_id))
            more = self._dispatch(chunks) or bool(news) or self._is_scanning
            if more or self.backlog or not self._wants_balance():
                return more
            more = self._balance(chunks)
            balanced = self._balance_from is None
        return more and (not balanced or self._on_balanced())

    def _take_in_changes(self) -> None:
        now_s, news = self._members.clock_s, self._fleet.news
        self._open_racks = repair.OpenRacks(self._members.nodes.values())
        due = self._changes_seen != self._members.changes or (self._rescan_at_s or now_s) < now_s
        # A scan under way is finished first, or a flapping node would keep it from the last chunks.
        if due and self._scan_from is None:
            self._changes_seen, self._rescan_at_s = self._members.changes, None
            self._scan_from, self._all_located = 0, True
        while news.failed_copies:
            session, chunk_id = news.failed_copies.pop()
            if chunk_id in self.copies.to(session):
                log.warning("%s could not copy chunk %016x", session.node.name, chunk_id)
                wait_s = min(2 * self._backoff.get(chunk_id, (0, 0.25))[1], _LONGEST_BACKOFF_S)
                self._backoff[chunk_id] = (now_s + wait_s, wait_s)
                self.copies.end(chunk_id)
        # Steps come with every finished copy, and ticks and changes of state far more rarely.
        if self._expired_at != (now_s, self._members.changes):
            self._expired_at = (now_s, self._members.changes)
            self._expire(now_s)

    def _expire(self, now_s: float) -> None:
        news = self._fleet.news
        for chunk_id, copy in list(self.copies.by_chunk.items()):
            if not copy.target.is_up or now_s - copy.started_s > _COPY_TIMEOUT_S:
                self.copies.end(chunk_id)
                news.chunks.add(chunk_id)
        for chunk_id, (until_s, wait_s) in self._backoff.items():
            if 0 < until_s <= now_s:
                self._backoff[chunk_id] = (0, wait_s)
                news.chunks.add(chunk_id)

    def _hear(self, session: Session, pulse: pb.Pulse) -> None:
        node = session.node
        if not self.copies.leaving_bytes[node]:
            self._relieved.discard(node)
        for chunk_id, copy in self.copies.to(session).items():
            # A copy of a chunk that was deleted meanwhile ends with any word of it.
            if session in self._fleet.replicas.whole(chunk_id) or chunk_id in session.deleting:
                self.copies.end(chunk_id)
                self._backoff.pop(chunk_id, None)
            else:
                node.expect(copy.length)
        node.expect(-self.copies.leaving_bytes[node])

    def _leave_safe_mode(self) -> bool:
        """Reports end it: of all nodes, or, once the rest are dead, of most nodes or of every chunk."""
        awaited = self._members.awaited()
        if any(node.state is not State.DEAD for node in awaited):
            return False
        if awaited and not self._all_located and 2 * len(awaited) >= len(self._members.nodes):
            return False
        log.info("leaving safe mode")
        self._safe_mode, self._scan_from = False, 0
        return True

    def _scan(self, chunks: Chunks) -> None:
        if self._safe_mode and not self._members.awaited():
            self._scan_from = None
        if self._scan_from is None:
            return
        page = list(islice(chunks.scan(self._scan_from), SLICE))
        self._scan_from = page[-1][0] + 1 if len(page) == SLICE else None
        for chunk_id, chunk in page:
            if not self._safe_mode:
                self._review(chunk_id, chunk)
            elif chunk.sealed and chunk.references and not self._fleet.replicas.whole(chunk_id):
                self._all_located = False

    def _review(self, chunk_id: int, chunk: Chunk | None) -> None:
        for queue in self._backlog:
            queue.pop(chunk_id, None)
        if chunk is None:
            self._backoff.pop(chunk_id, None)
        if chunk is None or not chunk.length or chunk_id in self.copies:
            return
        layout = self._fleet.layout(chunk_id, chunk)
        plan = repair.plan(layout, self._open_racks.with_room(chunk.length))
        spread = len(repair.racks_of(layout.whole))
        if plan.copy_beside is None and spread < repair.best_spread(
            layout.wanted, layout.whole, self._open_racks.room_bytes
        ):
            self._await_room()
        if plan.copy_beside is not None and not self._backoff.get(chunk_id, (0, 0))[0]:
            self._backlog[min(len(layout.readable), len(self._backlog) - 1)][chunk_id] = None
        elif plan.delete and not self._fleet.replicas.collection_paused:
            self._fleet.replicas.delete([node.session for node in plan.delete if node.session], chunk_id)
            for node in plan.delete:
                node.expect(-chunk.length)

    def _dispatch(self, chunks: Chunks) -> bool:
        """Whether the backlog shrank. A chunk whose nodes are busy goes to the back of its queue."""
        before = self.backlog
        patience = 8 * COPIES_A_NODE
        for queue in self._backlog:
            for chunk_id in list(islice(queue, SLICE)):
                del queue[chunk_id]
                if not self._try_repair(chunk_id, chunks.get(chunk_id)):
                    queue[chunk_id] = None
                    if (patience := patience - 1) == 0:
                        break
            if queue:
                break  # Less endangered chunks must not take the slots that these wait for.
        return self.backlog < before

    def _try_repair(self, chunk_id: int, chunk: Chunk | None) -> bool:
        """False if it has to wait for a running copy to end."""
        if chunk is None:
            return True
        layout = self._fleet.layout(chunk_id, chunk)
        plan = repair.plan(layout, self._open_racks.with_room(chunk.length))
        if plan.copy_beside is None:
            self._fleet.news.chunks.add(chunk_id)
            return True
        roomy = [n for n in self._taking_work() if n.free_bytes >= chunk.length and n not in layout.whole]
        placer = Placer(roomy, self._rng)
        best = placer.next_site(plan.copy_beside)
        crowding = Crowding(plan.copy_beside)
        if best is None or (plan.new_rack_only and best.rack in repair.racks_of(plan.copy_beside)):
            self._await_room()
            return True
        target = placer.next_site(plan.copy_beside, self._unable_to_receive(chunk_id, roomy))
        if target is None or crowding.at(target.rack) > crowding.at(best.rack):
            return False
        return self._order_copy(chunk_id, chunk.length, layout, target, relieves=None)

    def _await_room(self) -> None:
        self._rescan_at_s = self._rescan_at_s or self._members.clock_s + _RESCAN_S

    def _unable_to_receive(self, chunk_id: int, nodes: list[Node]) -> set[str]:
        sessions = (node.session for node in nodes if node.session)
        return {
            s.node.name for s in sessions if len(self.copies.to(s)) >= COPIES_A_NODE or chunk_id in s.deleting
        }

    def _order_copy(
        self, chunk_id: int, length: int, layout: repair.Layout, target: Node, relieves: Node | None
    ) -> bool:
        outgoing = self.copies.sent_by
        sources = sorted(layout.readable, key=lambda node: (outgoing[node], node.rack != target.rack))
        sources += [node for node in layout.damaged if node.is_up]
        if outgoing[sources[0]] >= COPIES_A_NODE:
            return False
        assert target.session is not None
        replicas = [node.as_replica() for node in sources]
        target.session.order().copy.add(chunk_id=chunk_id, length=length, sources=replicas)
        self.copies.add(chunk_id, Copy(target.session, sources[0], length, self._members.clock_s, relieves))
        self.copies_ordered += 1
        target.expect(length)
        if relieves:
            relieves.expect(-length)
            self._relieved.add(relieves)
        return True

    def _wants_balance(self) -> bool:
        if self._fleet.replicas.collection_paused:
            return False
        if not self.rebalancing and self._members.clock_s >= self._drift_check_at_s:
            self._drift_check_at_s = self._members.clock_s + _DRIFT_CHECK_S
            fullness = [node.fullness for node in self._taking_work()]
            return bool(fullness) and max(fullness) - min(fullness) > _DRIFT
        return self.rebalancing

    def _balance(self, chunks: Chunks) -> bool:
        """Pass over the chunks again and again, until a whole pass finds nothing to move."""
        if not self._balance_from:
            self._balance_from, self._moved_in_pass = 0, False
            sessions = (session for session in self._members.sessions.values() if session.is_up)
            if self.copies or any(one.deleting or one.node in self._relieved for one in sessions):
                return False
        page = list(islice(chunks.scan(self._balance_from), SLICE))
        for chunk_id, chunk in page:
            if chunk.length and chunk_id not in self.copies and not self._try_move(chunk_id, chunk):
                self._balance_from = chunk_id
                return False
        if len(page) == SLICE:
            self._balance_from = page[-1][0] + 1
        else:
            self._balance_from = 0 if self._moved_in_pass else None
        return True

    def _try_move(self, chunk_id: int, chunk: Chunk) -> bool:
        layout = self._fleet.layout(chunk_id, chunk)
        if not len(layout.whole) == len(layout.staying) == layout.wanted or chunk_id in self._backoff:
            return True
        emptiest_first = sorted(self._taking_work(), key=lambda node: node.fullness)
        move = repair.balancing_move(layout.whole, chunk.length, emptiest_first)
        if move is None:
            return True
        source, target = move
        self._moved_in_pass = True
        if self._unable_to_receive(chunk_id, [target]):
            return False
        return self._order_copy(chunk_id, chunk.length, layout, target, relieves=source)

    def _taking_work(self) -> list[Node]:
        return [node for node in self._members.nodes.values() if node.takes_work]
