"""Carrying out one session's orders from the master. Every order ends in news for the next heartbeat."""

import logging
import threading
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor

from dfs.chunks.fetch import Fetcher
from dfs.chunks.log import chunk_name
from dfs.chunkserver.catalog import Catalog
from dfs.chunkserver.scrubber import verify
from dfs.chunkserver.throttle import Throttle
from dfs.chunkserver.writes import Writes
from dfs.errors import Conflict, RackwiseError
from dfs.proto.master_pb2 import CopyOrder, Orders, SealOrder
from dfs.reserve import Claimant

_COPIES_AT_ONCE = 4
_SEALS_AT_ONCE = 4

log = logging.getLogger(__name__)


class OrderRunner:
    def __init__(self, catalog: Catalog, writes: Writes, fetcher: Fetcher, repair_throttle: Throttle) -> None:
        self._catalog = catalog
        self._writes = writes
        self._fetcher = fetcher
        self._repair_throttle = repair_throttle
        self._sealer = ThreadPoolExecutor(_SEALS_AT_ONCE, "seal")
        self._copier = ThreadPoolExecutor(_COPIES_AT_ONCE, "copy")
        self._verifier = ThreadPoolExecutor(1, "verify")
        self._ended = False
        self._lock = threading.Lock()
        self._failed_copies: list[int] = []
        self._verified: list[int] = []

    def start(self, orders: Orders) -> None:
        for chunk_id in orders.delete:
            self._writes.leave_chain(chunk_id)
        if orders.delete:
            self._catalog.delete(*orders.delete)
        for seal in orders.seal:
            _submit(self._sealer, self.seal, seal)
        for copy in orders.copy:
            _submit(self._copier, self.copy, copy)
        for chunk_id in orders.verify:
            _submit(self._verifier, self._verify, chunk_id)

    def take_outcomes(self) -> tuple[list[int], list[int]]:
        """The copies that have failed and the replicas that have been verified since the last call."""
        with self._lock:
            outcomes = self._failed_copies, self._verified
            self._failed_copies, self._verified = [], []
        return outcomes

    def end(self) -> None:
        """Drop what has not started and wait for the rest, so that no order outlives its session."""
        self._ended = True
        for executor in (self._sealer, self._copier, self._verifier):
            executor.shutdown(cancel_futures=True)

    def seal(self, order: SealOrder) -> None:
        self._writes.leave_chain(order.chunk_id)
        try:
            with self._catalog.locked(order.chunk_id) as replica:
                replica.cut(order.length)
        except (RackwiseError, OSError) as error:
            log.warning("cannot seal chunk %s: %s", chunk_name(order.chunk_id), error)
        self._catalog.note_change(order.chunk_id)

    def copy(self, order: CopyOrder) -> None:
        self._writes.leave_chain(order.chunk_id)
        try:
            with self._catalog.drafting(order.chunk_id, order.length, Claimant.REPAIR) as draft:
                for blocks in self._fetcher.fetch(order.chunk_id, order.sources, 0, order.length):
                    if self._ended:
                        raise Conflict("the session that ordered it is over")
                    draft.add(blocks.entries, blocks.data)
                    self._repair_throttle.spend(len(blocks.data))
                if draft.length != order.length:
                    raise Conflict(f"no block of the sources ends at byte {order.length}")
                self._catalog.install(draft, sealed=True)
        except (RackwiseError, OSError) as error:
            log.warning("cannot copy chunk %s: %s", chunk_name(order.chunk_id), error)
            with self._lock:
                self._failed_copies.append(order.chunk_id)
        self._catalog.announce()

    def _verify(self, chunk_id: int) -> None:
        verify(self._catalog, chunk_id)
        self._catalog.note_change(chunk_id, urgent=False)
        with self._lock:
            self._verified.append(chunk_id)
        self._catalog.announce()


def _submit(executor: ThreadPoolExecutor, work: Callable[..., None], order: object) -> None:
    executor.submit(work, order).add_done_callback(_log_crash)


def _log_crash(outcome: Future[None]) -> None:
    if not outcome.cancelled() and (error := outcome.exception()):
        log.error("an order failed unexpectedly", exc_info=error)
