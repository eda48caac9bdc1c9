"""Lets a job use pools of processes.

A job's module cannot be imported by name, so only a forked child has its functions.
"""

import multiprocessing
from collections.abc import Iterator
from contextlib import contextmanager


@contextmanager
def forking_pools() -> Iterator[None]:
    set_method, previous = multiprocessing.set_start_method, multiprocessing.get_start_method(allow_none=True)

    def set_again(method: str | None, force: bool = False) -> None:
        """Python allows a process one choice, but a job may make its own each time that it is run."""
        set_method(method, force=True)

    set_method("fork", force=True)
    multiprocessing.set_start_method = set_again
    try:
        yield
    finally:
        multiprocessing.set_start_method = set_method
        set_method(previous, force=True)
