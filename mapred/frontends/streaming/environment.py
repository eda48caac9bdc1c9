"""The variables through which Hadoop tells a task about its job, itself and its input."""

import os
from collections.abc import Mapping

from mapred.frontends.streaming.jobconf import REDUCERS, as_variables
from mapred.proto.task_pb2 import MAP, Piece
from mapred.task.context import Task

_INPUT_VARIABLES = [list(as_variables({f"mapreduce.map.input.{n}": ""})) for n in ("file", "start", "length")]


class TaskEnvironment:
    """A process serves many tasks, so each one first undoes what the one before it set."""

    def __init__(self) -> None:
        self._replaced: dict[str, str | None] = {}

    def enter_task(self, task: Task, settings: Mapping[str, str]) -> None:
        for name, value in self._replaced.items():
            if value is None:
                del os.environ[name]
            else:
                os.environ[name] = value
        self._replaced.clear()
        # What the user put in the environment by name, with -cmdenv, counts over a setting.
        for name, value in as_variables({**settings, **_describe(task)}).items():
            if name not in task.plan.environment:
                self._set(name, value)
        self._set("PATH", os.pathsep.join([os.getcwd(), *os.get_exec_path()]))  # Shipped programs first.

    def enter_piece(self, piece: Piece) -> None:
        location = piece.path if "://" in piece.path else f"file://{piece.path}"
        values = location, str(piece.start), str(piece.end - piece.start)
        for names, value in zip(_INPUT_VARIABLES, values, strict=True):
            for name in names:
                self._set(name, value)

    def _set(self, name: str, value: str) -> None:
        if name not in self._replaced:
            self._replaced[name] = os.environ.get(name)
        os.environ[name] = value


def _describe(task: Task) -> dict[str, str]:
    spec, step = task.spec, task.plan.steps[task.spec.step]
    is_map = spec.phase == MAP
    name = f"{spec.job_id}_{spec.step:04}_{'m' if is_map else 'r'}_{spec.index:06}"
    facts = {
        "mapreduce.job.id": spec.job_id,
        "mapreduce.job.name": task.plan.name,
        "mapreduce.job.local.dir": os.getcwd(),
        "mapreduce.task.id": f"task_{name}",
        "mapreduce.task.attempt.id": f"attempt_{name}_{spec.attempt}",
        "mapreduce.task.ismap": str(is_map).lower(),
        "mapreduce.task.partition": str(spec.index),
        "mapreduce.job.maps" if is_map else REDUCERS: str(spec.task_count),
    }
    if step.reducers or step.map_only:
        facts[REDUCERS] = "0" if step.map_only else str(step.reducers)
    return facts
