"""Accepting connections so that strangers cannot fill a port.

A connection is a stranger until its server vouches for it, having seen a credential. A stranger is cut off
after a fixed time, however busily it trickles bytes. When there are too many, the oldest makes room for the
newest, once it has had a fair moment; meanwhile newcomers queue in the kernel. So strangers take a bounded
amount of memory, and never the place of a client that has proved itself.

Cutting off is `shutdown` on a descriptor of our own. That wakes a thread or an event loop alike, inside a
TLS handshake too, and cannot hit a descriptor that was closed and given out again.
"""

import contextlib
import functools
import logging
import os
import select
import socket
import threading
import time
from collections.abc import Callable

from dfs.errors import RackwiseError
from dfs.net.protocol import join_address

STRANGER_TIMEOUT_S = 10.0
_FAIR_MOMENT_S = 1.0
_BACKLOG = 1024
_RETRY_S = 0.1

Release = Callable[[], None]
"""Ends the watch on a connection. Its server calls this to vouch for it, and again when it closes it."""

log = logging.getLogger(__name__)


def listen(host: str, port: int) -> socket.socket:
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    try:
        listener = socket.create_server((host, port), family=family, backlog=_BACKLOG)
    except OSError as error:
        reason = os.strerror(error.errno) if error.errno and error.errno > 0 else error.strerror
        raise RackwiseError(
            f"cannot listen on {join_address(host, port)} ({reason}); choose another address or port"
        ) from None
    # Connections inherit these. Without the first, a small reply's body waits 40 ms behind its head.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    listener.setsockopt(socket.SOL_SOCKET, socket.SO_KEEPALIVE, 1)
    return listener


class Doorway:
    """From a thread of its own, calls `serve(stream, peer, release)`, which must not wait."""

    def __init__(
        self,
        listener: socket.socket,
        max_strangers: int,
        serve: Callable[[socket.socket, str, Release], None],
    ) -> None:
        self._listener = listener
        self._max_strangers = max_strangers
        self._serve = serve
        self._strangers: dict[socket.socket, float] = {}
        """When each arrived, oldest first."""
        self._changed = threading.Condition()
        self._closed = threading.Event()
        listener.setblocking(False)
        self._thread = threading.Thread(target=self._keep, name="doorway", daemon=True)
        self._thread.start()

    def close(self) -> None:
        """Stop listening, and cut off the strangers."""
        self._closed.set()
        with contextlib.suppress(OSError):
            self._listener.shutdown(socket.SHUT_RDWR)
        self._cut_off_older_than(0)
        self._thread.join()
        self._listener.close()

    def _keep(self) -> None:
        poller = select.poll()
        poller.register(self._listener, select.POLLIN)
        while not self._closed.is_set():
            left_s = self._cut_off_older_than(STRANGER_TIMEOUT_S)
            if poller.poll(None if left_s is None else left_s * 1000):
                self._make_room()
                try:
                    self._accept()
                except BlockingIOError:
                    continue
                except (OSError, RuntimeError) as error:  # The machine is out of descriptors or threads.
                    if not self._closed.wait(_RETRY_S):
                        log.warning("cannot accept a connection: %s", error)
        self._cut_off_older_than(0)

    def _accept(self) -> None:
        stream, peer = self._listener.accept()
        with contextlib.ExitStack() as on_failure:
            handle = on_failure.enter_context(stream).dup()
            with self._changed:
                self._strangers[handle] = time.monotonic()
            release = on_failure.callback(functools.partial(self._release, handle))
            self._serve(stream, join_address(*peer[:2]), release)
            on_failure.pop_all()

    def _make_room(self) -> None:
        with self._changed:
            while len(self._strangers) >= self._max_strangers:
                oldest, arrived_s = next(iter(self._strangers.items()))
                if not self._changed.wait(arrived_s + _FAIR_MOMENT_S - time.monotonic()):
                    self._cut_off(oldest)

    def _cut_off_older_than(self, age_s: float) -> float | None:
        """Returns how long it is until the next one is that old."""
        with self._changed:
            while self._strangers:
                oldest, arrived_s = next(iter(self._strangers.items()))
                if (left_s := arrived_s + age_s - time.monotonic()) > 0:
                    return left_s
                self._cut_off(oldest)
        return None

    def _cut_off(self, handle: socket.socket) -> None:
        with contextlib.suppress(OSError):
            handle.shutdown(socket.SHUT_RDWR)
        self._release(handle)

    def _release(self, handle: socket.socket) -> None:
        with self._changed:
            if self._strangers.pop(handle, None) is not None:
                handle.close()
                self._changed.notify()
