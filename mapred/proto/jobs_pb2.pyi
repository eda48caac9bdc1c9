from dfs.proto import master_pb2 as _master_pb2
from dfs.proto import wire_pb2 as _wire_pb2
from mapred.proto import task_pb2 as _task_pb2
from google.protobuf.internal import containers as _containers
from google.protobuf import descriptor as _descriptor
from google.protobuf import message as _message
from collections.abc import Iterable as _Iterable, Mapping as _Mapping
from typing import ClassVar as _ClassVar, Optional as _Optional, Union as _Union

DESCRIPTOR: _descriptor.FileDescriptor

class JobId(_message.Message):
    __slots__ = ("id",)
    ID_FIELD_NUMBER: _ClassVar[int]
    id: str
    def __init__(self, id: _Optional[str] = ...) -> None: ...

class InputRoot(_message.Message):
    __slots__ = ("stored", "shown", "input", "offset", "length")
    STORED_FIELD_NUMBER: _ClassVar[int]
    SHOWN_FIELD_NUMBER: _ClassVar[int]
    INPUT_FIELD_NUMBER: _ClassVar[int]
    OFFSET_FIELD_NUMBER: _ClassVar[int]
    LENGTH_FIELD_NUMBER: _ClassVar[int]
    stored: str
    shown: str
    input: int
    offset: int
    length: int
    def __init__(self, stored: _Optional[str] = ..., shown: _Optional[str] = ..., input: _Optional[int] = ..., offset: _Optional[int] = ..., length: _Optional[int] = ...) -> None: ...

class JobSpec(_message.Message):
    __slots__ = ("id", "user", "plan", "bundle", "inputs", "output", "shown_output", "overwrite", "submitted_ms")
    ID_FIELD_NUMBER: _ClassVar[int]
    USER_FIELD_NUMBER: _ClassVar[int]
    PLAN_FIELD_NUMBER: _ClassVar[int]
    BUNDLE_FIELD_NUMBER: _ClassVar[int]
    INPUTS_FIELD_NUMBER: _ClassVar[int]
    OUTPUT_FIELD_NUMBER: _ClassVar[int]
    SHOWN_OUTPUT_FIELD_NUMBER: _ClassVar[int]
    OVERWRITE_FIELD_NUMBER: _ClassVar[int]
    SUBMITTED_MS_FIELD_NUMBER: _ClassVar[int]
    id: str
    user: str
    plan: _task_pb2.JobPlan
    bundle: bytes
    inputs: _containers.RepeatedCompositeFieldContainer[InputRoot]
    output: str
    shown_output: str
    overwrite: bool
    submitted_ms: int
    def __init__(self, id: _Optional[str] = ..., user: _Optional[str] = ..., plan: _Optional[_Union[_task_pb2.JobPlan, _Mapping]] = ..., bundle: _Optional[bytes] = ..., inputs: _Optional[_Iterable[_Union[InputRoot, _Mapping]]] = ..., output: _Optional[str] = ..., shown_output: _Optional[str] = ..., overwrite: _Optional[bool] = ..., submitted_ms: _Optional[int] = ...) -> None: ...

class WatchRequest(_message.Message):
    __slots__ = ("id", "seen_version", "patience_ms", "only_end")
    ID_FIELD_NUMBER: _ClassVar[int]
    SEEN_VERSION_FIELD_NUMBER: _ClassVar[int]
    PATIENCE_MS_FIELD_NUMBER: _ClassVar[int]
    ONLY_END_FIELD_NUMBER: _ClassVar[int]
    id: str
    seen_version: int
    patience_ms: int
    only_end: bool
    def __init__(self, id: _Optional[str] = ..., seen_version: _Optional[int] = ..., patience_ms: _Optional[int] = ..., only_end: _Optional[bool] = ...) -> None: ...

class Tiers(_message.Message):
    __slots__ = ("node", "rack", "remote")
    NODE_FIELD_NUMBER: _ClassVar[int]
    RACK_FIELD_NUMBER: _ClassVar[int]
    REMOTE_FIELD_NUMBER: _ClassVar[int]
    node: int
    rack: int
    remote: int
    def __init__(self, node: _Optional[int] = ..., rack: _Optional[int] = ..., remote: _Optional[int] = ...) -> None: ...

