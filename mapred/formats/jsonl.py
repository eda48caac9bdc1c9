"""JSON Lines: one value on each line that is not blank."""

import json
from collections.abc import Iterable, Iterator, Sequence
from functools import cached_property
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.json

from dfs.units import KIB
from mapred.formats.blocks import Joined, LineCutter, gather
from mapred.formats.cells import as_json, concatenated, join_lines, literal
from mapred.formats.errors import BadInput, Place, excerpt, input_option
from mapred.formats.kinds import require_one_kind
from mapred.formats.sampling import sample_batches
from mapred.formats.source import Piece, Source
from mapred.formats.writing import Column, Writer
from mapred.proto import formats_pb2 as pb

_MAX_SCHEMA_BYTES = 256 * KIB
_NOT_ONE_TYPE = (pa.ArrowException, OverflowError, TypeError, UnicodeError, RecursionError)
_WAY_OUT = (
    f"Choose fields of one type with {input_option('columns', 'NAME,NAME')}, or use a per-record mapper."
)


class JsonBatch:
    def __init__(self, lines: Joined, spec: pb.InputSpec) -> None:
        self._lines = lines
        self._spec = spec

    @cached_property
    def _records(self) -> list[str]:
        return list(filter(str.strip, self._lines.text().split("\n")))

    def __len__(self) -> int:
        return len(self._records)

    def place(self, index: int) -> Place:
        lines = self._lines.text().split("\n")
        return self._lines.line_place([number for number, line in enumerate(lines) if line.strip()][index])

    def files(self) -> list[tuple[str, int]]:
        text = self._lines.recode
        return self._lines.files(lambda data: sum(map(bool, map(str.strip, text(data).decode().split("\n")))))

    def objects(self) -> list[Any]:
        try:
            # One call for all the lines is several times faster than one for each.
            values: list[Any] = json.loads("[" + ",\n".join(self._records) + "]")
        except ValueError, RecursionError:
            values = []
        if len(values) != len(self):
            values = [self._parse(index) for index in range(len(self))]
        if names := list(self._spec.columns):
            self._check_objects(values)
            return [{name: value.get(name) for name in names} for value in values]
        return values

    def _parse(self, index: int) -> Any:
        try:
            return json.loads(self._records[index])
        except (ValueError, RecursionError) as error:
            reason = (
                "it is nested too deeply"
                if isinstance(error, RecursionError)
                else getattr(error, "msg", error)
            )
            raise BadInput(
                f"{self.place(index)}: {excerpt(self._records[index])} is not one JSON value: {reason}. JSON "
                "Lines has a whole value on each line; convert a JSON array with jq -c '.[]', or pass "
                "--input-format text."
            ) from None

    def _check_objects(self, values: list[Any]) -> None:
        for index, value in enumerate(values):
            if not isinstance(value, dict):
                raise BadInput(
                    f"{self.place(index)}: {excerpt(value)} is not a JSON object, so it has no columns. "
                    "Use a per-record mapper, without rackwise.input.columns."
                )

    def arrow(self) -> Any:
        if self._spec.json_schema_problem:
            raise BadInput(self._spec.json_schema_problem)
        schema = pa.ipc.read_schema(pa.py_buffer(self._spec.json_schema))
        rows = self._parse_in_arrow(schema)
        if rows is None or len(rows) != len(self):
            # Python has the last word: Arrow refuses NaN, allows two values on a line, and names no place.
            values = self.objects()
            self._check_objects(values)
            rows = pa.Table.from_batches(self._convert(values, 0, schema))
        return rows.combine_chunks().to_batches()[0]

    def _parse_in_arrow(self, schema: Any) -> Any:
        data = self._lines.utf8()
        unexpected = "ignore" if self._spec.columns else "error"
        try:
            return pyarrow.json.read_json(
                pa.BufferReader(data),
                pyarrow.json.ReadOptions(use_threads=False, block_size=len(data) + 1),
                pyarrow.json.ParseOptions(schema, unexpected_field_behavior=unexpected),
            )
        except pa.ArrowException:
            return None

    def _convert(self, values: list[Any], first_index: int, schema: Any) -> list[Any]:
        """Record batches for the values; if they do not fit, halves them to find the first that does not."""
        try:
            wider = _widened(schema, values)
            if wider == schema:
                require_one_kind(values)
                return [pa.RecordBatch.from_struct_array(pa.array(values, pa.struct(schema)))]
            reason = "it has " + ", ".join(
                f"{field.name}: {field.type}" for field in wider if field not in schema
            )
        except _NOT_ONE_TYPE as error:
            reason = str(error)
        if half := len(values) // 2:
            first = self._convert(values[:half], first_index, schema)
            return first + self._convert(values[half:], first_index + half, schema)
        raise BadInput(
            f"{self.place(first_index)}: this record does not fit the columns that a sample of the input "
            f"has ({reason}). {_WAY_OUT}"
        )


