"""Running jobs on a cluster, from Python."""

from mapred.client.api import run, submit
from mapred.client.handle import JobHandle
from mapred.client.job_client import JobClient
from mapred.client.running import run_submission, submit_detached
from mapred.client.status import JobFailed, JobStatus

__all__ = [
    "JobClient",
    "JobFailed",
    "JobHandle",
    "JobStatus",
    "run",
    "run_submission",
    "submit",
    "submit_detached",
]
