"""A byte stream with a silence limit, over plain TCP or TLS.

One thread may send while another receives. Every failure is an OSError; the end of the stream is EOFError.
"""

import contextlib
import functools
import os
import select
import socket
import ssl
import struct
import threading
from collections.abc import Callable, Sequence
from typing import Any

from dfs.errors import Corrupt
from dfs.net.protocol import TLS_SERVER_NAME
from dfs.settings import TlsFiles
from dfs.units import MIB

_MAX_BUFFERS_PER_CALL = os.sysconf("SC_IOV_MAX")
# A send that times out after moving some bytes reports only the bytes, which hides how long it has stalled.
# Waiting in slices keeps the hidden part short, so that a chain blames the right node.
_SEND_SLICES = 8


class Transport:
    """Blocks in the kernel, with the kernel's timeouts: a large buffer moves in one call, off the GIL."""

    def __init__(self, stream: socket.socket) -> None:
        self._socket = stream
        stream.setblocking(True)

    def set_timeout(self, timeout_s: float | None) -> None:
        for option, slices in ((socket.SO_RCVTIMEO, 1), (socket.SO_SNDTIMEO, _SEND_SLICES)):
            microseconds = 0 if timeout_s is None else max(int(timeout_s * 1e6 / slices), 1)
            self._socket.setsockopt(
                socket.SOL_SOCKET, option, struct.pack("ll", *divmod(microseconds, 10**6))
            )

    def send(self, buffers: Sequence[memoryview]) -> None:
        pending, first = list(buffers), 0
        while first < len(pending):
            sent = _in_slices(self._socket.sendmsg, pending[first : first + _MAX_BUFFERS_PER_CALL])
            while first < len(pending) and sent >= len(pending[first]):
                sent -= len(pending[first])
                first += 1
            if sent:
                pending[first] = pending[first][sent:]

    def send_file(self, descriptor: int, offset: int, length: int) -> None:
        end = offset + length
        while offset < end:
            if not (sent := self._send_some_of(descriptor, offset, end - offset)):
                raise Corrupt(f"the file being sent ends at byte {offset}, before {end}")
            offset += sent

    def receive_into(self, view: memoryview) -> None:
        while view:
            if not (received := self._receive_some(view)):
                raise EOFError
            view = view[received:]

    def wait_readable(self, timeout_s: float | None) -> bool:
        return self._wait(select.POLLIN, timeout_s)

    def fileno(self) -> int:
        return self._socket.fileno()

    def shut_down(self) -> None:
        with contextlib.suppress(OSError):
            socket.socket.shutdown(self._socket, socket.SHUT_RDWR)

    def close(self) -> None:
        self._socket.close()

    def _send_some_of(self, descriptor: int, offset: int, length: int) -> int:
        return _in_slices(os.sendfile, self.fileno(), descriptor, offset, length)

    def _receive_some(self, view: memoryview) -> int:
        return self._socket.recv_into(view, 0, socket.MSG_WAITALL)

    def _wait(self, event: int, timeout_s: float | None) -> bool:
        if self.fileno() < 0:
            return True
        poller = select.poll()
        poller.register(self._socket, event)
        return bool(poller.poll(None if timeout_s is None else timeout_s * 1000))


class TlsTransport(Transport):
    """OpenSSL allows one call at a time on a connection, so calls take a lock and never block under it."""

    def __init__(self, stream: socket.socket, files: TlsFiles, serving: bool) -> None:
        self._tls = self._socket = _context(files, serving).wrap_socket(
            stream, server_side=serving, server_hostname=None if serving else TLS_SERVER_NAME
        )
        self._tls.setblocking(False)
        self._lock = threading.Lock()
        self._timeout_s: float | None = None

    def set_timeout(self, timeout_s: float | None) -> None:
        self._timeout_s = timeout_s

    def send(self, buffers: Sequence[memoryview]) -> None:
        for view in buffers:
            while view:
                view = view[self._when_ready(self._tls.send, view[:MIB]) :]

    def wait_readable(self, timeout_s: float | None) -> bool:
        with self._lock:
            decrypted = self._tls.pending()
        return decrypted > 0 or super().wait_readable(timeout_s)

    def _send_some_of(self, descriptor: int, offset: int, length: int) -> int:
        block = os.pread(descriptor, min(length, MIB), offset)
        self.send([memoryview(block)])
        return len(block)

    def _receive_some(self, view: memoryview) -> int:
        return self._when_ready(self._tls.recv_into, view)

    def _when_ready(self, operation: Callable[[Any], int], view: memoryview) -> int:
        while True:
            try:
                with self._lock:
                    return operation(view)
            except ssl.SSLWantReadError:
                event = select.POLLIN
            except ssl.SSLWantWriteError:
                event = select.POLLOUT
            if not self._wait(event, self._timeout_s):
                raise TimeoutError


def open_transport(stream: socket.socket, tls: TlsFiles | None, serving: bool) -> Transport:
    """Take over a connected socket. A TLS handshake runs under the timeout that the socket has."""
    stream.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    stream.setsockopt(socket.SOL_SOCKET, socket.SO_KEEPALIVE, 1)
    return TlsTransport(stream, tls, serving) if tls else Transport(stream)


def _in_slices(send: Callable[..., int], *arguments: Any) -> int:
    for _ in range(_SEND_SLICES):
        with contextlib.suppress(BlockingIOError):
            return send(*arguments)
    raise TimeoutError


@functools.cache
def _context(files: TlsFiles, serving: bool) -> ssl.SSLContext:
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER if serving else ssl.PROTOCOL_TLS_CLIENT)
    context.minimum_version = ssl.TLSVersion.TLSv1_3
    if serving:
        context.load_cert_chain(files.certificate, files.key)
        context.num_tickets = 0  # A ticket would make an idle connection look readable, and so closed.
    else:
        context.load_verify_locations(files.authority)
    return context
