import gc
import os
import shutil
import tempfile
from pathlib import Path

import pytest
from hypothesis import HealthCheck, settings

from cluster.backends.process import NURSERY
from tests.leftovers import left_behind

settings.register_profile(
    "seeded", derandomize=True, database=None, deadline=None, suppress_health_check=[HealthCheck.too_slow]
)
settings.load_profile("seeded")

_SCRATCH = pytest.StashKey[Path]()
_LONG = (".", "chaos", "mapred/master")
_SHORT_AND_BUSY = ("cluster/simulator", "dfs/chunks", "mapred/formats", "mapred/scheduler", "mapred/task")


def pytest_configure(config):
    """Give the run a temporary folder of its own, by which its files and processes are known at the end."""
    if not hasattr(config, "workerinput"):
        tempfile.tempdir = os.environ["TMPDIR"] = tempfile.mkdtemp(prefix="rackwise-test-")
        config.stash[_SCRATCH] = Path(tempfile.tempdir)


def _turn(folder):
    """Long files that ran last would leave a core idle, so the run ends with short ones that never wait."""
    return 0 if folder in _LONG else 2 if folder in _SHORT_AND_BUSY else 1


def pytest_collectstart():
    gc.disable()  # Imports make many objects and little garbage.


def pytest_collection_modifyitems(items):
    items.sort(key=lambda item: _turn(item.path.parent.relative_to(Path(__file__).parent).as_posix()))
    # Otherwise every full collection walks pandas, Dask and all else that the tests have imported.
    gc.freeze()
    gc.enable()


@pytest.hookimpl(trylast=True)
def pytest_sessionfinish(session):
    NURSERY.close()
    if not (scratch := session.config.stash.get(_SCRATCH, None)):
        return
    if leftovers := left_behind(scratch):
        reporter = session.config.pluginmanager.get_plugin("terminalreporter")
        reporter.line("")
        reporter.write_sep("=", "FAILED: the tests left these behind", red=True)
        reporter.write_line("\n".join(leftovers))
        session.exitstatus = session.exitstatus or pytest.ExitCode.TESTS_FAILED
    elif not session.testsfailed:
        shutil.rmtree(scratch, ignore_errors=True)


@pytest.fixture(autouse=True, scope="session")
def _never_the_users_own_cluster(tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("RACKWISE_HOME", str(tmp_path_factory.mktemp("no-cluster")))
        yield


@pytest.fixture(autouse=True, scope="session")
def _commands_and_daemons_lack_pandas(tmp_path_factory):
    """As after a plain install. Arrow imports pandas wherever it can, which doubles a worker's start."""
    folder = tmp_path_factory.mktemp("no-pandas")
    (folder / "pandas.py").write_text("raise ModuleNotFoundError('this test lacks the fixture with_pandas')")
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("PYTHONPATH", str(folder), prepend=os.pathsep)
        yield


@pytest.fixture(scope="module")
def with_pandas():
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("PYTHONPATH", os.environ["PYTHONPATH"].partition(os.pathsep)[2])
        yield
