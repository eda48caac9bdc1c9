from mapred.proto import formats_pb2 as _formats_pb2
from google.protobuf.internal import containers as _containers
from google.protobuf.internal import enum_type_wrapper as _enum_type_wrapper
from google.protobuf import descriptor as _descriptor
from google.protobuf import message as _message
from collections.abc import Iterable as _Iterable, Mapping as _Mapping
from typing import ClassVar as _ClassVar, Optional as _Optional, Union as _Union

DESCRIPTOR: _descriptor.FileDescriptor

class Phase(int, metaclass=_enum_type_wrapper.EnumTypeWrapper):
    __slots__ = ()
    MAP: _ClassVar[Phase]
    REDUCE: _ClassVar[Phase]
MAP: Phase
REDUCE: Phase

class JobPlan(_message.Message):
    __slots__ = ("format_version", "name", "frontend", "program", "inputs", "steps", "output", "settings", "memory_bytes", "skip_bad_records", "environment", "setup", "python_path", "split_bytes")
    class SettingsEntry(_message.Message):
        __slots__ = ("key", "value")
        KEY_FIELD_NUMBER: _ClassVar[int]
        VALUE_FIELD_NUMBER: _ClassVar[int]
        key: str
        value: str
        def __init__(self, key: _Optional[str] = ..., value: _Optional[str] = ...) -> None: ...
    class EnvironmentEntry(_message.Message):
        __slots__ = ("key", "value")
        KEY_FIELD_NUMBER: _ClassVar[int]
        VALUE_FIELD_NUMBER: _ClassVar[int]
        key: str
        value: str
        def __init__(self, key: _Optional[str] = ..., value: _Optional[str] = ...) -> None: ...
    FORMAT_VERSION_FIELD_NUMBER: _ClassVar[int]
    NAME_FIELD_NUMBER: _ClassVar[int]
    FRONTEND_FIELD_NUMBER: _ClassVar[int]
    PROGRAM_FIELD_NUMBER: _ClassVar[int]
    INPUTS_FIELD_NUMBER: _ClassVar[int]
    STEPS_FIELD_NUMBER: _ClassVar[int]
    OUTPUT_FIELD_NUMBER: _ClassVar[int]
    SETTINGS_FIELD_NUMBER: _ClassVar[int]
    MEMORY_BYTES_FIELD_NUMBER: _ClassVar[int]
    SKIP_BAD_RECORDS_FIELD_NUMBER: _ClassVar[int]
    ENVIRONMENT_FIELD_NUMBER: _ClassVar[int]
    SETUP_FIELD_NUMBER: _ClassVar[int]
    PYTHON_PATH_FIELD_NUMBER: _ClassVar[int]
    SPLIT_BYTES_FIELD_NUMBER: _ClassVar[int]
    format_version: int
    name: str
    frontend: str
    program: bytes
    inputs: _containers.RepeatedCompositeFieldContainer[InputPlan]
    steps: _containers.RepeatedCompositeFieldContainer[StepPlan]
    output: _formats_pb2.OutputSpec
    settings: _containers.ScalarMap[str, str]
    memory_bytes: int
    skip_bad_records: int
    environment: _containers.ScalarMap[str, str]
    setup: _containers.RepeatedScalarFieldContainer[str]
    python_path: _containers.RepeatedScalarFieldContainer[str]
    split_bytes: int
    def __init__(self, format_version: _Optional[int] = ..., name: _Optional[str] = ..., frontend: _Optional[str] = ..., program: _Optional[bytes] = ..., inputs: _Optional[_Iterable[_Union[InputPlan, _Mapping]]] = ..., steps: _Optional[_Iterable[_Union[StepPlan, _Mapping]]] = ..., output: _Optional[_Union[_formats_pb2.OutputSpec, _Mapping]] = ..., settings: _Optional[_Mapping[str, str]] = ..., memory_bytes: _Optional[int] = ..., skip_bad_records: _Optional[int] = ..., environment: _Optional[_Mapping[str, str]] = ..., setup: _Optional[_Iterable[str]] = ..., python_path: _Optional[_Iterable[str]] = ..., split_bytes: _Optional[int] = ...) -> None: ...

