"""How one CSV file holds the job's columns. Files may differ in title, delimiter and column order."""

from collections.abc import Sequence
from dataclasses import dataclass

from mapred.formats.blocks import Block
from mapred.formats.csv.head import Head, Table
from mapred.formats.csv.quotes import Syntax
from mapred.formats.errors import BadInput, excerpt, input_option
from mapred.formats.source import Source
from mapred.proto import formats_pb2 as pb


@dataclass(frozen=True, slots=True)
class Layout:
    """Records of the same layout can be parsed together, whichever files they come from."""

    syntax: Syntax
    width: int
    # For each of the job's columns, which cell of a row holds it.
    positions: tuple[int, ...]
    # Cells with no name that the job does not read, such as a delimiter at the end of each row makes.
    spare: tuple[int, ...]
    # The header as stored, without its line end.
    header: bytes


def column_names(cells: Sequence[str]) -> list[str]:
    """A header's names, trimmed and all different. A column with no name is f0, f1… by its position."""
    names: dict[str, None] = {}
    for index, cell in enumerate(cells):
        name = cell.strip() or f"f{index}"
        while name in names:
            name = f"{name}_{index}"
        names[name] = None
    return list(names)


def find_names(wanted: Sequence[str], names: Sequence[str]) -> list[int | None]:
    """Where each wanted name is: spelt the same if it can be, or else in another letter case."""
    exact = {name: index for index, name in enumerate(names)}
    taken = set(wanted)
    folded = {name.casefold(): index for name, index in exact.items() if name not in taken}
    return [exact.get(name, folded.get(name.casefold())) for name in wanted]


class LayoutFinder:
    def __init__(self, spec: pb.InputSpec) -> None:
        self._spec = spec
        self._wanted = [column.name for column in spec.csv.columns]
        # Files of one job mostly start alike: the bytes up to the last one's first record, and its layout.
        self._known: tuple[bytes, Layout] | None = None
        # Any one file may lack the header that the others have, as the pieces from `split` do.
        self._open_minded = pb.InputSpec()
        self._open_minded.CopyFrom(spec)
        if spec.csv.header and spec.csv.header_inferred:
            self._open_minded.csv.ClearField("header")

    def find(self, source: Source, top: Block | None) -> tuple[Layout, int] | None:
        """The layout and the offset of the first record; None if there are no rows.

        `top` is the file's first block, if the caller has it.
        """
        if top and self._known and top.data.startswith(self._known[0]):
            return self._known[1], top.offset + len(self._known[0])
        head = Head(self._open_minded, source)
        table = self._expected_table(head) or head.table()
        if table is None:
            return None
        layout = self._layout(head, table)
        start = head.block.offset + (table.rows[0].end if table.has_header else table.rows[0].start)
        if top and table.has_header and start - top.offset <= len(top.data):
            self._known = top.data[: start - top.offset], layout
        return layout, start

    def _expected_table(self, head: Head) -> Table | None:
        """The usual case, which needs no guess: the first row is what the probe saw."""
        dialect = self._spec.csv
        rows = head.rows(dialect.delimiter, 1)
        if not rows or dialect.skip_pattern:
            return None
        if dialect.header:
            expected = None not in find_names(self._wanted, column_names(rows[0].cells))
        else:
            expected = len(rows[0].cells) == len(dialect.names)
        return Table(dialect.delimiter, rows, dialect.header) if expected else None

    def _layout(self, head: Head, table: Table) -> Layout:
        first = table.rows[0]
        names = column_names(first.cells) if table.has_header else list(self._spec.csv.names)
        positions = [index for index in find_names(self._wanted, names) if index is not None]
        unread = sorted(set(range(len(names))) - set(positions)) if not self._spec.columns else []
        if len(positions) < len(self._wanted) or len(names) != len(first.cells):
            raise self._mismatch(head, table)
        if table.has_header and any(first.cells[index].strip() for index in unread):
            raise self._mismatch(head, table)
        header = head.block.data[first.start : first.end].rstrip(b"\r\n") if table.has_header else b""
        syntax = Syntax(table.delimiter.encode(), head.quote.encode(), first.spaced)
        return Layout(syntax, len(names), tuple(positions), tuple(unread), header)

    def _mismatch(self, head: Head, table: Table) -> BadInput:
        return head.complaint(
            table.rows[0],
            f"does not match the job's columns, {excerpt(', '.join(self._wanted))}. To read only columns "
            f"that every file has, pass {input_option('columns', 'NAME,NAME')}; if the files have no header, "
            f"{input_option('header', 'false')}.",
        )