class AttemptCounts(_message.Message):
    __slots__ = ("failed", "lost", "backup", "recovered")
    FAILED_FIELD_NUMBER: _ClassVar[int]
    LOST_FIELD_NUMBER: _ClassVar[int]
    BACKUP_FIELD_NUMBER: _ClassVar[int]
    RECOVERED_FIELD_NUMBER: _ClassVar[int]
    failed: int
    lost: int
    backup: int
    recovered: int
    def __init__(self, failed: _Optional[int] = ..., lost: _Optional[int] = ..., backup: _Optional[int] = ..., recovered: _Optional[int] = ...) -> None: ...

class PhaseStatus(_message.Message):
    __slots__ = ("step", "phase", "total", "running", "completed", "progress")
    STEP_FIELD_NUMBER: _ClassVar[int]
    PHASE_FIELD_NUMBER: _ClassVar[int]
    TOTAL_FIELD_NUMBER: _ClassVar[int]
    RUNNING_FIELD_NUMBER: _ClassVar[int]
    COMPLETED_FIELD_NUMBER: _ClassVar[int]
    PROGRESS_FIELD_NUMBER: _ClassVar[int]
    step: int
    phase: str
    total: int
    running: int
    completed: int
    progress: float
    def __init__(self, step: _Optional[int] = ..., phase: _Optional[str] = ..., total: _Optional[int] = ..., running: _Optional[int] = ..., completed: _Optional[int] = ..., progress: _Optional[float] = ...) -> None: ...

class CounterTotal(_message.Message):
    __slots__ = ("step", "group", "name", "value")
    STEP_FIELD_NUMBER: _ClassVar[int]
    GROUP_FIELD_NUMBER: _ClassVar[int]
    NAME_FIELD_NUMBER: _ClassVar[int]
    VALUE_FIELD_NUMBER: _ClassVar[int]
    step: int
    group: str
    name: str
    value: str
    def __init__(self, step: _Optional[int] = ..., group: _Optional[str] = ..., name: _Optional[str] = ..., value: _Optional[str] = ...) -> None: ...

class JobStatus(_message.Message):
    __slots__ = ("id", "name", "user", "state", "phase", "version", "submitted_ms", "seconds", "steps", "phases", "counters", "locality", "bytes_read", "attempts", "output", "error", "notes")
    ID_FIELD_NUMBER: _ClassVar[int]
    NAME_FIELD_NUMBER: _ClassVar[int]
    USER_FIELD_NUMBER: _ClassVar[int]
    STATE_FIELD_NUMBER: _ClassVar[int]
    PHASE_FIELD_NUMBER: _ClassVar[int]
    VERSION_FIELD_NUMBER: _ClassVar[int]
    SUBMITTED_MS_FIELD_NUMBER: _ClassVar[int]
    SECONDS_FIELD_NUMBER: _ClassVar[int]
    STEPS_FIELD_NUMBER: _ClassVar[int]
    PHASES_FIELD_NUMBER: _ClassVar[int]
    COUNTERS_FIELD_NUMBER: _ClassVar[int]
    LOCALITY_FIELD_NUMBER: _ClassVar[int]
    BYTES_READ_FIELD_NUMBER: _ClassVar[int]
    ATTEMPTS_FIELD_NUMBER: _ClassVar[int]
    OUTPUT_FIELD_NUMBER: _ClassVar[int]
    ERROR_FIELD_NUMBER: _ClassVar[int]
    NOTES_FIELD_NUMBER: _ClassVar[int]
    id: str
    name: str
    user: str
    state: str
    phase: str
    version: int
    submitted_ms: int
    seconds: float
    steps: int
    phases: _containers.RepeatedCompositeFieldContainer[PhaseStatus]
    counters: _containers.RepeatedCompositeFieldContainer[CounterTotal]
    locality: Tiers
    bytes_read: Tiers
    attempts: AttemptCounts
    output: str
    error: str
    notes: _containers.RepeatedScalarFieldContainer[str]
    def __init__(self, id: _Optional[str] = ..., name: _Optional[str] = ..., user: _Optional[str] = ..., state: _Optional[str] = ..., phase: _Optional[str] = ..., version: _Optional[int] = ..., submitted_ms: _Optional[int] = ..., seconds: _Optional[float] = ..., steps: _Optional[int] = ..., phases: _Optional[_Iterable[_Union[PhaseStatus, _Mapping]]] = ..., counters: _Optional[_Iterable[_Union[CounterTotal, _Mapping]]] = ..., locality: _Optional[_Union[Tiers, _Mapping]] = ..., bytes_read: _Optional[_Union[Tiers, _Mapping]] = ..., attempts: _Optional[_Union[AttemptCounts, _Mapping]] = ..., output: _Optional[str] = ..., error: _Optional[str] = ..., notes: _Optional[_Iterable[str]] = ...) -> None: ...

