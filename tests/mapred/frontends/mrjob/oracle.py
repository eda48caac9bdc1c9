"""Runs one job file under Rackwise's in-process runner and under the real mrjob."""

import contextlib
import functools
import importlib.util
import pickle
import sys
import tempfile
import textwrap
from collections import Counter
from dataclasses import dataclass
from multiprocessing.pool import ThreadPool
from pathlib import Path
from types import SimpleNamespace

import pytest

from mapred.task import inline, loader

IMPORTS = """\
import os
from mrjob import protocol
from mrjob.compat import jobconf_from_env
from mrjob.job import MRJob
from mrjob.step import MRStep
"""


@dataclass
class Result:
    output: bytes
    counters: dict


def write_job(body, before="", path="job.py"):
    """A file with the class `Job`, of this body."""
    members = textwrap.indent(textwrap.dedent(body), "    ")
    source = f"{IMPORTS}{textwrap.dedent(before)}\nclass Job(MRJob):\n{members}\n"
    Path(path).parent.mkdir(exist_ok=True)
    Path(path).write_text(f"{source}\nif __name__ == '__main__':\n    Job.run()\n")


def parts(*arguments, job="job.py", split_bytes=None, **request):
    """The bytes of each part, and the counters."""
    with tempfile.TemporaryDirectory() as folder:
        output = Path(folder, "output")
        submission = loader.prepare(loader.JobRequest(job, arguments, **request))
        counters = inline.run_submission(submission, output, split_bytes).counters
        return [part.read_bytes() for part in sorted(output.glob("part-*"))], counters


def ours(*arguments, **request):
    contents, counters = parts(*arguments, **request)
    return Result(b"".join(contents), counters)


def real(*arguments, job="job.py", runner="inline"):
    spec = importlib.util.spec_from_file_location("oracle_job", Path(job).absolute())
    module = importlib.util.module_from_spec(spec)
    with pytest.MonkeyPatch.context() as patch, contextlib.chdir("."):
        patch.setitem(sys.modules, spec.name, module)
        # The default of the last Pythons on which mrjob runs unaided, and so what its users' files hold.
        as_released = SimpleNamespace(dumps=functools.partial(pickle.dumps, protocol=4), loads=pickle.loads)
        patch.setattr("mrjob.protocol.pickle", as_released)
        # Its pool only waits for commands, and one of processes would leave a fork server running.
        patch.setattr("mrjob.local.Pool", ThreadPool)
        patch.syspath_prepend(Path(job).absolute().parent)
        exec(compile(Path(job).read_bytes(), spec.origin, "exec"), vars(module))
        options = ["--no-conf", "-r", runner, "--num-cores", "1", "--no-bootstrap-mrjob"]
        options += ["--local-tmp-dir", str(Path("mrjob-tmp").absolute())]  # a failed job leaves its files
        with module.Job([*options, *arguments]).make_runner() as running:
            running.run()
            parts = sorted(Path(running.get_output_dir()).glob("part-*"))
            output = b"".join(part.read_bytes() for part in parts)
    totals = {}
    for step in running.counters():
        for group, names in step.items():
            totals.setdefault(group, Counter()).update(names)
    return Result(output, totals)


def same(*arguments, job="job.py", runner="inline", **request):
    """Our output, which must be the real mrjob's to the byte, as must the counters."""
    result = ours(*arguments, job=job, **request)
    assert result == real(*arguments, job=job, runner=runner)
    assert result.output
    return result.output
