"""One master's time in the lead. Once it is over it stays over, whatever etcd says later."""

import contextlib
import copy
import secrets
import threading
import time
from collections.abc import Iterator, Sequence

from dfs.client.grouping import Grouper
from dfs.errors import Fenced, NotLeader, Unavailable
from dfs.master.committer import MAX_OPERATION_BYTES
from dfs.master.failover.log import FORMAT, Log, after, persistently
from dfs.proto.failover_pb2 import Entry, Head
from dfs.proto.store_pb2 import LogPosition, Operation

BEAT_S = 0.25
# What etcd stores for a write beside its entry: the keys, and the head.
_WRITE_OVERHEAD_BYTES = 400
_MOST_TRIMMED_AT_ONCE = 5000


class Term:
    def __init__(self, log: Log, seen: Head, name: str) -> None:
        """Take the lead, unless the head has changed since it was seen."""
        self.head = copy.copy(seen)
        self.head.leader, self.head.term = name, secrets.token_bytes(16)
        self.head.format = FORMAT
        self.head.ClearField("nodes_heard")
        log.advance(seen, self.head)
        self.over = threading.Event()
        self.why_over = ""
        self.written_bytes = 0
        self.nodes_heard: int | None = None
        """Goes out with each write."""
        self._log = log
        self._name = name
        self._writing = threading.Lock()
        self._written_at_s = time.monotonic()
        self._confirmations: Grouper[None, None] = Grouper(self._confirm_all)

    def append(self, operations: Sequence[Operation]) -> LogPosition:
        """After `NotLeader` the operations may be in the log or not; whoever leads next knows."""
        with self._writing:
            for part in _within_request_limit(operations):
                head = copy.copy(self.head)
                entry = Entry(previous_digest=head.end.digest, operations=part).SerializeToString()
                head.end.CopyFrom(after(head.end, entry))
                head.kept_bytes += len(entry) + _WRITE_OVERHEAD_BYTES
                self._write(head, entry)
            return self.head.end

    def confirm(self) -> None:
        """Returns only if this master still led at some moment after the call."""
        self._confirmations.run(None)

    def beat(self) -> None:
        """Show the standbys a sign of life, unless a write just has."""
        with self._writing:
            if time.monotonic() - self._written_at_s >= BEAT_S:
                self._write(copy.copy(self.head))

    def trim(self, index: int) -> None:
        with self._writing:
            head = copy.copy(self.head)
            index = min(index, head.end.index, head.trimmed_index + _MOST_TRIMMED_AT_ONCE)
            if index > head.trimmed_index:
                kept, before = head.end.index - index, head.end.index - head.trimmed_index
                head.trimmed_index, head.kept_bytes = index, head.kept_bytes * kept // before
                self._write(head)

    def resign(self, reason: str) -> None:
        """Spare the standbys their wait."""
        with self._writing, contextlib.suppress(NotLeader):
            head = copy.copy(self.head)
            head.leader, head.term = "", b""
            self._write(head)
            self.end(reason)

    def end(self, reason: str) -> None:
        self.why_over = self.why_over or reason
        self.over.set()

    def _write(self, head: Head, entry: bytes | None = None) -> None:
        if self.nodes_heard is not None:
            head.nodes_heard = self.nodes_heard
        with self._ending_on_doubt():
            self._log.advance(self.head, head, entry)
        self.head, self._written_at_s = head, time.monotonic()
        self.written_bytes += len(entry or b"") + _WRITE_OVERHEAD_BYTES

    def _confirm_all(self, calls: list[None]) -> list[Exception | None]:
        known = self.head
        with self._ending_on_doubt():
            found = persistently(self._log.head)
            if found is None or not found.leader or found.term != known.term or found.beat < known.beat:
                raise Fenced("the leader key has changed")
        return [None] * len(calls)

    @contextlib.contextmanager
    def _ending_on_doubt(self) -> Iterator[None]:
        if not self.over.is_set():
            try:
                yield
                return
            except (Fenced, Unavailable) as error:
                self.end(str(error))
        raise NotLeader(
            f"{self._name} no longer leads ({self.why_over}); `cluster status` shows what is down"
        )


def _within_request_limit(operations: Sequence[Operation]) -> Iterator[list[Operation]]:
    """etcd takes 1.5 MiB in a request."""
    part: list[Operation] = []
    part_bytes = 0
    for operation in operations:
        if part and part_bytes + operation.ByteSize() > MAX_OPERATION_BYTES:
            yield part
            part, part_bytes = [], 0
        part.append(operation)
        part_bytes += operation.ByteSize()
    yield part
