"""A native step as the engine runs it."""

import operator
from collections.abc import Iterable, Iterator, Sequence
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from xxhash import xxh3_64_intdigest

from dfs.errors import InvalidRequest
from mapred import job
from mapred.formats.errors import excerpt
from mapred.frontends.native import aggregate, travel
from mapred.frontends.native.batches import as_tuples, for_user, pairs_from
from mapred.frontends.native.definition import COMBINER_SETTING, Definition, descending, sources_of
from mapred.frontends.native.fresh import FreshClass
from mapred.frontends.native.keys import KEY_CODEC, decode_keys, encode_keys, encode_order, needs_labels
from mapred.frontends.native.mapping import Mapping, call_hook
from mapred.frontends.native.output import NamedOutputs, write_pairs
from mapred.task import grouping
from mapred.task.collect import collect, column_of
from mapred.task.columns import PICKLE, join_bytes, to_python
from mapred.task.context import Task
from mapred.task.inputs import MapInput
from mapred.task.program import Pairs, Program, Rows, Step, join_rows
from mapred.task.sorting import group_starts
from mapred.task.tally import tallied


class NativeProgram(Program):
    def __init__(self, job_class: FreshClass, packed_options: bytes) -> None:
        self._class = job_class
        self._packed_options = packed_options
        self._options = travel.unpack(packed_options)

    def step(self, task: Task) -> Step:
        if self._class.renew():  # the options may be of the job's own types
            self._options = travel.unpack(self._packed_options)
        return NativeStep(Definition(self._class.job, self._options).instantiate(task.plan.settings), task)


