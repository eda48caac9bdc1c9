"""Hands a native job's pairs to the writer of its output format."""

import pickle
from collections import defaultdict
from typing import Any

import pyarrow as pa

from dfs.units import KIB
from mapred import formats
from mapred.task.columns import BOXED, PICKLE, is_list, is_tuple, to_python
from mapred.task.context import Task
from mapred.task.program import Pairs

_NAMED_BUFFER_BYTES = 256 * KIB


def write_pairs(writer: formats.Writer, pairs: Pairs) -> None:
    keys = None if pairs.keys.type == pa.null() else _writable(pairs.keys)
    writer.write(keys, _writable(pairs.values))


def _writable(column: pa.Array) -> formats.Column:
    return to_python(column) if _is_opaque(column.type) else column


def _is_opaque(kind: pa.DataType) -> bool:
    return bool(
        kind == BOXED or is_list(kind) or (is_tuple(kind) and any(_is_opaque(field.type) for field in kind))
    )


class NamedOutputs:
    """Gathers what `Job.write` is given into batches."""

    def __init__(self, task: Task) -> None:
        self._task = task
        self._waiting: defaultdict[str, list[bytes]] = defaultdict(list)
        self._waiting_bytes = 0

    def write(self, output: str, key: Any, value: Any) -> None:
        if output not in self._waiting:
            self._task.check_output_name(output)
        pair = PICKLE.box((key, value))  # the job may change them afterwards
        self._waiting[output].append(pair)
        self._waiting_bytes += len(pair)
        if self._waiting_bytes > _NAMED_BUFFER_BYTES:
            with self._task.guard():
                self.flush()

    def flush(self) -> None:
        for output, pairs in self._waiting.items():
            keys, values = map(list, zip(*map(pickle.loads, pairs), strict=True))
            self._task.output(output).write(keys if any(key is not None for key in keys) else None, values)
        self._waiting.clear()
        self._waiting_bytes = 0
