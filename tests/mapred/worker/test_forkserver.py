import os
import socket
import subprocess
import sys


def test_a_fork_server_that_is_still_loading_goes_with_its_worker(tmp_path):
    (tmp_path / "pyarrow.py").write_text("import time\nprint('loading', flush=True)\ntime.sleep(600)")
    workers_end, theirs = socket.socketpair(socket.AF_UNIX, socket.SOCK_SEQPACKET)
    with workers_end, theirs:
        server = subprocess.Popen(
            [sys.executable, "-P", "-m", "mapred.worker.forkserver", str(theirs.fileno())],
            pass_fds=[theirs.fileno()],
            stdout=subprocess.PIPE,
            env={**os.environ, "PYTHONPATH": str(tmp_path)},
        )
        assert server.stdout.readline() == b"loading\n"
    with server:
        try:
            assert server.wait(60) == 0
        finally:
            server.kill()
