"""`mrjob.step`."""

from collections.abc import Iterator
from typing import Any

from dfs.errors import InvalidRequest, RackwiseError
from mapred.frontends.mrjob.api.util import cmd_line

PHASES = ("mapper", "combiner", "reducer")
TASK_NAMES = (
    *(phase + part for phase in PHASES for part in ("", "_init", "_final", "_cmd", "_pre_filter")),
    "mapper_raw",
)
_NOTHING_GIVEN: dict[str, Any] = dict.fromkeys((*TASK_NAMES, "jobconf"))
# Placeholders in the arguments of steps that are refused.
INPUT, OUTPUT, GENERIC_ARGS = "<input>", "<output>", "<generic args>"


class StepFailedException(RackwiseError):
    """Raised by a runner whose job failed."""

    def __init__(self, reason: str | None = None, step_num: int | None = None, num_steps: int | None = None):
        super().__init__(reason or "Step failed")
        self.reason, self.step_num, self.num_steps = reason, step_num, num_steps


def pass_pair(key: Any, value: Any) -> Iterator[tuple[Any, Any]]:
    yield key, value


def pass_group(key: Any, values: Iterator[Any]) -> Iterator[tuple[Any, Any]]:
    for value in values:
        yield key, value


class MRStep:
    """A mapper, a combiner and a reducer, of which any may be missing, named as MRJob's methods are."""

    def __init__(self, **kwargs: Any) -> None:
        if unknown := kwargs.keys() - _NOTHING_GIVEN.keys():
            raise TypeError(f"MRStep() got an unexpected keyword argument {min(unknown)!r}")
        if kwargs.keys() <= {"jobconf"}:
            raise ValueError("Step has no mappers and no reducers")
        given = [name for name, task in kwargs.items() if task and name != "jobconf"]
        for name in given:
            phase = name.partition("_")[0]
            if f"{phase}_cmd" in given and name != f"{phase}_cmd":
                raise ValueError(f"Can't specify both {phase}_cmd and {name}")
            if "mapper_raw" in given and name in ("mapper", "mapper_pre_filter"):
                raise ValueError(f"Can't specify both mapper_raw and {name}")
        self._steps = _NOTHING_GIVEN | kwargs
        phases = {name.partition("_")[0] for name in given}
        self.has_explicit_mapper = "mapper" in phases
        self.has_explicit_combiner = "combiner" in phases
        self.has_explicit_reducer = "reducer" in phases

    def __getitem__(self, name: str) -> Any:
        if name == "mapper":
            return self._steps[name] or pass_pair
        if name in PHASES and getattr(self, f"has_explicit_{name}"):
            return self._steps[name] or pass_group
        return self._steps[name]

    def __eq__(self, other: object) -> bool:
        return isinstance(other, MRStep) and self._steps == other._steps

    def __repr__(self) -> str:
        return f"MRStep({', '.join(f'{name}={task!r}' for name, task in self._steps.items() if task)})"

    def runs(self, phase: str, step_num: int) -> bool:
        """Only a later step with nothing but a reducer has no mapper."""
        if phase == "mapper":
            return step_num == 0 or self.has_explicit_mapper or self.has_explicit_combiner
        return self.has_explicit_combiner if phase == "combiner" else self.has_explicit_reducer

    def description(self, step_num: int = 0) -> dict[str, Any]:
        phases = {phase: self.describe(phase) for phase in PHASES if self.runs(phase, step_num)}
        described = {"type": "streaming", **phases}
        extras = {"input_manifest": bool(self["mapper_raw"]), "jobconf": self["jobconf"]}
        return described | {name: value for name, value in extras.items() if value}

    def describe(self, phase: str) -> dict[str, str]:
        if command := self[f"{phase}_cmd"]:
            return {"type": "command", "command": _as_text(command)}
        if pre_filter := self[f"{phase}_pre_filter"]:
            return {"type": "script", "pre_filter": _as_text(pre_filter)}
        return {"type": "script"}


def _as_text(command: str | list[str]) -> str:
    return command if isinstance(command, str) else cmd_line(command)


class _ForeignStep:
    def __init__(self, *args: Any, **kwargs: Any) -> None:
        raise InvalidRequest(
            f"{type(self).__name__} needs Hadoop or Spark, and cannot run on Rackwise; write it as an MRStep"
        )


class JarStep(_ForeignStep):
    pass


class SparkStep(_ForeignStep):
    pass


class SparkJarStep(_ForeignStep):
    pass


class SparkScriptStep(_ForeignStep):
    pass
