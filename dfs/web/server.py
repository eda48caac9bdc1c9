"""An ASGI application on a port, served from a thread of its own.

Uvicorn speaks HTTP, but does not accept the connections: it would let a client that never finishes a request
keep its place for ever. The application calls `dfs.web.tokens.vouch_for` once it has seen a credential.
"""

import asyncio
import contextlib
import socket
import threading

import uvicorn
from starlette.types import ASGIApp
from uvicorn.protocols.http.h11_impl import H11Protocol

from dfs import presence
from dfs.errors import RackwiseError
from dfs.net.doorway import Doorway, Release, listen
from dfs.net.protocol import join_address
from dfs.settings import TlsFiles
from dfs.web.tokens import VOUCH

MAX_CONNECTIONS = 1024
MAX_STRANGERS = 256
MAX_HEAD_BYTES = 64 * 1024
_SHUTDOWN_GRACE_S = 2


class _WatchedProtocol(H11Protocol):
    """Of uvicorn's two parsers, only h11 limits the size of a request's head."""

    def connection_lost(self, exc: Exception | None) -> None:
        self.app_state[VOUCH]()
        super().connection_lost(exc)


class WebServer:
    """Listens as soon as it is made, and answers for the length of a `with` block.

    There is no access log, because addresses may hold tokens. `port` may be a socket that listens already.
    """

    def __init__(
        self, application: ASGIApp, host: str, port: int | socket.socket, tls: TlsFiles | None
    ) -> None:
        if tls and not presence.exists(tls.key):
            raise RackwiseError(
                f"this cluster uses TLS, and there is no {tls.key}; serve from one of the cluster's hosts"
            )
        config = uvicorn.Config(
            application,
            http=_WatchedProtocol,
            h11_max_incomplete_event_size=MAX_HEAD_BYTES,
            ws="none",
            lifespan="off",
            access_log=False,
            log_config=None,
            # Its warnings are all about clients' requests, so a stranger could fill the log with them.
            log_level="error",
            proxy_headers=False,
            server_header=False,
            limit_concurrency=MAX_CONNECTIONS + 1,  # The count includes the connection that asks.
            timeout_graceful_shutdown=_SHUTDOWN_GRACE_S,
            ssl_certfile=tls.certificate if tls else None,
            ssl_keyfile=tls.key if tls else None,
        )
        config.load()
        self._listener = port if isinstance(port, socket.socket) else listen(host, port)
        self.port: int = self._listener.getsockname()[1]
        self.url = f"{'https' if tls else 'http'}://{join_address(host, self.port)}"
        self._server = uvicorn.Server(config)
        self._thread = threading.Thread(target=lambda: asyncio.run(self._serve()), name="web", daemon=True)

    def __enter__(self) -> WebServer:
        self._thread.start()
        return self

    def __exit__(self, *_: object) -> None:
        self._server.should_exit = True
        self._thread.join()

    def wait(self) -> None:
        self._thread.join()

    async def _serve(self) -> None:
        loop = asyncio.get_running_loop()

        def hand_over(stream: socket.socket, _: str, release: Release) -> None:
            asyncio.run_coroutine_threadsafe(self._take(stream, release), loop)

        with contextlib.closing(Doorway(self._listener, MAX_STRANGERS, hand_over)):
            await self._server.serve(sockets=[])

    async def _take(self, stream: socket.socket, release: Release) -> None:
        config = self._server.config
        protocol = _WatchedProtocol(config, self._server.server_state, {VOUCH: release})
        try:
            await asyncio.get_running_loop().connect_accepted_socket(lambda: protocol, stream, ssl=config.ssl)
        except OSError:  # The TLS handshake failed.
            release()
