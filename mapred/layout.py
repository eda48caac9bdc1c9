"""Where a job's files are in the filesystem.

All that a job keeps there is in one hold, named after the job: its pinned and staged input, its journal and
its attempts' output. Releasing the hold removes them at once, and an attempt that wakes up later cannot
write to a hold that is gone. Until the job is accepted the hold expires by itself, in case the client dies.
"""

import errno
import os
import re
import time

from dfs import paths
from dfs.client.namespace import Namespace
from dfs.errors import InvalidRequest, path_error

HISTORY = f"{paths.RESERVED}/job-history"
SUCCESS_MARKER = "_SUCCESS"

_JOB_ID = re.compile(r"job-\d{8}-\d{6}-[0-9a-f]{8}")


def new_job_id() -> str:
    return f"job-{time.strftime('%Y%m%d-%H%M%S', time.gmtime())}-{os.urandom(4).hex()}"


def is_job_id(text: str) -> bool:
    return _JOB_ID.fullmatch(text) is not None


def is_hidden(relative: str) -> bool:
    """Whether a name in the path starts with `_` or `.`. Such files are input only if named outright."""
    return relative.startswith(("_", ".")) or "/_" in relative or "/." in relative


class JobFolder:
    def __init__(self, job_id: str) -> None:
        # Pins mirror the whole namespace in the hold, so only the reserved name is free for our own use.
        self._root = paths.pinned(job_id, paths.RESERVED)
        self.journal = f"{self._root}/journal"
        self.bundle = f"{self._root}/bundle"
        self.staged = f"{self._root}/staged"
        self.assembly = f"{self._root}/output"
        self.published = f"{self._root}/published"

    def output_of(self, attempt: int, name: str) -> str:
        return f"{self._root}/attempts/{attempt}/{name}"


def check_output(namespace: Namespace, path: str, overwrite: bool) -> int:
    """Refuses a place where a job may not publish. Returns the id of the folder that it replaces, or 0."""
    ancestors = [paths.parent(path)]
    while ancestors[-1] != "/":
        ancestors.append(paths.parent(ancestors[-1]))
    found, marker, *above = namespace.stat_many(
        [path, paths.join(path, SUCCESS_MARKER), *ancestors], sealed_only=True
    )
    for status in above:
        if status and not status.is_folder:
            raise path_error(errno.ENOTDIR, f"dfs://{status.path}", "is a file, so it cannot hold the output")
    if found is None:
        return 0
    replaceable = found.is_folder and path != "/" and (marker is not None or not found.children)
    require_replaceable(f"dfs://{path}", overwrite, replaceable)
    return found.id


def require_replaceable(shown: str, overwrite: bool, is_job_output: bool) -> None:
    """The rule for an output that exists, here or on the client's disk."""
    if not is_job_output:
        reason = f"exists and is not a job's output (it has no {SUCCESS_MARKER}); choose another output"
        raise path_error(errno.EEXIST, shown, reason)
    if not overwrite:
        raise path_error(errno.EEXIST, shown, "exists already; choose another output, or pass --overwrite")


def output_holds_input(output: str, held: str) -> InvalidRequest:
    return InvalidRequest(f"the output {output} holds the input {held}; choose another output")
