"""An ASGI application on a port, served from a thread of its own."""

import socket
import threading

import uvicorn
from starlette.types import ASGIApp

from dfs.errors import RackwiseError
from dfs.settings import TlsFiles
from dfs.web.listening import listen

_MAX_CONNECTIONS = 1024
_MAX_HEAD_BYTES = 64 * 1024
_SHUTDOWN_GRACE_S = 2


class WebServer:
    """Accepts connections as soon as it is made, and answers them for the length of a `with` block.

    There is no access log, because addresses may hold tokens. `port` may be a socket that listens already.
    """

    def __init__(
        self, application: ASGIApp, host: str, port: int | socket.socket, tls: TlsFiles | None
    ) -> None:
        if tls and not tls.key.exists():
            raise RackwiseError(
                f"this cluster uses TLS, and there is no {tls.key}; serve from one of the cluster's hosts"
            )
        config = uvicorn.Config(
            application,
            # Of uvicorn's two parsers, only h11 limits the size of a request's head.
            http="h11",
            h11_max_incomplete_event_size=_MAX_HEAD_BYTES,
            ws="none",
            lifespan="off",
            access_log=False,
            log_config=None,
            log_level="warning",
            proxy_headers=False,
            server_header=False,
            limit_concurrency=_MAX_CONNECTIONS,
            timeout_graceful_shutdown=_SHUTDOWN_GRACE_S,
            ssl_certfile=tls.certificate if tls else None,
            ssl_keyfile=tls.key if tls else None,
        )
        config.load()
        listener = port if isinstance(port, socket.socket) else listen(host, port)
        self.port: int = listener.getsockname()[1]
        self.url = f"{'https' if tls else 'http'}://{f'[{host}]' if ':' in host else host}:{self.port}"
        self._server = uvicorn.Server(config)
        self._thread = threading.Thread(target=self._server.run, args=([listener],), name="web", daemon=True)

    def __enter__(self) -> "WebServer":
        self._thread.start()
        return self

    def __exit__(self, *_: object) -> None:
        self._server.should_exit = True
        self._thread.join()

    def wait(self) -> None:
        self._thread.join()
