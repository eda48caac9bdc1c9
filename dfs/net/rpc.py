"""Control messages over gRPC: a server built from service descriptors, and a client that finds the leader.

Every call carries the secret and the protocol version, checked before its request is read. An exception in a
handler travels as a `Failure` in the trailing metadata and is raised again at the caller.
"""

import hmac
import logging
import os
import re
import sys
import threading
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from typing import Any, NoReturn

from google.protobuf.descriptor import MethodDescriptor, ServiceDescriptor
from google.protobuf.message import DecodeError, Message
from google.protobuf.message_factory import GetMessageClass

from dfs.errors import (
    InvalidRequest,
    NotLeader,
    RackwiseError,
    Unauthorized,
    Unavailable,
    from_failure,
    to_failure,
)
from dfs.metrics.latencies import timed
from dfs.net.protocol import PROTOCOL_VERSION, TLS_SERVER_NAME, require_same_version, wrong_secret
from dfs.proto.wire_pb2 import Failure
from dfs.settings import Credentials, Settings
from dfs.units import KIB, MIB

# Read once, on import. gRPC's own log lines would land amid our commands' output.
os.environ.setdefault("GRPC_VERBOSITY", "NONE")
import grpc

MAX_MESSAGE_BYTES = 64 * MIB
# Threads start on demand, and a stream holds one for its life, so no stream can starve a heartbeat.
MAX_CONCURRENT_CALLS = 8192
# So that no one client takes all the threads. Its further calls wait on its own side.
MAX_CALLS_A_CONNECTION = 512
MAX_CONNECTIONS = 16_384
HANDSHAKE_MS = 10_000
# A client whose idle connection was closed makes another at its next call.
IDLE_CONNECTION_MS = 60_000
_MAX_FAILURE_CHARACTERS = 64_000


def _keepalive(interval_ms: int, timeout_ms: int) -> list[tuple[str, int]]:
    return [
        ("grpc.keepalive_time_ms", interval_ms),
        ("grpc.keepalive_timeout_ms", timeout_ms),
        ("grpc.http2.ping_timeout_ms", timeout_ms),
    ]


_SHARED_OPTIONS = [
    ("grpc.max_receive_message_length", MAX_MESSAGE_BYTES),
    ("grpc.max_send_message_length", MAX_MESSAGE_BYTES),
    ("grpc.http2.max_pings_without_data", 0),
    # A fixed window. Tuning it takes a ping after each message, which is much of an idle cluster's work.
    ("grpc.http2.bdp_probe", 0),
    ("grpc.http2.lookahead_bytes", 256 * KIB),
]
_CLIENT_OPTIONS = [
    *_SHARED_OPTIONS,
    ("grpc.max_metadata_size", MIB),  # For a `Failure`. A server keeps the default of a few KiB.
    ("grpc.enable_http_proxy", 0),
    ("grpc.enable_retries", 0),
    ("grpc.use_local_subchannel_pool", 1),
    ("grpc.initial_reconnect_backoff_ms", 100),
    ("grpc.max_reconnect_backoff_ms", 250),
]
_ONLY_MASTER_OPTIONS = _keepalive(20_000, 20_000)
# A master that hangs or is cut off closes no connection. Where another may lead, give up on it within 3 s.
# gRPC's own threads answer pings, so a busy master is not mistaken for one. The backoff bounds a handshake.
_ONE_OF_SEVERAL_OPTIONS = [*_keepalive(1_000, 2_000), ("grpc.min_reconnect_backoff_ms", 2_000)]

log = logging.getLogger(__name__)


class Stream:
    """The server's side of a streaming call."""

    def __init__(self, context: grpc.ServicerContext) -> None:
        self._context = context

    def on_close(self, callback: Callable[[], None]) -> None:
        """Run `callback` when the call ends for any reason. It runs on gRPC's thread and must not block."""
        if not self._context.add_callback(callback):
            callback()

    def until_closed[Reply: Message](self, requests: Iterator[Reply]) -> Iterator[Reply]:
        """The requests, for a thread of the handler's own. They just end when the caller hangs up."""
        with suppress(grpc.RpcError):
            yield from requests

    def cancel(self) -> None:
        self._context.cancel()


class RpcServer:
    """Serves from the moment it is made. A handler has a snake_case method for each rpc of its service."""

    def __init__(
        self, listen: str, credentials: Credentials, handlers: Mapping[ServiceDescriptor, object]
    ) -> None:
        self._server = grpc.server(
            ThreadPoolExecutor(MAX_CONCURRENT_CALLS, thread_name_prefix="rpc"),
            handlers=[_Dispatcher(credentials.secret, handlers)],
            options=_server_options(),
            maximum_concurrent_rpcs=MAX_CONCURRENT_CALLS,
        )
        try:
            if tls := credentials.tls:
                identity = grpc.ssl_server_credentials([(tls.key.read_bytes(), tls.certificate.read_bytes())])
                self.port = self._server.add_secure_port(listen, identity)
            else:
                self.port = self._server.add_insecure_port(listen)
        except RuntimeError:
            raise RackwiseError(f"cannot listen on {listen}; is another program using it?") from None
        self._server.start()

    def stop(self, grace_s: float = 0.0) -> None:
        self._server.stop(grace_s).wait()


