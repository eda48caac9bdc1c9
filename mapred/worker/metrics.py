"""A worker's metrics."""

import shutil
from collections.abc import Iterator

from dfs.daemon import Daemon
from dfs.metrics.port import serve_metrics
from dfs.metrics.readings import Reading
from mapred.worker.worker import Worker


def expose_metrics(daemon: Daemon, rack: str, worker: Worker) -> None:
    serve_metrics(daemon, _WorkerVitals(daemon, worker), "worker", rack)


class _WorkerVitals:
    def __init__(self, daemon: Daemon, worker: Worker) -> None:
        self._folder = daemon.data_dir
        self._worker = worker

    def problems(self) -> Iterator[str]:
        if not self._worker.registered:
            yield "it is not registered with a job master"

    def readings(self) -> Iterator[Reading]:
        slots, busy = self._worker.occupancy()
        yield Reading("worker_slots", "Tasks that this node can run at once.", slots)
        yield Reading("worker_slots_busy", "Attempts running on it.", busy)
        yield Reading("shuffle_free_bytes", "Room for maps' output.", shutil.disk_usage(self._folder).free)
