"""The front end for `mapred.Job`. Preparing a job loads no pyarrow, unless the job itself imports it."""

import os
import pickle
import sys
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from dfs import presence
from dfs.errors import InvalidRequest
from mapred import formats
from mapred.frontends.native import options, travel
from mapred.frontends.native.definition import MAX_STEPS, Definition, check_steps, sources_of
from mapred.job import Input, Job, Step
from mapred.proto.task_pb2 import InputPlan, JobPlan, StepPlan
from mapred.task.bundle import Bundle
from mapred.task.failures import blaming_the_job
from mapred.task.loader import JobRequest, WrongUsage
lazy from mapred.frontends.native.fresh import FreshClass
lazy from mapred.frontends.native.step import NativeProgram
lazy from mapred.task.program import Program


def prepare(request: JobRequest, bundle: Bundle) -> JobPlan:
    with blaming_the_job():
        if isinstance(request.job, type):
            return _plan(_checked(request.job), None, request, bundle)
        location, _, class_name = (
            (request.job, "", "") if os.path.exists(request.job) else request.job.partition(":")
        )
        script = Path(location)
        if not presence.is_file(script):
            return _plan(travel.example(request.job), None, request, bundle)
        with travel.importing_for(script, request.py_files):
            module = travel.import_script(script)
            job = (
                _checked(getattr(module, class_name, class_name))
                if class_name
                else travel.job_in(module, location)
            )
            name = class_name or next(name for name, item in vars(module).items() if item is job)
            return _plan(job, (bundle.add_script(script), name), request, bundle)


def load(plan: JobPlan, job: type[Job] | None = None) -> Program:
    """`job` is the class itself, for a run in the process that has it."""
    script, packed_job, packed_options = pickle.loads(plan.program)
    path = Path(script[0]).absolute() if script else None

    def load_class() -> Any:
        return job or (getattr(travel.import_script(path), script[1]) if path else travel.unpack(packed_job))

    return NativeProgram(FreshClass(load_class), packed_options)


def _checked(job: object) -> type[Job]:
    if not (isinstance(job, type) and issubclass(job, Job)):
        raise InvalidRequest(f"{getattr(job, '__name__', job)} is not a subclass of mapred.Job")
    return job


def _plan(job: type[Job], script: tuple[str, str] | None, request: JobRequest, bundle: Bundle) -> JobPlan:
    name = job.__name__ if isinstance(request.job, type) else Path(request.job).stem
    chosen, paths = options.parse(job, name, request.arguments, request.options)
    settings = {key: str(value) for key, value in {**job.settings, **request.settings}.items()}
    instance = Definition(job, chosen).instantiate(settings)
    steps = list(instance.steps())
    if not 0 < len(steps) <= MAX_STEPS or not all(isinstance(step, Step) for step in steps):
        raise InvalidRequest(f"steps() must return a list of 1 to {MAX_STEPS} mapred.Step objects")
    sources = sources_of(instance, steps[0])
    check_steps(steps, sources)
    folder = Path(getattr(sys.modules.get(job.__module__), "__file__", None) or "notebook").parent
    for file in job.files:
        bundle.add_file(str(folder / file))
    packed_job = None if script else travel.pack(job, job, bundle)
    packed_options = travel.pack(options.ship_side_files(chosen, bundle), None, bundle)
    return JobPlan(
        name=name,
        program=pickle.dumps((script, packed_job, packed_options)),
        inputs=_input_plans(instance, sources, paths, request),
        steps=[_step_plan(step, request.reducers) for step in steps],
        output=formats.output_spec(request.output_format or instance.output_format, settings),
        settings=settings,
    )


def _input_plans(
    job: Job, sources: Sequence[Input], paths: list[str], request: JobRequest
) -> list[InputPlan]:
    if len(sources) > max(len(paths), 1):
        raise WrongUsage(f"{type(job).__name__} takes {len(sources)} inputs, and was given {len(paths)}")
    plans = []
    for index, source in enumerate(sources):
        name = source.format or request.input_format or job.input_format
        settings = {**job.settings, **(source.settings or {})}
        plans.append(
            InputPlan(
                paths=paths[index:] if index == len(sources) - 1 else [paths[index]],
                spec=formats.input_spec(name, settings, skip_header=request.skip_header),
                whole_files=source.file_mapper is not None,
            )
        )
    return plans


def _step_plan(step: Step, asked: int | None) -> StepPlan:
    # A hook that gathers, as for a top ten, is right only if it sees every key.
    sees_all = step.reducer_init is not None or step.reducer_final is not None
    reducers = step.reducers or asked or int(sees_all)
    return StepPlan(map_only=step.map_only, reducers=reducers, partitioned=step.partitioner is not None)
