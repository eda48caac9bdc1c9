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
        else:
            self._relay(request.relay, connection)

    def _send_run(self, read: pb.ReadRun, connection: Connection) -> None:
        if not is_job_id(read.job):
            raise InvalidRequest(f"{read.job!r} is not a job id")
        descriptor = os.open(self.node.run_path(read.job, read.step, read.attempt), os.O_RDONLY)
        try:
            if read.length > min(MAX_PAYLOAD_BYTES, os.fstat(descriptor).st_size - read.offset):
                raise InvalidRequest(f"the run on {self.node.name} is shorter than what was asked for")
            connection.send_file(Empty(), descriptor, read.offset, read.length)
        finally:
            os.close(descriptor)

    def _relay(self, call: pb.RelayCall, connection: Connection) -> None:
        request = bytes(connection.read_payload())
        if call.method not in _FILESYSTEM.methods_by_name:
            raise InvalidRequest(f"the filesystem master has no call named {call.method!r}")
        timeout_s = call.timeout_s if call.HasField("timeout_s") else None
        connection.send(Empty(), self._filesystem.call_raw(call.method, request, timeout_s=timeout_s))
