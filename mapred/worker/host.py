"""What the engine is given in a task process: input and output in the filesystem, runs on workers' disks."""

import errno
import functools
import io
import os
import shutil
import warnings
from pathlib import Path

from google.protobuf.message import Message

from dfs.client import Client, FileWriter, ReducedDurability
from dfs.errors import path_error
from dfs.net.bulk import ConnectionPool
from dfs.proto.wire_pb2 import Empty
from dfs.reserve import Claimant
from dfs.units import MIB, format_size
from mapred.layout import JobFolder
from mapred.proto import jobs_pb2 as pb
from mapred.proto.task_pb2 import TaskResult
from mapred.task.host import Sink
from mapred.worker.fetching import RunFetcher
from mapred.worker.node import Node
from mapred.worker.sources import PieceSources
from mapred.worker.vitals import Vitals

_CHECK_ROOM_EVERY_BYTES = 16 * MIB


class RelayCaller:
    """Reaches the filesystem master through the worker, since a forked process must not use gRPC."""

    def __init__(self, pool: ConnectionPool, worker_address: str) -> None:
        self._pool = pool
        self._worker_address = worker_address

    def call[Reply: Message](
        self, method: str, request: Message, reply_type: type[Reply], *, timeout_s: float | None = None
    ) -> Reply:
        header = pb.WorkerRequest(relay=pb.RelayCall(method=method, timeout_s=timeout_s))
        with self._pool.connection(self._worker_address) as connection:
            connection.set_timeout(None)  # The worker keeps the time, and this process dies with it.
            connection.send(header, request.SerializeToString())
            connection.receive(Empty)
            return reply_type.FromString(bytes(connection.read_payload()))


class Services:
    """What the attempts of one process share."""

    def __init__(self, node: Node, vitals: Vitals, folder: Path) -> None:
        self.node = node
        self.vitals = vitals
        self.folder = folder
        self.pool = ConnectionPool(node.credentials)
        self.filesystem = Client(
            RelayCaller(self.pool, node.address),
            node.credentials,
            local_node=node.name,
            local_rack=node.rack,
            local_disks=node.disks,
        )


class _Output:
    def __init__(self, writer: FileWriter, end: pb.AttemptEnd) -> None:
        self._writer = writer
        self._end = end
        self.write = functools.partial(writer.write, frozen=True)

    def close(self) -> None:
        try:
            with warnings.catch_warnings(action="error", category=ReducedDurability):
                self._writer.commit()
        except ReducedDurability as shortfall:  # The file is committed by then.
            self._end.reduced_durability = str(shortfall).replace(self._writer.path, "a file of the job")


class _RunFile:
    def __init__(self, node: Node, path: str) -> None:
        self._node = node
        try:
            self._file = io.BufferedWriter(io.FileIO(path, "w"))
        except FileNotFoundError:
            os.makedirs(os.path.dirname(path), exist_ok=True)
            self._file = io.BufferedWriter(io.FileIO(path, "w"))
        self._allowance_bytes = 0
        self.close = self._file.close

    def write(self, data: bytes | memoryview, /) -> None:
        if self._allowance_bytes <= 0:
            _require_room(self._node)
            self._allowance_bytes = _CHECK_ROOM_EVERY_BYTES
        self._allowance_bytes -= self._file.write(data)


def _require_room(node: Node) -> None:
    """The shuffle stops where repair does, so that the disk always has room for the filesystem's writers."""
    disk = shutil.disk_usage(node.folder)
    if disk.free < (reserve_bytes := Claimant.REPAIR.must_leave(disk.total)):
        reason = f"{node.name} is down to its reserve of {format_size(reserve_bytes)}; free some of its disk"
        raise path_error(errno.ENOSPC, str(node.folder), reason)


class AttemptHost:
    """A `TaskHost`. What a failed attempt leaves open goes with its process, which is not used again."""

    def __init__(self, services: Services, assignment: pb.Assignment) -> None:
        self._services = services
        self._node = services.node
        self._attempt = assignment.attempt
        self._spec = assignment.spec
        self._end = pb.AttemptEnd()
        self._scratch: Path | None = None
        self._read_before = self._bytes_read()
        self.open_input = PieceSources(services.filesystem, assignment).open
        self.read_run = RunFetcher(services.node, services.pool, assignment.spec).read
        self.report_progress = services.vitals.beat
        self.mark_fetched = services.vitals.mark_fetched
        self.mark_record = services.vitals.mark_record

    @property
    def scratch_dir(self) -> Path:
        _require_room(self._node)
        scratch = self._scratch = self._services.folder / "scratch"
        scratch.mkdir(exist_ok=True)
        return scratch

    def create_output(self, name: str) -> Sink:
        path = JobFolder(self._spec.job_id).output_of(self._attempt, name)
        # Caching three copies of a large result would cost more than the job, and push out its input.
        writer = self._services.filesystem.create(path, uncached=True, fail_early=False)
        return _Output(writer, self._end)

    def create_run(self) -> Sink:
        return _RunFile(self._node, self._node.run_path(self._spec.job_id, self._spec.step, self._attempt))

    def finish(self, result: TaskResult) -> pb.AttemptEnd:
        if self._scratch:
            shutil.rmtree(self._scratch, ignore_errors=True)
        node, rack, remote = (
            now - then for now, then in zip(self._bytes_read(), self._read_before, strict=True)
        )
        self._end.result.CopyFrom(result)
        self._end.bytes_read.CopyFrom(pb.Tiers(node=node, rack=rack, remote=remote))
        return self._end

    def _bytes_read(self) -> tuple[int, int, int]:
        counts = self._services.filesystem.bytes_read
        return counts.node, counts.rack, counts.remote
