"""`mapred.run` and `mapred.submit`."""

import dataclasses
import os
from collections.abc import Sequence
from pathlib import Path
from typing import Any, BinaryIO

from dfs.errors import InvalidRequest
from dfs.settings import Settings
from dfs.units import parse_size
from mapred.client.handle import JobHandle
from mapred.client.running import run_submission, submit_detached
from mapred.client.status import JobStatus
from mapred.task.loader import JobRequest, Submission, WrongUsage, prepare

PathName = str | os.PathLike[str]
_REQUEST_FIELDS = {field.name for field in dataclasses.fields(JobRequest)} - {"job"}
_LISTS = ("arguments", "files", "archives", "py_files", "setup")


def run(
    job: PathName | type,
    *inputs: PathName | Sequence[PathName],
    output: PathName | None = None,
    overwrite: bool = False,
    report: PathName | None = None,
    stdout: BinaryIO | None = None,
    cluster: Settings | None = None,
    **options: Any,
) -> JobStatus:
    """Runs a job to its end, as `mapred run` does, and returns its counters and other figures.

    `job` is a class, a Python file or an example's name. `dfs:///x` is in the filesystem and a plain path is
    local. Without `output`, the result is written to `stdout`. Raises `JobFailed`.

    `options` are `reducers`, `split_size`, `settings` (what -D sets), `input_format`, `output_format`,
    `skip_header`, `skip_bad_records`, `files`, `archives`, `py_files`, `setup`, `environment`, and the job's
    own by name. One of those that clashes with a name above goes in the dict `options`.
    """
    return run_submission(
        submission_for(job, inputs, **options),
        None if output is None else os.fspath(output),
        overwrite=overwrite,
        stdout=stdout,
        cluster=cluster,
        report=None if report is None else Path(report),
    )


def submit(
    job: PathName | type,
    *inputs: PathName | Sequence[PathName],
    output: str | None = None,
    overwrite: bool = False,
    cluster: Settings | None = None,
    **options: Any,
) -> JobHandle:
    """As `run`, but returns once the job is accepted. `output` must be in the filesystem."""
    return submit_detached(
        submission_for(job, inputs, **options), output, overwrite=overwrite, cluster=cluster
    )


def submission_for(
    job: PathName | type,
    inputs: Sequence[PathName | Sequence[PathName]],
    /,
    split_size: int | str | None = None,
    **options: Any,
) -> Submission:
    fields = {name: options.pop(name) for name in _REQUEST_FIELDS & options.keys()}
    for name in _LISTS:
        fields[name] = _names(fields.get(name, ()))
    fields["arguments"][:0] = [name for each in inputs for name in _names(each)]
    fields["options"] = {**fields.get("options", {}), **options}
    fields["settings"] = {name: str(value) for name, value in fields.get("settings", {}).items()}
    if not 0 <= fields.get("skip_bad_records", 0) < 1 << 63:
        raise WrongUsage(f"{fields['skip_bad_records']} is no number of bad records to skip")
    submission = prepare(JobRequest(job if isinstance(job, type) else os.fspath(job), **fields))
    if not any(its_input.paths for its_input in submission.plan.inputs):
        raise WrongUsage("the job has no input; name a file, a folder, dfs:///PATH, or - for stdin")
    if split_size is not None:
        split_bytes = parse_size(str(split_size))
        if not 0 < split_bytes < 1 << 63:
            raise InvalidRequest(f"{split_size} is no size for a split; give one like 16MiB")
        submission.plan.split_bytes = split_bytes
    return submission


def _names(one_or_many: PathName | Sequence[PathName]) -> list[str]:
    many = [one_or_many] if isinstance(one_or_many, str | os.PathLike) else one_or_many
    return [os.fspath(name) for name in many]
