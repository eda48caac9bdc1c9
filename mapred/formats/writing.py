"""The door to every writer, and what they share."""

import io
from abc import ABC, abstractmethod
from importlib import import_module
from typing import Any, Protocol, cast

from mapred.formats.compression import SUFFIXES, compressor
from mapred.formats.errors import BadOutput
from mapred.proto import formats_pb2 as pb

# A list of Python objects, or a pyarrow array, chunked array, record batch or table.
type Column = Any

_WRITERS = {
    pb.TEXT: ("text", "TextWriter"),
    pb.CSV: ("csv.writer", "CsvWriter"),
    pb.JSONL: ("jsonl", "JsonLinesWriter"),
    pb.PARQUET: ("parquet", "ParquetWriter"),
    pb.FIXED: ("fixed", "FixedWriter"),
}


class Sink(Protocol):
    def write(self, data: bytes | memoryview, /) -> object:
        """Takes all of `data`, which does not change afterwards."""


class _SinkFile(io.RawIOBase):
    """A sink as the file object that libraries want. Closing it leaves the sink open."""

    def __init__(self, sink: Sink) -> None:
        self._sink: Sink | None = sink
        self._written_bytes = 0

    def writable(self) -> bool:
        return True

    def write(self, data: Any) -> int:
        if self._sink is not None:
            # Libraries reuse their buffers.
            self._sink.write(bytes(data))
        self._written_bytes += len(data)
        return len(data)

    def tell(self) -> int:
        return self._written_bytes

    def abandon(self) -> None:
        self._sink = None


class Writer(ABC):
    """Writes one part file. The sink's owner closes the sink, after `close` here."""

    schema = b""
    """Once it is closed, what must be the same in every part of a folder."""

    def __init__(self, spec: pb.OutputSpec, sink: Sink) -> None:
        self._spec = spec
        self._file = _SinkFile(sink)
        compressed = spec.compression and spec.format != pb.PARQUET
        self._compressor = compressor(spec.compression)(self._file) if compressed else None
        self._sink: Sink = self._compressor or sink

    def __del__(self) -> None:
        # A library that was never closed writes its trailer when it is collected; a failed part gets none.
        self._file.abandon()

    def write(self, keys: Column | None, values: Column | None) -> None:
        """Writes a record for each row. Pass None for a column that the records do not have."""
        lengths = {len(column) for column in (keys, values) if column is not None}
        if len(lengths) > 1:
            raise BadOutput(f"The columns of keys and values differ in length: {sorted(lengths)}")
        if any(lengths):
            self._write(keys, values)

    def write_bytes(self, data: bytes | memoryview) -> None:
        """Writes whole records that are already in the file's format, such as a command's lines."""
        self._sink.write(data)

    def close(self) -> None:
        if self._compressor is not None:
            self._compressor.close()

    @abstractmethod
    def _write(self, keys: Column | None, values: Column | None) -> None: ...


def open_writer(spec: pb.OutputSpec, sink: Sink) -> Writer:
    module, name = _WRITERS[spec.format]
    return cast(Writer, getattr(import_module(f"mapred.formats.{module}"), name)(spec, sink))


def part_suffix(spec: pb.OutputSpec) -> str:
    """What follows `part-00000` in a name, so that readers know how to open the file."""
    return ".parquet" if spec.format == pb.PARQUET else SUFFIXES.get(spec.compression, "")
