"""From what the user typed to a plan and a bundle on the client, and back to a Program in a task.

A front end is a module with two functions. The first must not import pyarrow, which would slow every command.

    prepare(request: JobRequest, bundle: Bundle) -> JobPlan     name, program, inputs, steps and output
    load(plan: JobPlan) -> Program                              called in the unpacked bundle
"""

import ast
import importlib
import os
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import chain
from pathlib import Path
from types import ModuleType
from typing import BinaryIO, cast

from dfs import presence
from dfs.errors import Incompatible, InvalidRequest
from dfs.units import MIB, format_size, parse_size
from mapred.proto.task_pb2 import JobPlan
from mapred.task.bundle import Bundle, enter_bundle
from mapred.task.imports import imported_modules
from mapred.task.ranges import MAX_REDUCERS
lazy from mapred.task.program import Program

FORMAT_VERSION = 1
MEMORY_SETTING = "rackwise.task.memory"
DEFAULT_MEMORY_BYTES = 512 * MIB
DEFAULT_PARTITIONS = 8

_FRONTENDS = ("native", "mrjob", "streaming")
_LEAST_MEMORY_BYTES = 1024


class WrongUsage(InvalidRequest):
    """The job's own options or inputs were not given as it expects."""


@dataclass(frozen=True)
class JobRequest:
    job: str | type
    """A Python file, a bundled example's name, or a class."""
    arguments: Sequence[str] = ()
    """Inputs and the job's own options, mixed as typed: only the job's parser can tell them apart."""
    options: Mapping[str, object] = field(default_factory=dict)
    """The job's own options by name, from `mapred.run`."""
    settings: Mapping[str, str] = field(default_factory=dict)
    reducers: int | None = None
    input_format: str | None = None
    output_format: str | None = None
    skip_header: bool = False
    skip_bad_records: int = 0
    files: Sequence[str] = ()
    archives: Sequence[str] = ()
    py_files: Sequence[str] = ()
    setup: Sequence[str] = ()
    environment: Mapping[str, str] = field(default_factory=dict)
    frontend: str | None = None
    """By default, told from the job itself."""


@dataclass(frozen=True)
class Submission:
    plan: JobPlan
    bundle: bytes


def prepare(request: JobRequest) -> Submission:
    """Checks the job and packs what it needs. Looks at no input: the plan holds the paths as typed."""
    _require_text([*request.arguments, *chain(*request.settings.items(), *request.environment.items())])
    bundle = Bundle()
    for name in request.files:
        bundle.add_file(name)
    for name in request.archives:
        bundle.add_archive(name)
    for name in request.py_files:
        bundle.add_python(name)
    frontend = request.frontend or _detect_frontend(request.job)
    plan: JobPlan = _frontend(frontend).prepare(request, bundle)
    plan.format_version, plan.frontend = FORMAT_VERSION, frontend
    plan.settings.update(request.settings)
    plan.environment.update(request.environment)
    plan.setup[:] = list(plan.setup or request.setup)
    plan.python_path.extend(bundle.python_path)
    plan.skip_bad_records = request.skip_bad_records
    plan.memory_bytes = _memory_bytes(plan.settings)
    _settle_reducers(plan, request.reducers)
    return Submission(plan, bundle.pack())


def load(plan: JobPlan, bundle: Path | BinaryIO) -> Program:
    """Unpacks the bundle into the working folder, runs the setup commands and imports the job."""
    if plan.format_version > FORMAT_VERSION:
        raise Incompatible(
            f"the job's plan has format {plan.format_version}, and this worker knows only {FORMAT_VERSION}; "
            "upgrade Rackwise on the workers"
        )
    enter_bundle(bundle, plan)
    return cast("Program", _frontend(plan.frontend).load(plan))


def _require_text(words: Iterable[object]) -> None:
    for word in map(str, words):
        if word.encode(errors="ignore").decode() != word:
            raise InvalidRequest(
                f"{word[:200]!r} is not UTF-8; if it is a file's name, give its folder or a glob"
            )


def _frontend(name: str) -> ModuleType:
    if name not in _FRONTENDS:
        raise Incompatible(f"{name!r} is not a kind of job that this version of Rackwise runs")
    return importlib.import_module(f"mapred.frontends.{name}")


def _detect_frontend(job: str | type) -> str:
    if isinstance(job, type):
        return "mrjob" if any(base.__name__ == "MRJob" for base in job.__mro__) else "native"
    return "mrjob" if os.path.isfile(job) and _imports_mrjob(Path(job), set()) else "native"


def _imports_mrjob(script: Path, seen: set[Path]) -> bool:
    """Whether the script imports mrjob, itself or through the modules beside it."""
    seen.add(script)
    source = script.read_bytes()
    try:
        names = imported_modules(ast.parse(source))
    except SyntaxError, ValueError:
        return b"mrjob" in source  # perhaps Python 2, which that front end explains
    if any(name.partition(".")[0] == "mrjob" for name in names):
        return True
    beside = [script.parent.joinpath(*name.split(".")).with_suffix(".py") for name in names]
    return any(path not in seen and presence.is_file(path) and _imports_mrjob(path, seen) for path in beside)


def _memory_bytes(settings: Mapping[str, str]) -> int:
    memory_bytes = parse_size(settings.get(MEMORY_SETTING, str(DEFAULT_MEMORY_BYTES)))
    if memory_bytes < _LEAST_MEMORY_BYTES:
        raise InvalidRequest(f"{MEMORY_SETTING} is {format_size(memory_bytes)}; give a unit, as in 512MiB")
    return memory_bytes


def _settle_reducers(plan: JobPlan, asked: int | None) -> None:
    if asked is not None and not 1 <= asked <= MAX_REDUCERS:
        raise InvalidRequest(
            f"--reducers must be from 1 to {MAX_REDUCERS:,}; a job with no reducer says so in its own code"
        )
    for step in plan.steps:
        step.reducers = step.reducers or asked or (DEFAULT_PARTITIONS if step.partitioned else 0)
        if step.reducers > MAX_REDUCERS:
            raise InvalidRequest(
                f"the job asks for {step.reducers:,} reducers; the limit is {MAX_REDUCERS:,}"
            )
