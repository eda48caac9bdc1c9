"""Finding what a cluster, or a whole run of the tests, has left behind."""

import contextlib
import os
import time

import psutil

_DYING_S = 10


def processes_of(home):
    """Live processes, other than this one, that were given a path under `home`."""
    found = []
    # Not `process_iter`, whose cache takes a process for an earlier one that had its id.
    for pid in psutil.pids():
        with contextlib.suppress(psutil.Error):
            process = psutil.Process(pid)
            folders = [process.environ().get(name, "") for name in ("RACKWISE_HOME", "TMPDIR")]
            given = [*process.cmdline(), *folders, process.cwd()]
            if process.pid != os.getpid() and any(str(home) in text for text in given):
                found.append(process)
    return found


def left_behind(scratch, patience_s=_DYING_S):
    """A line for each process of a run whose $TMPDIR was `scratch`, and each file there but pytest's own."""
    deadline = time.monotonic() + patience_s
    while (processes := processes_of(scratch)) and time.monotonic() < deadline:
        time.sleep(0.05)
    files = [str(path) for path in scratch.iterdir() if not path.name.startswith("pytest-of-")]
    return [*map(describe, processes), *files]


def describe(process):
    with contextlib.suppress(psutil.Error):
        return f"process {process.pid}: {' '.join(process.cmdline())}"
    return f"process {process.pid}"
