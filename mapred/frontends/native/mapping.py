"""The map side of a native step: feeds the input to whichever kind of mapper the job has."""

import io
from bisect import bisect_right
from collections.abc import Iterator
from itertools import accumulate, chain, groupby
from operator import itemgetter
from typing import Any

import pyarrow as pa

from dfs.errors import InvalidRequest
from dfs.units import KIB
from mapred import formats
from mapred.formats.source import SourceFile
from mapred.frontends.native.batches import for_user, pairs_from
from mapred.job import Function, Input, Step
from mapred.proto.formats_pb2 import TEXT
from mapred.task.collect import Results, collect
from mapred.task.columns import PICKLE, Codec, to_python
from mapred.task.inputs import MapInput
from mapred.task.program import Pairs

_FILE_BUFFER_BYTES = 256 * KIB


def call_hook(hook: Function | None, key_codec: Codec) -> Iterator[Pairs]:
    if hook is not None:
        yield from collect([hook()], key_codec, PICKLE)


class Mapping:
    def __init__(self, step: Step, sources: list[Input], inputs: MapInput, key_codec: Codec) -> None:
        self._step = step
        self._sources = sources
        self._inputs = inputs
        self._key_codec = key_codec
        self._path: str | None = None
        self._batch: formats.Batch | None = None
        self._files: tuple[list[str], list[int]] | None = None

    def pairs(self) -> Iterator[Pairs]:
        yield from call_hook(self._step.mapper_init, self._key_codec)
        yield from self._later_step() if self._inputs.task.spec.step else self._first_step()
        self._path = self._batch = None
        yield from call_hook(self._step.mapper_final, self._key_codec)

    @property
    def input_path(self) -> str:
        if self._path is not None:
            return self._path
        if self._batch is None:
            raise InvalidRequest(
                "input_path is known only in the first step's mapper or file_mapper, "
                "and in its batch_mapper if the job sets batch_per_file = True"
            )
        if self._files is None:
            files = self._batch.files()
            self._files = [path for path, _ in files], list(accumulate(count for _, count in files))
        paths, ends = self._files
        return paths[bisect_right(ends, self._inputs.index) if len(paths) > 1 else 0]

    def _first_step(self) -> Iterator[Pairs]:
        for index, pieces in groupby(self._inputs.task.spec.pieces, lambda piece: piece.input):
            source = self._sources[index]
            self._path = self._batch = None
            if source.file_mapper:
                yield from self._collect(self._file_calls(source.file_mapper, list(pieces)))
                continue
            per_file, in_columns = self._step.batch_per_file, source.mapper is None
            read = self._inputs.batches(per_file=per_file, in_columns=in_columns, pieces=pieces)
            batches = map(itemgetter(1), read)
            if source.batch_mapper:
                yield from self._map_batches(source.batch_mapper, batches)
            elif source.mapper or self._inputs.task.plan.inputs[index].spec.format != TEXT:
                yield from self._collect(self._record_calls(source.mapper or _identity, batches))
            else:
                yield from (Pairs(pa.nulls(len(lines)), lines) for lines in (b.arrow() for b in batches))

    def _later_step(self) -> Iterator[Pairs]:
        if self._step.mapper:
            yield from self._collect(self._pair_calls(self._step.mapper))
        elif self._step.batch_mapper:
            for pairs in self._inputs.pairs():
                results = self._step.batch_mapper(for_user(pairs.keys), for_user(pairs.values))
                yield from pairs_from(results, self._key_codec)
        else:
            yield from self._inputs.pairs()

    def _collect(self, calls: Iterator[Results]) -> Iterator[Pairs]:
        return collect(chain.from_iterable(calls), self._key_codec, PICKLE)

    def _record_calls(self, mapper: Function, batches: Iterator[formats.Batch]) -> Iterator[Results]:
        for batch in batches:
            self._batch, self._files = batch, None
            yield self._inputs.calls(mapper, None, batch.objects(), batch.place)

    def _pair_calls(self, mapper: Function) -> Iterator[Results]:
        step = self._inputs.task.spec.step
        for pairs in self._inputs.pairs():
            keys = to_python(pairs.keys)

            def place(index: int, keys: list[Any] = keys) -> str:
                return f"the key {formats.errors.excerpt(keys[index])} in the output of step {step}"

            yield self._inputs.calls(mapper, keys, to_python(pairs.values), place)

    def _file_calls(self, mapper: Function, pieces: list[Any]) -> Iterator[Results]:
        for piece, source in self._inputs.files(pieces):
            self._path = piece.path
            file = io.BufferedReader(SourceFile(source), _FILE_BUFFER_BYTES)
            yield self._inputs.calls(mapper, [piece.path], [file], lambda _: self._path)

    def _map_batches(self, mapper: Function, batches: Iterator[formats.Batch]) -> Iterator[Pairs]:
        for batch in batches:
            if self._step.batch_per_file:
                self._path = batch.files()[0][0]
            yield from self._inputs.batch_call(
                lambda records: pairs_from(mapper(records), self._key_codec), batch
            )


def _identity(key: Any, value: Any) -> Iterator[tuple[Any, Any]]:
    yield key, value
