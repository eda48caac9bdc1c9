"""Settles a job's CSV dialect, columns and types from samples of its files, before any task runs."""

from bisect import bisect_right
from collections.abc import Sequence
from itertools import accumulate

import pyarrow as pa

from dfs.errors import InvalidRequest
from mapred.formats.csv.head import Head, Table, UnclearHeader, matches
from mapred.formats.csv.inference import Sample, infer_types
from mapred.formats.csv.layout import column_names, find_names
from mapred.formats.csv.numbers import is_missing, looks_numeric
from mapred.formats.errors import BadInput, Place, input_option
from mapred.formats.sampling import sample_batches
from mapred.formats.source import Source
from mapred.proto import formats_pb2 as pb

_MOST_UNCLEAR_FILES = 16


def probe(given: pb.InputSpec, sources: Sequence[Source]) -> pb.InputSpec:
    spec = pb.InputSpec()
    spec.CopyFrom(given)
    dialect = spec.csv
    _check_pattern(dialect.skip_pattern)
    if dialect.names and not dialect.HasField("header"):
        dialect.header = False
    path, table = _first_table(spec, sources)
    dialect.delimiter_inferred = not dialect.delimiter
    dialect.header_inferred = not dialect.HasField("header")
    if table is None:
        dialect.delimiter = dialect.delimiter or ","
        return spec
    dialect.delimiter, dialect.header = table.delimiter, table.has_header
    dialect.names[:] = _names(dialect, table, path)
    spec.columns[:] = [_name_at(name, dialect.names) for name in spec.columns]
    _check_known([*spec.columns], dialect.names, path)
    dialect.columns.extend(pb.Column(name=name) for name in spec.columns or _used_names(dialect.names, table))
    _respell_types(dialect, path)
    infer_types(_sample(spec, sources), dialect, _quoted_columns(dialect, table))
    return spec


def _name_at(wanted: str, names: Sequence[str]) -> str:
    """`#1` is the first column, whatever its name."""
    positions = {f"#{number}": name for number, name in enumerate(names, 1)}
    return wanted if wanted in names else positions.get(wanted, wanted)


def _check_pattern(pattern: str) -> None:
    try:
        matches(pattern, b"")
    except pa.ArrowInvalid as error:
        raise InvalidRequest(f"rackwise.input.skip_pattern={pattern}: {error}") from None


def _first_table(spec: pb.InputSpec, sources: Sequence[Source]) -> tuple[str, Table | None]:
    doubts: list[UnclearHeader] = []
    for source in sources:
        try:
            table = Head(spec, source).table()
        except UnclearHeader as doubt:
            # It may be a header alone, whose names a later file confirms.
            doubts.append(doubt)
            if len(doubts) == _MOST_UNCLEAR_FILES:
                break
        else:
            if table and (table.has_header or not doubts):
                return source.path, table
            if table:
                break
    if doubts:
        raise doubts[0]
    return "", None


def _names(dialect: pb.CsvDialect, table: Table, path: str) -> list[str]:
    cells = table.rows[0].cells
    if not dialect.names:
        return column_names(cells if table.has_header else [""] * len(cells))
    if table.has_header:
        raise InvalidRequest(
            "rackwise.input.names is for files with no header. To replace one, add "
            f"{input_option('skip_rows', 1)} and do not say that there is a header."
        )
    if len(dialect.names) != len(cells):
        raise BadInput(f"{path} has {len(cells)} columns, and rackwise.input.names has {len(dialect.names)}")
    return list(dialect.names)


def _used_names(names: Sequence[str], table: Table) -> Sequence[str]:
    """Without the empty columns that a delimiter at the end of every row makes."""
    used = (i for row in table.rows for i, cell in enumerate(row.cells) if cell.strip())
    return names[: max(used, default=0) + 1] if table.has_header else names


def _check_known(wanted: Sequence[str], names: Sequence[str], path: str) -> None:
    for name, index in zip(wanted, find_names(wanted, names), strict=True):
        if index is None:
            raise BadInput(f"{path} has no column {name!r}; it has {', '.join(names)}")


def _respell_types(dialect: pb.CsvDialect, path: str) -> None:
    """Files the user's types under the names that the job's columns have."""
    stated = [name for name in dialect.types if name != "*"]
    _check_known(stated, dialect.names, path)
    names = [column.name for column in dialect.columns]
    for name, index in zip(stated, find_names(stated, names), strict=True):
        if index is not None:
            dialect.types[names[index]] = dialect.types[name]


def _quoted_columns(dialect: pb.CsvDialect, table: Table) -> set[str]:
    """Columns whose every cell is in quotes. That marks them as text, unless the file quotes everything."""
    rows = [row for row in table.rows if len(row.cells) == len(dialect.names)]
    if all(quoted or not cell for row in rows for cell, quoted in zip(row.cells, row.quoted, strict=True)):
        return set()
    names = [column.name for column in dialect.columns]
    records = rows[table.has_header :]
    # A file with bare text quotes only where it must, as around "1,234". Ours quotes all text.
    quotes_by_need = any(
        not (quoted or looks_numeric(cell) or is_missing(cell) or cell in ("true", "false"))
        for row in records
        for cell, quoted in zip(row.cells, row.quoted, strict=True)
    )
    marked = set()
    for name, index in zip(names, find_names(names, dialect.names), strict=True):
        assert index is not None
        filled = [row for row in records if row.cells[index] or row.quoted[index]]
        are_needed = quotes_by_need and all(dialect.delimiter in row.cells[index] for row in filled)
        if filled and all(row.quoted[index] for row in filled) and not are_needed:
            marked.add(name)
    return marked


def _sample(spec: pb.InputSpec, sources: Sequence[Source]) -> Sample:
    batches, last_batches = sample_batches(spec, sources)
    starts = [0, *accumulate(map(len, batches))]

    def place(index: int) -> Place:
        which = bisect_right(starts, index) - 1
        return batches[which].place(index - starts[which])

    schema = pa.schema([(column.name, pa.string()) for column in spec.csv.columns])
    rows = pa.Table.from_batches([batch.arrow() for batch in batches], schema)
    return Sample(rows, place, [starts[which + 1] - 1 for which in last_batches])
