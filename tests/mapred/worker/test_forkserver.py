import os
import socket
import subprocess
import sys


def test_a_fork_server_that_is_still_loading_goes_with_its_worker(tmp_path):
    # Like a real import, it keeps returning to Python, which alone can run a signal's handler.
    endless = "import time\nprint('loading', flush=True)\nwhile True: time.sleep(0.01)"
    (tmp_path / "pyarrow.py").write_text(endless)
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