class NativeStep(Step):
    """Also the job's `Running` task."""

    key_codec = KEY_CODEC

    def __init__(self, instance: job.Job, task: Task) -> None:
        self._task = task
        self._job = instance
        self._step = step = instance.steps()[task.spec.step]
        self._mapping: Mapping | None = None
        self._named = NamedOutputs(task)
        self._reorders_keys = step.sort_key is not None or descending(step.key_order) is not False
        combiner = step.combiner if task.plan.settings.get(COMBINER_SETTING) != "off" else None
        self.combines = bool(combiner or step.aggregate)
        self.sorts_values = step.sort_value is not None or step.value_order is not None
        self.increment_counter = task.increment_counter
        self.set_status = task.set_status
        self.write_named = self._named.write
        instance._running = self

    @property
    def input_path(self) -> str:
        if self._mapping is None:
            raise InvalidRequest("input_path is known only to a mapper; yield it from there")
        return self._mapping.input_path

    def map(self, inputs: MapInput) -> Iterator[Pairs]:
        # Keys that are never sorted may be of any type.
        codec = PICKLE if self._step.map_only else KEY_CODEC
        self._mapping = Mapping(self._step, sources_of(self._job, self._step), inputs, codec)
        pairs = self._mapping.pairs()
        if self.combines and self._step.aggregate in (None, "sum", "count"):
            return tallied(pairs, self._task.plan.memory_bytes)
        return pairs

    def shuffle(self, buffer: Sequence[Pairs]) -> Iterator[Rows]:
        for index in range(len(buffer)):
            buffer[index].keys = as_tuples(buffer[index].keys)
        pairs = grouping.join_pairs(buffer, KEY_CODEC, PICKLE)
        if not self.combines:
            yield self._encode(pairs)
            return
        alike = pairs.constant is not None or self._step.aggregate == "count"
        groups = grouping.Groups.of(pairs.keys, encode_keys, alike=alike)
        pairs.keys = pa.nulls(len(pairs))  # frees them
        yield from map(self._encode, self._combine(groups, pairs))

    def reduce(self, batches: Iterator[Rows]) -> Iterator[Pairs]:
        step = self._step
        yield from call_hook(step.reducer_init, PICKLE)
        if step.aggregate:
            yield from self._aggregate(step.aggregate, batches)
        elif step.reducer:
            yield from collect(
                grouping.reduce(step.reducer, batches, self._keys_as_objects, PICKLE), PICKLE, PICKLE
            )
        elif step.batch_reducer:
            for rows in self._whole_groups(batches) if step.whole_groups else batches:
                yield from pairs_from(
                    step.batch_reducer(for_user(self._decode(rows)), for_user(rows.values)), PICKLE
                )
        else:
            yield from (Pairs(self._keys_as_column(rows), rows.values) for rows in batches)
        yield from call_hook(step.reducer_final, PICKLE)

    def write(self, output: Iterable[Pairs]) -> None:
        for pairs in output:
            write_pairs(self._task.output(), pairs)

    def close(self) -> None:
        self._named.flush()

    def describe_key(self, row: Rows) -> str:
        return excerpt(self._keys_as_objects(row)[0])

    def _combine(self, groups: grouping.Groups, pairs: Pairs) -> Iterator[Pairs]:
        step = self._step
        if step.aggregate:
            yield Pairs(groups.keys, aggregate.start(step.aggregate, groups, pairs))
        elif step.combiner:
            yield from call_hook(step.combiner_init, KEY_CODEC)
            yield from collect(
                grouping.combine(step.combiner, groups, pairs, KEY_CODEC, PICKLE), KEY_CODEC, PICKLE
            )
            yield from call_hook(step.combiner_final, KEY_CODEC)

    def _encode(self, pairs: Pairs) -> Rows:
        step, keys = self._step, pairs.keys
        order = None
        if self.sorts_values:
            order = encode_order(
                _applied(step.sort_value, pairs.values), descending(step.value_order or "asc")
            )
        labels = keys if self._reorders_keys or needs_labels(keys) else None
        if step.sort_key is None and step.partitioner is None:
            return Rows(self._sortable(keys), pairs.values, labels, None, order)
        groups = grouping.Groups.of(keys, encode_keys)
        partitions = None if step.partitioner is None else self._partitions(groups.keys).take(groups.codes)
        return Rows(self._sortable(groups.keys).take(groups.codes), pairs.values, labels, partitions, order)

    def _sortable(self, keys: pa.Array) -> pa.Array:
        if not self._reorders_keys:
            return encode_keys(keys)
        order = encode_order(_applied(self._step.sort_key, keys), descending(self._step.key_order))
        return order if self._step.sort_key is None else join_bytes(order, encode_keys(keys))

    def _decode(self, rows: Rows) -> pa.Array | list[Any]:
        return rows.labels if self._reorders_keys else decode_keys(rows)

    def _keys_as_objects(self, rows: Rows) -> list[Any]:
        keys = self._decode(rows)
        return keys if isinstance(keys, list) else to_python(keys)

    def _keys_as_column(self, rows: Rows) -> pa.Array:
        keys = self._decode(rows)
        return column_of(keys, PICKLE) if isinstance(keys, list) else keys

    def _partitions(self, keys: pa.Array) -> pa.Array:
        count, partitioner = self._task.plan.steps[self._task.spec.step].reducers, self._step.partitioner
        if not callable(partitioner):
            hashes = np.fromiter(map(xxh3_64_intdigest, to_python(encode_keys(keys))), np.uint64, len(keys))
            return pa.array(hashes % count)
        numbers = []
        for key in to_python(keys):
            number = partitioner(key, count)
            if not hasattr(number, "__index__") or not 0 <= number < count:
                raise InvalidRequest(
                    f"the partitioner gave {excerpt(number)} for the key {excerpt(key)}; "
                    f"it must give an integer from 0 to {count - 1}"
                )
            numbers.append(operator.index(number))
        return pa.array(numbers, pa.int64())

    def _aggregate(self, name: str, batches: Iterator[Rows]) -> Iterator[Pairs]:
        # The last group of each batch may go on in the next, and is carried there as one row.
        carried: list[Rows] = []
        for batch in batches:
            rows = join_rows([*carried, batch], self)
            starts = group_starts(rows.keys)
            codes = np.repeat(np.arange(len(starts)), np.diff(starts, append=len(rows)))
            heads = grouping.first_rows(rows, starts)
            merged = Rows(heads.keys, aggregate.merge(name, codes, len(starts), rows.values), heads.labels)
            carried = [merged[-1:]]
            if len(merged) > 1:
                yield Pairs(self._keys_as_column(merged[:-1]), aggregate.finish(name, merged.values[:-1]))
        yield from (
            Pairs(self._keys_as_column(rows), aggregate.finish(name, rows.values)) for rows in carried
        )

    def _whole_groups(self, batches: Iterator[Rows]) -> Iterator[Rows]:
        held: list[Rows] = []
        for rows in batches:
            last_start = pc.index(rows.keys, rows.keys[-1]).as_py()
            if last_start or (held and held[-1].keys[-1] != rows.keys[0]):
                yield join_rows([*held, rows[:last_start]], self)
                held = []
            held.append(rows[last_start:])
        if held:
            yield join_rows(held, self)


def _applied(function: Any, column: pa.Array) -> pa.Array:
    return column if function is None else column_of([function(x) for x in to_python(column)], KEY_CODEC)
