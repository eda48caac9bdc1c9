"""The worker's stream to whichever job master leads."""

import logging
import time
from collections.abc import Callable, Iterator
from typing import NoReturn

from dfs.errors import RackwiseError, Unavailable
from dfs.net.rpc import RpcClient
from mapred.mailbox import HEARTBEAT_S, Mailbox
from mapred.proto import jobs_pb2 as pb
from mapred.worker.worker import Worker

_FIRST_PAUSE_S = 0.02
_LONGEST_PAUSE_S = 0.5
_REFUSED_PAUSE_S = 2.0

log = logging.getLogger(__name__)


def follow_master(master: RpcClient, worker: Worker, on_registered: Callable[[], None]) -> NoReturn:
    pause_s = _FIRST_PAUSE_S
    while True:
        if _run_session(master, worker, on_registered):
            pause_s = _FIRST_PAUSE_S
        time.sleep(pause_s)
        pause_s = min(1.1 * pause_s, _LONGEST_PAUSE_S)


def _run_session(master: RpcClient, worker: Worker, on_registered: Callable[[], None]) -> bool:
    """Returns whether the master took the registration."""
    updates: Mailbox[pb.AttemptUpdate] = Mailbox()
    registration = worker.begin_session(updates.put)
    registered = False
    try:
        for orders in master.stream("Work", _reports(registration, updates), pb.Orders):
            if not registered:
                registered = worker.registered = True
                log.info("registered with the job master")
                on_registered()
            for order in orders.orders:
                worker.obey(order)
    except Unavailable as error:
        if registered:
            log.warning("lost the job master: %s", error)
    except RackwiseError as error:
        # Such as a master of another version, which may yet be replaced.
        log.error("cannot work for the job master: %s", error)
        time.sleep(_REFUSED_PAUSE_S)
    finally:
        updates.close()
        worker.end_session()
    return registered


def _reports(registration: pb.Registration, updates: Mailbox[pb.AttemptUpdate]) -> Iterator[pb.Report]:
    yield pb.Report(registration=registration)
    for batch in updates.batches(empty_after_s=HEARTBEAT_S):
        yield pb.Report(updates=batch)
