"""The bulk protocol, which carries chunk data and the shuffle.

A frame is a 13-byte prefix (is it a failure, header length, payload length), a protobuf header and a raw
payload. A connection opens with three `Hello` frames, in which each end signs the other's nonce with the
secret. After that the client sends a request frame, and the two ends exchange what it calls for.
"""

import contextlib
import hmac
import logging
import os
import socket
import ssl
import struct
import threading
import time
import weakref
from collections import defaultdict
from collections.abc import Callable, Iterator
from typing import Any, Protocol

from google.protobuf.message import DecodeError, Message

from dfs.errors import (
    InvalidRequest,
    RackwiseError,
    Unauthorized,
    Unavailable,
    from_failure,
    to_failure,
)
from dfs.net.doorway import Doorway, Release, listen
from dfs.net.protocol import (
    PROTOCOL_VERSION,
    require_same_version,
    split_address,
    wrong_secret,
)
from dfs.net.transport import Transport, open_transport
from dfs.proto.wire_pb2 import Failure, Hello
from dfs.settings import Credentials
from dfs.units import MIB, format_size

MAX_HEADER_BYTES = 16 * MIB
MAX_PAYLOAD_BYTES = 256 * MIB
MAX_CONNECTIONS = 4096
MAX_STRANGERS = 1024
DEFAULT_TIMEOUT_S = 30.0
_MAX_HELLO_BYTES = 1024
_MAX_IDLE_PER_ADDRESS = 16
_SWEEP_EVERY_S = 1.0
_PREFIX = struct.Struct("<?IQ")

log = logging.getLogger(__name__)


class HasFileno(Protocol):
    def fileno(self) -> int: ...


class ConnectionLost(Unavailable):
    """The connection itself failed or fell silent, as opposed to the peer reporting a failure."""


class Connection:
    """One thread may send while another receives."""

    def __init__(self, transport: Transport, peer: str) -> None:
        self.peer = peer
        self.unread_bytes = 0
        """What is left of the payload of the frame last received."""
        self.broken = False
        self.misread = False
        """It broke on a malformed frame, so the peer can still be told why."""
        self._transport = transport
        self._prefix = memoryview(bytearray(_PREFIX.size))
        self._timeout_s: float | None = -1.0

    def set_timeout(self, timeout_s: float | None) -> None:
        """How long a send or receive may make no progress before it raises `ConnectionLost`."""
        if timeout_s != self._timeout_s:
            self._io(self._transport.set_timeout, timeout_s)
            self._timeout_s = timeout_s

    def send(self, header: Message, *payload: Any) -> None:
        """Send a frame whose payload is the given contiguous buffers, end to end."""
        views = [view.cast("B") for buffer in payload if (view := memoryview(buffer)).nbytes]
        self._io(self._transport.send, [_frame_start(header, sum(map(len, views))), *views])

    def send_file(self, header: Message, file: int | HasFileno, offset: int, length: int) -> None:
        descriptor = file if isinstance(file, int) else file.fileno()
        self._io(self._transport.send, [_frame_start(header, length)])
        self._io(self._transport.send_file, descriptor, offset, length)

    def send_failure(self, error: BaseException) -> None:
        """Have the peer's next `receive` raise `error`."""
        self._io(self._transport.send, [_frame_start(to_failure(error), 0, failed=True)])

    def receive[Header: Message](
        self, header_type: type[Header], max_header_bytes: int = MAX_HEADER_BYTES
    ) -> Header:
        """The next frame's header. Its payload must be read before the next call."""
        if self.unread_bytes:
            raise self._malformed("a longer payload than expected")
        self._io(self._transport.receive_into, self._prefix)
        failed, header_bytes, payload_bytes = _PREFIX.unpack(self._prefix)
        if header_bytes > max_header_bytes or payload_bytes > MAX_PAYLOAD_BYTES:
            raise self._malformed(
                f"a frame over the size limit of {format_size(max_header_bytes)} of header "
                f"and {format_size(MAX_PAYLOAD_BYTES)} of payload"
            )
        serialized = memoryview(bytearray(header_bytes))
        self._io(self._transport.receive_into, serialized)
        self.unread_bytes = payload_bytes
        try:
            if failed:
                raise from_failure(Failure.FromString(bytes(serialized)))
            return header_type.FromString(bytes(serialized))
        except DecodeError:
            raise self._malformed("a frame that cannot be read") from None

    def read_into(self, buffer: Any) -> None:
        """Fill a writable buffer with the next bytes of the payload."""
        view = memoryview(buffer)
        if view.nbytes > self.unread_bytes:
            raise self._malformed("a shorter payload than expected")
        if view.nbytes:
            self._io(self._transport.receive_into, view.cast("B"))
            self.unread_bytes -= view.nbytes

    def read_payload(self) -> bytearray:
        payload = bytearray(self.unread_bytes)
        self.read_into(payload)
        return payload

    def wait_readable(self, timeout_s: float | None) -> bool:
        """Whether the peer sent something, or hung up, in time. Giving up leaves the connection usable."""
        return self._transport.wait_readable(timeout_s)

    def fileno(self) -> int:
        return self._transport.fileno()

    def abort(self) -> None:
        """Fail whatever any thread is doing on this connection. Its owner still closes it."""
        self.broken = True
        self._transport.shut_down()

    def close(self) -> None:
        self.broken = True
        self._transport.close()

    def _io(self, operation: Callable[..., None], *arguments: Any) -> None:
        try:
            operation(*arguments)
        except BaseException as error:
            self.broken = True
            if isinstance(error, OSError | EOFError):
                raise _connection_lost(self.peer, error) from None
            raise

    def _malformed(self, what: str) -> InvalidRequest:
        self.misread, self.broken = not self.broken, True
        return InvalidRequest(f"{self.peer} sent {what}")


