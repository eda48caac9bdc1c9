"""A job's state and figures, as users see them."""

import dataclasses
from dataclasses import dataclass
from typing import Any

from google.protobuf.message import Message

from dfs.errors import RackwiseError
from mapred.proto import jobs_pb2 as pb

Counters = dict[str, dict[str, int]]


@dataclass(frozen=True)
class PhaseStatus:
    step: int
    phase: str
    total: int
    running: int
    completed: int
    progress: float


@dataclass(frozen=True)
class JobStatus:
    id: str
    name: str
    user: str
    state: str
    """running, succeeded, failed or killed; in a list, unknown if its history cannot be read."""
    phase: str
    """While it runs: starting, map, reduce, rewrite (of Parquet parts) or publishing."""
    submitted_ms: int
    seconds: float
    counters: Counters
    step_counters: list[Counters]
    locality: dict[str, int]
    """Maps by where they ran, seen from their input: node, rack or remote."""
    bytes_read: dict[str, int]
    attempts: dict[str, int]
    phases: list[PhaseStatus]
    output: str
    error: str
    notes: list[str]

    @classmethod
    def of(cls, status: pb.JobStatus) -> JobStatus:
        counters: Counters = {}
        step_counters: list[Counters] = [{} for _ in range(status.steps)]
        for counter in status.counters:
            for table in (counters, step_counters[counter.step]):
                group = table.setdefault(counter.group, {})
                group[counter.name] = group.get(counter.name, 0) + int(counter.value)
        return cls(
            id=status.id,
            name=status.name,
            user=status.user,
            state=status.state,
            phase=status.phase,
            submitted_ms=status.submitted_ms,
            seconds=status.seconds,
            counters=counters,
            step_counters=step_counters,
            locality=fields_of(status.locality),
            bytes_read=fields_of(status.bytes_read),
            attempts=fields_of(status.attempts),
            phases=[PhaseStatus(**fields_of(phase)) for phase in status.phases],
            output=status.output,
            error=status.error,
            notes=list(status.notes),
        )

    def as_json(self) -> dict[str, Any]:
        return dataclasses.asdict(self)


class JobFailed(RackwiseError):
    """The job failed or was killed."""

    status: JobStatus

    @classmethod
    def of(cls, status: JobStatus) -> JobFailed:
        error = cls(
            f"{status.id} was killed" if status.state == "killed" else f"{status.id} failed: {status.error}"
        )
        error.status = status
        return error


def fields_of(message: Message) -> dict[str, Any]:
    return {field.name: getattr(message, field.name) for field in message.DESCRIPTOR.fields}
