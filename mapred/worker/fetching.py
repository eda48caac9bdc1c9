"""A reducer's reads of the maps' runs, from its own disk and from other workers."""

import os
from collections import defaultdict
from functools import cached_property

lazy import numpy as np  # The worker's server shares this module's limits, and has no use for numpy.

from dfs.errors import Corrupt
from dfs.net.bulk import ConnectionPool
from dfs.proto.wire_pb2 import Empty
from dfs.units import KIB, MIB
from mapred.proto import jobs_pb2 as pb
from mapred.proto.task_pb2 import Run, TaskSpec
from mapred.worker.node import Node

SMALL_RUN_BYTES = 32 * KIB
# Small runs are fetched ahead from so many consecutive maps, with one request to each of their workers.
RUNS_AHEAD = 256
_FETCH_BYTES = 64 * MIB


class RunFetcher:
    def __init__(self, node: Node, pool: ConnectionPool, spec: TaskSpec) -> None:
        self._node = node
        self._pool = pool
        self._spec = spec
        self._ahead: dict[str, bytearray] = {}

    def read(self, run: Run, offset: int, length_bytes: int) -> bytearray | memoryview:
        is_local = run.node == self._node.name
        if not is_local and length_bytes == run.size_bytes <= SMALL_RUN_BYTES:
            if run.name not in self._ahead:
                self._fetch_ahead(run)
            return self._ahead.pop(run.name)
        buffer = np.empty(length_bytes, np.uint8).data  # Unlike a bytearray, it is not zeroed.
        read = self._read_local if is_local else self._read_remote
        for start in range(0, length_bytes, _FETCH_BYTES):
            read(run, offset + start, buffer[start : start + _FETCH_BYTES])
        return buffer

    @cached_property
    def _small_runs(self) -> dict[tuple[str, int], list[Run]]:
        groups = defaultdict(list)
        for run in self._spec.runs:
            if run.size_bytes <= SMALL_RUN_BYTES:
                groups[run.node, run.map_index // RUNS_AHEAD].append(run)
        return groups

    def _fetch_ahead(self, wanted: Run) -> None:
        """A failure is put down to the wanted run, since all of that worker's are made again anyway."""
        runs = self._small_runs[wanted.node, wanted.map_index // RUNS_AHEAD]
        attempts = [int(run.name) for run in runs]
        read = pb.ReadSmallRuns(job=self._spec.job_id, step=self._spec.step, attempts=attempts)
        data = bytearray(sum(run.size_bytes for run in runs))
        self._ask(wanted, pb.WorkerRequest(read_small_runs=read), memoryview(data))
        offset = 0
        for run in runs:
            self._ahead[run.name] = data[offset : offset + run.size_bytes]
            offset += run.size_bytes

    def _read_local(self, run: Run, offset: int, buffer: memoryview) -> None:
        path = self._node.run_path(self._spec.job_id, self._spec.step, int(run.name))
        descriptor = os.open(path, os.O_RDONLY)
        try:
            if os.preadv(descriptor, [buffer], offset) < len(buffer):
                raise Corrupt(f"{path} is shorter than it was written")
        finally:
            os.close(descriptor)

    def _read_remote(self, run: Run, offset: int, buffer: memoryview) -> None:
        spec = self._spec
        read = pb.ReadRun(
            job=spec.job_id, step=spec.step, attempt=int(run.name), offset=offset, length=len(buffer)
        )
        self._ask(run, pb.WorkerRequest(read_run=read), buffer)

    def _ask(self, run: Run, request: pb.WorkerRequest, buffer: memoryview) -> None:
        with self._pool.connection(run.address) as connection:
            connection.send(request)
            connection.receive(Empty)
            if connection.unread_bytes != len(buffer):
                raise Corrupt(f"a run on {run.node} is not of the size that was written")
            connection.read_into(buffer)
