"""Users of one log, which several append to while another reads, snapshots and rotates it."""

import collections
import time

from dfs.errors import OutcomeUnknown
from tests.chaos.campaign.users.user import User
from tests.dfs.client.replicas import content_on_every_replica


class Log:
    """What the writers have been told. A record is its writer's name, its number, padding and a newline."""

    path = "/log/current"

    def __init__(self):
        self.acknowledged = collections.deque()
        """(record, offset) that the reader has yet to find."""
        self.sent = set()
        self.in_doubt = set()


class LogWriter(User):
    rest_s = 0.25

    def __init__(self, scene, name, log):
        super().__init__(scene, name)
        self._log = log
        self._appender = None
        self._count = 0

    def step(self):
        if not self._appender or self._random.random() < 0.05:
            self._appender = self._insist(self._client.appender, self._log.path)
        records = [self._next_record() for _ in range(self._random.choice([1, 1, 5, 50]))]
        self._log.sent.update(records)
        started = time.monotonic()
        try:
            offsets = self._appender.append_many(records)
        except Exception as error:
            if not self._scene.excuses(error, started):
                raise
            # Any other error says that they are not in the file.
            if isinstance(error, OutcomeUnknown):
                self._log.in_doubt.update(records)
            self._appender = None
        else:
            self._look_at_the_disks(offsets[-1] + len(records[-1]))
            self._log.acknowledged.extend(zip(records, offsets, strict=True))

    def _next_record(self):
        self._count += 1
        return f"{self.name} {self._count} {'x' * self._random.randrange(400)}\n".encode()

    def _look_at_the_disks(self, end):
        """An early acknowledgement rarely costs a record, but it shows whenever a replica lags."""
        if target := self._appender._target:
            chunk = target.chunk
            assert len(chunk.replicas) >= 2, f"F1: an append was acknowledged by {chunk.replicas} alone"
            for replica in chunk.replicas:
                assert not self._scene.disks.lacks(replica.node, chunk.chunk_id, end - target.file_offset), (
                    f"F1: acknowledged before {replica.node} had it, in chunk {chunk.chunk_id:016x}"
                )


class LogReader(User):
    """Reads every record once, in the log or in a snapshot of it, and now and then rotates the log."""

    def __init__(self, scene, name, log):
        super().__init__(scene, name)
        self._log = log
        self._content = bytearray()
        self._rotated = {}
        self._unclaimed = {}
        """The offsets of records that were read, until their acknowledgement has been compared."""
        self._latest = collections.Counter()

    def step(self):
        due = len(self._log.acknowledged)
        if not self._insist(self._namespace.exists, self._log.path):
            assert not self._content, "F4: the log is gone"
        elif (dice := self._random.random()) < 0.03:
            self._rotate()
        elif dice < 0.13:
            self._delete("/log/snapshot")
            self._insist(self._namespace.snapshot, self._log.path, "/log/snapshot")
            self._read_on("/log/snapshot")
        else:
            self._read_on(self._log.path)
        self._claim(due)

    def check(self):
        if self._namespace.exists(self._log.path):
            self._rotate()
        self._claim(len(self._log.acknowledged))
        strays = self._unclaimed.keys() - self._log.in_doubt
        assert not strays, f"F5: {_short(min(strays))} is in the log, though its append was refused"
        self._scene.cluster.wait_healthy()
        for path, content in self._rotated.items():
            stored = content_on_every_replica(self._scene.cluster, path)
            assert len(stored) <= len(content), f"F5: {path} grew after it was moved"
            assert stored == content, f"F4: {path} no longer holds what was read from it"

    def _rotate(self):
        self._insist(self._namespace.rename, self._log.path, path := f"/log/{len(self._rotated)}")
        self._read_on(path)
        self._rotated[path], self._content = self._content, bytearray()

    def _read_on(self, path):
        overlap = self._content[-1:]
        news = self._read(path, len(self._content) - len(overlap))
        assert news.startswith(overlap), f"F4: {path} no longer reaches byte {len(self._content)}"
        for record in news[len(overlap) :].splitlines(keepends=True):
            assert record in self._log.sent, f"F5: nobody wrote {_short(record)}"
            writer, number, _ = record.split(b" ")
            assert int(number) > self._latest[writer], (
                f"F5: {_short(record)} is in {path} twice or out of order: it follows {self._latest[writer]}"
            )
            self._latest[writer], self._unclaimed[record] = int(number), len(self._content)
            self._content += record

    def _claim(self, count):
        for _ in range(count):
            record, offset = self._log.acknowledged.popleft()
            found = self._unclaimed.pop(record, None)
            assert found == offset, f"F5: {_short(record)} was acknowledged at {offset}, and found at {found}"


def _short(record):
    return repr(record.rstrip(b" x\n").decode(errors="replace")[:40])
