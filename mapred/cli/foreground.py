"""Running a job with its progress and summary on stderr."""

import contextlib
from collections.abc import Iterable, Iterator
from pathlib import Path

import click

from dfs.commandline import printable
from dfs.progress import Progress
from dfs.units import format_size
from mapred.client import JobStatus, run_submission
from mapred.task.loader import Submission

_SHOWN_COUNTERS = 200


def run_in_foreground(
    submission: Submission,
    output: str | None,
    *,
    overwrite: bool = False,
    report: Path | None = None,
    quiet: bool = False,
) -> JobStatus:
    with contextlib.nullcontext() if quiet else Progress() as progress:
        status = run_submission(
            submission, output, overwrite=overwrite, report=report, progress=progress, quiet=quiet
        )
    if not quiet:
        echo_lines(summary(status), err=True)
    return status


def echo_lines(lines: Iterable[str], *, err: bool = False) -> None:
    """Names, counters and status lines come from jobs, and may hold anything."""
    click.echo("\n".join(map(printable, lines)), err=err)


def summary(status: JobStatus) -> Iterator[str]:
    outcome = f"running ({status.phase}) for" if status.state == "running" else f"{status.state} after"
    yield f"{status.id} ({status.name}) {outcome} {status.seconds:.2f} s; output: {status.output}"
    if maps := sum(status.locality.values()):
        places = ", ".join(f"{count} {tier}" for tier, count in _tiers(status.locality))
        read = ", ".join(f"{format_size(count)} {tier}" for tier, count in _tiers(status.bytes_read))
        yield f"  maps: {maps} ({places})" + (f"; read: {read}" if read else "")
    if any(status.attempts.values()):
        yield "  attempts: " + ", ".join(
            f"{count} {kind}" for kind, count in status.attempts.items() if count
        )
    counters = [
        f"  {group}: {name} = {value:,}"
        for group, names in status.counters.items()
        for name, value in names.items()
    ]
    yield from counters[:_SHOWN_COUNTERS]
    if len(counters) > _SHOWN_COUNTERS:
        yield f"  and {len(counters) - _SHOWN_COUNTERS:,} more counters, which --report and --json give"
    yield from (f"  {note}" for note in status.notes)


def _tiers(counts: dict[str, int]) -> list[tuple[str, int]]:
    names = {"node": "node-local", "rack": "rack-local", "remote": "off-rack"}
    return [(names[tier], count) for tier, count in counts.items() if count]
