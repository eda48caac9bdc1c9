"""Chunks and who refers to them.

A chunk lives while an extent, an open file or a hold refers to it. Counts change in the same transaction as
the references, so no scan decides what is garbage. The last reference leaves a tombstone, which is the only
licence to delete the chunk's replicas (F8).
"""

from collections.abc import Iterator

from dfs import paths
from dfs.master.state.store import Transaction, key_of, number_at_end
from dfs.proto.store_pb2 import Chunk

# LMDB keys take at most 511 bytes.
_PATH_KEY_BYTES = 500


class Chunks:
    """Records are edited in memory until `flush`, since one batch often names a chunk many times."""

    def __init__(self, transaction: Transaction) -> None:
        self.transaction = transaction
        self._edited: dict[int, Chunk] = {}
        self.changed: set[int] = set()
        """Chunks whose replicas may need attention: sealed, freed, or wanting another number of copies."""

    def get(self, chunk_id: int) -> Chunk | None:
        if chunk_id in self._edited:
            return self._edited[chunk_id]
        stored = self.transaction.get("chunks", key_of(chunk_id))
        return None if stored is None else Chunk.FromString(stored)

    def scan(self, first_id: int = 0) -> Iterator[tuple[int, Chunk]]:
        for key, stored in self.transaction.scan("chunks", start=key_of(first_id)):
            yield number_at_end(key), Chunk.FromString(stored)

    def has_tombstone(self, chunk_id: int) -> bool:
        return self.transaction.get("tombstones", key_of(chunk_id)) is not None

    def is_known(self, chunk_id: int) -> bool:
        return self.get(chunk_id) is not None or self.has_tombstone(chunk_id)

    def open_under(self, path: str) -> Iterator[int]:
        """The open chunks of a file or tree. As in listings, the root does not cover the reserved folder."""
        for key, stored in self.transaction.scan("open_chunks", _path_key(path)):
            if paths.covers(path, stored.decode()):
                yield number_at_end(key)

    def all_open(self) -> list[int]:
        return [number_at_end(key) for key, _ in self.transaction.scan("open_chunks")]

    def add(self, chunk_id: int, chunk: Chunk) -> None:
        self._edited[chunk_id] = chunk

    def edit(self, chunk_id: int) -> Chunk:
        chunk = self._edited.get(chunk_id)
        if chunk is None:
            chunk = self.get(chunk_id)
            assert chunk is not None, f"chunk {chunk_id:016x} is referred to, but not stored"
            self._edited[chunk_id] = chunk
        return chunk

    def refer(self, chunk_id: int, replication: int, count: int = 1) -> None:
        self.edit(chunk_id).references[replication] += count

    def unrefer(self, chunk_id: int, replication: int) -> None:
        references = self.edit(chunk_id).references
        references[replication] -= 1
        if not references[replication]:
            del references[replication]

    def open(self, chunk_id: int, path: str) -> None:
        self.edit(chunk_id).open_path = path
        self.transaction.put("open_chunks", _path_key(path) + key_of(chunk_id), path.encode())

    def seal(self, chunk_id: int, length: int) -> None:
        chunk = self.edit(chunk_id)
        self.close(chunk_id)
        chunk.sealed, chunk.length = True, length
        del chunk.chain[:]
        chunk.allocated_ms = 0
        self.changed.add(chunk_id)

    def close(self, chunk_id: int) -> None:
        chunk = self.edit(chunk_id)
        if chunk.open_path:
            self.transaction.delete("open_chunks", _path_key(chunk.open_path) + key_of(chunk_id))
            chunk.open_path = ""
            chunk.leases.clear()

    def forget(self, chunk_id: int) -> None:
        """Drop a record and leave no tombstone, so that its replicas become orphans."""
        self._edited.pop(chunk_id, None)
        self.transaction.delete("chunks", key_of(chunk_id))

    def bury(self, chunk_id: int, now_ms: int) -> None:
        key = key_of(chunk_id)
        self.transaction.delete("chunks", key)
        self.transaction.put("tombstones", key, b"")
        self.transaction.put("tombstone_ages", key_of(now_ms) + key, b"")
        self.changed.add(chunk_id)

    def flush(self, now_ms: int) -> None:
        for chunk_id, chunk in self._edited.items():
            if not chunk.references and not chunk.holds:
                self.bury(chunk_id, now_ms)
                continue
            wanted = max(chunk.references, default=chunk.replication)
            if wanted != chunk.replication:
                chunk.replication = wanted
                self.changed.add(chunk_id)
            self.transaction.put("chunks", key_of(chunk_id), chunk.SerializeToString(deterministic=True))
        self._edited.clear()


def _path_key(path: str) -> bytes:
    return (path.rstrip("/") + "/").encode()[:_PATH_KEY_BYTES]
