"""What the page is shown: the masters' answers, as JSON of a bounded size."""

import contextlib
import dataclasses
import errno
import itertools
from collections import defaultdict
from collections.abc import Sequence
from typing import Any

from google.protobuf.message import Message

from cluster.masters import standings
from cluster.plan import MASTERS, Member
from dfs import paths
from dfs.client import Client
from dfs.errors import InvalidRequest, RackwiseError, Unavailable, path_error
from dfs.metrics.paced import Paced
from dfs.net.rpc import RpcClient
from dfs.proto import master_pb2
from dfs.settings import Settings
from mapred.client import JobHandle
from mapred.proto import jobs_pb2

Json = dict[str, Any]

PAGE_ENTRIES = 100
PAGE_EXTENTS = 48
MAX_ATTEMPTS = 3000
_MAX_LOG_CHARACTERS = 128 * 1024
_ANSWER_TIMEOUT_S = 3.0
_CHECK_S = 300.0
_CHECK_PATIENCE_S = 1.0
_MASTERS_PATIENCE_S = 0.3
_ATTEMPT_FIELDS = "step phase task node rack locality backup started_ms ended_ms outcome progress"
_FILE_FIELDS = "path is_folder length children replication modified_ms"


class Views:
    def __init__(self, settings: Settings) -> None:
        settings = dataclasses.replace(settings, connect_timeout_s=_ANSWER_TIMEOUT_S)
        self._client = Client.connect(settings)
        service = jobs_pb2.DESCRIPTOR.services_by_name["JobMaster"]
        self._job_master = RpcClient(settings, settings.mapred_masters, service, "the job master")
        # Counting every chunk of a large cluster takes longer than any other answer may.
        self._patient_admin = Client.connect(dataclasses.replace(settings, connect_timeout_s=_CHECK_S)).admin
        self._health = Paced(self._check, _CHECK_PATIENCE_S)
        self._most_endangered = 0
        # A paused master takes seconds not to answer, and the rest of the page must not wait for that.
        self._masters = Paced(lambda: _several_masters(settings), _MASTERS_PATIENCE_S, rest_per_work=1)

    def cluster(self) -> Json:
        """A part is null while its master does not answer."""
        view: Json = dict.fromkeys(("filesystem", "health", "workers", "jobs"))
        view["masters"] = self._masters.latest() or []
        with contextlib.suppress(Unavailable):
            status = self._client.admin.status()
            view["filesystem"] = _plain(status)
            # A count from before a node went would call its chunks safe.
            if (health := self._health.latest()) and health["nodes_up"] == _nodes_up(status):
                view["health"] = health
        # The job master reads its history from the filesystem, which fails when chunks are missing.
        with contextlib.suppress(RackwiseError, OSError):
            described = self._job_master.call_raw("Describe", b"", retry=False)
            view["workers"] = [
                _plain(worker, "name rack slots")
                | {"attempts": [_plain(each, f"job {_ATTEMPT_FIELDS}") for each in worker.attempts]}
                for worker in jobs_pb2.MasterStatus.FromString(described).workers
            ]
            request = jobs_pb2.ListJobsRequest(may_be_stale=True)
            jobs = self._job_master.call("ListJobs", request, jobs_pb2.JobList).jobs
            view["jobs"] = [_plain(job, "id name user state phase seconds submitted_ms") for job in jobs]
        return view

    def job(self, job_id: str) -> Json:
        status = self._job_master.call("Watch", jobs_pb2.WatchRequest(id=job_id), jobs_pb2.JobStatus)
        attempts = self._handle(job_id).attempts()
        return _plain(status) | {"timeline": timeline(attempts), "attempt_count": len(attempts)}

    def logs(self, job_id: str, attempt: int | None) -> Json:
        """Of the attempt at this place in the order of starts, or of all."""
        if attempt is None:
            text = self._handle(job_id).logs()
            return {"text": text[-_MAX_LOG_CHARACTERS:], "cut": len(text) > _MAX_LOG_CHARACTERS}
        request = jobs_pb2.AttemptsRequest(id=job_id, start=min(attempt, 2**32 - 1), limit=1, with_logs=True)
        for found in self._job_master.call("ListAttempts", request, jobs_pb2.AttemptPage).attempts:
            parts = (found.status, found.log.decode(errors="replace"), found.error)
            return {"text": "\n".join(filter(None, parts)), "cut": bool(found.log_dropped_bytes)}
        raise InvalidRequest(f"{job_id} has no attempt {attempt}")

    def path(self, path: str, after: str, offset: int) -> Json:
        """A page of a folder, and, if the path is a file in it, where a stretch of that file is."""
        path = paths.normalize(path)
        if paths.is_reserved(path):
            raise path_error(errno.EACCES, path, "This folder is Rackwise's own")
        namespace = self._client.namespace
        is_folder = namespace.stat(path).is_folder
        folder = path if is_folder else paths.parent(path)
        entries = list(itertools.islice(namespace.listdir(folder, after=after), PAGE_ENTRIES + 1))
        return {
            "folder": folder,
            "entries": [_plain(entry, _FILE_FIELDS) for entry in entries[:PAGE_ENTRIES]],
            "more": len(entries) > PAGE_ENTRIES,
            "file": None if is_folder else self._file(path, offset),
        }

    def _file(self, path: str, offset: int) -> Json:
        length = PAGE_EXTENTS * self._client.admin.status().chunk_size
        located = self._client.namespace.locate(path, offset, length)
        offset, extents = located.status.extents_offset, []
        for extent in located.status.extents[:PAGE_EXTENTS]:
            chunk = located.chunks[extent.chunk_id]
            extents.append(
                {
                    "offset": offset,
                    "length": extent.length,
                    "replicas": [replica.node for replica in chunk.replicas],
                    "fallbacks": [replica.node for replica in chunk.fallbacks],
                }
            )
            offset += extent.length
        return _plain(located.status, _FILE_FIELDS) | {"extents": extents}

    def _check(self) -> Json:
        nodes_up = _nodes_up(self._client.admin.status())
        health = self._patient_admin.fsck()
        health.ClearField("problems")  # They may name paths in the reserved folder.
        endangered = max(health.under_replicated + health.missing, health.misplaced, health.corrupt)
        self._most_endangered = max(self._most_endangered, endangered) if endangered else 0
        progress = {"endangered": endangered, "most_endangered": self._most_endangered}
        return _plain(health) | progress | {"nodes_up": nodes_up}

    def _handle(self, job_id: str) -> JobHandle:
        return JobHandle(self._job_master, job_id, _ANSWER_TIMEOUT_S)


