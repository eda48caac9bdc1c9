"""A short campaign, as `make chaos` runs it."""

import subprocess
import sys


def test_a_few_faults_break_no_promise():
    command = [sys.executable, "-m", "tests.chaos.campaign", "--seed=1", "--minutes=0", "--faults=5"]
    done = subprocess.run(command, capture_output=True, text=True)
    assert (done.returncode, "passed" in done.stdout) == (0, True), done.stdout + done.stderr