def connect(address: str, credentials: Credentials, timeout_s: float = DEFAULT_TIMEOUT_S) -> Connection:
    try:
        stream = socket.create_connection(split_address(address), timeout_s)
        connection = Connection(open_transport(stream, credentials.tls, serving=False), address)
    except ssl.SSLCertVerificationError as error:
        raise Unauthorized(f"the certificate of {address} is refused: {error.verify_message}") from None
    except OSError as error:
        raise _connection_lost(address, error) from None
    try:
        connection.set_timeout(timeout_s)
        challenge = connection.receive(Hello, _MAX_HELLO_BYTES)
        require_same_version(challenge.protocol_version)
        hello = _hello(_proof(credentials, b"client", challenge.nonce))
        connection.send(hello)
        _check_proof(connection.receive(Hello, _MAX_HELLO_BYTES), _proof(credentials, b"server", hello.nonce))
    except BaseException:
        connection.close()
        raise
    return connection


class ConnectionPool:
    """Keeps connections for reuse. Safe to share between threads; a forked child starts with none."""

    def __init__(self, credentials: Credentials) -> None:
        self._credentials = credentials
        self._idle: defaultdict[str, list[Connection]] = defaultdict(list)
        self._pid = os.getpid()
        self._swept_s = -_SWEEP_EVERY_S
        weakref.finalize(self, _close_all, self._idle)

    @contextlib.contextmanager
    def connection(self, address: str, timeout_s: float = DEFAULT_TIMEOUT_S) -> Iterator[Connection]:
        """A connection for one whole exchange. An exception closes it, since its state is then unknown."""
        connection = self.take(address, timeout_s)
        try:
            yield connection
        except BaseException:
            connection.close()
            raise
        self.give_back(connection)

    def take(self, address: str, timeout_s: float = DEFAULT_TIMEOUT_S) -> Connection:
        """A connection that the caller closes, or gives back between exchanges."""
        if self._pid != os.getpid():
            self.close()
            self._pid = os.getpid()
        with contextlib.suppress(IndexError):
            while True:
                connection = self._idle[address].pop()
                if not connection.wait_readable(0):
                    connection.set_timeout(timeout_s)
                    return connection
                connection.close()
        self._close_dead()
        return connect(address, self._credentials, timeout_s)

    def give_back(self, connection: Connection) -> None:
        idle = self._idle[connection.peer]
        if connection.broken or connection.unread_bytes or len(idle) >= _MAX_IDLE_PER_ADDRESS:
            connection.close()
        else:
            idle.append(connection)

    def close(self) -> None:
        _close_all(self._idle)

    def _close_dead(self) -> None:
        """A node that restarts has a new port, so nobody asks for its old connections again."""
        if time.monotonic() < self._swept_s + _SWEEP_EVERY_S:
            return
        self._swept_s = time.monotonic()
        for address in list(self._idle):
            idle = self._idle.pop(address, [])
            with contextlib.suppress(IndexError):
                while True:
                    connection = idle.pop(0)
                    connection.broken = connection.wait_readable(0)
                    self.give_back(connection)


