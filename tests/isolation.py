"""Giving a long-running script a network and mounts of its own."""

import os
import shutil
import subprocess
import sys

_INSIDE = "RACKWISE_ISOLATED"


def isolate():
    """Start this program again where there is only loopback. Returns whether that could be done."""
    if os.environ.get(_INSIDE):
        return True
    unshare = ["unshare", "--net", "--mount", *(["--map-root-user"] if os.geteuid() else [])]
    if shutil.which("unshare") and not subprocess.run([*unshare, "ip", "link", "set", "lo", "up"]).returncode:
        os.environ[_INSIDE] = "1"
        os.execvp("unshare", [*unshare, "sh", "-c", 'ip link set lo up && exec "$@"', "sh", *sys.orig_argv])
    print("No namespace can be made here, so this shares the machine's network and mounts.", file=sys.stderr)
    return False
