"""Clients' changes: batches, new chunks for uploads, and open chunks for appenders.

A batch that moves, removes or copies a file needs its open chunk sealed first. While that happens, no new
chunk is opened in the trees concerned, so their content stands still and the batch sees one point in time.
"""

import contextlib
import errno
import itertools
import secrets
import threading
import time
from collections.abc import Callable, Collection, Iterator
from concurrent.futures import wait

from dfs import paths
from dfs.errors import InvalidRequest, RackwiseError, Unavailable, path_error
from dfs.master import large_copies
from dfs.master.chunkservers import Chunkservers
from dfs.master.committer import Committer
from dfs.master.fleet import NODE_PATIENCE_S, Fleet
from dfs.master.membership import Node
from dfs.master.repair import racks_of
from dfs.master.replicas import Report
from dfs.master.sealer import Sealer
from dfs.master.state import holds, leases
from dfs.master.state.chunks import Chunks
from dfs.master.state.cloning import MustStage
from dfs.master.state.edit import checked_replication
from dfs.master.state.machine import MustSeal, require_sealed
from dfs.master.state.store import Store, Transaction
from dfs.master.state.tree import Tree
from dfs.proto import master_pb2 as pb
from dfs.proto.store_pb2 import Allocate, Attach, Change, Chunk, Inode, Operation

MAX_ALLOCATION = 1024
# The longest that a batch keeps appenders waiting, and that an appender tries chains.
_PATIENCE_S = 30.0


