"""What a front end gives the engine, and the columns that pass between them.

    map task     step.map -> Pairs -> buffer -> step.shuffle -> Rows -> sort -> run
    reduce task  runs -> merge -> Rows -> step.reduce -> Pairs

The Pairs of a reduce, or of a map-only step, go to `step.write` in the last step. Otherwise the engine stores
them, and the next step's `map` reads them back as they were.
"""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING

import pyarrow as pa

from mapred.task.columns import PICKLE, Codec, Indices, concatenate, take

if TYPE_CHECKING:
    from mapred.task.context import Task
    from mapred.task.inputs import MapInput


class Pairs:
    """A column of keys and one of values, of any Arrow types. One scalar may stand for all the values."""

    def __init__(self, keys: pa.Array, values: pa.Array | pa.Scalar) -> None:
        self.keys = keys
        self.constant: pa.Scalar | None = values if isinstance(values, pa.Scalar) else None
        self._values = values

    def __len__(self) -> int:
        return len(self.keys)

    @cached_property
    def values(self) -> pa.Array:
        return self._values if self.constant is None else pa.repeat(self.constant, len(self))

    @property
    def size_bytes(self) -> int:
        if self.constant is None:
            return int(self.keys.nbytes + self.values.nbytes)
        return int(self.keys.nbytes + pa.repeat(self.constant, 1).nbytes * len(self))


@dataclass(frozen=True)
class Rows:
    """Pairs as the shuffle knows them, sorted by partition, key and order, and otherwise in input order."""

    keys: pa.Array
    """Binary, in memcmp order. Equal keys are one group, which no range splits."""
    values: pa.Array
    """Any type. Where batches differ in type, they are boxed by the step's `value_codec`."""
    labels: pa.Array | None = None
    """Carried along, for a key that its encoding cannot give back; boxed by the step's `key_codec`."""
    partitions: pa.Array | None = None
    """Integers below StepPlan.reducers; given exactly when the step is partitioned. Not given back."""
    order: pa.Array | None = None
    """Binary, to sort within a group; given exactly when the step has `sorts_values`. Not given back."""

    def __len__(self) -> int:
        return len(self.keys)

    def __getitem__(self, at: slice) -> Rows:
        return Rows(*(column[at] for column in self.columns))

    @property
    def columns(self) -> list[pa.Array]:
        """Those that a run stores."""
        return [self.keys, self.values] if self.labels is None else [self.keys, self.values, self.labels]

    def take(self, indices: Indices) -> Rows:
        chosen = pa.array(indices)
        return Rows(*(take(column, chosen) for column in self.columns))


class Step(ABC):
    """One map and, unless its StepPlan is map-only, one reduce. Made anew for each task."""

    key_codec: Codec = PICKLE
    value_codec: Codec = PICKLE
    sorts_values: bool = False
    combines: bool = False
    """Whether `shuffle` groups the buffer, which takes more memory than sorting it."""

    @abstractmethod
    def map(self, inputs: MapInput) -> Iterable[Pairs]:
        """Called once, even with no input. Batches should be of a few MiB at most."""

    @abstractmethod
    def shuffle(self, buffer: Sequence[Pairs]) -> Iterable[Rows]:
        """Combines and encodes one buffer, never empty, of the map's output."""

    @abstractmethod
    def reduce(self, batches: Iterator[Rows]) -> Iterable[Pairs]:
        """Called once, even with no input. No batch is empty, and a group may span many."""

    @abstractmethod
    def write(self, output: Iterable[Pairs]) -> None:
        """Writes the job's result to `task.output()`."""

    def close(self) -> None:  # noqa: B027
        """Called last, if all went well, to write whatever the step still holds for `task.output`."""

    def describe_key(self, row: Rows) -> str:
        """The key of this one row, for a report on skew."""
        return str(row.keys[0].as_py().decode(errors="backslashreplace"))


class Program(ABC):
    """A job's code, loaded once in each task process."""

    @abstractmethod
    def step(self, task: Task) -> Step:
        """The step numbered `task.spec.step`, set up for this task."""


def join_rows(parts: Sequence[Rows], step: Step) -> Rows:
    """One batch from several. Rows that had no label get None."""
    if len(parts) == 1:
        return parts[0]
    labels = None
    if any(rows.labels is not None for rows in parts):
        given = [pa.nulls(len(rows)) if rows.labels is None else rows.labels for rows in parts]
        labels = concatenate(given, step.key_codec)
    keys = concatenate([rows.keys for rows in parts])
    return Rows(keys, concatenate([rows.values for rows in parts], step.value_codec), labels)