class InputPlan(_message.Message):
    __slots__ = ("paths", "spec", "whole_files")
    PATHS_FIELD_NUMBER: _ClassVar[int]
    SPEC_FIELD_NUMBER: _ClassVar[int]
    WHOLE_FILES_FIELD_NUMBER: _ClassVar[int]
    paths: _containers.RepeatedScalarFieldContainer[str]
    spec: _formats_pb2.InputSpec
    whole_files: bool
    def __init__(self, paths: _Optional[_Iterable[str]] = ..., spec: _Optional[_Union[_formats_pb2.InputSpec, _Mapping]] = ..., whole_files: _Optional[bool] = ...) -> None: ...

class StepPlan(_message.Message):
    __slots__ = ("map_only", "reducers", "partitioned")
    MAP_ONLY_FIELD_NUMBER: _ClassVar[int]
    REDUCERS_FIELD_NUMBER: _ClassVar[int]
    PARTITIONED_FIELD_NUMBER: _ClassVar[int]
    map_only: bool
    reducers: int
    partitioned: bool
    def __init__(self, map_only: _Optional[bool] = ..., reducers: _Optional[int] = ..., partitioned: _Optional[bool] = ...) -> None: ...

class Piece(_message.Message):
    __slots__ = ("path", "input", "start", "end", "file_bytes", "locator")
    PATH_FIELD_NUMBER: _ClassVar[int]
    INPUT_FIELD_NUMBER: _ClassVar[int]
    START_FIELD_NUMBER: _ClassVar[int]
    END_FIELD_NUMBER: _ClassVar[int]
    FILE_BYTES_FIELD_NUMBER: _ClassVar[int]
    LOCATOR_FIELD_NUMBER: _ClassVar[int]
    path: str
    input: int
    start: int
    end: int
    file_bytes: int
    locator: bytes
    def __init__(self, path: _Optional[str] = ..., input: _Optional[int] = ..., start: _Optional[int] = ..., end: _Optional[int] = ..., file_bytes: _Optional[int] = ..., locator: _Optional[bytes] = ...) -> None: ...

class Run(_message.Message):
    __slots__ = ("map_index", "size_bytes", "digest", "address", "name", "node")
    MAP_INDEX_FIELD_NUMBER: _ClassVar[int]
    SIZE_BYTES_FIELD_NUMBER: _ClassVar[int]
    DIGEST_FIELD_NUMBER: _ClassVar[int]
    ADDRESS_FIELD_NUMBER: _ClassVar[int]
    NAME_FIELD_NUMBER: _ClassVar[int]
    NODE_FIELD_NUMBER: _ClassVar[int]
    map_index: int
    size_bytes: int
    digest: int
    address: str
    name: str
    node: str
    def __init__(self, map_index: _Optional[int] = ..., size_bytes: _Optional[int] = ..., digest: _Optional[int] = ..., address: _Optional[str] = ..., name: _Optional[str] = ..., node: _Optional[str] = ...) -> None: ...

class KeyRange(_message.Message):
    __slots__ = ("low", "high")
    LOW_FIELD_NUMBER: _ClassVar[int]
    HIGH_FIELD_NUMBER: _ClassVar[int]
    low: bytes
    high: bytes
    def __init__(self, low: _Optional[bytes] = ..., high: _Optional[bytes] = ...) -> None: ...

