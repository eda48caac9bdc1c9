"""Rackwise MapReduce: write a `Job`, then `run` it on a cluster or `run_inline` in this process."""

import importlib
from typing import TYPE_CHECKING, Any

from mapred.job import Input, Job, SideFile, Step

if TYPE_CHECKING:
    from mapred.client import JobFailed, run, submit
    from mapred.task.inline import run_inline

__all__ = ["Input", "Job", "JobFailed", "SideFile", "Step", "run", "run_inline", "submit"]

# Loaded on first use: a task never loads gRPC, and a client need not load pyarrow.
_LAZY = dict.fromkeys(("run", "submit", "JobFailed"), "mapred.client") | {"run_inline": "mapred.task.inline"}


def __getattr__(name: str) -> Any:
    if name not in _LAZY:
        raise AttributeError(f"module 'mapred' has no attribute {name!r}")
    return getattr(importlib.import_module(_LAZY[name]), name)
