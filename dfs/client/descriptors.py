"""Reading a file or pipe in a way that Ctrl-C and `kill` can always end."""

import os
import select
from collections.abc import Iterator

from dfs.chunks.stored import PIECE_BYTES

# A signal that comes just before a blocking call, or to another thread, is handled only after the call.
_LONGEST_WAIT_MS = 250


def pieces_from(descriptor: int) -> Iterator[bytes]:
    """Up to its end, each as soon as it has arrived."""
    poller = select.poll()
    poller.register(descriptor, select.POLLIN)
    while True:
        if poller.poll(_LONGEST_WAIT_MS):
            if not (piece := os.read(descriptor, PIECE_BYTES)):
                return
            yield piece