class TaskSpec(_message.Message):
    __slots__ = ("job_id", "step", "phase", "index", "task_count", "attempt", "pieces", "range", "runs", "crashed_records", "schemas")
    JOB_ID_FIELD_NUMBER: _ClassVar[int]
    STEP_FIELD_NUMBER: _ClassVar[int]
    PHASE_FIELD_NUMBER: _ClassVar[int]
    INDEX_FIELD_NUMBER: _ClassVar[int]
    TASK_COUNT_FIELD_NUMBER: _ClassVar[int]
    ATTEMPT_FIELD_NUMBER: _ClassVar[int]
    PIECES_FIELD_NUMBER: _ClassVar[int]
    RANGE_FIELD_NUMBER: _ClassVar[int]
    RUNS_FIELD_NUMBER: _ClassVar[int]
    CRASHED_RECORDS_FIELD_NUMBER: _ClassVar[int]
    SCHEMAS_FIELD_NUMBER: _ClassVar[int]
    job_id: str
    step: int
    phase: Phase
    index: int
    task_count: int
    attempt: int
    pieces: _containers.RepeatedCompositeFieldContainer[Piece]
    range: KeyRange
    runs: _containers.RepeatedCompositeFieldContainer[Run]
    crashed_records: _containers.RepeatedScalarFieldContainer[int]
    schemas: _containers.RepeatedCompositeFieldContainer[FolderSchema]
    def __init__(self, job_id: _Optional[str] = ..., step: _Optional[int] = ..., phase: _Optional[_Union[Phase, str]] = ..., index: _Optional[int] = ..., task_count: _Optional[int] = ..., attempt: _Optional[int] = ..., pieces: _Optional[_Iterable[_Union[Piece, _Mapping]]] = ..., range: _Optional[_Union[KeyRange, _Mapping]] = ..., runs: _Optional[_Iterable[_Union[Run, _Mapping]]] = ..., crashed_records: _Optional[_Iterable[int]] = ..., schemas: _Optional[_Iterable[_Union[FolderSchema, _Mapping]]] = ...) -> None: ...

class FolderSchema(_message.Message):
    __slots__ = ("folder", "schema")
    FOLDER_FIELD_NUMBER: _ClassVar[int]
    SCHEMA_FIELD_NUMBER: _ClassVar[int]
    folder: str
    schema: bytes
    def __init__(self, folder: _Optional[str] = ..., schema: _Optional[bytes] = ...) -> None: ...

class Counter(_message.Message):
    __slots__ = ("group", "name", "value")
    GROUP_FIELD_NUMBER: _ClassVar[int]
    NAME_FIELD_NUMBER: _ClassVar[int]
    VALUE_FIELD_NUMBER: _ClassVar[int]
    group: str
    name: str
    value: int
    def __init__(self, group: _Optional[str] = ..., name: _Optional[str] = ..., value: _Optional[int] = ...) -> None: ...

class HotKey(_message.Message):
    __slots__ = ("key", "text", "size_bytes")
    KEY_FIELD_NUMBER: _ClassVar[int]
    TEXT_FIELD_NUMBER: _ClassVar[int]
    SIZE_BYTES_FIELD_NUMBER: _ClassVar[int]
    key: bytes
    text: str
    size_bytes: int
    def __init__(self, key: _Optional[bytes] = ..., text: _Optional[str] = ..., size_bytes: _Optional[int] = ...) -> None: ...

class RunSummary(_message.Message):
    __slots__ = ("size_bytes", "digest", "records", "sample", "hot_keys")
    SIZE_BYTES_FIELD_NUMBER: _ClassVar[int]
    DIGEST_FIELD_NUMBER: _ClassVar[int]
    RECORDS_FIELD_NUMBER: _ClassVar[int]
    SAMPLE_FIELD_NUMBER: _ClassVar[int]
    HOT_KEYS_FIELD_NUMBER: _ClassVar[int]
    size_bytes: int
    digest: int
    records: int
    sample: _containers.RepeatedScalarFieldContainer[bytes]
    hot_keys: _containers.RepeatedCompositeFieldContainer[HotKey]
    def __init__(self, size_bytes: _Optional[int] = ..., digest: _Optional[int] = ..., records: _Optional[int] = ..., sample: _Optional[_Iterable[bytes]] = ..., hot_keys: _Optional[_Iterable[_Union[HotKey, _Mapping]]] = ...) -> None: ...