class Writes:
    def __init__(
        self,
        store: Store,
        committer: Committer,
        fleet: Fleet,
        sealer: Sealer,
        chunkservers: Chunkservers,
        chunk_size: int,
        replication: int,
    ) -> None:
        self.chunk_size = chunk_size
        self.replication = replication
        self.freeing_chunks = threading.Lock()
        """The collector needs it, and a large copy keeps it from the collector."""
        self._store = store
        self._committer = committer
        self._fleet = fleet
        self._sealer = sealer
        self._chunkservers = chunkservers
        self._gate = _Gate()
        # A random start, so that a master restored from a backup repeats no id (F8).
        self._chunk_ids = itertools.count((1 << 60) + secrets.randbits(62))

    def commit(self, batch: pb.Batch) -> pb.BatchReply:
        self._vouch_for_uploads(batch)
        operation = Operation(request_id=batch.request_id, change=Change(batch=batch))
        change = operation.change
        if large_copies.only_copies(batch):
            change.most_copied_rows = large_copies.MOST_ROWS_AT_ONCE
        try:
            reply = self._once_sealed(change, lambda: self._committer.commit(operation))
        except MustStage:
            change.most_copied_rows = 0
            with contextlib.nullcontext() if large_copies.feeds_itself(batch) else self._staged(change):
                reply = self._once_sealed(change, lambda: self._committer.commit(operation))
        return pb.BatchReply.FromString(reply)

    def allocate(self, request: pb.AllocateRequest) -> pb.ChunkLocations:
        if not 1 <= request.count <= MAX_ALLOCATION:
            raise InvalidRequest(f"One call allocates from 1 to {MAX_ALLOCATION} chunks.")
        placement = request.placement
        placement.replication = checked_replication(placement.replication or self.replication)
        chains = self._fleet.place(placement, request.count, self.chunk_size, request.path)
        chunk_ids = self._allocate(request.request_id, lambda _: request.hold, chains, placement.replication)
        return pb.ChunkLocations(chunks=self._fleet.locate_now(chunk_ids), chunk_size=self.chunk_size)

    def open_chunk(self, request: pb.OpenChunkRequest) -> pb.OpenChunkReply:
        paths.check(request.path)
        deadline = time.monotonic() + _PATIENCE_S
        while time.monotonic() < deadline:
            with self._gate.turn(request.path):
                file = self._appended_file(request)
                if file is None or not file.open_chunk_id:
                    self._attach_new_chunk(request, file)
                elif not (stored := self._usable(file.open_chunk_id)):
                    self._sealer.seal(file.open_chunk_id, request.placement.avoid, NODE_PATIENCE_S)
                elif request.lease.name and request.lease.name not in stored.leases:
                    attach = Attach(request=request, chunk_id=file.open_chunk_id, joining=True)
                    self._committer.commit(Operation(attach=attach))
                else:
                    (chunk,) = self._fleet.locate_now([file.open_chunk_id])
                    return pb.OpenChunkReply(
                        chunk=chunk, file_id=file.id, file_offset=file.length, chunk_size=self.chunk_size
                    )
        raise Unavailable(f"No chunk could be kept open for {request.path}.")

    def change_lease(self, request: pb.LeaseRequest) -> pb.Lease:
        """Appends bypass the master, so only a seal stops the last holder's appenders (F9)."""
        reply = self._committer.commit(Operation(request_id=request.request_id, lease=request))
        if request.action != pb.LeaseRequest.RENEW:
            with self._store.read() as view:
                chunks = Chunks(view)
                due = [
                    chunk_id
                    for chunk_id in chunks.all_open()
                    if (chunk := chunks.get(chunk_id))
                    and request.lease.name in chunk.leases
                    and leases.any_outdated(view, chunk.leases)
                ]
            # A seal that fails for want of nodes is taken up again by the sweep and by the next appender.
            wait([self._sealer.start(chunk_id) for chunk_id in due])
        return pb.Lease.FromString(reply)

    def seal_chunk(self, request: pb.SealRequest) -> pb.ChunkLocation:
        self._sealer.seal(request.chunk_id, request.avoid, NODE_PATIENCE_S)
        (chunk,) = self._fleet.locate_now([request.chunk_id])
        if not chunk.replicas:
            (chunk,) = self._fleet.locate([request.chunk_id])
        # What cannot be sealed is the chunk of a file that was removed for good, and is as good as deleted.
        return chunk if chunk.sealed else pb.ChunkLocation(chunk_id=request.chunk_id)

    def _once_sealed[Result](self, change: Change, attempt: Callable[[], Result]) -> Result:
        deadline = time.monotonic() + _PATIENCE_S
        with contextlib.ExitStack() as closed:
            while time.monotonic() < deadline:
                try:
                    return attempt()
                except MustSeal as must_seal:
                    closed.enter_context(self._gate.closed(must_seal.paths, deadline))
                    self._seal_all(must_seal.chunk_ids, change)
        raise Unavailable("The files concerned could not all be sealed in time.")

    @contextlib.contextmanager
    def _staged(self, change: Change) -> Iterator[None]:
        def sealed_view() -> Transaction:
            with contextlib.ExitStack() as on_failure:
                view = on_failure.enter_context(self._store.read())
                require_sealed(Chunks(view), change.batch.mutations)
                on_failure.pop_all()
            return view

        stage = large_copies.Stage(self._committer)
        try:
            with self.freeing_chunks, self._once_sealed(change, sealed_view) as view:
                stage.fill(view, change)
            yield
        finally:
            with contextlib.suppress(RackwiseError, OSError):  # Or else it expires.
                stage.release()

    def _vouch_for_uploads(self, batch: pb.Batch) -> None:
        finished = [
            mutation.finish_chunk for mutation in batch.mutations if mutation.HasField("finish_chunk")
        ]
        if finished:
            with self._fleet.looking() as chunks:
                for chunk in finished:
                    claim = Report(chunk.length, pb.REPLICA_SEALED)
                    self._fleet.vouch(chunk.chunk_id, [(name, claim) for name in chunk.nodes], chunks)

    def _seal_all(self, chunk_ids: set[int], change: Change) -> None:
        for chunk_id in chunk_ids:
            self._sealer.start(chunk_id)
        for chunk_id in chunk_ids:
            try:
                self._sealer.seal(chunk_id, patience_s=NODE_PATIENCE_S)
            except OSError as error:
                if error.errno != errno.EHOSTDOWN or not _only_destroys(change.batch):
                    raise
                change.abandoned.append(chunk_id)

    def _appended_file(self, request: pb.OpenChunkRequest) -> Inode | None:
        with self._store.read() as view:
            leases.require_current(view, request.lease)
            entry = Tree(view).find(request.path)
        if entry and entry.inode.is_folder:
            raise path_error(errno.EISDIR, request.path)
        return entry.inode if entry else None

    def _usable(self, chunk_id: int) -> Chunk | None:
        with self._fleet.looking() as chunks:
            chunk = chunks.get(chunk_id)
            usable = chunk and chunk.open_path and not self._sealer.is_broken(chunk_id, chunk, chunks)
            return chunk if usable else None

    def _attach_new_chunk(self, request: pb.OpenChunkRequest, file: Inode | None) -> None:
        """The replicas are made first, so that one that is missing at the seal is known to be lost."""
        placement = request.placement
        wanted = file.replication if file else placement.replication or self.replication
        placement.replication = checked_replication(wanted)
        failures: dict[str, str] = {}
        while True:
            (chain,) = self._fleet.place(placement, 1, self.chunk_size, request.path)
            (chunk_id,) = self._allocate(b"", holds.append_hold, [chain], wanted)
            failure = self._chunkservers.create_replicas(chunk_id, chain, self.chunk_size)
            if failure is None:
                break
            if failure[0] in failures:
                causes = "; ".join(f"{name}: {reason}" for name, reason in failures.items())
                raise path_error(errno.EHOSTDOWN, request.path, f"Too few nodes take a new chunk ({causes})")
            failures[failure[0]] = failure[1]
            placement.avoid.append(failure[0])
        self._committer.commit(
            Operation(replication=wanted, attach=Attach(request=request, chunk_id=chunk_id))
        )
        if len(racks_of(chain)) < wanted:
            self._fleet.seals_due.set()

    def _allocate(
        self,
        request_id: bytes,
        hold_for: Callable[[int], pb.KeepHold],
        chains: list[list[Node]],
        replication: int,
    ) -> list[int]:
        new = [Allocate.NewChunk(id=next(self._chunk_ids), chain=[n.name for n in chain]) for chain in chains]
        allocate = Allocate(hold=hold_for(new[0].id), chunks=new)
        operation = Operation(request_id=request_id, replication=replication, allocate=allocate)
        return list(pb.ChunkIds.FromString(self._committer.commit(operation)).chunk_ids)


def _only_destroys(batch: pb.Batch) -> bool:
    return not batch.independent and all(mutation.remove.skip_trash for mutation in batch.mutations)


class _Gate:
    """Lets one appender at a time open a chunk for a path, and none while a batch is sealing around it."""

    def __init__(self) -> None:
        self._changed = threading.Condition()
        self._closed: list[tuple[Collection[str], float]] = []
        self._busy: set[str] = set()

    @contextlib.contextmanager
    def closed(self, tops: Collection[str], deadline: float) -> Iterator[None]:
        with self._changed:
            self._closed.append((tops, deadline))
        try:
            yield
        finally:
            with self._changed:
                self._closed.remove((tops, deadline))
                self._changed.notify_all()

    @contextlib.contextmanager
    def turn(self, path: str) -> Iterator[None]:
        with self._changed:
            while path in self._busy or self._is_closed(path):
                self._changed.wait(1.0)
            self._busy.add(path)
        try:
            yield
        finally:
            with self._changed:
                self._busy.remove(path)
                self._changed.notify_all()

    def _is_closed(self, path: str) -> bool:
        now = time.monotonic()
        return any(now < until and paths.covers(top, path) for tops, until in self._closed for top in tops)
