"""Puts our `mrjob` in a job's way, and finds the job in a script.

mrjob starts each task by running the job's file as `__main__`, and jobs rely on it: the call of `run()` says
which class is meant, and code before that call sets globals. So we run the file the same way, and stop it at
that call.
"""

import importlib
import os
import sys
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, redirect_stdout
from pathlib import Path
from types import ModuleType

from dfs.errors import InvalidRequest
from mapred.frontends.mrjob import api
from mapred.frontends.mrjob.api.job import LOADING, JobFound, MRJob
from mapred.frontends.mrjob.refusals import parse_script
from mapred.frontends.native import travel
from mapred.task.bundle import Bundle

_MODULES = ("compat", "conf", "job", "protocol", "py2", "step", "util")


def supply_mrjob() -> None:
    """From now on, `import mrjob` in this process gives ours, even if mrjob is installed."""
    for name in _replaceable(["mrjob"]):
        del sys.modules[name]
    sys.modules["mrjob"] = api
    for name in _MODULES:
        sys.modules[f"mrjob.{name}"] = importlib.import_module(f"{api.__name__}.{name}")


@contextmanager
def supplying_mrjob() -> Iterator[None]:
    """For a process that is not the job's own, which gets its `mrjob` and `__main__` back afterwards."""
    saved, arguments = _replaceable(["mrjob", "__main__"]), sys.argv
    try:
        supply_mrjob()
        yield
    finally:
        for name in _replaceable(["mrjob", "__main__"]):
            del sys.modules[name]
        sys.modules.update(saved)
        sys.argv = arguments


@contextmanager
def supplying_mrjob_to(job: type) -> Iterator[type[MRJob]]:
    """The class; or, if it is built on an installed mrjob, a copy that has ours wherever it had that."""
    if issubclass(job, MRJob):
        yield job
        return
    packed = travel.pack(job, job, Bundle(), as_copy=True)
    with supplying_mrjob():
        try:
            copy = travel.unpack(packed, in_task=False)
        except (ImportError, AttributeError) as error:
            raise InvalidRequest(
                f"{job.__name__} uses a part of mrjob that Rackwise lacks: {error}"
            ) from None
        yield copy


def run_script(script: Path, arguments: Sequence[str]) -> None:
    """As `python script arguments` does, but for `sys.path`."""
    main = sys.modules["__main__"] = ModuleType("__main__")
    main.__file__ = os.path.abspath(script)
    sys.argv = [str(script), *arguments]
    try:
        exec(compile(parse_script(script.read_bytes(), str(script)), main.__file__, "exec"), vars(main))
    except ModuleNotFoundError as error:
        if not str(error.name).startswith("mrjob."):
            raise
        raise InvalidRequest(
            f"{script} imports {error.name}, and Rackwise has only mrjob.{', .'.join(_MODULES)}"
        ) from None


def find_job(script: Path, arguments: Sequence[str]) -> JobFound:
    """The class that the script starts, or else its only one."""
    loading = LOADING.set(True)
    try:
        with redirect_stdout(sys.stderr):
            run_script(script, arguments)
    except JobFound as found:
        return found
    finally:
        LOADING.reset(loading)
    return JobFound(_only_job(script), by_run=True)


def _only_job(script: Path) -> type[MRJob]:
    named = {
        name: item
        for name, item in vars(sys.modules["__main__"]).items()
        if isinstance(item, type) and issubclass(item, MRJob) and item is not MRJob
    }
    own = {job for job in named.values() if job.__module__ == "__main__"} or set(named.values())
    if len(own) == 1:
        return own.pop()
    if not own:
        raise InvalidRequest(f"{script} defines no subclass of MRJob")
    raise InvalidRequest(
        f"{script} defines several jobs ({', '.join(sorted(named))}) and runs none; "
        f"choose one by ending the file with {min(named)}.run()"
    )


def _replaceable(packages: Sequence[str]) -> dict[str, ModuleType]:
    return {name: module for name, module in list(sys.modules.items()) if name.partition(".")[0] in packages}
