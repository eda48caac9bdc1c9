"""Faults in the data itself, which no retry can mend, and how to say where they are."""

from dataclasses import dataclass

from dfs.errors import RackwiseError

EXCERPT_CHARACTERS = 80


class BadInput(RackwiseError):
    """A file cannot be read as the job's format, or could be read in more than one way."""


class BadOutput(RackwiseError):
    """What the job yielded cannot be written in its output format."""


@dataclass(frozen=True, slots=True)
class Place:
    """Where a record starts. In a compressed file, offsets count the uncompressed bytes."""

    path: str
    offset: int
    # Known only near the top of a file: a split cannot count the lines before it.
    line: int | None = None
    # Parquet: `offset` lies in the row group, and this is the row's number in the file, from 1.
    row: int | None = None

    def __str__(self) -> str:
        if self.row is not None:
            return f"{self.path}, row {self.row}"
        if self.line is not None:
            return f"{self.path}, line {self.line} (byte {self.offset})"
        return f"{self.path}, byte {self.offset}"


def excerpt(value: object) -> str:
    """A short, printable form of a record or a cell."""
    if isinstance(value, bytes):
        value = value[: 4 * EXCERPT_CHARACTERS].decode(errors="replace")
    shown = repr(value[: EXCERPT_CHARACTERS + 1] if isinstance(value, str) else value)
    return shown if len(shown) <= EXCERPT_CHARACTERS else shown[:EXCERPT_CHARACTERS] + "…"


def input_option(name: str, value: object) -> str:
    return f"-D rackwise.input.{name}={value}"


def output_option(name: str, value: object) -> str:
    return f"-D rackwise.output.{name}={value}"
