"""A listening socket for HTTP. Apart from the server, so that a port can be held without the web stack."""

import socket

from dfs.errors import RackwiseError


def listen(host: str, port: int) -> socket.socket:
    try:
        listener = socket.create_server(
            (host, port), family=socket.AF_INET6 if ":" in host else socket.AF_INET
        )
    except OSError as error:
        raise RackwiseError(
            f"cannot listen on {host}:{port} ({error.strerror}); choose another address or port"
        ) from None
    # Connections inherit this. Without it, a small reply's body waits 40 ms behind its head.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener
