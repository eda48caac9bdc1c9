"""A job class with its options, and the checks that its steps make sense."""

import argparse
import copy
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from dfs.errors import InvalidRequest
from mapred.job import Input, Job, Order, Step

COMBINER_SETTING = "rackwise.combiner"
MAX_STEPS = 1000

_AGGREGATES = ("sum", "count", "min", "max", "mean")
_DIRECTIONS = {"asc": False, "desc": True}
_MAPPERS = ("mapper", "batch_mapper", "file_mapper")
_REDUCERS = ("reducer", "batch_reducer", "aggregate")
_NEED_A_SHUFFLE = (
    *_REDUCERS,
    *("combiner", "reducer_init", "reducer_final", "partitioner", "sort_key", "sort_value", "value_order"),
)


@dataclass(frozen=True)
class Definition:
    job: type[Job]
    options: argparse.Namespace

    def instantiate(self, settings: Mapping[str, str]) -> Job:
        # Set before __init__ runs, so that a job's own can use them.
        instance = self.job.__new__(self.job)
        instance.options, instance.settings = copy.deepcopy(self.options), dict(settings)
        instance.__init__()  # type: ignore[misc]
        return instance


def sources_of(instance: Job, first: Step) -> list[Input]:
    """The job's inputs. One with no mapper of its own has the first step's."""
    mappers = {name: getattr(first, name) for name in _MAPPERS}
    return [
        source
        if _defined(source, _MAPPERS)
        else Input(**mappers, format=source.format, settings=source.settings)
        for source in instance.inputs() or [Input()]
    ]


def descending(order: Order) -> bool | list[bool]:
    words = [order] if isinstance(order, str) else order
    if not isinstance(words, Sequence) or not all(word in _DIRECTIONS for word in words):
        raise InvalidRequest(f'an order is "asc", "desc", or a tuple of them for its fields; not {order!r}')
    return _DIRECTIONS[order] if isinstance(order, str) else [_DIRECTIONS[word] for word in order]


def check_steps(steps: Sequence[Step], sources: Sequence[Input]) -> None:
    for source in sources:
        _at_most_one(source, _MAPPERS)
    for number, step in enumerate(steps):
        _check_step(step)
        if number and step.file_mapper:
            raise InvalidRequest("only the first step reads files, so only it can have a file_mapper")


def _check_step(step: Step) -> None:
    _at_most_one(step, _MAPPERS)
    _at_most_one(step, _REDUCERS)
    for other in ("combiner", "sort_value", "value_order"):
        _at_most_one(step, ("aggregate", other))
    if step.map_only and (needless := _defined(step, _NEED_A_SHUFFLE)):
        raise InvalidRequest(f"a map_only step cannot have {needless[0]}; remove one of the two")
    if step.aggregate is not None and step.aggregate not in _AGGREGATES:
        raise InvalidRequest(f"aggregate is {step.aggregate!r}; choose from {', '.join(_AGGREGATES)}")
    if not callable(step.partitioner) and step.partitioner not in (None, "hash"):
        raise InvalidRequest('a partitioner is "hash", or a function of a key and the number of reducers')
    if step.reducers is not None and not (isinstance(step.reducers, int) and step.reducers > 0):
        raise InvalidRequest(
            f"reducers is {step.reducers!r}; give a number from 1 up, or set map_only = True"
        )
    descending(step.key_order)
    descending(step.value_order or "asc")


def _defined(holder: Step | Input, names: Sequence[str]) -> list[str]:
    return [name for name in names if getattr(holder, name) is not None]


def _at_most_one(holder: Step | Input, names: Sequence[str]) -> None:
    if len(defined := _defined(holder, names)) > 1:
        raise InvalidRequest(
            f"a step cannot have both {defined[0]} and {defined[1]}; remove one, or set it to None"
        )
