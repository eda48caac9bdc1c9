"""The native job API."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, fields
from typing import Any, ClassVar, Protocol
lazy from argparse import ArgumentParser, Namespace

Function = Callable[..., Iterable[Any] | None]
Order = str | Sequence[str]


@dataclass(frozen=True, kw_only=True)
class Step:
    """One map and one reduce. A job with a single step defines these as its own methods and attributes."""

    mapper: Function | None = None
    """(key, value) -> pairs. In the first step the key is None and the value is a record."""
    batch_mapper: Function | None = None
    """(records) in the first step, (keys, values) later -> pairs of columns."""
    file_mapper: Function | None = None
    """(path, binary file) -> pairs, once for each input file."""
    combiner: Function | None = None
    """(key, values) -> pairs, on part of a map's output. The result must not depend on whether it runs."""
    reducer: Function | None = None
    """(key, values) -> pairs. The values are an iterator, in input order."""
    batch_reducer: Function | None = None
    """(keys, values) -> pairs of columns. It gets sorted columns, with a row for each value."""
    aggregate: str | None = None
    """sum, count, min, max or mean, in place of a combiner and a reducer."""

    mapper_init: Function | None = None
    mapper_final: Function | None = None
    combiner_init: Function | None = None
    combiner_final: Function | None = None
    reducer_init: Function | None = None
    reducer_final: Function | None = None

    map_only: bool = False
    """Writes the map's output as it comes, with no sort."""
    reducers: int | None = None
    partitioner: Callable[[Any, int], int] | str | None = None
    """(key, reducers) -> a reducer's number, or "hash". By default each reducer gets a range of keys."""
    sort_key: Callable[[Any], Any] | None = None
    """(key) -> what to sort it by. It does not change which keys are equal."""
    key_order: Order = "asc"
    """"asc" or "desc", or one of them for each field of a tuple."""
    sort_value: Callable[[Any], Any] | None = None
    """(value) -> what to sort a key's values by."""
    value_order: Order | None = None
    """Sorts each key's values; written like `key_order`."""
    batch_per_file: bool = False
    """Gives `batch_mapper` one file at a time, so that it can use `input_path`."""
    whole_groups: bool = True
    """False lets a key's rows span calls of `batch_reducer`, so that they need not fit in memory."""


@dataclass(frozen=True, kw_only=True)
class Input:
    """One of a job's inputs, with a mapper and a format of its own."""

    mapper: Function | None = None
    batch_mapper: Function | None = None
    file_mapper: Function | None = None
    format: str | None = None
    settings: Mapping[str, str] | None = None
    """`rackwise.input.*` settings for this input alone."""


class SideFile(str):
    """As an option's `type`: ships that local file with the job, and gives tasks its name there."""

    __slots__ = ()


class Running(Protocol):
    """The task in which a job's methods are called."""

    @property
    def input_path(self) -> str: ...

    def increment_counter(self, group: str, name: str, amount: int) -> None: ...

    def set_status(self, status: str) -> None: ...

    def write_named(self, output: str, key: Any, value: Any) -> None: ...


class Job:
    """Subclass it, with any of the functions and attributes of `Step`. Each task makes its own instance.

    class WordCount(mapred.Job):
        def mapper(self, _, line):
            for word in line.split():
                yield word, 1

        def reducer(self, word, counts):
            yield word, sum(counts)
    """

    input_format = "text"
    output_format = "text"
    settings: Mapping[str, str] = {}
    """Defaults for -D. On an instance, all of the job's settings."""
    files: ClassVar[Sequence[str]] = ()
    """Shipped to each task's working folder. Paths are relative to the job's own file."""
    options: Namespace
    _running: Running | None = None

    def add_options(self, parser: ArgumentParser) -> None:
        """Declares the job's own options, which appear in `self.options`."""

    def steps(self) -> Sequence[Step]:
        """Override it for several steps. Each maps what the one before gave."""
        return [
            Step(**{part.name: getattr(self, part.name) for part in fields(Step) if hasattr(self, part.name)})
        ]

    def inputs(self) -> Sequence[Input]:
        """Override it to give each INPUT, in order, its own mapper. The last takes any further ones."""
        return []

    @property
    def input_path(self) -> str:
        """The file that the first step's mapper is reading."""
        return self._task().input_path

    def increment_counter(self, group: str, name: str, amount: int = 1) -> None:
        self._task().increment_counter(group, name, amount)

    def set_status(self, status: str) -> None:
        """Shows what the task is doing, and that it is alive."""
        self._task().set_status(status)

    def write(self, output: str, key: Any, value: Any) -> None:
        """Adds a pair to a named output: a folder of that name in the job's output."""
        self._task().write_named(output, key, value)

    def _task(self) -> Running:
        if self._running is None:
            raise RuntimeError(
                "this works only inside a task; run the job with mapred.run or mapred.run_inline"
            )
        return self._running
