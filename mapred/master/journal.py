"""A job's journal: one append file, from which a new leader picks the job up (J7).

Entries are written in order and in the background. Every prefix of them is a state that the job was once in,
and attempts write under names of their own, so losing the tail only repeats some work. Just two moments wait
for the disk: accepting the job, and publishing it.

An entry is cut into fragments that each fit in one record, and carries its number. A reader takes an entry
only if it is whole and is the next one. So a leader may die in mid-entry, and an append whose outcome is
unknown can be sent again.
"""

import struct
import threading
from collections.abc import Iterator

from google.protobuf.message import DecodeError

from dfs.client import Appender
from dfs.errors import Corrupt, Incompatible, RackwiseError
from dfs.units import MIB
from mapred.master.storage import Storage
from mapred.proto.jobs_pb2 import JournalEntry

FORMAT_VERSION = 1
# The format version, the entry's number and length, and the fragment's offset in it and length.
_FRAGMENT = struct.Struct("<BIIII")
_FRAGMENT_BYTES = MIB
# Thousands of small tasks then share a few syncs.
_GATHER_S = 0.1


def encode(number: int, entry: bytes) -> Iterator[bytes]:
    for offset in range(0, len(entry), _FRAGMENT_BYTES):
        part = entry[offset : offset + _FRAGMENT_BYTES]
        yield _FRAGMENT.pack(FORMAT_VERSION, number, len(entry), offset, len(part)) + part


def decode(data: bytes) -> list[bytes]:
    entries: list[bytes] = []
    entry = bytearray()
    position = 0
    while position < len(data):
        if data[position] > FORMAT_VERSION:
            raise Incompatible(
                f"the job's journal has format {data[position]}, and this master knows only {FORMAT_VERSION}"
            )
        header = data[position : position + _FRAGMENT.size].ljust(_FRAGMENT.size, b"\0")
        version, number, entry_bytes, offset, length = _FRAGMENT.unpack(header)
        position += _FRAGMENT.size + length
        if not version or position > len(data) or offset + length > entry_bytes:
            raise Corrupt("the job's journal is damaged: a fragment is cut short, or is not one")
        if number == len(entries) and offset in (0, len(entry)):
            entry[offset:] = data[position - length : position]
            if len(entry) == entry_bytes:
                entries.append(bytes(entry))
                entry.clear()
    return entries


class Journal:
    def __init__(self, storage: Storage, path: str) -> None:
        self._storage = storage
        self._path = path
        self._appender: Appender | None = None
        self._changed = threading.Condition()
        self._writing = threading.Lock()
        self._unwritten: list[JournalEntry] = []
        self._written = 0
        self._closed = False

    def recover(self) -> list[JournalEntry]:
        self._storage.seal(self._path)
        entries = decode(self._storage.client.open(self._path).read())
        self._written = len(entries)
        try:
            return [JournalEntry.FromString(entry) for entry in entries]
        except DecodeError:
            raise Corrupt(f"the job's journal, {self._path}, holds something that is no entry") from None

    def add(self, entry: JournalEntry) -> None:
        with self._changed:
            self._unwritten.append(entry)
            if len(self._unwritten) == 1:
                self._changed.notify()

    def flush(self) -> None:
        """Returns once all that was added is durable. After a failure it may be called again."""
        with self._writing:
            with self._changed:
                entries = [] if self._closed else list(self._unwritten)
            if not entries:
                return
            appender, self._appender = self._appender, None
            appender = appender or self._storage.client.appender(self._path, lease=self._storage.lease)
            appender.append_many(
                fragment
                for number, entry in enumerate(entries, self._written)
                for fragment in encode(number, entry.SerializeToString())
            )
            self._appender = appender
            self._written += len(entries)
            with self._changed:
                del self._unwritten[: len(entries)]

    def start_writing(self) -> None:
        threading.Thread(target=self._write_behind, name="journal", daemon=True).start()

    def close(self) -> None:
        with self._changed:
            self._closed = True
            self._changed.notify()

    def _write_behind(self) -> None:
        while True:
            with self._changed:
                self._changed.wait_for(lambda: self._unwritten or self._closed)
                if self._changed.wait_for(lambda: self._closed, _GATHER_S):
                    return
            try:
                self._storage.persistently(self.flush, lambda: not self._closed)
            except RackwiseError, OSError:
                return  # The flush before publishing tries again, and tells the user.