class ListJobsRequest(_message.Message):
    __slots__ = ("may_be_stale",)
    MAY_BE_STALE_FIELD_NUMBER: _ClassVar[int]
    may_be_stale: bool
    def __init__(self, may_be_stale: _Optional[bool] = ...) -> None: ...

class JobList(_message.Message):
    __slots__ = ("jobs",)
    JOBS_FIELD_NUMBER: _ClassVar[int]
    jobs: _containers.RepeatedCompositeFieldContainer[JobStatus]
    def __init__(self, jobs: _Optional[_Iterable[_Union[JobStatus, _Mapping]]] = ...) -> None: ...

class Attempt(_message.Message):
    __slots__ = ("id", "job", "step", "phase", "task", "node", "rack", "locality", "backup", "started_ms", "ended_ms", "outcome", "progress", "status", "error", "log", "log_dropped_bytes", "crashed_record")
    ID_FIELD_NUMBER: _ClassVar[int]
    JOB_FIELD_NUMBER: _ClassVar[int]
    STEP_FIELD_NUMBER: _ClassVar[int]
    PHASE_FIELD_NUMBER: _ClassVar[int]
    TASK_FIELD_NUMBER: _ClassVar[int]
    NODE_FIELD_NUMBER: _ClassVar[int]
    RACK_FIELD_NUMBER: _ClassVar[int]
    LOCALITY_FIELD_NUMBER: _ClassVar[int]
    BACKUP_FIELD_NUMBER: _ClassVar[int]
    STARTED_MS_FIELD_NUMBER: _ClassVar[int]
    ENDED_MS_FIELD_NUMBER: _ClassVar[int]
    OUTCOME_FIELD_NUMBER: _ClassVar[int]
    PROGRESS_FIELD_NUMBER: _ClassVar[int]
    STATUS_FIELD_NUMBER: _ClassVar[int]
    ERROR_FIELD_NUMBER: _ClassVar[int]
    LOG_FIELD_NUMBER: _ClassVar[int]
    LOG_DROPPED_BYTES_FIELD_NUMBER: _ClassVar[int]
    CRASHED_RECORD_FIELD_NUMBER: _ClassVar[int]
    id: int
    job: str
    step: int
    phase: str
    task: int
    node: str
    rack: str
    locality: str
    backup: bool
    started_ms: int
    ended_ms: int
    outcome: str
    progress: float
    status: str
    error: str
    log: bytes
    log_dropped_bytes: int
    crashed_record: int
    def __init__(self, id: _Optional[int] = ..., job: _Optional[str] = ..., step: _Optional[int] = ..., phase: _Optional[str] = ..., task: _Optional[int] = ..., node: _Optional[str] = ..., rack: _Optional[str] = ..., locality: _Optional[str] = ..., backup: _Optional[bool] = ..., started_ms: _Optional[int] = ..., ended_ms: _Optional[int] = ..., outcome: _Optional[str] = ..., progress: _Optional[float] = ..., status: _Optional[str] = ..., error: _Optional[str] = ..., log: _Optional[bytes] = ..., log_dropped_bytes: _Optional[int] = ..., crashed_record: _Optional[int] = ...) -> None: ...

class AttemptsRequest(_message.Message):
    __slots__ = ("id", "start", "with_logs", "limit")
    ID_FIELD_NUMBER: _ClassVar[int]
    START_FIELD_NUMBER: _ClassVar[int]
    WITH_LOGS_FIELD_NUMBER: _ClassVar[int]
    LIMIT_FIELD_NUMBER: _ClassVar[int]
    id: str
    start: int
    with_logs: bool
    limit: int
    def __init__(self, id: _Optional[str] = ..., start: _Optional[int] = ..., with_logs: _Optional[bool] = ..., limit: _Optional[int] = ...) -> None: ...

