"""Readies the process from which task processes are forked."""

import gc
import importlib
import os

_MODULES = (
    "pyarrow.compute",
    "mapred.formats.text",
    "mapred.task.execution",
    "mapred.frontends.native.step",
)
# Tasks make millions of short-lived tuples and few cycles; the default of 700 would spend a fifth of the time.
_ALLOCATIONS_PER_COLLECTION = 100_000


def preload() -> None:
    """Imports and warms up what tasks need, and starts no thread."""
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")  # or numpy starts one for each core as it loads
    for name in _MODULES:
        importlib.import_module(name)
    import pyarrow as pa

    # A node's cores are shared out by its slots.
    pa.set_cpu_count(1)
    pa.set_io_thread_count(1)
    pa.array([1]).to_numpy()  # the first conversion imports pandas, where that is installed
    gc.collect()
    gc.freeze()
    gc.set_threshold(_ALLOCATIONS_PER_COLLECTION)
