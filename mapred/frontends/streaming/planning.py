"""The parts of a plan that follow from Hadoop's settings alone."""

import atexit
import os
import shutil
import tempfile
from collections.abc import Sequence
from typing import Any

lazy import fsspec

from dfs.errors import InvalidRequest
from dfs.transfer.urls import filesystem_path, is_filesystem_url, local_path
from dfs.units import GIB, MIB
from mapred import formats
from mapred.frontends.streaming import jobconf
from mapred.frontends.streaming.jobconf import InputFormat, JobConf
from mapred.limits import SILENCE_LIMIT_SETTING
from mapred.proto.task_pb2 import JobPlan
from mapred.task.loader import JobRequest

_DEFAULT_SPLIT_BYTES = 64 * MIB
# A least split size as large as this is Hadoop's idiom for "never split a file".
_WHOLE_FILE_BYTES = 8 * GIB
# Each of these tasks counts the lines before its own.
_MOST_N_LINE_TASKS = 1000


def new_plan(
    name: str, inputs: Sequence[str], first: JobConf, request: JobRequest, last: JobConf | None = None
) -> JobPlan:
    """A plan with no steps yet. The first step's settings say how to read, and the last's how to write."""
    last = last or first
    if {request.input_format, request.output_format} - {None, "text"}:
        raise InvalidRequest(
            "mrjob and Streaming jobs read and write lines, which the job itself parses; "
            "leave out --input-format and --output-format"
        )
    plan = JobPlan(name=first.settings.get(jobconf.JOB_NAME, name))
    plan.settings.update({key: text for key, text in first.settings.items() if key.startswith("rackwise.")})
    if (timeout_ms := first.number(jobconf.TIMEOUT_MS)) is not None:
        plan.settings[SILENCE_LIMIT_SETTING] = f"{timeout_ms}ms"

    spec = formats.input_spec("bytes", first.settings, skip_header=request.skip_header)
    least_bytes = first.number(jobconf.MIN_SPLIT) or 0
    most_bytes = first.number(jobconf.MAX_SPLIT) or _DEFAULT_SPLIT_BYTES
    plan.inputs.add(paths=inputs, spec=spec, whole_files=least_bytes >= _WHOLE_FILE_BYTES)
    split_bytes = max(least_bytes, min(most_bytes, _DEFAULT_SPLIT_BYTES))
    if first.input_format is InputFormat.N_LINE and inputs and inputs[0] != "-":
        plan.split_bytes = _n_line_split_bytes(inputs, first.lines_per_map)
    elif split_bytes != _DEFAULT_SPLIT_BYTES and least_bytes < _WHOLE_FILE_BYTES:
        plan.split_bytes = split_bytes

    compression = {"rackwise.output.compression": last.compression} if last.compression else {}
    plan.output.CopyFrom(formats.output_spec("text", last.settings | compression))
    return plan


def open_location(location: str) -> tuple[Any, str]:
    """An fsspec filesystem, ours or the local one, and the path in it."""
    if is_filesystem_url(location):
        return fsspec.filesystem("dfs"), filesystem_path(location)
    return fsspec.filesystem("file"), local_path(location)


def local_copy(argument: str) -> str:
    """A PATH#NAME to ship. One in the filesystem is fetched first, and kept until this process ends."""
    if not is_filesystem_url(argument):
        return argument
    url, mark, name = argument.partition("#")
    filesystem, path = open_location(url)
    folder = tempfile.mkdtemp(prefix="rackwise-ship-")
    atexit.register(shutil.rmtree, folder)
    copy = os.path.join(folder, os.path.basename(path))
    filesystem.get(path, copy, recursive=True)
    return copy + mark + name


def _n_line_split_bytes(inputs: Sequence[str], lines_per_map: int) -> int:
    """About N lines for each task, judged from the top of the first input. Any size gives the same runs."""
    sizes: dict[str, int] = {}
    filesystem, pattern = open_location(inputs[0])
    for match in filesystem.glob(pattern):
        sizes |= filesystem.du(match, total=False)
    top = filesystem.head(max(sizes, key=sizes.__getitem__), MIB) if sizes else b""
    wanted_bytes = len(top) * lines_per_map // max(top.count(b"\n"), 1)
    return int(max(wanted_bytes, sum(sizes.values()) // _MOST_N_LINE_TASKS, 1))
