"""Ports for the masters, which must keep theirs while they are down."""

import random
import socket

from dfs.errors import RackwiseError
from dfs.net.protocol import join_address, split_address

LOOPBACK = "127.0.0.1"
# Below the range from which Linux serves port 0 and outgoing connections.
_PORTS = range(10_000, 32_000)


def free_addresses(count: int) -> list[str]:
    # Not the shared generator: tests that seed it would all pick the same ports.
    candidates = (join_address(LOOPBACK, port) for port in random.SystemRandom().sample(_PORTS, count + 100))
    free = filter(is_free, candidates)
    try:
        return [next(free) for _ in range(count)]
    except StopIteration:
        raise RackwiseError(f"cannot listen on {LOOPBACK}; is the loopback interface up?") from None


def is_free(address: str) -> bool:
    try:
        socket.create_server(split_address(address)).close()
    except OSError:
        return False
    return True
