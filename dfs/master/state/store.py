"""The LMDB file and its tables (docs/formats.md)."""

from collections.abc import Iterator
from pathlib import Path

import lmdb

from dfs.documents import sync_folder
from dfs.errors import Corrupt, Incompatible
from dfs.proto.store_pb2 import Header

FORMAT = 1
FILE_NAME = "metadata.mdb"
# Address space only: the file grows with its content.
_MAP_BYTES = 1 << 40
_MAX_READERS = 8192
_TABLES = (
    "header",
    "entries",
    "extents",
    "trash_paths",
    "chunks",
    "open_chunks",
    "tombstones",
    "tombstone_ages",
    "holds",
    "held_chunks",
    "leases",
    "nodes",
    "replies",
)
_HEADER_KEY = b"header"


def key_of(number: int) -> bytes:
    """Big-endian, so that keys sort as their numbers do."""
    return number.to_bytes(8)


def number_at_end(key: bytes) -> int:
    return int.from_bytes(key[-8:])


class Store:
    def __init__(self, file: Path) -> None:
        self.file = file
        try:
            self.environment = lmdb.Environment(
                str(file),
                map_size=_MAP_BYTES,
                subdir=False,
                mode=0o600,
                max_readers=_MAX_READERS,
                max_dbs=len(_TABLES),
            )
            self.tables = {name: self.environment.open_db(name.encode()) for name in _TABLES}
            stored_format = self.header().format
        except lmdb.Error as error:
            raise Corrupt(
                f"cannot open the metadata in {file} ({error}); if it is damaged, use `cluster restore`"
            ) from None
        if stored_format > FORMAT:
            self.close()
            raise Incompatible(
                f"{file} has format {stored_format}, and this Rackwise reads up to {FORMAT}; upgrade Rackwise"
            )
        sync_folder(file.parent)
        sync_folder(file.parent.parent)

    def read(self) -> "Transaction":
        """One point in time. While it is open the file cannot reuse pages, so keep it short."""
        return Transaction(self, self.environment.begin())

    def write(self) -> "Transaction":
        """Is committed and synced when its `with` block ends without an exception."""
        return Transaction(self, self.environment.begin(write=True))

    def header(self) -> Header:
        with self.read() as view:
            return view.header

    def replace_with(self, other: "Store") -> None:
        """Take over another store's content, in one transaction."""
        with other.environment.begin() as source, self.environment.begin(write=True) as target:
            for name, table in self.tables.items():
                target.drop(table, delete=False)
                target.cursor(table).putmulti(source.cursor(other.tables[name]).iternext(), append=True)

    def close(self) -> None:
        self.environment.close()


class Transaction:
    def __init__(self, store: Store, raw: "lmdb.Transaction[bytes]") -> None:
        self._store = store
        self._raw = raw
        self._tables = store.tables
        self._header: Header | None = None

    def __enter__(self) -> "Transaction":
        return self

    def __exit__(self, kind: object, *_: object) -> None:
        if kind is None:
            self._raw.commit()
        else:
            self._raw.abort()

    def nested(self) -> "Transaction":
        """A part of this transaction that an exception undoes."""
        self._header = None
        return Transaction(self._store, self._store.environment.begin(parent=self._raw, write=True))

    @property
    def header(self) -> Header:
        if self._header is None:
            self._header = Header.FromString(self.get("header", _HEADER_KEY) or b"")
        return self._header

    def save_header(self) -> None:
        self.put("header", _HEADER_KEY, self.header.SerializeToString())

    def next_number(self) -> int:
        header = self.header
        header.next_number += 1
        return header.next_number - 1

    def get(self, table: str, key: bytes) -> bytes | None:
        return self._raw.get(key, None, self._tables[table])

    def put(self, table: str, key: bytes, value: bytes) -> None:
        self._raw.put(key, value, db=self._tables[table])

    def delete(self, table: str, key: bytes) -> bool:
        return self._raw.delete(key, db=self._tables[table])

    def count(self, table: str) -> int:
        return self._raw.stat(self._tables[table])["entries"]

    def scan(self, table: str, prefix: bytes = b"", start: bytes = b"") -> Iterator[tuple[bytes, bytes]]:
        """The rows whose keys begin with `prefix`, from the key `start` on. Delete none of them meanwhile."""
        cursor = self._raw.cursor(self._tables[table])
        first = max(prefix, start)
        if cursor.set_range(first) if first else cursor.first():
            for key, value in cursor.iternext():
                if not key.startswith(prefix):
                    return
                yield key, value