class AttemptPage(_message.Message):
    __slots__ = ("attempts", "more")
    ATTEMPTS_FIELD_NUMBER: _ClassVar[int]
    MORE_FIELD_NUMBER: _ClassVar[int]
    attempts: _containers.RepeatedCompositeFieldContainer[Attempt]
    more: bool
    def __init__(self, attempts: _Optional[_Iterable[_Union[Attempt, _Mapping]]] = ..., more: _Optional[bool] = ...) -> None: ...

class WorkerStatus(_message.Message):
    __slots__ = ("name", "rack", "address", "slots", "attempts")
    NAME_FIELD_NUMBER: _ClassVar[int]
    RACK_FIELD_NUMBER: _ClassVar[int]
    ADDRESS_FIELD_NUMBER: _ClassVar[int]
    SLOTS_FIELD_NUMBER: _ClassVar[int]
    ATTEMPTS_FIELD_NUMBER: _ClassVar[int]
    name: str
    rack: str
    address: str
    slots: int
    attempts: _containers.RepeatedCompositeFieldContainer[Attempt]
    def __init__(self, name: _Optional[str] = ..., rack: _Optional[str] = ..., address: _Optional[str] = ..., slots: _Optional[int] = ..., attempts: _Optional[_Iterable[_Union[Attempt, _Mapping]]] = ...) -> None: ...

class MasterStatus(_message.Message):
    __slots__ = ("name", "leading", "workers", "running_jobs")
    NAME_FIELD_NUMBER: _ClassVar[int]
    LEADING_FIELD_NUMBER: _ClassVar[int]
    WORKERS_FIELD_NUMBER: _ClassVar[int]
    RUNNING_JOBS_FIELD_NUMBER: _ClassVar[int]
    name: str
    leading: bool
    workers: _containers.RepeatedCompositeFieldContainer[WorkerStatus]
    running_jobs: int
    def __init__(self, name: _Optional[str] = ..., leading: _Optional[bool] = ..., workers: _Optional[_Iterable[_Union[WorkerStatus, _Mapping]]] = ..., running_jobs: _Optional[int] = ...) -> None: ...

class Registration(_message.Message):
    __slots__ = ("node", "rack", "address", "slots", "jobs", "runs")
    NODE_FIELD_NUMBER: _ClassVar[int]
    RACK_FIELD_NUMBER: _ClassVar[int]
    ADDRESS_FIELD_NUMBER: _ClassVar[int]
    SLOTS_FIELD_NUMBER: _ClassVar[int]
    JOBS_FIELD_NUMBER: _ClassVar[int]
    RUNS_FIELD_NUMBER: _ClassVar[int]
    node: str
    rack: str
    address: str
    slots: int
    jobs: _containers.RepeatedScalarFieldContainer[str]
    runs: _containers.RepeatedScalarFieldContainer[int]
    def __init__(self, node: _Optional[str] = ..., rack: _Optional[str] = ..., address: _Optional[str] = ..., slots: _Optional[int] = ..., jobs: _Optional[_Iterable[str]] = ..., runs: _Optional[_Iterable[int]] = ...) -> None: ...

class AttemptEnd(_message.Message):
    __slots__ = ("result", "bytes_read", "crashed_record", "reduced_durability")
    RESULT_FIELD_NUMBER: _ClassVar[int]
    BYTES_READ_FIELD_NUMBER: _ClassVar[int]
    CRASHED_RECORD_FIELD_NUMBER: _ClassVar[int]
    REDUCED_DURABILITY_FIELD_NUMBER: _ClassVar[int]
    result: _task_pb2.TaskResult
    bytes_read: Tiers
    crashed_record: int
    reduced_durability: str
    def __init__(self, result: _Optional[_Union[_task_pb2.TaskResult, _Mapping]] = ..., bytes_read: _Optional[_Union[Tiers, _Mapping]] = ..., crashed_record: _Optional[int] = ..., reduced_durability: _Optional[str] = ...) -> None: ...