def _close_all(idle: dict[str, list[Connection]]) -> None:
    for connections in list(idle.values()):
        with contextlib.suppress(IndexError):
            while True:
                connections.pop().close()


class BulkServer[Header: Message]:
    """Calls `handle(request, connection)` for each request, on a thread for each connection.

    What `handle` raises is sent to the client, and ends the connection.
    """

    def __init__(
        self,
        address: str,
        credentials: Credentials,
        request_type: type[Header],
        handle: Callable[[Header, Connection], None],
    ) -> None:
        self._credentials = credentials
        self._request_type = request_type
        self._handle = handle
        self._admitted: set[Connection] = set()
        self._stopped = threading.Event()
        listener = listen(*split_address(address))
        self.port: int = listener.getsockname()[1]
        self._doorway = Doorway(listener, MAX_STRANGERS, self._start_serving)

    def stop(self) -> None:
        self._stopped.set()
        self._doorway.close()
        for connection in list(self._admitted):
            connection.abort()

    def _start_serving(self, stream: socket.socket, peer: str, release: Release) -> None:
        threading.Thread(target=self._serve, args=(stream, peer, release), name="bulk", daemon=True).start()

    def _serve(self, stream: socket.socket, peer: str, release: Release) -> None:
        try:
            with stream, contextlib.suppress(OSError, ConnectionLost):
                transport = open_transport(stream, self._credentials.tls, serving=True)
                self._converse(Connection(transport, peer), release)
        finally:
            release()

    def _converse(self, connection: Connection, vouch: Release) -> None:
        try:
            self._admit(connection)
            vouch()
            while not self._stopped.is_set() and not connection.broken and not connection.unread_bytes:
                connection.wait_readable(None)
                connection.set_timeout(DEFAULT_TIMEOUT_S)
                self._handle(connection.receive(self._request_type), connection)
        except Exception as error:
            if not isinstance(error, RackwiseError | OSError):
                log.exception("a request from %s failed unexpectedly", connection.peer)
            if not connection.broken or connection.misread:
                connection.send_failure(error)
        finally:
            self._admitted.discard(connection)
            connection.close()

    def _admit(self, connection: Connection) -> None:
        challenge = _hello()
        connection.send(challenge)
        answer = connection.receive(Hello, _MAX_HELLO_BYTES)
        _check_proof(answer, _proof(self._credentials, b"client", challenge.nonce))
        require_same_version(answer.protocol_version)
        self._admitted.add(connection)
        if len(self._admitted) > MAX_CONNECTIONS:
            raise ConnectionLost(
                f"the node has {MAX_CONNECTIONS:,} connections, which is its limit; try later"
            )
        connection.send(_hello(_proof(self._credentials, b"server", answer.nonce)))


def _frame_start(header: Message, payload_bytes: int, failed: bool = False) -> memoryview:
    serialized = header.SerializeToString()
    if len(serialized) > MAX_HEADER_BYTES or payload_bytes > MAX_PAYLOAD_BYTES:
        raise InvalidRequest("a frame holds at most 16 MiB of header and 256 MiB of payload")
    return memoryview(_PREFIX.pack(failed, len(serialized), payload_bytes) + serialized)


def _hello(proof: bytes = b"") -> Hello:
    return Hello(protocol_version=PROTOCOL_VERSION, nonce=os.urandom(16), proof=proof)


def _proof(credentials: Credentials, role: bytes, nonce: bytes) -> bytes:
    return hmac.digest(credentials.secret.encode(), role + nonce, "sha256")


def _check_proof(hello: Hello, expected: bytes) -> None:
    if not hmac.compare_digest(hello.proof, expected):
        raise wrong_secret()


def _connection_lost(peer: str, error: OSError | EOFError) -> ConnectionLost:
    if isinstance(error, EOFError):
        return ConnectionLost(f"{peer} closed the connection")
    if isinstance(error, TimeoutError | BlockingIOError):
        return ConnectionLost(f"{peer} did not answer in time")
    return ConnectionLost(f"cannot reach {peer}: {error.strerror or error}")
