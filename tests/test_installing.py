"""Rackwise as a new user gets it: installed outside the checkout, with no cluster set up."""

import os
import shutil
import subprocess
import sys
import sysconfig
import venv
from pathlib import Path

import pytest

from tests.bench.datasets import SEVEN_RATINGS
from tests.leftovers import processes_of

CHECKOUT = Path(__file__).parents[1]
BODY = """
    def mapper(self, _, line):
        yield line.split(",")[0], 1

    def reducer(self, user, counts):
        yield user, sum(counts)
"""


def committed_copy(folder):
    """A repository that holds what the package is built from, as it stands in the working tree."""
    for name in ("dfs", "mapred", "cluster"):
        shutil.copytree(CHECKOUT / name, folder / name, ignore=shutil.ignore_patterns("__pycache__"))
    for name in ("pyproject.toml", "README.md", ".gitignore"):
        shutil.copy(CHECKOUT / name, folder)
    git = ["git", "-C", folder, "-c", "user.name=test", "-c", "user.email=test@example.com"]
    for command in (["init", "-q"], ["add", "."], ["commit", "-qm", "Copy"]):
        subprocess.run([*git, *command], check=True)
    return f"git+{folder.as_uri()}"


def built_wheel(folder):
    subprocess.run(
        [sys.executable, "-m", "hatchling", "build", "-t", "wheel", "-d", folder], cwd=CHECKOUT, check=True
    )
    (wheel,) = folder.glob("*.whl")
    return wheel


def install(source, environment):
    """Needs no network: the dependencies are lent by a path entry, which does not bring our own package."""
    venv.create(environment)
    python = environment / "bin/python"
    (site,) = environment.glob("lib/*/site-packages")
    (site / "lent.pth").write_text(sysconfig.get_path("purelib"))
    options = ["--quiet", "--no-deps", "--no-build-isolation", "--no-compile", "--ignore-installed"]
    subprocess.run([python, "-m", "pip", "install", *options, source], check=True)
    where = subprocess.check_output([python, "-P", "-c", "import mapred; print(mapred.__file__)"], text=True)
    assert Path(where).is_relative_to(site)


@pytest.mark.parametrize("source", [built_wheel, committed_copy])
def test_a_native_job_and_an_mrjob_file_run_with_no_cluster_and_leave_nothing(source, tmp_path):
    folders = package, work, temporary, home = [
        tmp_path / name for name in ("package", "work", "tmp", "home")
    ]
    for folder in folders:
        folder.mkdir()
    install(source(package), tmp_path / "environment")
    (work / "ratings.csv").write_text(SEVEN_RATINGS)
    (work / "native.py").write_text(f"import mapred\n\nclass Count(mapred.Job):{BODY}")
    (work / "ported.py").write_text(f"from mrjob.job import MRJob\n\nclass Count(MRJob):{BODY}")
    before = sorted(os.listdir(work))

    for job, quote in (("native.py", ""), ("ported.py", '"')):
        done = subprocess.run(
            [tmp_path / "environment/bin/mapred", "run", job, "ratings.csv"],
            cwd=work,
            env={"HOME": str(home), "TMPDIR": str(temporary), "PATH": os.defpath},
            capture_output=True,
            text=True,
        )
        counts = {100: 2, 122: 3, 133: 1, 144: 1}
        assert done.stdout == "".join(f"{quote}{user}{quote}\t{n}\n" for user, n in counts.items()), (
            done.stderr
        )
        assert "temporary" in done.stderr
        assert processes_of(tmp_path) == []
        assert (sorted(os.listdir(work)), os.listdir(temporary), os.listdir(home)) == (before, [], [])