class AttemptUpdate(_message.Message):
    __slots__ = ("attempt", "progress", "status", "log", "log_dropped_bytes", "end", "fetched")
    ATTEMPT_FIELD_NUMBER: _ClassVar[int]
    PROGRESS_FIELD_NUMBER: _ClassVar[int]
    STATUS_FIELD_NUMBER: _ClassVar[int]
    LOG_FIELD_NUMBER: _ClassVar[int]
    LOG_DROPPED_BYTES_FIELD_NUMBER: _ClassVar[int]
    END_FIELD_NUMBER: _ClassVar[int]
    FETCHED_FIELD_NUMBER: _ClassVar[int]
    attempt: int
    progress: float
    status: str
    log: bytes
    log_dropped_bytes: int
    end: AttemptEnd
    fetched: bool
    def __init__(self, attempt: _Optional[int] = ..., progress: _Optional[float] = ..., status: _Optional[str] = ..., log: _Optional[bytes] = ..., log_dropped_bytes: _Optional[int] = ..., end: _Optional[_Union[AttemptEnd, _Mapping]] = ..., fetched: _Optional[bool] = ...) -> None: ...

class Report(_message.Message):
    __slots__ = ("registration", "updates")
    REGISTRATION_FIELD_NUMBER: _ClassVar[int]
    UPDATES_FIELD_NUMBER: _ClassVar[int]
    registration: Registration
    updates: _containers.RepeatedCompositeFieldContainer[AttemptUpdate]
    def __init__(self, registration: _Optional[_Union[Registration, _Mapping]] = ..., updates: _Optional[_Iterable[_Union[AttemptUpdate, _Mapping]]] = ...) -> None: ...

class OpenJob(_message.Message):
    __slots__ = ("id", "plan", "bundle", "memory_limit_bytes", "silence_limit_s")
    ID_FIELD_NUMBER: _ClassVar[int]
    PLAN_FIELD_NUMBER: _ClassVar[int]
    BUNDLE_FIELD_NUMBER: _ClassVar[int]
    MEMORY_LIMIT_BYTES_FIELD_NUMBER: _ClassVar[int]
    SILENCE_LIMIT_S_FIELD_NUMBER: _ClassVar[int]
    id: str
    plan: _task_pb2.JobPlan
    bundle: bytes
    memory_limit_bytes: int
    silence_limit_s: float
    def __init__(self, id: _Optional[str] = ..., plan: _Optional[_Union[_task_pb2.JobPlan, _Mapping]] = ..., bundle: _Optional[bytes] = ..., memory_limit_bytes: _Optional[int] = ..., silence_limit_s: _Optional[float] = ...) -> None: ...

class RunList(_message.Message):
    __slots__ = ("job", "runs")
    JOB_FIELD_NUMBER: _ClassVar[int]
    RUNS_FIELD_NUMBER: _ClassVar[int]
    job: str
    runs: bytes
    def __init__(self, job: _Optional[str] = ..., runs: _Optional[bytes] = ...) -> None: ...

class Assignment(_message.Message):
    __slots__ = ("attempt", "spec", "chunks", "small_files")
    ATTEMPT_FIELD_NUMBER: _ClassVar[int]
    SPEC_FIELD_NUMBER: _ClassVar[int]
    CHUNKS_FIELD_NUMBER: _ClassVar[int]
    SMALL_FILES_FIELD_NUMBER: _ClassVar[int]
    attempt: int
    spec: _task_pb2.TaskSpec
    chunks: _containers.RepeatedCompositeFieldContainer[_master_pb2.ChunkLocation]
    small_files: _containers.RepeatedCompositeFieldContainer[_master_pb2.Extent]
    def __init__(self, attempt: _Optional[int] = ..., spec: _Optional[_Union[_task_pb2.TaskSpec, _Mapping]] = ..., chunks: _Optional[_Iterable[_Union[_master_pb2.ChunkLocation, _Mapping]]] = ..., small_files: _Optional[_Iterable[_Union[_master_pb2.Extent, _Mapping]]] = ...) -> None: ...

class Locator(_message.Message):
    __slots__ = ("stored", "stored_offset", "extents", "extents_offset")
    STORED_FIELD_NUMBER: _ClassVar[int]
    STORED_OFFSET_FIELD_NUMBER: _ClassVar[int]
    EXTENTS_FIELD_NUMBER: _ClassVar[int]
    EXTENTS_OFFSET_FIELD_NUMBER: _ClassVar[int]
    stored: str
    stored_offset: int
    extents: _containers.RepeatedCompositeFieldContainer[_master_pb2.Extent]
    extents_offset: int
    def __init__(self, stored: _Optional[str] = ..., stored_offset: _Optional[int] = ..., extents: _Optional[_Iterable[_Union[_master_pb2.Extent, _Mapping]]] = ..., extents_offset: _Optional[int] = ...) -> None: ...

