"""A worker's bulk port: runs for reducers, and the way to the filesystem master for its own tasks."""

import os

from dfs.errors import InvalidRequest
from dfs.metrics.latencies import timed_by_kind
from dfs.net.bulk import MAX_PAYLOAD_BYTES, BulkServer, Connection
from dfs.net.rpc import RpcClient
from dfs.proto import master_pb2
from dfs.proto.wire_pb2 import Empty
from dfs.settings import Settings
from mapred.layout import is_job_id
from mapred.proto import jobs_pb2 as pb
from mapred.worker.fetching import RUNS_AHEAD, SMALL_RUN_BYTES
from mapred.worker.node import Node

_FILESYSTEM = master_pb2.DESCRIPTOR.services_by_name["Master"]


class WorkerServer:
    node: Node
    """Set once the port, which is part of it, is known."""

    def __init__(self, listen: str, settings: Settings) -> None:
        self._filesystem = RpcClient(settings, settings.dfs_masters, _FILESYSTEM, "the filesystem master")
        self.port = BulkServer(
            listen, settings.credentials, pb.WorkerRequest, timed_by_kind(self._handle)
        ).port

    def _handle(self, request: pb.WorkerRequest, connection: Connection) -> None:
        if request.HasField("read_run"):
            self._send_run(request.read_run, connection)
        elif request.HasField("read_small_runs"):
            self._send_small_runs(request.read_small_runs, connection)
        else:
            self._relay(request.relay, connection)

    def _send_run(self, read: pb.ReadRun, connection: Connection) -> None:
        descriptor = self._open_run(read.job, read.step, read.attempt)
        try:
            if read.length > min(MAX_PAYLOAD_BYTES, os.fstat(descriptor).st_size - read.offset):
                raise InvalidRequest(f"the run on {self.node.name} is shorter than what was asked for")
            connection.send_file(Empty(), descriptor, read.offset, read.length)
        finally:
            os.close(descriptor)

    def _send_small_runs(self, read: pb.ReadSmallRuns, connection: Connection) -> None:
        if len(read.attempts) > RUNS_AHEAD:
            raise InvalidRequest(f"one request takes at most {RUNS_AHEAD} runs")
        runs = []
        for attempt in read.attempts:
            descriptor = self._open_run(read.job, read.step, attempt)
            try:
                runs.append(os.read(descriptor, SMALL_RUN_BYTES))
            finally:
                os.close(descriptor)
        connection.send(Empty(), b"".join(runs))

    def _open_run(self, job: str, step: int, attempt: int) -> int:
        if not is_job_id(job):
            raise InvalidRequest(f"{job!r} is not a job id")
        return os.open(self.node.run_path(job, step, attempt), os.O_RDONLY)

    def _relay(self, call: pb.RelayCall, connection: Connection) -> None:
        request = bytes(connection.read_payload())
        if call.method not in _FILESYSTEM.methods_by_name:
            raise InvalidRequest(f"the filesystem master has no call named {call.method!r}")
        timeout_s = call.timeout_s if call.HasField("timeout_s") else None
        connection.send(Empty(), self._filesystem.call_raw(call.method, request, timeout_s=timeout_s))
