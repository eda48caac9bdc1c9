"""Telling a chunkserver that has stopped from one that is waiting.

A member of a chain may rightly be silent for long: it waits for its disk, or for the members after it. But it
still answers a question on another connection. So an exchange that is overdue has its peer asked, and is
broken off if that goes unanswered too. A paused or unplugged node then costs one timeout, wherever it stands.
"""

import os
import threading
import time

from dfs.chunks.peers import Peer, ask
from dfs.errors import RackwiseError
from dfs.net.bulk import Connection, ConnectionLost, ConnectionPool
from dfs.proto.chunk_pb2 import AskLength, Length, Request

_LOOK_EVERY_S = 0.2
_IDLE_LOOKS = 25
_OVERDUE_SHARE = 1 / 3


class Watch:
    """Around calls on a connection: they raise ConnectionLost once the peer is dead for `silence_s`."""

    def __init__(self, pool: ConnectionPool, peer: Peer, connection: Connection, silence_s: float) -> None:
        self._pool = pool
        self._peer = peer
        self._connection = connection
        self._silence_s = silence_s
        self._gave_up = False
        self.due_s = time.monotonic() + silence_s * _OVERDUE_SHARE

    def __enter__(self) -> None:
        _watchdog.add(self)

    def __exit__(self, _: object, error: BaseException | None, __: object) -> None:
        with _watchdog.lock:
            _watchdog.watches.remove(self)
        if self._gave_up and isinstance(error, ConnectionLost):
            raise ConnectionLost(f"{self._peer.address} did not answer in time") from None

    def probe(self) -> None:
        patience_s, started = self._silence_s * (1 - _OVERDUE_SHARE), time.monotonic()
        try:
            ask(self._pool, self._peer, Request(ask_length=AskLength()), Length, patience_s)
        except RackwiseError, OSError:
            # One that turns a new connection away at once may be merely busy.
            if time.monotonic() - started > patience_s / 2:
                self._give_up()
        self.due_s = time.monotonic() + self._silence_s * _OVERDUE_SHARE

    def _give_up(self) -> None:
        with _watchdog.lock:
            if self in _watchdog.watches:
                self._gave_up = True
                self._connection.abort()


class _Watchdog:
    """Its thread runs only while there are writes, and no write has to wake it."""

    def __init__(self) -> None:
        self.reset()

    def reset(self) -> None:
        self.lock = threading.Lock()
        self.watches: set[Watch] = set()
        self._looks_left = 0

    def add(self, watch: Watch) -> None:
        with self.lock:
            if not self._looks_left:
                threading.Thread(target=self._run, name="watchdog", daemon=True).start()
            self._looks_left = _IDLE_LOOKS
            self.watches.add(watch)

    def _run(self) -> None:
        while True:
            time.sleep(_LOOK_EVERY_S)
            with self.lock:
                self._looks_left -= not self.watches
                if not self._looks_left:
                    return
                overdue = [watch for watch in self.watches if watch.due_s < time.monotonic()]
            for watch in overdue:
                watch.due_s = float("inf")
                threading.Thread(target=watch.probe, name="probe", daemon=True).start()


_watchdog = _Watchdog()
os.register_at_fork(after_in_child=_watchdog.reset)
