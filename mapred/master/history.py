"""The last jobs that ended, one file each: a header, the status, then the attempts with their logs."""

import struct
import threading

from google.protobuf.message import DecodeError

from dfs import paths
from dfs.errors import Corrupt, Incompatible
from dfs.proto.master_pb2 import Mutation, Remove
from mapred.layout import HISTORY
from mapred.master.storage import Storage
from mapred.proto import jobs_pb2 as pb

FORMAT_VERSION = 1
KEPT_JOBS = 200
# The format version and the length of the status.
_HEADER = struct.Struct("<BI")


class History:
    def __init__(self, storage: Storage, kept_jobs: int = KEPT_JOBS) -> None:
        self._storage = storage
        self._kept_jobs = kept_jobs
        self._lock = threading.Lock()
        files = list(storage.namespace.listdir(HISTORY)) if storage.namespace.exists(HISTORY) else []
        files.sort(key=lambda file: file.modified_ms)
        # Oldest first. A status is read when it is first wanted.
        self._statuses: dict[str, pb.JobStatus | None] = {paths.name(file.path): None for file in files}

    def __contains__(self, job_id: str) -> bool:
        return job_id in self._statuses

    def ids(self) -> list[str]:
        with self._lock:
            return list(self._statuses)

    def add(self, status: pb.JobStatus, attempts: pb.AttemptPage) -> None:
        """Safe to repeat."""
        serialized = status.SerializeToString()
        data = _HEADER.pack(FORMAT_VERSION, len(serialized)) + serialized + attempts.SerializeToString()
        self._storage.client.write(_path(status.id), data, overwrite=True, lease=self._storage.lease)
        self.remember(status)

    def remember(self, status: pb.JobStatus) -> None:
        with self._lock:
            self._statuses[status.id] = status

    def trim(self) -> list[Mutation]:
        """Forgets the oldest jobs past the limit, and returns the changes that remove their files."""
        with self._lock:
            surplus = list(self._statuses)[: -self._kept_jobs]
            for job_id in surplus:
                del self._statuses[job_id]
        return [Mutation(remove=Remove(path=_path(job_id), missing_ok=True)) for job_id in surplus]

    def status(self, job_id: str) -> pb.JobStatus:
        if status := self._statuses.get(job_id):
            return status
        status = self._read(job_id, pb.JobStatus)
        with self._lock:
            if job_id in self._statuses:
                self._statuses[job_id] = status
        return status

    def attempts(self, job_id: str) -> pb.AttemptPage:
        return self._read(job_id, pb.AttemptPage)

    def _read[Part: (pb.JobStatus, pb.AttemptPage)](self, job_id: str, kind: type[Part]) -> Part:
        reader = self._storage.client.open(_path(job_id))
        damaged = Corrupt(f"the history of {job_id}, {_path(job_id)}, is damaged")
        version, status_bytes = _HEADER.unpack(reader.read(0, _HEADER.size).ljust(_HEADER.size, b"\0"))
        if version > FORMAT_VERSION:
            raise Incompatible(
                f"the history of {job_id} has format {version}, and this master knows only {FORMAT_VERSION}"
            )
        if not version or _HEADER.size + status_bytes > reader.length:
            raise damaged
        try:
            if kind is pb.JobStatus:
                return kind.FromString(reader.read(_HEADER.size, status_bytes))
            return kind.FromString(reader.read(_HEADER.size + status_bytes))
        except DecodeError:
            raise damaged from None


def _path(job_id: str) -> str:
    return paths.join(HISTORY, job_id)
