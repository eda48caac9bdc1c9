"""The workloads on Dask: bags on the process scheduler, and a dataframe on the distributed one to sort."""

import functools
import multiprocessing
import os
import re
import time
from concurrent.futures import ProcessPoolExecutor

import dask.bag
import dask.dataframe
import dask.distributed
from serving import serve

CORES = len(os.sched_getaffinity(0))


def lines(source):
    return dask.bag.read_text(f"{source}/*", blocksize="32MiB")


@functools.cache
def warm_pool():
    """Left alone, the process scheduler starts new processes for every job."""
    pool = ProcessPoolExecutor(CORES, multiprocessing.get_context("spawn"))
    list(pool.map(time.sleep, [1] * CORES))  # It starts a process only when the others are busy.
    return pool


def save(bag, output):
    with dask.config.set(pool=warm_pool()):
        bag.to_textfiles(f"{output}/*", last_endline=True)


def count(keys, output):
    save(keys.frequencies().map(lambda pair: f"{pair[0]}\t{pair[1]}"), output)


def grep(source, output):
    save(lines(source).filter(re.compile("xyz").search).map(str.rstrip), output)


@functools.cache
def distributed():
    return dask.distributed.Client(
        n_workers=CORES, threads_per_worker=1, dashboard_address=None, set_as_default=False
    )


def sort(source, output):
    with dask.config.set(scheduler=distributed()):
        frame = dask.dataframe.read_csv(f"{source}/*", names=["line"], dtype=str, blocksize="64MiB")
        frame.sort_values("line").to_csv(f"{output}/*", header=False, index=False)


if __name__ == "__main__":
    serve(
        {
            "wordcount": lambda source, output: count(lines(source).map(str.split).flatten(), output),
            "ratings": lambda source, output: count(lines(source).map(lambda s: s.split(",")[0]), output),
            "grep": grep,
            "sort": sort,
        }
    )
