"""`dfs`, against a real cluster. Starting Python is most of a command's time, so plain ones skip that."""

import contextlib
import gc
import os
import subprocess
import tempfile
from unittest import mock

import pytest

from dfs.cli import main
from tests.commands import run


def dfs(*arguments, status=0, text=True, **options):
    """Like `run`. With any option of a process, such as its input or folder, it is one."""
    if options:
        return run("dfs", *arguments, status=status, text=text, **options)
    with tempfile.TemporaryFile("w+") as out, tempfile.TemporaryFile("w+") as err:
        with (
            contextlib.redirect_stdout(out),
            contextlib.redirect_stderr(err),
            mock.patch.dict(os.environ),
            mock.patch.object(gc, "set_threshold"),
            pytest.raises(SystemExit) as ended,
        ):
            main.main(list(map(str, arguments)), "dfs")
        out.seek(0)
        err.seek(0)
        outputs = [(file if text else file.buffer).read() for file in (out, err)]
    done = subprocess.CompletedProcess(arguments, ended.value.code, *outputs)
    assert status in (None, done.returncode), f"{arguments} exited {done.returncode}:\n{done.stderr}"
    return done
