"""The LMDB file and its tables (docs/formats.md).

LMDB has no checksums, and a changed byte in an extent would give readers another file's data. So each message
ends in a field that holds the CRC-32 of its key and of the rest. It is added and taken off here.
"""

import contextlib
import subprocess
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import BinaryIO
from zlib import crc32

import lmdb
from google.protobuf.message import DecodeError

from dfs.documents import sync_folder
from dfs.errors import Corrupt, Incompatible
from dfs.proto.store_pb2 import Header

FORMAT = 2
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
_WITHOUT_MESSAGES = {"trash_paths", "open_chunks", "tombstones", "tombstone_ages", "held_chunks"}
_HEADER_KEY = b"header"
# Field 2047, of 7 bytes: three of these, then the checksum.
_CHECK_FIELD = b"\xfa\x7f\x07\xc3\x9d\xe1"


class StoreDamaged(Corrupt):
    """The fault is the file's, and not that of whatever was being done."""


def damaged(file: Path, cause: object) -> StoreDamaged:
    return StoreDamaged(
        f"cannot read the metadata in {file} ({cause}); "
        "if it is damaged, run `cluster down` and then `cluster restore`"
    )


def key_of(number: int) -> bytes:
    """Big-endian, so that keys sort as their numbers do."""
    return number.to_bytes(8)


def number_at_end(key: bytes) -> int:
    return int.from_bytes(key[-8:])


class Store:
    def __init__(self, file: Path, *, on_trial: bool = False) -> None:
        """A store `on_trial` is only read, and nobody else may write it."""
        self.file = file
        self.has_checksums = False
        try:
            self.environment = lmdb.Environment(
                str(file),
                map_size=_MAP_BYTES,
                subdir=False,
                mode=0o600,
                max_readers=_MAX_READERS,
                max_dbs=len(_TABLES),
                readonly=on_trial,
                lock=not on_trial,
            )
            if not on_trial:
                self._require_whole()
            self.tables = {
                name: self.environment.open_db(name.encode(), create=not on_trial) for name in _TABLES
            }
            header = self.header()
        except (lmdb.Error, DecodeError) as error:
            raise damaged(file, error) from None
        self.has_checksums = header.has_checksums
        if header.format > FORMAT:
            self.close()
            raise Incompatible(
                f"{file} has format {header.format}, and this Rackwise reads up to {FORMAT}; upgrade Rackwise"
            )
        if not on_trial:
            sync_folder(file.parent)
            sync_folder(file.parent.parent)

    def read(self) -> Transaction:
        """One point in time. While it is open the file cannot reuse pages, so keep it short."""
        return Transaction(self, self.environment.begin())

    def write(self) -> Transaction:
        """Is committed and synced when its `with` block ends without an exception."""
        return Transaction(self, self.environment.begin(write=True))

    def header(self) -> Header:
        with self.read() as view:
            return view.header

    def verify(self) -> None:
        """Read every row, and so check it."""
        with self.read() as view:
            for table in _TABLES:
                if sum(1 for _ in view.scan(table)) != view.count(table):
                    raise damaged(self.file, f"rows of `{table}` are missing")

    def replace_with(self, other: Store) -> None:
        """Take over another store's content, in one transaction."""
        with other.environment.begin() as source, self.environment.begin(write=True) as target:
            for name, table in self.tables.items():
                target.drop(table, delete=False)
                target.cursor(table).putmulti(source.cursor(other.tables[name]).iternext(), append=True)
            self.has_checksums = False  # Readers may see either content for a moment.
        self.has_checksums = other.has_checksums

    def close(self) -> None:
        self.environment.close()

    def _require_whole(self) -> None:
        """Reading past the file's end is a SIGBUS. A sound file may lack its last pages, if they are free."""
        pages = self.environment.info()["last_pgno"] + 1
        if self.file.stat().st_size < pages * self.environment.stat()["psize"]:
            with self.file.open("rb") as image:
                is_whole = passes_trial(image)
            if not is_whole:
                self.close()
                raise damaged(self.file, "it is cut short")


def passes_trial(image: BinaryIO) -> bool:
    """`verify` in a process of its own, which may crash, and takes no time from this one's threads."""
    trial = [sys.executable, "-P", "-m", __name__]
    return not subprocess.run(trial, stdin=image, stderr=subprocess.DEVNULL, check=False).returncode


class Transaction:
    def __init__(self, store: Store, raw: lmdb.Transaction[bytes]) -> None:
        self._store = store
        self._raw = raw
        self._tables = store.tables
        self._header: Header | None = None

    def __enter__(self) -> Transaction:
        return self

    def __exit__(self, kind: object, error: object, _: object) -> None:
        if kind is None:
            self._raw.commit()
            return
        self._raw.abort()
        if isinstance(error, lmdb.CorruptedError | lmdb.PageNotFoundError | DecodeError):
            raise damaged(self._store.file, error) from None

    def nested(self) -> Transaction:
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
        row = self._raw.get(key, None, self._tables[table])
        return None if row is None else self._checked(table, key, row)

    def put(self, table: str, key: bytes, value: bytes) -> None:
        if table not in _WITHOUT_MESSAGES:
            value += _CHECK_FIELD + crc32(value, crc32(key)).to_bytes(4)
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
                yield key, self._checked(table, key, value)

    def _checked(self, table: str, key: bytes, row: bytes) -> bytes:
        if row[-10:-4] != _CHECK_FIELD:
            if self._store.has_checksums and table not in _WITHOUT_MESSAGES:
                raise damaged(self._store.file, "a row lacks its checksum")
            return row
        value = row[:-10]
        if crc32(value, crc32(key)).to_bytes(4) != row[-4:]:
            raise damaged(self._store.file, "a row does not match its checksum")
        return value


if __name__ == "__main__":
    with contextlib.suppress(Incompatible):  # The caller refuses that by name.
        Store(Path("/dev/stdin"), on_trial=True).verify()