class OutputFile(_message.Message):
    __slots__ = ("name", "size_bytes", "intermediate", "schema")
    NAME_FIELD_NUMBER: _ClassVar[int]
    SIZE_BYTES_FIELD_NUMBER: _ClassVar[int]
    INTERMEDIATE_FIELD_NUMBER: _ClassVar[int]
    SCHEMA_FIELD_NUMBER: _ClassVar[int]
    name: str
    size_bytes: int
    intermediate: bool
    schema: bytes
    def __init__(self, name: _Optional[str] = ..., size_bytes: _Optional[int] = ..., intermediate: _Optional[bool] = ..., schema: _Optional[bytes] = ...) -> None: ...

class TaskError(_message.Message):
    __slots__ = ("cause", "message", "map_index")
    class Cause(int, metaclass=_enum_type_wrapper.EnumTypeWrapper):
        __slots__ = ()
        ENVIRONMENT: _ClassVar[TaskError.Cause]
        USER_CODE: _ClassVar[TaskError.Cause]
        REFUSED: _ClassVar[TaskError.Cause]
        RUN_LOST: _ClassVar[TaskError.Cause]
    ENVIRONMENT: TaskError.Cause
    USER_CODE: TaskError.Cause
    REFUSED: TaskError.Cause
    RUN_LOST: TaskError.Cause
    CAUSE_FIELD_NUMBER: _ClassVar[int]
    MESSAGE_FIELD_NUMBER: _ClassVar[int]
    MAP_INDEX_FIELD_NUMBER: _ClassVar[int]
    cause: TaskError.Cause
    message: str
    map_index: int
    def __init__(self, cause: _Optional[_Union[TaskError.Cause, str]] = ..., message: _Optional[str] = ..., map_index: _Optional[int] = ...) -> None: ...

class TaskResult(_message.Message):
    __slots__ = ("error", "counters", "run", "outputs", "skipped_records")
    ERROR_FIELD_NUMBER: _ClassVar[int]
    COUNTERS_FIELD_NUMBER: _ClassVar[int]
    RUN_FIELD_NUMBER: _ClassVar[int]
    OUTPUTS_FIELD_NUMBER: _ClassVar[int]
    SKIPPED_RECORDS_FIELD_NUMBER: _ClassVar[int]
    error: TaskError
    counters: _containers.RepeatedCompositeFieldContainer[Counter]
    run: RunSummary
    outputs: _containers.RepeatedCompositeFieldContainer[OutputFile]
    skipped_records: int
    def __init__(self, error: _Optional[_Union[TaskError, _Mapping]] = ..., counters: _Optional[_Iterable[_Union[Counter, _Mapping]]] = ..., run: _Optional[_Union[RunSummary, _Mapping]] = ..., outputs: _Optional[_Iterable[_Union[OutputFile, _Mapping]]] = ..., skipped_records: _Optional[int] = ...) -> None: ...

class BlockIndex(_message.Message):
    __slots__ = ("ends", "checksums", "first_keys", "last_key")
    ENDS_FIELD_NUMBER: _ClassVar[int]
    CHECKSUMS_FIELD_NUMBER: _ClassVar[int]
    FIRST_KEYS_FIELD_NUMBER: _ClassVar[int]
    LAST_KEY_FIELD_NUMBER: _ClassVar[int]
    ends: _containers.RepeatedScalarFieldContainer[int]
    checksums: _containers.RepeatedScalarFieldContainer[int]
    first_keys: _containers.RepeatedScalarFieldContainer[bytes]
    last_key: bytes
    def __init__(self, ends: _Optional[_Iterable[int]] = ..., checksums: _Optional[_Iterable[int]] = ..., first_keys: _Optional[_Iterable[bytes]] = ..., last_key: _Optional[bytes] = ...) -> None: ...
