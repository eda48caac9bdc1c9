"""From a job object on the client to a plan: its steps, its settings and the files that it needs."""

import inspect
import json
import os
import re
import shlex
import sys
from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any

from dfs.errors import InvalidRequest
from mapred.frontends.mrjob import refusals
from mapred.frontends.mrjob.api.conf import combine_lists
from mapred.frontends.mrjob.api.job import MRJob
from mapred.frontends.mrjob.api.protocol import has_own_keys
from mapred.frontends.mrjob.api.step import TASK_NAMES, MRStep
from mapred.frontends.mrjob.options import check_options
from mapred.frontends.mrjob.scripts import find_job, supplying_mrjob, supplying_mrjob_to
from mapred.frontends.native import travel
from mapred.frontends.native.definition import MAX_STEPS
from mapred.frontends.streaming import jobconf
from mapred.frontends.streaming.jobconf import JobConf
from mapred.frontends.streaming.planning import local_copy, new_plan
from mapred.proto.task_pb2 import JobPlan, StepPlan
from mapred.task.bundle import Bundle
from mapred.task.failures import blaming_the_job
from mapred.task.loader import JobRequest, WrongUsage

PACKED_CLASS = ".rackwise-mrjob-class"

# What SORT_VALUES means to Hadoop, under the job's own settings for partitioning and comparing.
_SECONDARY_SORT = {
    jobconf.MAP_KEY_FIELDS: "2",
    jobconf.PARTITIONER: "KeyFieldBasedPartitioner",
    jobconf.PARTITIONER_OPTIONS: "-k1,1",
}
_SHIPPED_IN_SETUP = re.compile(r"""([^\s:="'#]+?)/?#([^\s:="'#;/]*)(/?)""")


@dataclass(frozen=True)
class DriverRequest(JobRequest):
    """From a script that has made the job object itself."""

    instance: MRJob | None = None


@dataclass(frozen=True)
class Recipe:
    """How a task makes the job object again."""

    script: str
    """Without one, the class is in the file PACKED_CLASS."""
    arguments: list[str]
    shipped: dict[str, str] = field(default_factory=dict)
    """For each file option, as it was typed, the name of the copy."""
    step_settings: list[dict[str, str]] = field(default_factory=list)


def prepare(request: JobRequest, bundle: Bundle) -> JobPlan:
    if isinstance(request, DriverRequest) and request.instance:
        job, main = request.instance, sys.modules["__main__"]
        # A module run with -m may import from its package, so it cannot be run again as a file.
        is_file = job.rackwise_is_script and hasattr(main, "__file__") and not main.__package__
        return _plan(job, Path(str(main.__file__)) if is_file else None, request, bundle)
    if isinstance(request.job, type):
        with supplying_mrjob_to(request.job) as job_class, blaming_the_job():
            return _plan(job_class(_arguments(request)), None, request, bundle)
    script = Path(request.job)
    with travel.importing_for(script, request.py_files), supplying_mrjob(), blaming_the_job():
        found = find_job(script, _arguments(request))
        job = found.job_class(_arguments(request))
        if job.options.output_dir:
            raise WrongUsage("give the output folder as -o FOLDER")
        return _plan(job, script if found.by_run else None, request, bundle)


def _arguments(request: JobRequest) -> list[str]:
    """The job's command line, with the options that `mapred.run` was given by name, and the settings."""
    words = [f"--jobconf={name}={value}" for name, value in request.settings.items()]
    for name, value in request.options.items():
        flag = "--" + name.lstrip("-").replace("_", "-")
        for each in value if isinstance(value, list) else [value]:
            if each is not None and each is not False:
                words.append(flag if each is True else f"{flag}={each}")
    return [*words, *request.arguments]


def _plan(job: MRJob, script: Path | None, request: JobRequest, bundle: Bundle) -> JobPlan:
    check_options(job.options)
    refusals.check_class(type(job), MRJob)
    steps = _checked_steps(job)
    confs = [_step_conf(job, steps, number, request) for number in range(len(steps))]
    plan = new_plan(type(job).__name__, job.options.args or ["-"], confs[0], request, confs[-1])
    plan.inputs[0].whole_files |= bool(steps[0]["mapper_raw"])
    plan.steps.extend(_step_plan(job, number, steps[number], conf) for number, conf in enumerate(confs))
    plan.environment.update(job.options.cmdenv or {})
    plan.setup.extend(_ship_for_setup(line, bundle) for line in (*request.setup, *job.options.setup))
    if script is None:
        bundle.add_bytes(PACKED_CLASS, _packed_class(job, request, bundle))
    recipe = Recipe(
        script=bundle.add_script(script) if script else "",
        arguments=_without_most_inputs(job.rackwise_arguments, set(job.options.args)),
        shipped=_ship_files(job, bundle),
        step_settings=[conf.settings for conf in confs],
    )
    plan.program = json.dumps(asdict(recipe)).encode()
    return plan


