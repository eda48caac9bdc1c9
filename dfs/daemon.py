"""The life of a daemon: its arguments, its log, the lock on its folder, readiness and stopping."""

import argparse
import fcntl
import logging
import logging.handlers
import os
import resource
import signal
import sys
import threading
from pathlib import Path
from types import TracebackType
from typing import NoReturn

from dfs.errors import RackwiseError
from dfs.net.protocol import join_address, split_address
from dfs.settings import Settings
from dfs.units import MIB

LOCK_FILE = "daemon.lock"
READY = b"ready\n"
_LOG_BYTES = 8 * MIB
_OLD_LOGS = 2

log = logging.getLogger(__name__)


def daemon_arguments(description: str) -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("--home", type=Path, help="the folder with the cluster's settings and secret")
    parser.add_argument("--name", required=True, help="this master or node, such as node-1-0")
    parser.add_argument("--data-dir", type=Path, required=True, help="this daemon's own folder")
    parser.add_argument("--listen", default="127.0.0.1:0", metavar="HOST:PORT")
    parser.add_argument("--advertise", metavar="HOST", help="where others reach it (default: --listen)")
    parser.add_argument("--metrics", metavar="HOST:PORT", help="where to serve /metrics and /health")
    parser.add_argument("--log", type=Path, help="a log file, rotated by size (default: stderr)")
    parser.add_argument("--ready-fd", type=int, help="a pipe that is told `ready`, or why it could not start")
    return parser


class Daemon:
    """Wraps a daemon's `main`. Leaving the block ends the process, whatever its other threads are doing."""

    settings: Settings

    def __init__(self, arguments: argparse.Namespace) -> None:
        self.name: str = arguments.name
        self.data_dir: Path = arguments.data_dir
        self.listen: str = arguments.listen
        self.metrics_listen: str | None = arguments.metrics
        self.stopping = threading.Event()
        self._arguments = arguments
        self._ready_fd: int | None = arguments.ready_fd

    def __enter__(self) -> Daemon:
        if self._ready_fd is not None:
            os.set_inheritable(self._ready_fd, False)
        try:
            start_logging(self._arguments.log)
            self.settings = Settings.load(self._arguments.home)
            self._lock_data_dir()
        except (RackwiseError, OSError) as error:
            self.fail(str(error))
        _, most_files = resource.getrlimit(resource.RLIMIT_NOFILE)
        resource.setrlimit(resource.RLIMIT_NOFILE, (most_files, most_files))
        threading.excepthook = self._thread_died
        for number in (signal.SIGTERM, signal.SIGINT):
            signal.signal(number, lambda *_: self.stopping.set())
        return self

    def __exit__(self, _: object, error: BaseException | None, traceback: TracebackType | None) -> NoReturn:
        if error is not None:
            if not isinstance(error, RackwiseError | OSError):
                log.error("unexpected failure", exc_info=error)
            self.fail(str(error) or repr(error))
        log.info("%s stopped", self.name)
        os._exit(0)

    def advertised(self, port: int) -> str:
        return join_address(self._arguments.advertise or split_address(self.listen)[0], port)

    def ready(self) -> None:
        """Tell whoever started this daemon that it serves. Later calls do nothing."""
        if self._tell_starter(READY):
            log.info("%s is ready", self.name)

    def wait(self) -> None:
        """Return at SIGTERM or SIGINT. Call it on the main thread."""
        # The kernel may hand the signal to another thread, which would leave this one asleep.
        wakeups, alarm = os.pipe2(os.O_CLOEXEC)
        os.set_blocking(alarm, False)
        signal.set_wakeup_fd(alarm)
        while not self.stopping.is_set():
            os.read(wakeups, 1)

    def fail(self, reason: str) -> NoReturn:
        """End the process at once, from any thread: carrying on could do harm."""
        log.critical("%s stops: %s", self.name, reason)
        self._tell_starter(reason.encode(errors="backslashreplace"))
        os._exit(1)

    def _tell_starter(self, message: bytes) -> bool:
        descriptor, self._ready_fd = self._ready_fd, None
        if descriptor is None:
            return False
        try:
            os.write(descriptor, message)
        except BrokenPipeError:
            log.info("the starter did not wait")
        os.close(descriptor)
        return True

    def _lock_data_dir(self) -> None:
        self.data_dir.mkdir(parents=True, exist_ok=True)
        # Never closed: the lock lasts as long as the process.
        descriptor = os.open(self.data_dir / LOCK_FILE, os.O_RDWR | os.O_CREAT, 0o600)
        try:
            fcntl.lockf(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError, PermissionError:
            raise RackwiseError(f"another daemon is using {self.data_dir}; stop it first") from None

    def _thread_died(self, death: threading.ExceptHookArgs) -> None:
        # A daemon that lacks one of its threads looks healthy and is not.
        if isinstance(death.exc_value, RackwiseError):
            self.fail(str(death.exc_value))
        log.error("a thread died", exc_info=death.exc_value)
        self.fail(f"a thread died of {death.exc_value!r}")


def start_logging(path: Path | None) -> None:
    handler: logging.Handler = logging.StreamHandler(sys.stderr)
    if path:
        handler = logging.handlers.RotatingFileHandler(path, maxBytes=_LOG_BYTES, backupCount=_OLD_LOGS)
    logging.basicConfig(
        level=logging.INFO, format="%(asctime)s %(levelname)s %(name)s: %(message)s", handlers=[handler]
    )
