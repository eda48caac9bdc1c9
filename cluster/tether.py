"""Child processes that do not outlive their parent, even if it is killed."""

import ctypes
import os
import signal
import subprocess
from collections.abc import Sequence
from typing import Any

_PR_SET_PDEATHSIG = 1


def spawn_tethered(command: Sequence[str], **options: Any) -> subprocess.Popen[bytes]:
    """Call it on the main thread, in a process that has not used gRPC."""
    parent, libc = os.getpid(), ctypes.CDLL(None)

    def tether() -> None:
        libc.prctl(_PR_SET_PDEATHSIG, signal.SIGKILL)
        if os.getppid() != parent:
            os._exit(1)

    # A session of its own, so that Ctrl-C reaches only the parent, which stops its children in order.
    return subprocess.Popen(
        command, stdin=subprocess.DEVNULL, preexec_fn=tether, start_new_session=True, **options
    )
