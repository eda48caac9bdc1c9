"""Records as CSV rows.

Text is always in quotes, and numbers and plain names are not. That tells the reader to keep "7" as text.
"""

import re
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc

from mapred.formats.cells import as_array, as_text, concatenated, join_lines, literal
from mapred.formats.rows import ColumnNamer
from mapred.formats.writing import Column, Sink, Writer
from mapred.proto import formats_pb2 as pb


class CsvWriter(Writer):
    def __init__(self, spec: pb.OutputSpec, sink: Sink) -> None:
        super().__init__(spec, sink)
        self._delimiter = (spec.delimiter or ",").encode()
        self._namer = ColumnNamer(spec)
        self._needs_header = not spec.omit_header

    def _write(self, keys: Column | None, values: Column | None) -> None:
        columns = self._namer.columns(keys, values)
        if self._needs_header:
            self.write_bytes(self._delimiter.join(map(self._name, columns)) + b"\n")
            self._needs_header = False
        cells = [self._cells(column) for column in columns.values()]
        lines = join_lines([column.fill_null(b"") for column in cells], self._delimiter)
        if all(column.null_count for column in cells):
            # A row of bare delimiters would be taken for a blank one.
            blank = self._delimiter * (len(cells) - 1) + b"\n"
            lines = pc.if_else(pc.equal(lines, literal(blank)), literal(b'""' + blank), lines)
        self.write_bytes(concatenated(lines))

    def _name(self, name: str) -> bytes:
        is_plain = re.fullmatch(r"\w([\w .()/%-]*[\w)%])?", name) and self._delimiter.decode() not in name
        return (name if is_plain else '"' + name.replace('"', '""') + '"').encode()

    def _cells(self, column: Column) -> Any:
        if isinstance(column, list):
            is_number = set(map(type, column)) <= {int, float, bool, type(None)}
        else:
            kind = as_array(column).type
            is_number = pa.types.is_integer(kind) or pa.types.is_floating(kind) or pa.types.is_boolean(kind)
        text = as_text(column)
        if is_number and self._delimiter not in b".-+":
            return text
        quote = literal(b'"')
        quoted = pc.binary_join_element_wise(
            quote, pc.replace_substring(text, b'"', b'""'), quote, literal(b"")
        )
        if isinstance(column, list) and not is_number and any(type(cell) in (int, float) for cell in column):
            return pc.if_else(pa.array([type(cell) in (int, float) for cell in column]), text, quoted)
        return quoted
