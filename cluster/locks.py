"""Commands take turns by locking a folder."""

import contextlib
import fcntl
import os
from collections.abc import Iterator
from pathlib import Path

from dfs.errors import RackwiseError


@contextlib.contextmanager
def locked(folder: Path, if_taken: str | None = None) -> Iterator[None]:
    """Waits for its turn, unless there is a message to fail with."""
    descriptor = os.open(folder, os.O_RDONLY)
    try:
        try:
            fcntl.flock(descriptor, fcntl.LOCK_EX | (fcntl.LOCK_NB if if_taken else 0))
        except BlockingIOError:
            raise RackwiseError(if_taken) from None
        yield
    finally:
        os.close(descriptor)
