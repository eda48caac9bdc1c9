"""Readies the process from which task processes are forked."""

import ctypes
import gc
import importlib
import os

from dfs.units import MIB

_HUGE_PAGES = "glibc.malloc.hugetlb=1"
ENVIRONMENT = {
    # A slot is one core, so numeric libraries should not each take them all.
    "OMP_NUM_THREADS": "1",
    # With one heap, what Arrow frees serves numpy and Python too, and a task touches fewer fresh pages.
    "ARROW_DEFAULT_MEMORY_POOL": "system",
    # Arrow's jemalloc would start a thread even so, and the fork server must have none.
    "JE_ARROW_MALLOC_CONF": "background_thread:false",
    "GLIBC_TUNABLES": _HUGE_PAGES,
}
"""What that process is started with, unless the worker's own environment says otherwise."""

_MODULES = (
    "pyarrow.compute",
    "mapred.formats.text",
    "mapred.task.execution",
    "mapred.frontends.native.step",
    "mapred.frontends.mrjob.program",
    "mapred.frontends.streaming.program",
)
# Tasks make millions of short-lived tuples and few cycles, so the collector should seldom look.
_ALLOCATIONS_PER_COLLECTION = 100_000
_M_TRIM_THRESHOLD, _M_MMAP_THRESHOLD = -1, -3


def preload() -> None:
    """Imports and warms up what tasks need, and starts no thread."""
    _keep_freed_memory()
    if os.environ.get("GLIBC_TUNABLES") == _HUGE_PAGES:
        del os.environ["GLIBC_TUNABLES"]  # It has taken effect, and would slow a job's short commands.
    for name in _MODULES:
        importlib.import_module(name)
    import pyarrow as pa

    # A node's cores are shared out by its slots.
    pa.set_cpu_count(1)
    pa.set_io_thread_count(1)
    pa.array([1]).to_numpy()  # the first conversion imports pandas, where that is installed
    gc.set_threshold(_ALLOCATIONS_PER_COLLECTION)


def _keep_freed_memory() -> None:
    """A task keeps freeing and allocating like buffers, and a fresh page costs more than the work on it."""
    if mallopt := getattr(ctypes.CDLL(None), "mallopt", None):
        mallopt(_M_MMAP_THRESHOLD, 32 * MIB)
        mallopt(_M_TRIM_THRESHOLD, 64 * MIB)
