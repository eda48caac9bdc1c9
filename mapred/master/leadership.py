"""Takes the lead through a lease from the filesystem, keeps it, and stands by again when it is lost.

Safety does not rest on the lease's time. Every change carries its number, so a master that has been
replaced is refused, however long it was paused.
"""

import contextlib
import logging
import threading
import time
from collections.abc import Callable
from typing import NoReturn

from dfs.client import Client
from dfs.errors import Conflict, Fenced, Unavailable
from dfs.net.rpc import RpcClient
from dfs.proto import master_pb2
from dfs.settings import ClusterStopped, Settings
from mapred.master.leader import Leader
from mapred.master.service import JobMasterService
from mapred.master.storage import Storage

LEASE_NAME = "job-master"
_TTL_S = 3.0
_RENEWAL_S = _TTL_S / 3
# With no standby, renewing often would only keep the disk busy. The lease lapses in between, and so is free
# for the three masters that may take this one's place.
_LONE_RENEWAL_S = 100.0
_STANDBY_S = 0.5
# A leader that is cut off from the filesystem cannot learn that it was replaced, and would keep its workers.
# Counted rather than timed, and enough for the filesystem to change its own leader.
_MAX_MISSED_RENEWALS = 15

log = logging.getLogger(__name__)


def campaign(
    settings: Settings, name: str, service: JobMasterService, on_leading: Callable[[], None]
) -> NoReturn:
    filesystem = master_pb2.DESCRIPTOR.services_by_name["Master"]
    caller = RpcClient(settings, settings.dfs_masters, filesystem, "the filesystem master")
    client = Client(caller, settings.credentials)
    renewal_s = _RENEWAL_S if len(settings.mapred_masters) > 1 else _LONE_RENEWAL_S
    while True:
        with contextlib.suppress(Conflict, Unavailable, ClusterStopped):
            storage = Storage(client, caller, client.leases.acquire(LEASE_NAME, name, _TTL_S))
            _lead(storage, renewal_s, service, on_leading)
        time.sleep(_STANDBY_S)


def _lead(
    storage: Storage, renewal_s: float, service: JobMasterService, on_leading: Callable[[], None]
) -> None:
    leader = service.leader = Leader(storage)
    log.info("leading, with lease %d", storage.lease.number)
    on_leading()
    keep_lease(storage, renewal_s)
    log.warning("another job master has taken the lead, or the filesystem is out of reach")
    service.leader = None
    leader.dispatcher.close()


def keep_lease(storage: Storage, renewal_s: float) -> None:
    """Returns once the lease is lost, or has long gone without renewal."""
    missed = 0

    def renew() -> None:
        nonlocal missed
        with contextlib.suppress(Fenced):
            while not storage.deposed.wait(renewal_s):
                storage.persistently(lambda: storage.client.leases.renew(storage.lease, _TTL_S))
                missed = 0

    threading.Thread(target=renew, name="lease", daemon=True).start()
    while missed < _MAX_MISSED_RENEWALS and not storage.deposed.wait(renewal_s):
        missed += 1
    storage.deposed.set()
