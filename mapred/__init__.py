"""Rackwise MapReduce: write a `Job`, then `run` it on a cluster or `run_inline` in this process."""

# A task never loads gRPC, and a client need not load pyarrow.
from mapred.job import Input, Job, SideFile, Step
lazy from mapred.client import JobFailed, run, submit
lazy from mapred.task.inline import run_inline

__all__ = ["Input", "Job", "JobFailed", "SideFile", "Step", "run", "run_inline", "submit"]
