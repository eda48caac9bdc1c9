"""The figures that are summed over a job's winning attempts (J1).

The scheduler sums one table of counters. The job's own, by step, and the bytes read all travel in it, told
apart by the group's name.
"""

from mapred.proto import jobs_pb2 as pb
from mapred.scheduler import AttemptCounts, JobStatus, Locality
from mapred.scheduler.facts import Counters

REWRITE_PHASE = "rewrite"
_BYTES_READ = "bytes_read"


def counters_of(step: int, end: pb.AttemptEnd) -> Counters:
    counters = {(f"{step} {counter.group}", counter.name): counter.value for counter in end.result.counters}
    for tier, count in end.bytes_read.ListFields():
        counters[_BYTES_READ, tier.name] = count
    return counters


def add_figures(status: pb.JobStatus, figures: JobStatus) -> None:
    for phase in figures.phases:
        if not phase.total:
            continue
        status.phases.add(
            step=phase.step,
            phase=phase.phase.value if phase.step < status.steps else REWRITE_PHASE,
            total=phase.total,
            running=phase.running,
            completed=phase.completed,
            progress=phase.progress,
        )
    for (tagged, name), value in sorted(figures.counters.items()):
        if tagged == _BYTES_READ:
            setattr(status.bytes_read, name, value)
        else:
            step, _, group = tagged.partition(" ")
            status.counters.add(step=int(step), group=group, name=name, value=str(value))
    for tier in Locality:
        setattr(status.locality, tier.value, figures.locality[tier])
    add_counts(status.attempts, figures.attempts)


def add_counts(total: pb.AttemptCounts, counts: AttemptCounts) -> None:
    """Adds this leader's counts to those of earlier ones."""
    total.failed += counts.failed
    total.lost += counts.lost
    total.backup += counts.backup
    total.recovered = counts.recovered
