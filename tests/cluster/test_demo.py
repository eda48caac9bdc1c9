import os
import subprocess
import sys

from tests.leftovers import processes_of


def test_the_demo_runs_and_leaves_nothing(tmp_path):
    environment = {**os.environ, "TMPDIR": str(tmp_path)}
    done = subprocess.run(
        [sys.executable, "-m", "cluster.demo"], env=environment, capture_output=True, text=True
    )
    assert done.returncode == 0, done.stderr
    assert "distinct words" in done.stdout
    assert "node-1-0 is down" in done.stdout
    assert (os.listdir(tmp_path), processes_of(tmp_path)) == ([], [])
