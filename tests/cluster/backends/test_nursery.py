"""Daemons that are forked, shown on a small module that stands in for one."""

import json
import os
import signal
import socket
import subprocess
import sys

import psutil
import pytest

from cluster.backends.nursery import Birth, Nursery
from cluster.local import LocalCluster
from cluster.plan import Role
from dfs.errors import RackwiseError

REPORTER = """
import json, os, signal, sys

LOADED_BY, LOADED_WITH = os.getpid(), os.environ.get("FLAVOUR")

def main():
    report = {
        "loaded_by": LOADED_BY,
        "loaded_with": LOADED_WITH,
        "arguments": sys.argv[1:-1],
        "command": os.fsdecode(open("/proc/self/cmdline", "rb").read()).rstrip("\\0").split("\\0")[:-1],
        "own": os.environ.get("OWN"),
        "umask": os.umask(0),
        "folder": os.getcwd(),
        "descriptors": len(os.listdir("/proc/self/fd")) - 1,
        "leads_a_session": os.getsid(0) == os.getpid(),
        "hears_children": signal.getsignal(signal.SIGCHLD) == signal.SIG_DFL,
    }
    os.write(int(sys.argv[-1].removeprefix("--ready-fd=")), json.dumps(report).encode())
"""


@pytest.fixture
def start(tmp_path):
    """Returns what the daemon reported, or else what it printed."""
    (tmp_path / "reporter.py").write_text(REPORTER)
    nursery = Nursery()

    def start(*arguments, module="reporter", own=None, record=int, **environment):
        birth = Birth(["-P", "-m", module, *arguments], str(tmp_path), {"OWN": own} if own else {})
        pipe, ready = os.pipe()
        with open(pipe, "rb") as report, (tmp_path / "output").open("wb") as output:
            with open(ready, "wb"):
                environment = {**os.environ, "PYTHONPATH": str(tmp_path), **environment}
                nursery.start(birth, environment, output.fileno(), ready, record)
            return json.loads(report.read() or "null") or (tmp_path / "output").read_text()

    yield start
    nursery.close()


def test_daemons_share_one_import_and_nothing_else(start, tmp_path):
    first, second = start(own="first"), start()
    assert first["loaded_by"] == second["loaded_by"]
    assert (first["own"], second["own"], second["folder"]) == ("first", None, str(tmp_path))
    assert (second["descriptors"], second["leads_a_session"], second["hears_children"]) == (4, True, True)


@pytest.mark.parametrize("word", ["--home=/a  b/\udcff é", "--disk=" + "d" * 10_000], ids=["odd", "long"])
def test_a_daemon_shows_its_own_command_line(start, word):
    start()
    report = start(word)
    assert (report["arguments"], report["command"]) == (
        [word],
        [sys.executable, "-P", "-m", "reporter", word],
    )


def test_code_is_loaded_again_when_the_environment_changes(start):
    first, second = start(FLAVOUR="sweet"), start(FLAVOUR="sour")
    assert (first["loaded_with"], second["loaded_with"]) == ("sweet", "sour")
    assert not psutil.pid_exists(first["loaded_by"])


def test_a_daemon_inherits_from_the_program_as_it_is_now(start):
    start()
    earlier = os.umask(0o027)
    try:
        assert start()["umask"] == 0o027
    finally:
        os.umask(earlier)


def test_the_programs_default_timeout_for_sockets_does_no_harm(start):
    socket.setdefaulttimeout(60)
    try:
        assert start()["loaded_by"] == start()["loaded_by"]
    finally:
        socket.setdefaulttimeout(None)


def test_a_fork_amid_a_start_can_start_daemons_of_its_own(tmp_path):
    (tmp_path / "idler.py").write_text("def main(): pass")
    script = """
import os, signal
from cluster.backends.nursery import Birth, Nursery

def start(record):
    nursery.start(Birth(["-P", "-m", "idler"], "/", {}), dict(os.environ), 2, 2, record)

def fork(_):
    if not os.fork():
        signal.alarm(60)
        start(lambda _: print("started", flush=True))
        os._exit(0)
    os.wait()

nursery = Nursery()
start(fork)
"""
    environment = {**os.environ, "PYTHONPATH": str(tmp_path)}
    assert subprocess.check_output([sys.executable, "-c", script], env=environment) == b"started\n"


def test_a_daemon_that_could_not_be_found_again_is_not_started(tmp_path, monkeypatch):
    (tmp_path / "sitecustomize.py").write_text("import ctypes\nctypes.memmove = lambda *_: None")
    monkeypatch.setenv("PYTHONPATH", str(tmp_path))
    with pytest.raises(RackwiseError, match="does not show its command line"):
        LocalCluster(tmp_path / "home").up()


def test_a_killed_nursery_is_replaced(start):
    os.kill(killed := start()["loaded_by"], signal.SIGKILL)
    os.waitid(os.P_PID, killed, os.WEXITED | os.WNOWAIT)
    assert start()["loaded_by"] != killed


def test_the_reason_for_not_starting_is_in_the_daemons_own_output(start):
    start()
    assert "No module named 'absent'" in start(module="absent")
    assert "PYTHONHASHSEED must be" in start(PYTHONHASHSEED="many")


def test_a_nursery_that_dies_before_it_is_asked_leaves_its_reason_too(start, monkeypatch):
    def send_late(requests, *message, send=socket.send_fds):
        assert requests.recv(1) == b""
        send(requests, *message)

    monkeypatch.setattr(socket, "send_fds", send_late)
    assert "PYTHONHASHSEED must be" in start(PYTHONHASHSEED="many")


def test_a_daemon_whose_pid_was_not_recorded_never_runs(start, tmp_path):
    (tmp_path / "toucher.py").write_text("def main(): open('ran', 'w').close()")
    children = []

    def fail(pid):
        children.append(psutil.Process(int(pid)))
        raise OSError("no room for the pid")

    with pytest.raises(OSError, match="no room"):
        start(module="toucher", record=fail)
    children[0].wait(60)
    assert not (tmp_path / "ran").exists()


def test_importing_the_daemons_starts_no_thread_and_opens_nothing():
    script = (
        "import os, sys\n"
        "from cluster.backends.nursery import _main_of\n"
        "for module in sys.argv[1:]: _main_of(module)\n"
        "print(len(os.listdir('/proc/self/task')), len(os.listdir('/proc/self/fd')) - 1)"
    )
    assert subprocess.check_output([sys.executable, "-c", script, *Role]).split() == [b"1", b"3"]