class DropRuns(_message.Message):
    __slots__ = ("job", "step")
    JOB_FIELD_NUMBER: _ClassVar[int]
    STEP_FIELD_NUMBER: _ClassVar[int]
    job: str
    step: int
    def __init__(self, job: _Optional[str] = ..., step: _Optional[int] = ...) -> None: ...

class Order(_message.Message):
    __slots__ = ("open_job", "run_list", "start", "kill", "drop_runs", "close_job")
    OPEN_JOB_FIELD_NUMBER: _ClassVar[int]
    RUN_LIST_FIELD_NUMBER: _ClassVar[int]
    START_FIELD_NUMBER: _ClassVar[int]
    KILL_FIELD_NUMBER: _ClassVar[int]
    DROP_RUNS_FIELD_NUMBER: _ClassVar[int]
    CLOSE_JOB_FIELD_NUMBER: _ClassVar[int]
    open_job: OpenJob
    run_list: RunList
    start: Assignment
    kill: int
    drop_runs: DropRuns
    close_job: str
    def __init__(self, open_job: _Optional[_Union[OpenJob, _Mapping]] = ..., run_list: _Optional[_Union[RunList, _Mapping]] = ..., start: _Optional[_Union[Assignment, _Mapping]] = ..., kill: _Optional[int] = ..., drop_runs: _Optional[_Union[DropRuns, _Mapping]] = ..., close_job: _Optional[str] = ...) -> None: ...

class Orders(_message.Message):
    __slots__ = ("orders",)
    ORDERS_FIELD_NUMBER: _ClassVar[int]
    orders: _containers.RepeatedCompositeFieldContainer[Order]
    def __init__(self, orders: _Optional[_Iterable[_Union[Order, _Mapping]]] = ...) -> None: ...

class ReadRun(_message.Message):
    __slots__ = ("job", "step", "attempt", "offset", "length")
    JOB_FIELD_NUMBER: _ClassVar[int]
    STEP_FIELD_NUMBER: _ClassVar[int]
    ATTEMPT_FIELD_NUMBER: _ClassVar[int]
    OFFSET_FIELD_NUMBER: _ClassVar[int]
    LENGTH_FIELD_NUMBER: _ClassVar[int]
    job: str
    step: int
    attempt: int
    offset: int
    length: int
    def __init__(self, job: _Optional[str] = ..., step: _Optional[int] = ..., attempt: _Optional[int] = ..., offset: _Optional[int] = ..., length: _Optional[int] = ...) -> None: ...

class ReadSmallRuns(_message.Message):
    __slots__ = ("job", "step", "attempts")
    JOB_FIELD_NUMBER: _ClassVar[int]
    STEP_FIELD_NUMBER: _ClassVar[int]
    ATTEMPTS_FIELD_NUMBER: _ClassVar[int]
    job: str
    step: int
    attempts: _containers.RepeatedScalarFieldContainer[int]
    def __init__(self, job: _Optional[str] = ..., step: _Optional[int] = ..., attempts: _Optional[_Iterable[int]] = ...) -> None: ...

class RelayCall(_message.Message):
    __slots__ = ("method", "timeout_s")
    METHOD_FIELD_NUMBER: _ClassVar[int]
    TIMEOUT_S_FIELD_NUMBER: _ClassVar[int]
    method: str
    timeout_s: float
    def __init__(self, method: _Optional[str] = ..., timeout_s: _Optional[float] = ...) -> None: ...

class WorkerRequest(_message.Message):
    __slots__ = ("read_run", "relay", "read_small_runs")
    READ_RUN_FIELD_NUMBER: _ClassVar[int]
    RELAY_FIELD_NUMBER: _ClassVar[int]
    READ_SMALL_RUNS_FIELD_NUMBER: _ClassVar[int]
    read_run: ReadRun
    relay: RelayCall
    read_small_runs: ReadSmallRuns
    def __init__(self, read_run: _Optional[_Union[ReadRun, _Mapping]] = ..., relay: _Optional[_Union[RelayCall, _Mapping]] = ..., read_small_runs: _Optional[_Union[ReadSmallRuns, _Mapping]] = ...) -> None: ...

