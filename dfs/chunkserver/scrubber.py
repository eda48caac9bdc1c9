"""Checking replicas against their checksums: on request, and all of them in the background."""

import contextlib
import random
import threading

from dfs.chunks import log
from dfs.chunks.peers import describe
from dfs.chunkserver.catalog import Catalog, NoReplica
from dfs.chunkserver.replica import Replica
from dfs.chunkserver.throttle import Throttle
from dfs.errors import Corrupt
from dfs.units import MIB

_SCRUB_BYTES_PER_S = 32 * MIB
_LONGEST_PAUSE_S = 600.0


def verify(
    catalog: Catalog, chunk_id: int, offset: int = 0, length: int = 0, throttle: Throttle | None = None
) -> str:
    """What is wrong with a replica, if anything. Damage is reported to the master."""
    try:
        replica = catalog.get(chunk_id)
        with contextlib.suppress(Corrupt, OSError):
            _check(replica, offset, length, throttle)
            return replica.damage
        # A cut or a replacement under way can look like damage, so only a look under the lock condemns.
        with catalog.locked(chunk_id) as replica:
            _check(replica, offset, length, None)
            return replica.damage
    except (Corrupt, NoReplica, OSError) as error:
        return describe(error)


def scrub(catalog: Catalog, interval_s: float, stopping: threading.Event) -> None:
    """Verify each replica once an interval. The order is random, so restarts starve none of them."""
    throttle = Throttle(_SCRUB_BYTES_PER_S)
    while not stopping.wait(min(interval_s / 2, _LONGEST_PAUSE_S)):
        chunk_ids = catalog.chunk_ids()
        random.shuffle(chunk_ids)
        for chunk_id in chunk_ids:
            if stopping.wait(interval_s / 2 / len(chunk_ids)):
                return
            if catalog.find(chunk_id):
                verify(catalog, chunk_id, throttle=throttle)


def _check(replica: Replica, offset: int, length: int, throttle: Throttle | None) -> None:
    # Taken first: what an append adds meanwhile is left out, and what this covers is already on disk.
    whole = replica.length
    end = min(offset + length, whole) if length else whole
    with replica.stored() as stored:
        stored.require_data(whole)
        for span in stored.spans(offset, end):
            log.verify(span.entries, span.offset, stored.read(span))
            if throttle:
                throttle.spend(span.length)
