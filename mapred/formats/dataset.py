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
            folders[posixpath.dirname(part.path)].append((part, _open(part).schema_arrow))
    for described in folders.values():
        try:
            whole = pa.unify_schemas([schema for _, schema in described], promote_options="permissive")
        except NOT_CONVERTIBLE as error:
            raise not_one_type("From part to part, a column", error) from None
        for part, schema in described:
            if schema != whole:
                with replace(part) as sink:
                    _copy(_open(part), whole, ParquetWriter(spec, sink))


def _open(part: Source) -> Any:
    return pq.ParquetFile(SourceFile(part), pre_buffer=False)


def _copy(part: Any, schema: Any, writer: ParquetWriter) -> None:
    writer.start(schema)
    for index in range(part.num_row_groups):
        writer.write_group(part.read_row_group(index, use_threads=False))
    writer.close()
