"""Records with named columns, as CSV and Parquet hold them."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import pyarrow as pa

from mapred.formats.cells import as_array, is_tuple
from mapred.formats.errors import BadInput, BadOutput, Place, input_option, output_option
from mapred.formats.writing import Column
from mapred.proto import formats_pb2 as pb

_WAY_OUT = "Yield records of one shape, or pass --output-format jsonl."


@dataclass(frozen=True, slots=True)
class RowBatch:
    _rows: Any
    _place: Callable[[int], Place]
    _files: Callable[[], list[tuple[str, int]]] | None = None
    """For rows that may come from several files."""

    def __len__(self) -> int:
        return len(self._rows)

    def arrow(self) -> Any:
        return self._rows

    def objects(self) -> list[Any]:
        try:
            return list(self._rows.to_pylist())
        except (ValueError, OverflowError) as error:  # Parquet holds dates and bytes that Python does not.
            raise BadInput(
                f"{self.place(0)}: a value here or in the next {len(self) - 1:,} rows has no form in Python: "
                f"{error}. Leave its column out with {input_option('columns', 'NAME,NAME')}, "
                "or use a batch_mapper."
            ) from None

    def place(self, index: int) -> Place:
        return self._place(index)

    def files(self) -> list[tuple[str, int]]:
        return self._files() if self._files else [(self._place(0).path, len(self))]


class ColumnNamer:
    """Spreads keys and values over named columns, which are the same for every record of a part.

    A dict gives a column for each of its names, and a tuple one for each field. A key of None gives none.
    """

    def __init__(self, spec: pb.OutputSpec) -> None:
        self._stated = list(spec.columns)
        self._names: list[str] | None = None

    def columns(self, keys: Column | None, values: Column | None) -> dict[str, Column]:
        found = {} if keys is None or (values is not None and _is_all_none(keys)) else _spread("key", keys)
        for name, column in ({} if values is None else _spread("value", values)).items():
            found[f"value_{name}" if name in found else name] = column
        if self._names is None:
            self._names = self._first_names(list(found))
        unknown = [name for name in found if name not in self._names and not _is_all_none(found[name])]
        if unknown:
            raise BadOutput(
                f"A record has the column {unknown[0]!r}, and the part's columns are "
                f"{', '.join(self._names)}. {_WAY_OUT} For dicts, {output_option('columns', 'NAME,NAME')} "
                "can list every name."
            )
        labels = self._stated or self._names
        rows = max(len(column) for column in (keys, values) if column is not None)
        return {
            label: found.get(name, [None] * rows) for label, name in zip(labels, self._names, strict=True)
        }

    def _first_names(self, found: list[str]) -> list[str]:
        if not found:
            raise BadOutput(f"A record has no columns. {_WAY_OUT}")
        if set(found) <= set(self._stated):
            return self._stated
        if self._stated and len(self._stated) != len(found):
            raise BadOutput(
                f"rackwise.output.columns has {len(self._stated)} names, "
                f"and the records have {len(found)} columns: {', '.join(found)}"
            )
        return found


def _is_all_none(column: Column) -> bool:
    if isinstance(column, list):
        return all(cell is None for cell in column)
    return bool(as_array(column).null_count == len(column))


def _spread(name: str, column: Column) -> dict[str, Column]:
    if not isinstance(column, list):
        array = as_array(column)
        if pa.types.is_struct(array.type):
            names = [f"{name}_{field}" if is_tuple(array.type) else field for field in array.type.names]
            return dict(zip(names, array.flatten(), strict=True))
        return {name: array}
    kinds = set(map(type, column)) - {type(None)}
    if kinds and all(issubclass(kind, dict) for kind in kinds):
        fields = dict.fromkeys(field for cell in column if cell for field in cell)
        return {str(field): [cell.get(field) if cell else None for cell in column] for field in fields}
    if kinds and all(issubclass(kind, tuple) for kind in kinds):
        widths = {len(cell) for cell in column if cell is not None}
        if len(widths) > 1:
            raise BadOutput(
                f"The {name}s are tuples of {min(widths)} and of {max(widths)} fields. {_WAY_OUT}"
            )
        return {f"{name}_{i}": [cell and cell[i] for cell in column] for i in range(widths.pop())}
    if any(issubclass(kind, dict | tuple) for kind in kinds):
        raise BadOutput(f"Some {name}s have fields and some do not. {_WAY_OUT}")
    return {name: column}
