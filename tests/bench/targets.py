"""What is set against what in the report, and the ratios that Rackwise is held to."""

from typing import NamedTuple

from tests.bench import large
from tests.bench import storage as s
from tests.bench import workloads as w


class Race(NamedTuple):
    """Rackwise through the interface `ours`, against peers."""

    workload: str
    ours: str
    goals: dict[str, float | None]
    """By peer, the least speed-up. None only compares."""


class Cost(NamedTuple):
    """One figure may be at most so many times another. Each is named by its workload and system."""

    label: str
    figure: tuple[str, str]
    baseline_label: str
    baseline: tuple[str, str]
    at_most: float | None


_PER_RECORD = {w.RDD: 2.5, w.HADOOP: 2, w.MRJOB: 10}
_BATCH = {w.FRAME: 3, w.HADOOP: 3, w.DASK: 3, w.DUCKDB: 0.5, w.POLARS: None}


def _against_stores(workload, ours, goal):
    return Race(workload, ours, {s.SEAWEED: goal, s.MOOSE: goal})


RACES = {
    "Python functions called for each record": [
        Race(workload.name, ours, _PER_RECORD)
        for workload in (w.WORD_COUNT, w.RATINGS, w.MEAN)
        for ours in (w.RECORD, w.MRJOB_FILE)
    ],
    "Jobs on columns": [Race(one.name, w.BATCH, _BATCH) for one in (w.WORD_COUNT, w.RATINGS, w.GREP, w.SORT)],
    "Per-record jobs of other shapes": [Race(one.name, w.RECORD, {w.RDD: 1.5}) for one in w.SHAPES],
    "The smallest job": [
        Race(w.WARM.name, w.RECORD, dict.fromkeys(w.WARM.peers) | {w.HADOOP: 2}),
        Race(w.COLD, w.RECORD, {w.FRAME: 4, w.HADOOP: None}),
    ],
    "Filesystem": [
        _against_stores(s.PUT, s.API, 2),
        _against_stores(s.GET, s.API, 2),
        _against_stores(s.PUT_SMALL, s.FOLDER, 2),
        _against_stores(s.PUT_SMALL, s.SINGLY, 0.7),
        _against_stores(s.GET_SMALL, s.FOLDER, 2),
        _against_stores(s.GET_SMALL, s.SINGLY, None),
        _against_stores(s.GET_SMALL, s.TO_DISK, None),
        _against_stores(s.CREATE, s.BATCHED, 2),
        _against_stores(s.CREATE, s.SINGLY, None),
        Race(s.REPAIR, s.API, {s.MOOSE: 1}),
    ],
}

_PIPELINE, _DFS_GET = "the same commands in a shell, with `sort`", "`dfs get` to /dev/null"
COSTS = [
    Cost(
        "Streaming word count, 64 MiB",
        (w.STREAMED.name, w.STREAMING),
        _PIPELINE,
        (w.STREAMED.name, w.PIPELINE),
        1.2,
    ),
    Cost(
        "Streaming, 7 lines",
        (w.STREAMED_SMALL.name, w.STREAMING),
        _PIPELINE,
        (w.STREAMED_SMALL.name, w.PIPELINE),
        None,
    ),
    Cost("Sort 4 GiB", (large.LARGER, w.BATCH), "400 MiB", (large.SMALLER, w.BATCH), 12),
    Cost(
        "Word count of 20,000 files of 4 KiB",
        (w.MANY_FILES.name, w.IN_MANY_FILES),
        "one file of 80 MiB",
        (w.ONE_FILE.name, w.IN_ONE_FILE),
        2,
    ),
    Cost(
        "Create 5,000 files, a call each",
        (s.CREATE, s.SINGLY),
        s.EMPTY_CALLS,
        (s.CREATE, s.EMPTY_CALLS),
        1 / 0.7,
    ),
    Cost("`dfs ls`, the whole command", (s.LS, s.COMMAND), s.IMPORTS, (s.LS, s.IMPORTS), 1.5),
    Cost("Get 1 GiB through fsspec", (s.GET, s.FSSPEC), _DFS_GET, (s.GET, s.COMMAND), 1.25),
    Cost("Get 1 GiB through the gateway", (s.GET, s.GATEWAY), _DFS_GET, (s.GET, s.COMMAND), 2),
    Cost("`dfs get` of 1 GiB into a synced file", (s.GET, s.TO_DISK), _DFS_GET, (s.GET, s.COMMAND), None),
]

# Workloads, by the interfaces that each is timed through.
GRIDS = {
    "The filesystem through each interface": ((s.PUT_ONE, s.GET_ONE, s.PUT, s.GET), s.INTERFACES),
    "Jobs through each interface": ((w.WARM.name, w.WORD_COUNT.name), tuple(w.WORD_COUNT.jobs)),
}