def _server_options() -> list[tuple[str, int]]:
    return [
        *_SHARED_OPTIONS,
        *_keepalive(20_000, 20_000),
        ("grpc.so_reuseport", 0),
        ("grpc.http2.min_ping_interval_without_data_ms", 100),
        ("grpc.http2.max_ping_strikes", 0),
        ("grpc.max_concurrent_streams", MAX_CALLS_A_CONNECTION),
        ("grpc.max_allowed_incoming_connections", MAX_CONNECTIONS),
        ("grpc.server_handshake_timeout_ms", HANDSHAKE_MS),
        ("grpc.max_connection_idle_ms", IDLE_CONNECTION_MS),
    ]


class _Dispatcher(grpc.GenericRpcHandler):
    def __init__(self, secret: str, handlers: Mapping[ServiceDescriptor, object]) -> None:
        self._secret = secret.encode()
        self._methods = {
            _path(method): _adapt(method, getattr(handler, _snake_case(method.name)))
            for service, handler in handlers.items()
            for method in service.methods
        }

    def service(self, details: grpc.HandlerCallDetails) -> Any:
        metadata = dict(details.invocation_metadata)
        try:
            if not hmac.compare_digest(str(metadata.get("secret", "")).encode(), self._secret):
                raise wrong_secret()
            require_same_version(metadata.get("protocol"))
        except RackwiseError as error:
            refusal = error
            # A streaming handler, so that a stranger's request is never read.
            return grpc.stream_unary_rpc_method_handler(
                lambda _, context: _abort(context, refusal, grpc.StatusCode.UNAUTHENTICATED)
            )
        return self._methods.get(details.method)


def _adapt(method: MethodDescriptor, handle: Callable[..., Any]) -> Any:
    def unary(request: Message, context: grpc.ServicerContext) -> Any:
        with _failures_sent(context):
            return timed(method.name, handle, request)

    def streaming(requests: object, context: grpc.ServicerContext) -> Iterator[Message]:
        with _failures_sent(context):
            yield from handle(requests, Stream(context))

    codecs = (GetMessageClass(method.input_type).FromString, _serialize)
    if method.client_streaming:
        return grpc.stream_stream_rpc_method_handler(streaming, *codecs)
    if method.server_streaming:
        return grpc.unary_stream_rpc_method_handler(streaming, *codecs)
    return grpc.unary_unary_rpc_method_handler(unary, *codecs)


@contextmanager
def _failures_sent(context: grpc.ServicerContext) -> Iterator[None]:
    try:
        yield
    except grpc.RpcError:
        pass  # The caller hung up while its requests were being read.
    except Exception as error:
        if not isinstance(error, RackwiseError | OSError):
            log.exception("a call failed unexpectedly")
        _abort(context, error, grpc.StatusCode.ABORTED)


def _abort(context: grpc.ServicerContext, error: Exception, code: grpc.StatusCode) -> NoReturn:
    failure = to_failure(error)
    failure.message = failure.message[:_MAX_FAILURE_CHARACTERS]
    context.set_trailing_metadata((("failure-bin", failure.SerializeToString()),))
    context.abort(code, failure.message[:200])


