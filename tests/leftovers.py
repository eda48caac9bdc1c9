"""Finding what a cluster has left running."""

import contextlib
import os

import psutil


def processes_of(home):
    """Live processes, other than this one, that were given a path under `home`."""
    found = []
    for process in psutil.process_iter():
        with contextlib.suppress(psutil.Error):
            given = [*process.cmdline(), process.environ().get("RACKWISE_HOME", ""), process.cwd()]
            if process.pid != os.getpid() and any(str(home) in text for text in given):
                found.append(process)
    return found
