"""The job master's metrics. The counts are of what ended under this process, so a restart resets them."""

from collections import Counter
from collections.abc import Iterator
from typing import Protocol

from dfs.daemon import Daemon
from dfs.errors import NotLeader
from dfs.metrics.port import serve_metrics
from dfs.metrics.readings import Reading
from dfs.proto.wire_pb2 import Empty
from mapred.proto import jobs_pb2 as pb

_TIERS = ("node", "rack", "remote")

# Changed under the dispatcher's lock. Every key is there from the start, so that a first failure is a rise.
_jobs = Counter(dict.fromkeys(("succeeded", "failed", "killed"), 0))
_attempts = Counter(dict.fromkeys(("succeeded", "failed", "lost", "killed"), 0))
_backups = Counter(_attempts)
_maps = Counter(dict.fromkeys(_TIERS, 0))
_bytes_read = Counter(_maps)


class _Service(Protocol):
    def describe(self, _: Empty, /) -> pb.MasterStatus: ...


def count_attempt(attempt: pb.Attempt) -> None:
    _attempts[attempt.outcome] += 1
    _backups[attempt.outcome] += attempt.backup
    if attempt.locality and attempt.outcome == "succeeded":
        _maps[attempt.locality] += 1


def count_job(status: pb.JobStatus) -> None:
    _jobs[status.state] += 1
    _bytes_read.update({tier: getattr(status.bytes_read, tier) for tier in _TIERS})


def expose_metrics(daemon: Daemon, service: _Service) -> None:
    serve_metrics(daemon, _JobMasterVitals(service, has_peers=len(daemon.settings.mapred_masters) > 1))


class _JobMasterVitals:
    def __init__(self, service: _Service, has_peers: bool) -> None:
        self._service = service
        self._has_peers = has_peers

    def problems(self) -> Iterator[str]:
        if not self._status() and not self._has_peers:
            yield "it is the only job master, and has no lease from the filesystem"

    def readings(self) -> Iterator[Reading]:
        status = self._status()
        yield Reading("mapred_leading", "1 on the job master that leads.", status is not None)
        if status:
            workers = status.workers
            yield Reading("workers", "Workers that are registered.", len(workers))
            yield Reading(
                "slots", "Tasks that they can run at once.", sum(worker.slots for worker in workers)
            )
            yield Reading("slots_busy", "Attempts running.", sum(len(worker.attempts) for worker in workers))
            yield Reading("jobs_running", "Jobs accepted and not ended.", status.running_jobs)
        yield Reading("jobs", "Jobs that ended.", _jobs, "state", "counter")
        yield Reading("attempts", "Attempts that ended.", _attempts, "outcome", "counter")
        yield Reading(
            "backup_attempts", "Those of them that raced a straggler.", _backups, "outcome", "counter"
        )
        yield Reading("maps", "Maps that succeeded, by where their input was.", _maps, "locality", "counter")
        yield Reading("read_bytes", "Input of the jobs that ended.", _bytes_read, "locality", "counter")

    def _status(self) -> pb.MasterStatus | None:
        try:
            return self._service.describe(Empty())
        except NotLeader:
            return None
