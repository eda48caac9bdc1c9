"""The log's keys in etcd: the leader key, which holds the `Head`, and one key for each entry."""

import time
from collections.abc import Callable, Sequence

import xxhash

from dfs.errors import Fenced, Incompatible, Unavailable
from dfs.master.failover import etcd
from dfs.proto.failover_pb2 import Head
from dfs.proto.store_pb2 import LogPosition

FORMAT = 2
# Long enough for etcd to elect a leader of its own.
PATIENCE_S = 4.0
_RETRY_S = 0.05
_NO_INDEX = 10**20 - 1
_ROOT = "/rackwise/"
_PAST_ROOT = "/rackwise0"


def after(position: LogPosition, entry: bytes) -> LogPosition:
    """An entry holds the digest before it, so equal digests mean equal histories."""
    return LogPosition(log_id=position.log_id, index=position.index + 1, digest=xxhash.xxh3_128_digest(entry))


def persistently[Result](attempt: Callable[[], Result]) -> Result:
    deadline = time.monotonic() + PATIENCE_S
    while True:
        try:
            return attempt()
        except Unavailable:
            if time.monotonic() > deadline:
                raise
        time.sleep(_RETRY_S)


class Log:
    def __init__(self, members: etcd.Etcd, cluster_id: str) -> None:
        self.etcd = members
        self._prefix = f"{_ROOT}{cluster_id}/"
        self._leader_key = f"{self._prefix}leader".encode()

    def head(self) -> Head | None:
        return _parse(*self.etcd.read(etcd.get(self._leader_key)))

    def read(self, after_index: int, limit: int) -> tuple[Head | None, list[bytes]]:
        """The head, and the first entries that are kept beyond an index."""
        page = etcd.get_range(self._key(after_index + 1), self._key(_NO_INDEX), limit)
        heads, entries = self.etcd.read(etcd.get(self._leader_key), page)
        return _parse(heads), entries

    def found(self, head: Head) -> None:
        self._replace(None, head, [etcd.delete(self._key(0), self._key(_NO_INDEX))])

    def advance(self, old: Head, new: Head, entry: bytes | None = None) -> None:
        """Raises `Fenced` if the head is no longer `old`, and `Unavailable` if the outcome is unknown."""
        new.beat = old.beat + 1
        steps = [] if entry is None else [etcd.put(self._key(new.end.index), entry)]
        if new.trimmed_index > old.trimmed_index:
            steps.append(etcd.delete(self._key(old.trimmed_index + 1), self._key(new.trimmed_index + 1)))
        self._replace(old.SerializeToString(), new, steps)

    def abandon(self, head: Head) -> None:
        """Depose whoever leads, so that the masters found a new log."""
        self.etcd.swap(self._leader_key, head.SerializeToString(), [etcd.delete(self._leader_key)])

    def shares_etcd(self) -> bool:
        """With anything other than Rackwise, which never looks at history."""
        return self.etcd.has_keys_outside(_ROOT.encode(), _PAST_ROOT.encode())

    def _replace(self, old: bytes | None, head: Head, steps: Sequence[etcd.Step]) -> None:
        new = head.SerializeToString()
        steps = [etcd.put(self._leader_key, new), *steps]
        # Of all the tries only one can meet the condition, and a later one finds what that one wrote.
        swapped, found = persistently(lambda: self.etcd.swap(self._leader_key, old, steps))
        if not swapped and found != new:
            raise Fenced("the leader key has changed")

    def _key(self, index: int) -> bytes:
        return f"{self._prefix}log/{index:020}".encode()


def _parse(values: list[bytes]) -> Head | None:
    head = Head.FromString(values[0]) if values else None
    if head and head.format > FORMAT:
        raise Incompatible(
            f"the log in etcd has format {head.format}, and this Rackwise reads up to {FORMAT}; "
            "upgrade Rackwise"
        )
    return head