class RpcClient:
    """Calls one service on whichever of `addresses` leads. Safe to share between threads, not over a fork."""

    def __init__(
        self,
        settings: Settings,
        addresses: Sequence[str],
        service: ServiceDescriptor,
        label: str,
        *,
        one_of_several: bool = False,
    ) -> None:
        """With `one_of_several`, a lone address that falls silent is given up as soon as one among others."""
        self._settings = settings
        self._service = service
        self._label = label
        self._addresses = list(addresses)
        one_of_several = one_of_several or len(addresses) > 1
        options = _CLIENT_OPTIONS + (_ONE_OF_SEVERAL_OPTIONS if one_of_several else _ONLY_MASTER_OPTIONS)
        self._channels = [_open_channel(address, settings.credentials, options) for address in addresses]
        self._unary_calls: dict[tuple[int, str], Callable[..., bytes]] = {}
        self._leader = 0
        self._closed = threading.Event()
        self._metadata = (("secret", settings.credentials.secret), ("protocol", str(PROTOCOL_VERSION)))

    def call[Reply: Message](
        self, method: str, request: Message, reply_type: type[Reply], *, timeout_s: float | None = None
    ) -> Reply:
        """See `Caller.call`."""
        return reply_type.FromString(self.call_raw(method, request.SerializeToString(), timeout_s=timeout_s))

    def call_raw(
        self, method: str, request: bytes, *, timeout_s: float | None = None, retry: bool = True
    ) -> bytes:
        """`call` on serialized messages. Without `retry`, each address is tried once."""
        patience_s = self._settings.connect_timeout_s if timeout_s is None else timeout_s
        deadline = time.monotonic() + patience_s
        pause_s = 0.01
        last_error: Unavailable | None = None
        while True:
            for _ in self._addresses:
                target = self._leader
                try:
                    return self._call_once(target, method, request, deadline - time.monotonic())
                except Unavailable as error:
                    # A standby's own word on why nobody leads says more than another's silence.
                    if isinstance(error, NotLeader) or not isinstance(last_error, NotLeader):
                        last_error = error
            self._settings.require_running()
            if not retry or time.monotonic() + 2 * pause_s >= deadline or self._closed.wait(pause_s):
                assert last_error
                raise last_error
            pause_s = min(2 * pause_s, 0.2)

    def stream[Reply: Message](
        self, method: str, requests: Message | Iterator[Message], reply_type: type[Reply]
    ) -> Replies[Reply]:
        """Start a streaming call. It is not retried; if it cannot connect, the next tries another address."""
        _stop_polling_for_signals()
        target = self._leader
        channel = self._channels[target]
        start: Any = channel.unary_stream if isinstance(requests, Message) else channel.stream_stream
        with self._failures_raised(target):
            call = start(self._path(method), _serialize, reply_type.FromString)(
                requests, metadata=self._metadata
            )
        return Replies(call, lambda: self._failures_raised(target))

    def close(self) -> None:
        self._closed.set()
        for channel in self._channels:
            channel.close()

    def _call_once(self, target: int, method: str, request: bytes, timeout_s: float) -> bytes:
        with self._failures_raised(target):
            if (target, method) not in self._unary_calls:
                self._unary_calls[target, method] = self._channels[target].unary_unary(self._path(method))
            return self._unary_calls[target, method](request, timeout=timeout_s, metadata=self._metadata)

    def _path(self, method: str) -> str:
        return _path(self._service.methods_by_name[method])

    @contextmanager
    def _failures_raised(self, target: int) -> Iterator[None]:
        try:
            yield
        except grpc.RpcError as rpc_error:
            sent = _sent_failure(rpc_error)
            if sent is None or isinstance(sent, NotLeader):
                self._leader = (target + 1) % len(self._addresses)
            try:
                raise sent or self._transport_error(rpc_error) from None
            finally:
                del sent  # Or it would hold its own traceback, and so the request, until a collection.
        except ValueError:
            if self._closed.is_set():
                raise Unavailable(f"the connection to {self._label} was closed") from None
            raise

    def _transport_error(self, error: grpc.RpcError) -> RackwiseError:
        where = f"{self._label} at {', '.join(self._addresses)}"
        details = error.details() or ""
        if error.code() == grpc.StatusCode.RESOURCE_EXHAUSTED and "larger than max" in details:
            return InvalidRequest(f"a message to or from {where} is over the limit of 64 MiB")
        if error.code() == grpc.StatusCode.RESOURCE_EXHAUSTED:
            return Unavailable(f"{where} is at its limit of {MAX_CONCURRENT_CALLS:,} calls; try again later")
        if error.code() in (grpc.StatusCode.UNIMPLEMENTED, grpc.StatusCode.INTERNAL):
            return RackwiseError(f"{where} did not understand the call: {details}")
        if "CERTIFICATE_VERIFY_FAILED" in details:
            return Unauthorized(f"the certificate of {where} has expired or is not from this cluster's CA")
        return Unavailable(f"cannot reach {where}; `cluster status` shows what is down")


class Replies[Reply: Message]:
    """The replies of a streaming call."""

    def __init__(self, call: Any, failures_raised: Callable[[], Any]) -> None:
        self._call = call
        self._failures_raised = failures_raised

    def __iter__(self) -> Replies[Reply]:
        return self

    def __next__(self) -> Reply:
        with self._failures_raised():
            reply: Reply | None = next(self._call, None)
        if reply is None:
            raise StopIteration
        return reply

    def cancel(self) -> None:
        """End the call, from any thread; its reader gets `Unavailable`."""
        self._call.cancel()


def _stop_polling_for_signals() -> None:
    """A stream's reader wakes ten times a second, in case it is the main thread. In a daemon it is not."""
    vars(sys.modules["grpc._common"])["MAXIMUM_WAIT_TIMEOUT"] = 60.0


def _open_channel(address: str, credentials: Credentials, options: list[tuple[str, int]]) -> grpc.Channel:
    if credentials.tls is None:
        return grpc.insecure_channel(address, options)
    return grpc.secure_channel(
        address,
        grpc.ssl_channel_credentials(credentials.tls.authority.read_bytes()),
        [*options, ("grpc.ssl_target_name_override", TLS_SERVER_NAME)],
    )


def _sent_failure(error: grpc.RpcError) -> Exception | None:
    metadata: Any = error.trailing_metadata() or ()
    try:
        return from_failure(Failure.FromString(dict(metadata)["failure-bin"]))
    except KeyError, DecodeError:
        return None


def _serialize(message: Message) -> bytes:
    return message.SerializeToString()


def _path(method: MethodDescriptor) -> str:
    return f"/{method.containing_service.full_name}/{method.name}"


def _snake_case(name: str) -> str:
    return re.sub(r"(?<!^)(?=[A-Z])", "_", name).lower()
