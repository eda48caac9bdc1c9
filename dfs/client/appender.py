"""Record append: every record lands whole, exactly once, and in its writer's order.

An appender has one numbered batch under way at a time. If the head cannot say what became of it, the appender
has the chunk sealed and looks for the batch in the sealed replicas' logs. Only when it is certainly not there
does the batch go to the next chunk.
"""

import bisect
import contextlib
import itertools
import os
import time
from collections.abc import Iterable, Iterator, Sequence
from typing import Any

from dfs import paths
from dfs.chunks import chain, log
from dfs.chunks.chain import ChainBroken
from dfs.chunks.peers import ask, describe
from dfs.chunks.watchdog import Watch
from dfs.client.attempts import Attempts
from dfs.client.context import Context, ReducedDurability
from dfs.client.grouping import Grouper
from dfs.client.namespace import user_name
from dfs.client.upload import warn
from dfs.errors import InvalidRequest, OutcomeUnknown, RackwiseError, Unavailable
from dfs.net.bulk import ConnectionLost
from dfs.proto import master_pb2 as pb
from dfs.proto.chunk_pb2 import Append, AppendReply, BatchPlace, FindBatch, Request
from dfs.units import MIB

# How long to wait, after a seal, for word of a batch and for repair to give it enough copies.
LEARNING_PATIENCE_S = 30.0
_BATCH_BYTES = MIB