def _widened(schema: Any, values: list[Any]) -> Any:
    """The narrowest schema that holds both the schema's records and these."""
    kind = pa.infer_type(values)
    if not pa.types.is_struct(kind):
        raise TypeError(f"they are of type {kind}")
    wider = pa.unify_schemas([schema, pa.schema(kind.fields)], promote_options="permissive")
    # Names that are data, such as ids, would make a column for each record.
    if (serialized := wider.serialize()).size > _MAX_SCHEMA_BYTES:
        raise OverflowError("they have thousands of different field names")
    try:
        pa.ipc.read_schema(serialized)
    except OSError:  # Arrow writes schemas that are deeper than it reads.
        raise OverflowError("they are nested too deeply") from None
    return wider


def read_batches(spec: pb.InputSpec, pieces: Iterable[Piece], batch_bytes: int) -> Iterator[JsonBatch]:
    cutter = LineCutter(spec, batch_bytes)
    blocks = (block for piece in pieces for block in cutter.blocks(piece))
    return filter(
        len, (JsonBatch(Joined(group, spec.encoding), spec) for group in gather(blocks, batch_bytes))
    )


def probe(given: pb.InputSpec, sources: Sequence[Source]) -> pb.InputSpec:
    """Fixes the columns that a batch mapper gets. Records that have none are still fine one by one."""
    spec = pb.InputSpec()
    spec.CopyFrom(given)
    schema = pa.schema([])
    for batch in sample_batches(spec, sources)[0]:
        values = batch.objects()
        if len(values) == 1 and _is_whole_array(values[0], batch.place(0)):
            raise BadInput(
                f"{batch.place(0)}: the file is one JSON array, and JSON Lines has a record on each line. "
                "Convert it with jq -c '.[]', or pass --input-format text."
            )
        try:
            schema = _widened(schema, values)
        except _NOT_ONE_TYPE as error:
            spec.json_schema_problem = (
                f"{batch.place(0)}: the records from here on are not objects whose fields each have one type "
                f"({error}). {_WAY_OUT}"
            )
            break
    spec.json_schema = schema.serialize().to_pybytes()
    return spec


def _is_whole_array(value: Any, place: Place) -> bool:
    is_list_of_records = (
        isinstance(value, list) and len(value) > 1 and all(isinstance(item, dict) for item in value)
    )
    # A job's own output is known to be JSON Lines.
    return is_list_of_records and place.line == 1 and not place.path.rpartition("/")[2].startswith("part-")


class JsonLinesWriter(Writer):
    """Writes {"key": …, "value": …}, or the value alone where the key is None."""

    def _write(self, keys: Column | None, values: Column | None) -> None:
        lines = as_json(keys if values is None else values)
        if keys is not None and values is not None:
            key_cells = as_json(keys)
            pairs = pc.binary_join_element_wise(
                literal(b'{"key": '), key_cells, literal(b', "value": '), lines, literal(b"}"), literal(b"")
            )
            lines = pc.if_else(pc.equal(key_cells, literal(b"null")), lines, pairs)
        self.write_bytes(concatenated(join_lines([lines], b"")))
