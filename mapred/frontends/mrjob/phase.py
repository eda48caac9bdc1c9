"""One run of a step's mapper, combiner or reducer, on a job object of its own."""

import os
import shlex
from collections.abc import Callable, Iterable, Iterator
from itertools import chain, groupby, repeat
from operator import itemgetter, methodcaller
from typing import Any

import pyarrow as pa

from dfs.units import MIB
from mapred import formats
from mapred.formats.compression import compression_of, decompress
from mapred.formats.source import read_range
from mapred.frontends.mrjob import wire
from mapred.frontends.mrjob.api.job import MRJob, group_pairs
from mapred.frontends.mrjob.api.protocol import JSONProtocol, KeyedProtocol, TextValueProtocol, to_unicode
from mapred.frontends.streaming.feeds import Feed, Lines
from mapred.frontends.streaming.lines import as_block
from mapred.frontends.streaming.process import Block, run_command
from mapred.task.collect import Results
from mapred.task.columns import to_python
from mapred.task.context import Task
from mapred.task.inputs import MapInput
from mapred.task.program import Pairs


class Phase:
    def __init__(self, task: Task, job: MRJob, name: str) -> None:
        self._task = task
        self._name = name
        self._step = job.steps()[task.spec.step]
        described = self._step.describe(name)
        self.command = shlex.split(described["command"]) if "command" in described else []
        self._pre_filter = shlex.split(described["pre_filter"]) if "pre_filter" in described else []
        self.function: Callable[[Any, Any], Any] = self._step[name]
        if not self.command:
            self._read, self.write = job.pick_protocols(task.spec.step, name)

    @property
    def takes_json(self) -> bool:
        """Whether it can be given typed pairs, with no lines in between."""
        return not (self.command or self._pre_filter) and wire.belongs_to(self._read, JSONProtocol)

    def with_hooks(self, results: Results) -> Results:
        return chain(self._hook("init"), results, self._hook("final"))

    def map_feed(self, inputs: MapInput, feed: Feed) -> Iterator[Results]:
        batches = feed.batches
        if self._pre_filter:
            batches = (Lines(block, feed.unknown_place) for block in self._filtered(feed.blocks()))
        for lines in batches:
            if wire.belongs_to(self._read, TextValueProtocol):
                yield inputs.calls(self.function, None, _text_lines(lines.data), lines.place)
            else:
                yield inputs.calls(self._map_line, None, _byte_lines(lines.data), lines.place)
        inputs.blame("")

    def map_stored(self, inputs: MapInput) -> Iterator[Results]:
        place = f"the output of step {self._task.spec.step}"
        if not self.takes_json:
            blocks = (Lines(bytes(as_block([wire.to_lines(p)])), lambda _: place) for p in inputs.pairs())
            yield from self.map_feed(inputs, Feed(place, blocks))
            return
        for pairs in map(wire.to_json_pairs, inputs.pairs()):
            keys, values = to_python(pairs.keys, wire.JSON), to_python(pairs.values, wire.JSON)
            yield inputs.calls(self.function, keys, values, lambda _: place)

    def map_raw(self, inputs: MapInput, source: formats.Source) -> Iterator[Results]:
        """The job gets a local copy of the file, decompressed."""
        name = os.path.basename(source.path)
        if compression_of(name):
            name, chunks = os.path.splitext(name)[0], decompress(source)
        else:
            chunks = read_range(source, 0, source.size, MIB)
        copy = self._task.scratch_dir / f"input-{name[-200:]}"
        with copy.open("wb") as file:
            file.writelines(chunks)
        yield inputs.calls(self._step["mapper_raw"], [str(copy)], [source.path], lambda _: source.path)
        inputs.blame("")
        copy.unlink(missing_ok=True)

    def reduce_lines(self, batches: Iterable[pa.Array], *, check_status: bool) -> Iterator[Pairs]:
        """For a combiner or a reducer, from sorted lines."""
        blocks = (as_block([lines]) for lines in batches)
        if self.command:
            return wire.from_blocks(run_command(self._task, self.command, blocks, check=check_status))
        lines = chain.from_iterable(_byte_lines(bytes(block)) for block in self._filtered(blocks))
        results = (self.function(key, values) for key, values in self._groups(lines))
        return wire.emit(self.with_hooks(results), self.write)

    def _hook(self, part: str) -> Results:
        if hook := self._step[f"{self._name}_{part}"]:
            yield hook()

    def _filtered(self, blocks: Iterable[Block]) -> Iterable[Any]:
        return run_command(self._task, self._pre_filter, blocks, check=False) if self._pre_filter else blocks

    def _map_line(self, _: None, line: bytes) -> Any:
        key, value = self._read(line)
        return self.function(key, value)

    def _groups(self, lines: Iterator[bytes]) -> Iterator[tuple[Any, Iterator[Any]]]:
        if getattr(self._read, "__func__", None) is not KeyedProtocol.read:
            yield from group_pairs(self._read(line) for line in lines)
            return
        # By their bytes, since what they decode to may have no equality, or a looser one.
        loads = self._read.__self__._loads  # type: ignore[attr-defined]
        for key, group in groupby(map(methodcaller("partition", b"\t"), lines), itemgetter(0)):
            yield loads(key), map(loads, map(itemgetter(2), group))


def _byte_lines(block: bytes) -> list[bytes]:
    lines = block.split(b"\n")
    lines.pop()
    return list(map(bytes.rstrip, lines, repeat(b"\r"))) if b"\r" in block else lines


def _text_lines(block: bytes) -> list[str]:
    """What the default input protocol gives for each line, in one call where the whole block is UTF-8."""
    if b"\r" not in block:
        try:
            return block.decode().split("\n")[:-1]
        except UnicodeDecodeError:
            pass
    return list(map(to_unicode, _byte_lines(block)))
