"""A short campaign, as `make chaos` runs it. Its seed damages, fills, pauses and kills, with brief waits."""

import subprocess
import sys


def test_a_few_faults_break_no_promise():
    command = [sys.executable, "-m", "tests.chaos.campaign", "--seed=8", "--minutes=0", "--faults=7"]
    done = subprocess.run(command, capture_output=True, text=True)
    assert (done.returncode, "passed" in done.stdout) == (0, True), done.stdout + done.stderr
