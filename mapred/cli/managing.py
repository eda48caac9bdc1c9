"""The commands about jobs that have been submitted."""

import json
import time
from pathlib import Path

import click

from dfs.progress import Progress
from dfs.units import format_duration
from mapred.cli.foreground import echo_lines, summary
from mapred.client import JobClient, JobStatus
from mapred.client.meters import phase_label
from mapred.client.running import wait_and_report
from mapred.client.status import fields_of

_EXAMPLE_ID = "job-20270102-154027-5f3a9c1e"
_job_id = click.argument("job_id", metavar="ID")
_json = click.option("--json", "as_json", is_flag=True, help="Print JSON.")


@click.command("list", epilog="Example: mapred list --json")
@_json
def list_jobs(as_json: bool) -> None:
    """List the jobs that run and the last that ended, oldest first."""
    jobs = JobClient().jobs()
    if as_json:
        unlisted = ("counters", "step_counters")
        listed = [{key: value for key, value in job.as_json().items() if key not in unlisted} for job in jobs]
        click.echo(json.dumps(listed, indent=2))
        return
    click.echo(_row("ID", "STATE", "SUBMITTED", "TIME", "USER", "NAME"))
    for job in jobs:
        submitted = time.strftime("%Y-%m-%d %H:%M", time.localtime(job.submitted_ms / 1000))
        echo_lines([_row(job.id, _state(job), submitted, format_duration(job.seconds), job.user, job.name)])


def _row(job_id: str, state: str, submitted: str, duration: str, user: str, name: str) -> str:
    return f"{job_id:28}  {state:11}  {submitted:16}  {duration:>8}  {user:10}  {name}"


def _state(job: JobStatus) -> str:
    if job.state != "running":
        return job.state
    current = [phase for phase in job.phases if phase.phase == job.phase]
    return f"{job.phase} {current[-1].progress:.0%}" if current else job.phase


@click.command(epilog=f"Example: mapred status {_EXAMPLE_ID} --json")
@_job_id
@_json
@click.option("--attempts", "with_attempts", is_flag=True, help="List every attempt too.")
def status(job_id: str, as_json: bool, with_attempts: bool) -> None:
    """Show a job's state, progress and counters."""
    job = JobClient().job(job_id)
    found = job.status()
    attempts = job.attempts() if with_attempts else []
    if as_json:
        document = found.as_json()
        if with_attempts:
            hidden = ("log", "log_dropped_bytes", "crashed_record")
            document["attempt_list"] = [
                {key: value for key, value in fields_of(attempt).items() if key not in hidden}
                for attempt in attempts
            ]
        click.echo(json.dumps(document, indent=2))
        return
    headline, *details = summary(found)
    phases = [
        f"  {phase_label(phase, found)}: {phase.completed} of {phase.total} done, {phase.running} running"
        for phase in found.phases
    ]
    echo_lines([headline, *phases, *details, *found.error.expandtabs().splitlines()])
    for each in attempts:
        took = (
            f"{(each.ended_ms - each.started_ms) / 1000:.2f} s" if each.ended_ms else f"{each.progress:.0%}"
        )
        marks = filter(None, [each.outcome, took, each.locality, "backup" * each.backup, each.status])
        echo_lines([f"  step {each.step + 1}, {each.phase} {each.task} on {each.node}: {', '.join(marks)}"])


@click.command(epilog=f"Example: mapred wait {_EXAMPLE_ID}")
@_job_id
@click.option("--report", type=click.Path(dir_okay=False, path_type=Path), help="Write the figures as JSON.")
def wait(job_id: str, report: Path | None) -> None:
    """Wait for a job; exit 1 unless it succeeds. Ctrl-C leaves it running."""
    with Progress() as progress:
        ended = wait_and_report(JobClient().job(job_id), progress, report)
    echo_lines(summary(ended), err=True)


@click.command(epilog=f"Example: mapred logs {_EXAMPLE_ID} --failed")
@_job_id
@click.option("--failed", is_flag=True, help="Only of attempts that failed.")
def logs(job_id: str, failed: bool) -> None:
    """Print what a job's tasks wrote to stdout and stderr, and their errors."""
    click.echo(JobClient().job(job_id).logs(failed_only=failed), nl=False)


@click.command(epilog=f"Example: mapred kill {_EXAMPLE_ID}")
@_job_id
def kill(job_id: str) -> None:
    """Stop a job. It publishes nothing, and its files are removed."""
    state = JobClient().job(job_id).kill().state
    click.echo(f"{job_id} was killed" if state == "killed" else f"{job_id} had already {state}", err=True)