class SplitRecord(_message.Message):
    __slots__ = ("pieces", "nodes", "racks")
    PIECES_FIELD_NUMBER: _ClassVar[int]
    NODES_FIELD_NUMBER: _ClassVar[int]
    RACKS_FIELD_NUMBER: _ClassVar[int]
    pieces: _containers.RepeatedScalarFieldContainer[int]
    nodes: _containers.RepeatedScalarFieldContainer[str]
    racks: _containers.RepeatedScalarFieldContainer[str]
    def __init__(self, pieces: _Optional[_Iterable[int]] = ..., nodes: _Optional[_Iterable[str]] = ..., racks: _Optional[_Iterable[str]] = ...) -> None: ...

class MapsRecord(_message.Message):
    __slots__ = ("step", "inputs", "splits", "schemas")
    STEP_FIELD_NUMBER: _ClassVar[int]
    INPUTS_FIELD_NUMBER: _ClassVar[int]
    SPLITS_FIELD_NUMBER: _ClassVar[int]
    SCHEMAS_FIELD_NUMBER: _ClassVar[int]
    step: int
    inputs: _containers.RepeatedCompositeFieldContainer[InputRoot]
    splits: _containers.RepeatedCompositeFieldContainer[SplitRecord]
    schemas: _containers.RepeatedCompositeFieldContainer[_task_pb2.FolderSchema]
    def __init__(self, step: _Optional[int] = ..., inputs: _Optional[_Iterable[_Union[InputRoot, _Mapping]]] = ..., splits: _Optional[_Iterable[_Union[SplitRecord, _Mapping]]] = ..., schemas: _Optional[_Iterable[_Union[_task_pb2.FolderSchema, _Mapping]]] = ...) -> None: ...

class ReducesRecord(_message.Message):
    __slots__ = ("step", "ranges", "sizes_bytes")
    STEP_FIELD_NUMBER: _ClassVar[int]
    RANGES_FIELD_NUMBER: _ClassVar[int]
    SIZES_BYTES_FIELD_NUMBER: _ClassVar[int]
    step: int
    ranges: _containers.RepeatedCompositeFieldContainer[_task_pb2.KeyRange]
    sizes_bytes: _containers.RepeatedScalarFieldContainer[int]
    def __init__(self, step: _Optional[int] = ..., ranges: _Optional[_Iterable[_Union[_task_pb2.KeyRange, _Mapping]]] = ..., sizes_bytes: _Optional[_Iterable[int]] = ...) -> None: ...

class AttemptRecord(_message.Message):
    __slots__ = ("attempt", "end")
    ATTEMPT_FIELD_NUMBER: _ClassVar[int]
    END_FIELD_NUMBER: _ClassVar[int]
    attempt: Attempt
    end: AttemptEnd
    def __init__(self, attempt: _Optional[_Union[Attempt, _Mapping]] = ..., end: _Optional[_Union[AttemptEnd, _Mapping]] = ...) -> None: ...

class JournalEntry(_message.Message):
    __slots__ = ("accepted", "maps", "reduces", "attempt", "counts")
    ACCEPTED_FIELD_NUMBER: _ClassVar[int]
    MAPS_FIELD_NUMBER: _ClassVar[int]
    REDUCES_FIELD_NUMBER: _ClassVar[int]
    ATTEMPT_FIELD_NUMBER: _ClassVar[int]
    COUNTS_FIELD_NUMBER: _ClassVar[int]
    accepted: JobSpec
    maps: MapsRecord
    reduces: ReducesRecord
    attempt: AttemptRecord
    counts: AttemptCounts
    def __init__(self, accepted: _Optional[_Union[JobSpec, _Mapping]] = ..., maps: _Optional[_Union[MapsRecord, _Mapping]] = ..., reduces: _Optional[_Union[ReducesRecord, _Mapping]] = ..., attempt: _Optional[_Union[AttemptRecord, _Mapping]] = ..., counts: _Optional[_Union[AttemptCounts, _Mapping]] = ...) -> None: ...
