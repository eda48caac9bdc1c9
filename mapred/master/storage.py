"""The filesystem as the leader uses it: under its lease, and with patience."""

import errno
import logging
import threading
from collections.abc import Callable

from dfs.client import Client
from dfs.errors import Fenced, OutcomeUnknown, Unavailable
from dfs.net.caller import Caller
from dfs.proto.master_pb2 import ChunkLocation, Lease, Mutation, SealRequest
from dfs.settings import ClusterStopped

_RETRY_S = 0.5

log = logging.getLogger(__name__)


class Storage:
    def __init__(self, client: Client, caller: Caller, lease: Lease) -> None:
        self.client = client
        self.namespace = client.namespace
        self.lease = lease
        self.deposed = threading.Event()
        self._caller = caller

    def commit(self, *mutations: Mutation) -> None:
        self.namespace.commit(mutations, lease=self.lease)

    def seal(self, path: str) -> None:
        """An earlier leader's appender can add nothing after this, since a new chunk needs the lease."""
        (status,) = self.namespace.stat_many([path], sealed_only=True)
        if status and status.open_chunk_id:
            self._caller.call("SealChunk", SealRequest(chunk_id=status.open_chunk_id), ChunkLocation)

    def persistently[Result](
        self, work: Callable[[], Result], is_wanted: Callable[[], bool] = lambda: True
    ) -> Result:
        """Repeats work that is safe to repeat for as long as the filesystem is out of reach."""
        while not self.deposed.is_set():
            try:
                return work()
            except Fenced:
                self.deposed.set()
            except (Unavailable, OutcomeUnknown, ClusterStopped, OSError) as error:
                if not is_wanted() or (isinstance(error, OSError) and error.errno != errno.EHOSTDOWN):
                    raise
                log.warning("waiting for the filesystem: %s", error)
                self.deposed.wait(_RETRY_S)
        raise Fenced("another job master has taken the lead")