def _packed_class(job: MRJob, request: JobRequest, bundle: Bundle) -> bytes:
    """A driver's tasks import the job's module, as in mrjob. The caller of `mapred.run` is not run again."""
    if isinstance(request, DriverRequest):
        return travel.pack(type(job), None, bundle)
    return travel.pack(type(job), type(job), bundle, as_copy=True)


def _checked_steps(job: MRJob) -> list[MRStep]:
    steps = job.steps()
    if not (isinstance(steps, list | tuple) and all(isinstance(step, MRStep) for step in steps)):
        raise InvalidRequest(f"{type(job).__name__}.steps() must return a list of MRStep")
    if not 0 < len(steps) <= MAX_STEPS:
        raise InvalidRequest(
            f"{type(job).__name__} has {len(steps)} steps; give it 1 to {MAX_STEPS}, of mappers or reducers"
        )
    if any(step["mapper_raw"] for step in steps[1:]):
        raise InvalidRequest("only a job's first step can have a mapper_raw")
    functions: dict[str, set[str]] = {}
    for task in (step[name] for step in steps for name in TASK_NAMES):
        if inspect.ismethod(task) and inspect.isfunction(task.__func__):
            functions.setdefault(task.__func__.__code__.co_filename, set()).add(task.__name__)
    for path, names in functions.items():
        if os.path.isfile(path):
            refusals.check_tasks(Path(path).read_bytes(), path, names)
    return list(steps)


def _step_conf(job: MRJob, steps: Sequence[MRStep], number: int, request: JobRequest) -> JobConf:
    by_method = {
        jobconf.PARTITIONER: job.partitioner(),
        jobconf.INPUT_FORMAT: job.hadoop_input_format(),
        jobconf.OUTPUT_FORMAT: job.hadoop_output_format(),
    }
    layers = (
        job.jobconf(),
        job.options.jobconf,
        {jobconf.REDUCERS: request.reducers},
        steps[number]["jobconf"],
    )
    given = [_as_settings(layer or {}) for layer in (*layers, by_method)]
    conf = JobConf(*given)
    return JobConf(_SECONDARY_SORT, *given) if job.sort_values() and conf.shapes_shuffle else conf


def _as_settings(values: Mapping[str, Any]) -> dict[str, str]:
    return {
        name: str(value).lower() if isinstance(value, bool) else str(value)
        for name, value in values.items()
        if value is not None
    }


def _step_plan(job: MRJob, number: int, step: MRStep, conf: JobConf) -> StepPlan:
    if not step.has_explicit_reducer or conf.reducers == 0:
        return StepPlan(map_only=True)
    if conf.shapes_shuffle:
        return StepPlan(reducers=conf.reducers or 1, partitioned=(conf.reducers or 1) > 1)
    # Hadoop's default is one reducer. More give the same result only if each key is reduced on its own.
    sees_all = any(step[f"reducer_{part}"] for part in ("init", "final", "cmd", "pre_filter"))
    sees_all = sees_all or not has_own_keys(job.pick_protocols(number, "reducer")[0])
    return StepPlan(reducers=conf.reducers or int(sees_all))


def _ship_files(job: MRJob, bundle: Bundle) -> dict[str, str]:
    options = job.options
    for argument in combine_lists(job.files(), options.upload_files, job.dirs(), options.upload_dirs):
        bundle.add_file(local_copy(argument))
    for argument in combine_lists(job.archives(), options.upload_archives):
        bundle.add_archive(local_copy(argument))
    for argument in options.py_files or ():
        bundle.add_python(local_copy(argument))
    # An option's default may name a file that only the workers have, or that is not used.
    typed = {word.rpartition("=")[2] for word in job.rackwise_arguments}
    return {
        path: bundle.add_file(local_copy(path))
        for path in job.rackwise_file_arguments
        if path in typed or "://" in path or os.path.exists(path.partition("#")[0])
    }


def _ship_for_setup(command: str, bundle: Bundle) -> str:
    """In a setup command, FILE#NAME and ARCHIVE#NAME/ ship something and stand for its path in a task."""

    def ship(match: re.Match[str]) -> str:
        path, name, slash = match.groups()
        if not os.path.exists(path := os.path.expanduser(path)):
            return match[0]
        is_archive = slash and not os.path.isdir(path)
        name = (bundle.add_archive if is_archive else bundle.add_file)(f"{path}#{name}")
        return f"$PWD/{shlex.quote(name)}{slash}"

    return _SHIPPED_IN_SETUP.sub(ship, command)


def _without_most_inputs(words: Sequence[str], inputs: set[str]) -> list[str]:
    """A shell's glob may give thousands. The first of a row stays, since it might be an option's value."""
    return [word for before, word in zip(["", *words], words, strict=False) if not {before, word} <= inputs]
