"""Running the installed commands as a user would."""

import subprocess
import sysconfig
from pathlib import Path


def installed(name):
    return str(Path(sysconfig.get_path("scripts")) / name)


def run(name, *arguments, status=0, text=True, **options):
    """The finished process, which must have exited with `status` (None: any)."""
    command = [installed(name), *map(str, arguments)]
    done = subprocess.run(command, capture_output=True, text=text, **options)
    assert status in (None, done.returncode), f"{command} exited {done.returncode}:\n{done.stderr}"
    return done
