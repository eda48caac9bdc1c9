"""A prepared job's whole way: checks, a cluster, submission, the wait, and the output."""

import contextlib
import dataclasses
import errno
import json
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import BinaryIO

from dfs import paths
from dfs.client import Client
from dfs.errors import InvalidRequest, RackwiseError, path_error
from dfs.progress import Progress
from dfs.settings import NoCluster, Settings
from dfs.transfer.globs import expand
from dfs.transfer.urls import filesystem_path, is_filesystem_url
from mapred.client.clusters import shared_client, temporary_cluster
from mapred.client.handle import JobHandle
from mapred.client.inputs import Inputs
from mapred.client.job_client import JobClient, kill_if_possible
from mapred.client.meters import PhaseMeters
from mapred.client.outputs import LocalFolder, Stream, require_writable
from mapred.client.status import JobFailed, JobStatus
from mapred.limits import Limits, refuse_oversized, refuse_unknown_settings
from mapred.task.loader import Submission

_HINT_PATIENCE_S = 2.0


def submit_detached(
    submission: Submission,
    output: str | None,
    *,
    overwrite: bool = False,
    cluster: Settings | None = None,
    progress: Progress | None = None,
) -> JobHandle:
    """The job goes on without this process, so its output must be in the filesystem."""
    if not output or not is_filesystem_url(output):
        raise InvalidRequest("a detached job needs an output in the filesystem, such as dfs:///counts")
    path = _output_path(output)
    inputs = _checked_inputs(submission, cluster)
    client = shared_client(cluster or Settings.load())
    return client.submit(
        submission, inputs, path, shown_output=f"dfs://{path}", overwrite=overwrite, progress=progress
    )


def run_submission(
    submission: Submission,
    output: str | None,
    *,
    overwrite: bool = False,
    stdout: BinaryIO | None = None,
    cluster: Settings | None = None,
    progress: Progress | None = None,
    report: Path | None = None,
    quiet: bool = False,
) -> JobStatus:
    """Returns once the output is in place; with none, its parts go to `stdout`. Ctrl-C kills the job."""
    if report:
        require_writable(report)
    if output and is_filesystem_url(output):
        job = submit_detached(submission, output, overwrite=overwrite, cluster=cluster, progress=progress)
        return _see_through(job, progress, report)
    inputs = _checked_inputs(submission, cluster)
    target = (
        Stream(stdout, submission.plan.output) if output is None else LocalFolder(output, overwrite, inputs)
    )
    with _some_cluster(cluster, inputs, quiet) as (client, is_temporary), client.filesystem.hold() as hold:
        published = paths.join(paths.hold_folder(hold.name), "output")
        job = client.submit(submission, inputs, published, shown_output=target.shown, progress=progress)
        status = _see_through(job, progress, report)
        if is_temporary and not quiet:
            sys.stderr.write(job.logs())  # They go with the cluster.
        if progress and isinstance(target, Stream):
            progress.__exit__()  # Or the bars would be drawn over the result.
        target.fetch(client.filesystem, published, progress)
    return status


def _output_path(output: str) -> str:
    path = filesystem_path(output)
    if paths.is_reserved(path):
        raise InvalidRequest(f"{paths.RESERVED} is Rackwise's own folder; choose another output")
    return path


def _checked_inputs(submission: Submission, cluster: Settings | None) -> Inputs:
    refuse_oversized(submission.plan)
    refuse_unknown_settings(submission.plan.settings)
    Limits.of(submission.plan)
    try:
        return Inputs(submission.plan)
    except FileNotFoundError as error:
        if stored := _find_in_filesystem(error.filename, cluster):
            reason = f"no such local file, but the filesystem has it: write dfs://{stored}"
            raise path_error(errno.ENOENT, error.filename, reason) from None
        raise


def _find_in_filesystem(typed: str, cluster: Settings | None) -> str | None:
    with contextlib.suppress(RackwiseError, OSError):
        settings = dataclasses.replace(cluster or Settings.load(), connect_timeout_s=_HINT_PATIENCE_S)
        with Client.connect(settings) as filesystem:
            for path in (filesystem_path(typed), paths.normalize(typed)):
                with contextlib.suppress(FileNotFoundError):
                    next(expand(filesystem.namespace, path))
                    return path
    return None


@contextlib.contextmanager
def _some_cluster(cluster: Settings | None, inputs: Inputs, quiet: bool) -> Iterator[tuple[JobClient, bool]]:
    """A client, and whether its cluster is temporary."""
    try:
        cluster = cluster or Settings.load()
    except NoCluster:
        if not inputs.are_local:
            raise
    if cluster:
        yield shared_client(cluster), False
        return
    if not quiet:
        print("No cluster is set up, so this job gets a temporary one.", file=sys.stderr, flush=True)
    with temporary_cluster() as client:
        yield client, True


def _see_through(job: JobHandle, progress: Progress | None, report: Path | None) -> JobStatus:
    try:
        return wait_and_report(job, progress, report)
    except KeyboardInterrupt:
        said = "was stopped" if kill_if_possible(job) else f"may still be running; try `mapred kill {job.id}`"
        print(f"{job.id} {said}", file=sys.stderr)
        raise


def wait_and_report(job: JobHandle, progress: Progress | None, report: Path | None) -> JobStatus:
    on_status = PhaseMeters(progress).show if progress else None
    try:
        status = job.wait(on_status=on_status)
    except JobFailed as failure:
        _write_report(failure.status, report)
        raise
    _write_report(status, report)
    return status


def _write_report(status: JobStatus, report: Path | None) -> None:
    if report:
        report.parent.mkdir(parents=True, exist_ok=True)
        report.write_text(json.dumps(status.as_json(), indent=2) + "\n")
