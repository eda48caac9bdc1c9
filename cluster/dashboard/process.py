"""The dashboard's server as a process: started on demand, one for each home, and gone with the cluster."""

import contextlib
import fcntl
import os
import shutil
import subprocess
import sys
from pathlib import Path
from urllib.parse import urlsplit

import psutil

from cluster.locks import locked
from dfs import presence
from dfs.daemon import LOCK_FILE, READY
from dfs.documents import read_document, write_document
from dfs.errors import RackwiseError
from dfs.net.protocol import join_address
from dfs.settings import CONNECT_TIMEOUT_VARIABLE

DASHBOARD_FOLDER = "dashboard"
_SERVER_FILE = "server.json"
_FORMAT = 1
_DEFAULT_HOST = "127.0.0.1"


def ensure_dashboard(home: Path, host: str | None = None, port: int | None = None) -> str:
    """The server's address. One that listens elsewhere than asked is replaced."""
    folder = home.resolve() / DASHBOARD_FOLDER
    with locked(home):
        if running := _running(folder):
            listening = urlsplit(running[1])
            if host in (None, listening.hostname) and port in (None, 0, listening.port):
                return running[1]
        stop_dashboard(home)
        folder.mkdir(mode=0o700, exist_ok=True)
        _spawn(folder, join_address(host or _DEFAULT_HOST, port or 0))
        return str(read_document(folder / _SERVER_FILE, _FORMAT)["url"])


def stop_dashboard(home: Path) -> None:
    """Ends the server, if there is one, and every login with it."""
    folder = home.resolve() / DASHBOARD_FOLDER
    if running := _running(folder):
        # It holds nothing worth saving, and may be waiting for a master.
        with contextlib.suppress(psutil.NoSuchProcess):
            running[0].kill()
        with (folder / LOCK_FILE).open("r+b") as lock:
            fcntl.lockf(lock, fcntl.LOCK_EX)
    if presence.exists(folder / _SERVER_FILE):
        shutil.rmtree(folder)


def announce(folder: Path, url: str) -> None:
    """For the server itself."""
    write_document(folder / _SERVER_FILE, _FORMAT, {"pid": os.getpid(), "url": url})


def _running(folder: Path) -> tuple[psutil.Process, str] | None:
    with contextlib.suppress(FileNotFoundError, psutil.Error):
        server = read_document(folder / _SERVER_FILE, _FORMAT)
        process = psutil.Process(server["pid"])
        # The pid may have passed to a stranger.
        if f"--data-dir={folder}" in process.cmdline():
            return process, server["url"]
    return None


def _spawn(folder: Path, listen: str) -> None:
    environment = {name: value for name, value in os.environ.items() if name != CONNECT_TIMEOUT_VARIABLE}
    log = folder / "dashboard.log"
    places = [f"--home={folder.parent}", f"--data-dir={folder}", f"--listen={listen}", f"--log={log}"]
    ours, theirs = os.pipe()
    with open(ours, "rb") as pipe:
        with open(theirs, "wb"), log.open("ab") as stderr:
            subprocess.Popen(
                [
                    sys.executable,
                    "-P",
                    "-m",
                    __package__,
                    "--name=dashboard",
                    f"--ready-fd={theirs}",
                    *places,
                ],
                stdin=subprocess.DEVNULL,
                stdout=stderr,
                stderr=stderr,
                pass_fds=[theirs],
                cwd="/",
                env=environment,
                start_new_session=True,
            )
        report = pipe.read()
    if report != READY:
        reason = report or log.read_bytes()[-2000:].strip()
        shutil.rmtree(folder)
        raise RackwiseError(f"the dashboard did not start: {reason.decode(errors='replace')}")
