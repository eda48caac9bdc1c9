"""Makes the Parquet parts of a folder one dataset.

Each task takes its part's types from its own records, so one part may have no columns, only whole numbers or
only None. Readers take the first part's schema for all, and would fail or silently drop columns. Once every
part is written, those that differ from the types that hold them all are written again.
"""

import posixpath
from collections import defaultdict
from collections.abc import Callable, Iterable
from contextlib import AbstractContextManager
from typing import Any

import pyarrow as pa
import pyarrow.parquet as pq

from mapred.formats.parquet import NOT_CONVERTIBLE, ParquetWriter, not_one_type
from mapred.formats.source import Source, SourceFile
from mapred.formats.writing import Sink
from mapred.proto import formats_pb2 as pb

Replace = Callable[[Source], AbstractContextManager[Sink]]
"""Opens a part's replacement, which takes its place only when it is whole."""


def unify_parts(spec: pb.OutputSpec, parts: Iterable[Source], replace: Replace) -> None:
    """A part's `path` is its name in the output. Safe to repeat."""
    folders: defaultdict[str, list[tuple[Source, Any]]] = defaultdict(list)
    for part in parts:
        if part.path.endswith(".parquet"):
            folders[posixpath.dirname(part.path)].append((part, schema_of(part)))
    for described in folders.values():
        whole = common_schema([schema for _, schema in described])
        for part, schema in described:
            if schema != whole:
                with replace(part) as sink:
                    copy_part(spec, part, whole, sink)


def schema_of(part: Source) -> Any:
    return _open(part).schema_arrow


def parse_schema(serialized: bytes) -> Any:
    return pa.ipc.read_schema(pa.py_buffer(serialized))


def common_schema(schemas: list[Any]) -> Any:
    try:
        return pa.unify_schemas(schemas, promote_options="permissive")
    except NOT_CONVERTIBLE as error:
        raise not_one_type("From part to part, a column", error) from None


def copy_part(spec: pb.OutputSpec, part: Source, schema: Any, sink: Sink) -> None:
    opened, writer = _open(part), ParquetWriter(spec, sink)
    writer.start(schema)
    for index in range(opened.num_row_groups):
        writer.write_group(opened.read_row_group(index, use_threads=False))
    writer.close()


def _open(part: Source) -> Any:
    return pq.ParquetFile(SourceFile(part), pre_buffer=False)