def timeline(attempts: Sequence[jobs_pb2.Attempt]) -> list[Json]:
    """Of a large job, the attempts that went wrong or were needed again are kept first, then the latest.

    `again` marks an attempt that repeats a task; `redone` one whose task had to be repeated after it.
    """
    tries: defaultdict[tuple[int, str, int], list[int]] = defaultdict(list)
    for index, attempt in enumerate(attempts):
        tries[attempt.step, attempt.phase, attempt.task].append(index)
    again: set[int] = set()
    redone: set[int] = set()
    for indices in tries.values():
        if repeats := [index for index in indices[1:] if not attempts[index].backup]:
            again.update(repeats)
            redone.update(index for index in indices if index < repeats[-1])
    notable = again | redone | {i for i, each in enumerate(attempts) if each.outcome != "succeeded"}
    kept = sorted(range(len(attempts)), key=notable.__contains__)[-MAX_ATTEMPTS:]
    return [
        _plain(attempts[i], _ATTEMPT_FIELDS) | {"index": i, "again": i in again, "redone": i in redone}
        for i in sorted(kept)
    ]


def _several_masters(settings: Settings) -> list[Json]:
    """Each one's standing, or null if it does not answer. A single master's shows in its other answers."""
    masters = [
        Member(name, kind, None, "", (address,))
        for kind, addresses in zip(MASTERS, (settings.dfs_masters, settings.mapred_masters), strict=True)
        if len(addresses) > 1
        for name, address in zip(kind.names(len(addresses)), addresses, strict=True)
    ]
    answers = standings(settings, masters)
    return [{"name": each.name, "kind": each.kind, "standing": answers.get(each)} for each in masters]


def _nodes_up(status: master_pb2.ClusterStatus) -> list[str]:
    return [node.name for node in status.nodes if node.state == "up"]


def _plain(message: Message, names: str = "") -> Json:
    """Protobuf's own JSON would quote every size, and leave out the zeros."""

    def convert(value: Any) -> Any:
        if isinstance(value, Message):
            return _plain(value)
        return value if isinstance(value, str | int | float) else list(map(convert, value))

    return {
        name: convert(getattr(message, name)) for name in names.split() or message.DESCRIPTOR.fields_by_name
    }
