"""What a chunkserver does for each request on its port."""

import threading

from google.protobuf.message import Message

from dfs.chunks import log
from dfs.chunks.log import MAX_BATCH_BYTES
from dfs.chunks.stored import PIECE_BYTES
from dfs.chunkserver.catalog import Catalog
from dfs.chunkserver.metadata_copy import store_metadata_copy
from dfs.chunkserver.scrubber import verify
from dfs.chunkserver.writes import Writes
from dfs.errors import Conflict, Corrupt, Fenced, InvalidRequest
from dfs.net.bulk import Connection, ConnectionLost
from dfs.proto.chunk_pb2 import BatchPlace, Length, Piece, Request, Verdict, Vote

# A reader takes its next piece when its caller wants one, which may be a slow pipe or a slow mapper.
_READER_PATIENCE_S = 600.0


class Service:
    def __init__(self, catalog: Catalog, writes: Writes) -> None:
        self._catalog = catalog
        self._writes = writes
        self._epoch = 0
        self._epoch_lock = threading.Lock()

    def obey(self, epoch: int) -> None:
        """Refuse a master that another has succeeded."""
        with self._epoch_lock:
            if epoch < self._epoch:
                raise Fenced(f"the master of epoch {epoch} has been succeeded by that of epoch {self._epoch}")
            self._epoch = epoch

    def handle(self, request: Request, connection: Connection) -> None:
        if request.epoch:
            self.obey(request.epoch)
        match request.WhichOneof("kind"):
            case "read":
                self._read(request, connection)
            case "store":
                self._writes.store(request, connection)
            case kind:
                connection.send(self._answer(kind, request, connection))

    def _answer(self, kind: str | None, request: Request, connection: Connection) -> Message:
        match kind:
            case "append":
                return self._writes.append(request, _records(connection))
            case "extend":
                return self._writes.extend(request, _records(connection))
            case "store_metadata":
                return Length(readable_bytes=store_metadata_copy(self._catalog, connection))
            case "open":
                return self._writes.open(request)
            case "ask_length":
                return self._writes.ask_length(request)
            case "freeze":
                return self._freeze(request.chunk_id)
            case "find_batch":
                return self._find_batch(request)
            case "verify":
                asked = request.verify
                return Verdict(damage=verify(self._catalog, request.chunk_id, asked.offset, asked.length))
        raise InvalidRequest("this chunkserver does not know the request; is it older than the caller?")

    def _read(self, request: Request, connection: Connection) -> None:
        offset, end = request.read.offset, request.read.offset + request.read.length
        if offset == end:
            raise InvalidRequest("a read asks for at least one byte")
        connection.set_timeout(_READER_PATIENCE_S)
        try:
            with self._catalog.get(request.chunk_id).stored() as stored:
                for span in stored.spans(offset, end):
                    piece = Piece(entries=span.entries, last=span.offset + span.length >= end)
                    connection.send_file(piece, stored.data, span.offset, span.length)
                    offset = span.offset + span.length
        except ConnectionLost, Corrupt, OSError:
            # In the middle of a frame, the reader cannot tell a bad sector from a bad network.
            verify(self._catalog, request.chunk_id, offset, PIECE_BYTES)
            raise

    def _freeze(self, chunk_id: int) -> Vote:
        self._writes.leave_chain(chunk_id)
        with self._catalog.locked(chunk_id) as replica:
            return replica.freeze()

    def _find_batch(self, request: Request) -> BatchPlace:
        wanted = request.find_batch
        if self._freeze(request.chunk_id).length < wanted.sealed_bytes:
            raise Conflict("its replica is shorter than the sealed chunk")
        with self._catalog.locked(request.chunk_id) as replica:
            if replica.damage:
                raise Conflict(f"its replica is damaged: {replica.damage}")
            entries = replica.intact_entries(replica.length)
        offset = log.find_batch(entries, wanted.writer, wanted.sequence)
        return BatchPlace(offset=offset if offset is not None and offset < wanted.sealed_bytes else None)


def _records(connection: Connection) -> memoryview:
    if connection.unread_bytes > MAX_BATCH_BYTES:
        raise InvalidRequest("a batch of records holds at most 16 MiB")
    return memoryview(connection.read_payload())
