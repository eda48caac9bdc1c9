"""Parquet. A range owns the row groups whose middle byte lies in it, and reads only the chosen columns."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from functools import partial
from typing import Any

import pyarrow as pa
import pyarrow.parquet as pq

from dfs.units import MIB
from mapred.formats.cells import as_array
from mapred.formats.csv.numbers import ARROW_TYPES
from mapred.formats.errors import BadInput, BadOutput, Place, input_option, output_option
from mapred.formats.kinds import require_one_kind
from mapred.formats.rows import ColumnNamer, RowBatch
from mapred.formats.source import Piece, Source, SourceFile
from mapred.formats.writing import Column, Sink, Writer
from mapred.proto import formats_pb2 as pb

# Several to a chunk, so that a split of the output is mostly on one node.
_ROW_GROUP_BYTES = 32 * MIB
_SAMPLED_ROWS = 256
_NOT_PARQUET = "is truncated, damaged or not Parquet at all"
NOT_CONVERTIBLE = (pa.ArrowException, OverflowError, UnicodeError, TypeError, RecursionError)


def _open(spec: pb.InputSpec, file: SourceFile, path: str) -> Any:
    try:
        opened = pq.ParquetFile(
            file,
            pre_buffer=False,
            buffer_size=MIB,
            page_checksum_verification=True,
            # Spark's and Hive's timestamps. In nanoseconds, a year before 1678 or after 2261 would wrap.
            coerce_int96_timestamp_unit="us",
        )
    except (OSError, pa.ArrowException) as error:
        raise file.blame(error, _NOT_PARQUET) from None
    names = opened.schema_arrow.names
    for name in spec.columns if opened.metadata.num_rows else ():
        if name not in names:
            raise BadInput(
                f"{path} has no column {name!r} (rackwise.input.columns); it has {', '.join(names)}"
            )
    counts = Counter(names)
    if twice := [name for name in spec.columns or names if counts[name] > 1]:
        raise BadInput(
            f"{path} has more than one column {twice[0]!r}; "
            f"choose others with {input_option('columns', 'NAME,NAME')}"
        )
    return opened


def probe(spec: pb.InputSpec, sources: Sequence[Source]) -> pb.InputSpec:
    """Parquet describes itself, so this only refuses a wrong format or column before the job starts."""
    if len(sources):
        _open(spec, SourceFile(sources[0]), sources[0].path)
    return spec


def read_batches(spec: pb.InputSpec, pieces: Iterable[Piece], batch_bytes: int) -> Iterator[RowBatch]:
    for source, start, end in pieces:
        file = SourceFile(source)
        opened = _open(spec, file, source.path)
        columns = list(spec.columns) or None
        rows_before = 0
        for index in range(opened.num_row_groups):
            group = opened.metadata.row_group(index)
            if group.num_rows and start <= (middle := _middle(group, source.size)) < end:
                batches = _read_group(opened, index, columns, batch_bytes)
                yield from _placed(batches, file, Place(source.path, middle, row=rows_before + 1))
            rows_before += group.num_rows


def _read_group(opened: Any, index: int, columns: list[str] | None, batch_bytes: int) -> Iterator[Any]:
    def batches(rows: int) -> Iterator[Any]:
        found = opened.iter_batches(rows, [index], columns, use_threads=False)
        # Arrow takes a name for a path, so "a.b" also brings a struct "a".
        return (batch.select(columns) if columns else batch for batch in found)

    group = opened.metadata.row_group(index)
    row_bytes = max(group.total_byte_size / group.num_rows, 8)
    if group.num_rows > _SAMPLED_ROWS and any(_may_expand(group.column(i)) for i in range(group.num_columns)):
        row_bytes = max(row_bytes, next(batches(_SAMPLED_ROWS)).nbytes / _SAMPLED_ROWS)
    yield from batches(max(1, int(batch_bytes / row_bytes)))


def _may_expand(chunk: Any) -> bool:
    """Parquet states sizes as encoded, and a long text that a dictionary holds once may be in every row."""
    return bool(chunk.physical_type == "BYTE_ARRAY" and chunk.has_dictionary_page)


def _middle(group: Any, size: int) -> int:
    first, last = group.column(0), group.column(group.num_columns - 1)
    return int(min((_start(first) + _start(last) + last.total_compressed_size) // 2, size - 1))


def _start(chunk: Any) -> int:
    return int(chunk.dictionary_page_offset or chunk.data_page_offset)


def _placed(batches: Iterable[Any], file: SourceFile, first: Place) -> Iterator[RowBatch]:
    assert first.row is not None
    row = first.row
    try:
        for rows in batches:
            yield RowBatch(rows, partial(_place, first, row))
            row += len(rows)
    except (OSError, pa.ArrowException) as error:
        raise file.blame(error, _NOT_PARQUET) from None


def _place(group: Place, first_row: int, index: int) -> Place:
    return Place(group.path, group.offset, row=first_row + index)


class ParquetWriter(Writer):
    """The records of the first row group fix the part's types, unless the job states them."""

    def __init__(self, spec: pb.OutputSpec, sink: Sink) -> None:
        super().__init__(spec, sink)
        self._namer = ColumnNamer(spec)
        self._pending: list[Any] = []
        self._pending_bytes = 0
        self._writer: Any = None

    def _write(self, keys: Column | None, values: Column | None) -> None:
        columns = self._namer.columns(keys, values)
        self._pending.append(pa.table({name: self._array(name, column) for name, column in columns.items()}))
        self._pending_bytes += self._pending[-1].nbytes
        if self._pending_bytes >= _ROW_GROUP_BYTES:
            self._flush()

    def close(self) -> None:
        if self._pending:
            self._flush()
        self.start(pa.schema([]))
        self._writer.close()
        self.schema = self._writer.schema.serialize().to_pybytes()

    def _array(self, name: str, column: Column) -> Any:
        stated = self._spec.types.get(name, self._spec.types.get("*"))
        try:
            if isinstance(column, list) and stated != pb.FLOAT:
                require_one_kind(column)
            array = pa.array(column) if isinstance(column, list) else as_array(column)
            return array if stated is None else array.cast(ARROW_TYPES[stated])
        except NOT_CONVERTIBLE as error:
            raise not_one_type(f"The column {name!r}", error) from None

    def _flush(self) -> None:
        try:
            table = pa.concat_tables(self._pending, promote_options="permissive")
        except NOT_CONVERTIBLE as error:
            raise not_one_type("A column", error) from None
        self.start(table.schema)
        self.write_group(table)
        self._pending, self._pending_bytes = [], 0

    def start(self, schema: Any) -> None:
        """Fixes the part's schema, unless it has one."""
        if self._writer is None:
            compression = self._spec.compression or "snappy"
            try:
                self._writer = pq.ParquetWriter(
                    self._file, schema, compression=compression, write_page_checksum=True
                )
            except pa.ArrowNotImplementedError as error:  # Such as a dict that is always empty.
                raise not_one_type("A column", error) from None

    def write_group(self, table: Any) -> None:
        schema = self._writer.schema
        try:
            # A cast alone would also turn "007" into 7.
            widened = pa.concat_tables([schema.empty_table(), table], promote_options="permissive")
            table = widened.cast(schema)
            for wide, narrow in zip(widened.columns, table.columns, strict=True):
                # A cast drops, without a word, the fields that a nested dict has gained.
                if wide.type != narrow.type and not narrow.cast(wide.type).equals(wide):
                    raise TypeError(f"it was {narrow.type} in the part's first rows, and is now {wide.type}")
        except NOT_CONVERTIBLE as error:
            raise not_one_type("A column", error) from None
        self._writer.write_table(table, row_group_size=len(table))


def not_one_type(subject: str, error: Exception) -> BadOutput:
    return BadOutput(
        f"{subject} does not have one type that Parquet can hold: {error}. Yield one type, "
        f"state it with {output_option('types', 'NAME:float')}, or pass --output-format jsonl."
    )
