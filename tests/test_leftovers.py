import os
import subprocess
import sys
import time
from pathlib import Path

import psutil

from tests.leftovers import left_behind, processes_of
from tests.needs import needs_root


def test_a_process_and_a_folder_that_outlive_the_tests_are_named(tmp_path):
    (tmp_path / "pytest-of-somebody").mkdir()
    (tmp_path / "forgotten").mkdir()
    with subprocess.Popen(["/bin/cat"], stdin=-1, stdout=-1, bufsize=0, env={"TMPDIR": tmp_path}) as stray:
        stray.stdin.write(b"\n")
        stray.stdout.readline()
        assert left_behind(tmp_path, 0) == [f"process {stray.pid}: /bin/cat", str(tmp_path / "forgotten")]
    (tmp_path / "forgotten").rmdir()
    assert left_behind(tmp_path, 0) == []


def find_a_process_with_a_reused_id(home):
    """Runs in a namespace of process ids, where the next id can be chosen."""
    for _ in range(2):
        Path("/proc/sys/kernel/ns_last_pid").write_text("99")
        with subprocess.Popen(["/bin/cat"], stdin=subprocess.PIPE, cwd=home) as stray:
            assert stray.pid == 100
            assert processes_of(home) == [psutil.Process(stray.pid)]
            # Processes are told apart by their starts, which are known to a tick of the clock.
            time.sleep(2 / os.sysconf("SC_CLK_TCK"))


@needs_root
def test_a_process_is_not_taken_for_an_earlier_one_with_its_id(tmp_path):
    code = f"import sys, {__name__} as here; here.{find_a_process_with_a_reused_id.__name__}(sys.argv[1])"
    command = ["unshare", "--pid", "--fork", "--mount-proc", sys.executable, "-c", code, tmp_path]
    subprocess.run(command, cwd=Path(__file__).parents[1], check=True)
