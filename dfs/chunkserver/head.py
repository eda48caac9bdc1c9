"""The head of an open chunk's chain, which puts the appends of many writers in one order.

A batch gets its offset on arrival. One thread at a time takes up to 16 MiB of waiting batches and commits
them as a group, so they share the chain's fsyncs. The readable length moves once every replica has the group,
and before any writer hears so. After the first refusal or failure the head takes nothing more from anyone:
that is what keeps a writer's batches in order across chunks.
"""

import itertools
import threading
from collections.abc import Callable, Sequence
from dataclasses import dataclass

from dfs.chunks import log
from dfs.chunks.chain import ChainBroken
from dfs.errors import InvalidRequest
from dfs.proto.chunk_pb2 import Append, AppendReply

# Tiny records would otherwise make a log many times the size of its chunk.
MAX_ENTRIES = 1 << 18


@dataclass(slots=True)
class _Batch:
    sequence: int
    offset: int
    reply: AppendReply | None = None


class Head:
    def __init__(self, max_bytes: int, commit: Callable[[bytes, Sequence[memoryview]], None]) -> None:
        """`commit(entries, payloads)` makes a group durable on the whole chain, or raises ChainBroken."""
        self._max_bytes = max_bytes
        self._commit = commit
        self._changed = threading.Condition()
        self._latest: dict[int, _Batch] = {}
        self._waiting: list[tuple[_Batch, bytes, memoryview]] = []
        self._committing = False
        self._closed = False
        self._retired = False
        self._promised_bytes = 0
        self._entry_count = 0
        self._readable_bytes = 0

    def append(self, request: Append, payload: memoryview) -> AppendReply:
        if not payload or log.block_checksums(payload) != list(request.checksums):
            raise InvalidRequest("the batch does not match its checksums")
        with self._changed:
            batch = self._admit(request, payload)
            if batch is None:
                # The writer will ask for a seal, which would fail the batches that are on their way.
                self._changed.wait_for(lambda: not self._waiting and not self._committing)
                return AppendReply(closed=True)
            while batch.reply is None:
                if self._committing:
                    self._changed.wait()
                else:
                    self._commit_waiting()
            return batch.reply

    def readable_bytes(self, known_bytes: int = 0, wait_s: float = 0.0) -> int | None:
        with self._changed:
            self._changed.wait_for(lambda: self._retired or self._readable_bytes > known_bytes, wait_s)
            return None if self._retired else self._readable_bytes

    def retire(self) -> None:
        """From now on only a seal can say how long the chunk is."""
        with self._changed:
            self._closed = self._retired = True
            self._changed.notify_all()

    def _admit(self, request: Append, payload: memoryview) -> _Batch | None:
        latest = self._latest.get(request.writer)
        if latest and request.sequence == latest.sequence:
            return latest
        if latest and request.sequence != latest.sequence + 1 and not self._closed:
            raise InvalidRequest(f"batch {request.sequence} does not follow batch {latest.sequence}")
        offset = self._promised_bytes
        # An empty chunk takes a batch of any size, so that a record may be longer than a chunk.
        if offset and (offset + len(payload) > self._max_bytes or self._entry_count >= MAX_ENTRIES):
            self._closed = True
        if self._closed:
            return None
        batch = self._latest[request.writer] = _Batch(request.sequence, offset)
        entries = log.batch_entries(offset, len(payload), request.checksums, request.writer, request.sequence)
        self._waiting.append((batch, entries, payload))
        self._promised_bytes += len(payload)
        self._entry_count += len(request.checksums)
        return batch

    def _commit_waiting(self) -> None:
        ends = itertools.accumulate(len(payload) for _, _, payload in self._waiting)
        count = sum(end <= log.MAX_BATCH_BYTES for end in ends)
        batches, entries, payloads = zip(*self._waiting[:count], strict=True)
        self._waiting, self._committing = self._waiting[count:], True
        failure: ChainBroken | None = ChainBroken("the head failed unexpectedly")
        self._changed.release()
        try:
            self._commit(b"".join(entries), payloads)
            failure = None
        except ChainBroken as error:
            failure = error
        finally:
            self._changed.acquire()
            self._settle(batches, batches[-1].offset + len(payloads[-1]), failure)

    def _settle(self, batches: Sequence[_Batch], end: int, failure: ChainBroken | None) -> None:
        if failure:
            self._closed = True
            for batch in batches:
                batch.reply = AppendReply(failure=failure.to_reply())
            for batch, _, _ in self._waiting:
                batch.reply = AppendReply(closed=True)
            self._waiting = []
        else:
            self._readable_bytes = end
            for batch in batches:
                batch.reply = AppendReply(offset=batch.offset)
        self._committing = False
        self._changed.notify_all()
