"""The door to every reader."""

from collections.abc import Iterable, Iterator, Sequence
from importlib import import_module
from typing import Any, Protocol, cast

from dfs.units import MIB
from mapred.formats.compression import compression_of
from mapred.formats.encoding import is_splittable
from mapred.formats.errors import Place
from mapred.formats.source import Piece, Source
from mapred.proto import formats_pb2 as pb

DEFAULT_BATCH_BYTES = MIB

_MODULES = {
    pb.TEXT: "text",
    pb.CSV: "csv.reader",
    pb.JSONL: "jsonl",
    pb.PARQUET: "parquet",
    pb.FIXED: "fixed",
}


class Batch(Protocol):
    """Consecutive records. Each form is made when it is asked for, and may raise BadInput."""

    def __len__(self) -> int: ...

    def arrow(self) -> Any:
        """A string array for text; a binary one for bytes, raw and fixed; else a record batch."""

    def objects(self) -> list[Any]:
        """A str or bytes for each line, a dict for each row, the parsed value for each line of JSON."""

    def files(self) -> list[tuple[str, int]]:
        """The files that the records come from, in order, and how many come from each."""

    def place(self, index: int) -> Place:
        """Where a record is, for a message. It costs a pass over the batch."""


def can_split(spec: pb.InputSpec, path: str) -> bool:
    """Whether several tasks can share the file. If not, the piece that starts at 0 gets every record."""
    return spec.format == pb.PARQUET or (compression_of(path) is None and is_splittable(spec.encoding))


def probe(spec: pb.InputSpec, sources: Sequence[Source]) -> pb.InputSpec:
    """The spec with all that must be the same for the whole job settled, from samples of a few files.

    The client calls it once, with the files in input order. It reads nothing for text and fixed.
    """
    if spec.format in (pb.TEXT, pb.FIXED):
        return spec
    module = "csv.probe" if spec.format == pb.CSV else _MODULES[spec.format]
    return cast(pb.InputSpec, import_module(f"mapred.formats.{module}").probe(spec, sources))


def read(
    spec: pb.InputSpec, source: Source, start: int, end: int, batch_bytes: int = DEFAULT_BATCH_BYTES
) -> Iterator[Batch]:
    """The records that belong to a range of one file, in batches of about `batch_bytes`."""
    return read_pieces(spec, [Piece(source, start, end)], batch_bytes)


def read_pieces(
    spec: pb.InputSpec, pieces: Iterable[Piece], batch_bytes: int = DEFAULT_BATCH_BYTES
) -> Iterator[Batch]:
    """The same for many pieces, taken one at a time. Small files share a batch, so each costs little."""
    reader = import_module(f"mapred.formats.{_MODULES[spec.format]}")
    return cast(Iterator[Batch], reader.read_batches(spec, pieces, batch_bytes))