class Appender:
    """Safe to share between threads, whose records then share batches. Closing it does not seal the chunk."""

    def __init__(self, context: Context, path: str, lease: pb.Lease | None, replication: int) -> None:
        self.path = paths.normalize(path)
        self.acknowledged = 0
        """How many records are durable, also after a failure."""
        self._context = context
        self._lease = lease
        self._replication = replication
        self._writer = int.from_bytes(os.urandom(8)) | 1
        self._sequence = 0
        self._grouper = Grouper(self._append_group)
        self._closed = False
        self._in_doubt = False
        self._shortfall: ReducedDurability | None = None
        self._has_warned = False
        self._target: pb.OpenChunkReply | None = None
        self._open_chunk(Attempts(self.path, context.failed_writes))

    def __enter__(self) -> Appender:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        self._closed = True

    def append(self, record: Any) -> int:
        """Returns the record's offset in the file, once it is durable."""
        return self.append_many([record])[0]

    def append_many(self, records: Iterable[Any]) -> list[int]:
        """Records keep their order, but those of other writers may come between them."""
        if self._closed:
            raise InvalidRequest(f"the appender of {self.path} is closed")
        listed = list(records)
        if not listed:
            return []
        if set(map(type, listed)) != {bytes}:
            listed = [bytes(memoryview(record)) for record in listed]
        if max(map(len, listed)) > log.MAX_BATCH_BYTES or b"" in listed:
            raise InvalidRequest(f"a record holds from 1 byte to 16 MiB; none of these went to {self.path}")
        offsets = self._grouper.run(listed)
        if self._shortfall and not self._has_warned:
            self._has_warned = True
            warn(self._shortfall)
        return offsets

    def _append_group(self, calls: list[list[bytes]]) -> list[list[int] | Exception]:
        offsets: list[int] = []
        failure: Exception = OutcomeUnknown()
        try:
            self._append_all(list(itertools.chain.from_iterable(calls)), offsets)
        except (RackwiseError, OSError) as error:
            failure = error
        bounds = itertools.pairwise([0, *itertools.accumulate(map(len, calls))])
        return [offsets[start:end] if end <= len(offsets) else failure for start, end in bounds]

    def _append_all(self, records: Sequence[bytes], offsets: list[int]) -> None:
        starts = [0, *itertools.accumulate(map(len, records))]
        while (first := len(offsets)) < len(records):
            most_bytes = min(_BATCH_BYTES, self._context.chunk_bytes)
            end = max(bisect.bisect_right(starts, starts[first] + most_bytes) - 1, first + 1)
            shift = self._append_batch(b"".join(records[first:end])) - starts[first]
            offsets += map(shift.__add__, starts[first:end])
            self.acknowledged += end - first

    def _append_batch(self, payload: bytes) -> int:
        if self._in_doubt:
            raise OutcomeUnknown(f"an earlier append to {self.path} may or may not have happened")
        self._sequence += 1
        checksums = log.block_checksums(memoryview(payload))
        batch = Append(writer=self._writer, sequence=self._sequence, checksums=checksums)
        attempts = Attempts(self.path, self._context.failed_writes)
        while True:
            target = self._target or self._open_chunk(attempts)
            self._target, self._in_doubt = None, True
            try:
                reply = self._send(target.chunk, batch, payload)
            except ChainBroken as unreached:
                self._in_doubt = False
                attempts.chain_broke(unreached)
                self._seal(target.chunk.chunk_id)
                continue
            if reply.HasField("offset"):
                self._target, self._in_doubt = target, False
                return target.file_offset + reply.offset
            self._in_doubt = not reply.closed
            if reply.closed:
                self._seal(target.chunk.chunk_id)
                continue
            failure = ChainBroken.from_reply(reply.failure)
            attempts.blame(failure)
            offset = self._learn(target.chunk.chunk_id)
            self._in_doubt = False
            if offset is not None:
                return target.file_offset + offset
            if failure.node:
                attempts.chain_broke(failure)

    def _send(self, chunk: pb.ChunkLocation, batch: Append, payload: bytes) -> AppendReply:
        """Raises ChainBroken only if nothing was sent."""
        head, request = chunk.replicas[0], Request(chunk_id=chunk.chunk_id, append=batch)
        timeout_s = chain.reply_timeout_s(chain.HOP_TIMEOUT_S, len(chunk.replicas), len(payload))
        pool, sends, deadline = self._context.pool, 0, time.monotonic() + chain.HOP_TIMEOUT_S
        while True:
            sends_before = sends
            try:
                with (
                    pool.connection(head.address, chain.HOP_TIMEOUT_S) as connection,
                    Watch(pool, head, connection, chain.HOP_TIMEOUT_S),
                ):
                    connection.set_timeout(timeout_s)
                    sends += 1
                    connection.send(request, payload)
                    reply = connection.receive(AppendReply)
            except RackwiseError as error:
                if not sends:
                    raise ChainBroken(str(error), head.node) from None
                # A connection that was merely dropped costs no seal: the head recognizes a repeat.
                if isinstance(error, ConnectionLost) and not sends_before and time.monotonic() < deadline:
                    continue
                return AppendReply(failure=ChainBroken(str(error), head.node).to_reply())
            if reply.closed and sends > 1:  # A head that has forgotten the chunk cannot speak for the first.
                return AppendReply(failure=ChainBroken("the chunk is being sealed").to_reply())
            return reply

    def _open_chunk(self, attempts: Attempts) -> pb.OpenChunkReply:
        request = pb.OpenChunkRequest(path=self.path, lease=self._lease, owner=user_name(), group=user_name())
        while self._target is None:
            request.placement.CopyFrom(self._context.placement(self._replication))
            try:
                self._target = self._context.caller.call("OpenChunk", request, pb.OpenChunkReply)
            except OSError as error:
                attempts.master_refused(error)
        self._shortfall = self._shortfall or self._context.shortfall(self.path, self._target.chunk)
        return self._target

    def _seal(self, chunk_id: int) -> pb.ChunkLocation:
        request = pb.SealRequest(chunk_id=chunk_id, avoid=self._context.failed_writes.nodes())
        return self._context.caller.call("SealChunk", request, pb.ChunkLocation)

    def _learn(self, chunk_id: int) -> int | None:
        """Where in the chunk the batch is, once it has enough copies there; None if it is not in it."""
        deadline, pause_s = time.monotonic() + LEARNING_PATIENCE_S, 0.01
        while True:
            try:
                chunk = self._seal(chunk_id)
                if chunk.replication:
                    return self._place_in(chunk)
                reason, deadline = "the file has been deleted since", 0.0
            except (RackwiseError, OSError) as error:
                reason = describe(error)
                if not isinstance(error, Unavailable | OSError):
                    deadline = 0.0
            if time.monotonic() > deadline:
                raise OutcomeUnknown(
                    f"the last append to {self.path} may or may not have happened ({reason}); "
                    "look at the file before you send those records again"
                )
            time.sleep(pause_s := min(2 * pause_s, 0.5))

    def _place_in(self, chunk: pb.ChunkLocation) -> int | None:
        if not chunk.length:
            return None
        holders = []
        for node, place in self._places(chunk):
            if not place.HasField("offset"):
                return None
            holders.append(node)
            if len(holders) >= min(2, chunk.replication):
                return place.offset
        nodes = ", ".join(replica.node for replica in (*chunk.replicas, *chunk.fallbacks))
        raise Unavailable(f"of {nodes}, only {len(holders)} answered that they have it")

    def _places(self, chunk: pb.ChunkLocation) -> Iterator[tuple[str, BatchPlace]]:
        wanted = FindBatch(writer=self._writer, sequence=self._sequence, sealed_bytes=chunk.length)
        request = Request(chunk_id=chunk.chunk_id, find_batch=wanted)
        failed = self._context.failed_writes.nodes()
        for replica in sorted(
            (*chunk.replicas, *chunk.fallbacks), key=lambda replica: replica.node in failed
        ):
            with contextlib.suppress(RackwiseError, OSError):
                yield replica.node, ask(self._context.pool, replica, request, BatchPlace, chain.HOP_TIMEOUT_S)
