from dfs.proto import master_pb2 as _master_pb2
from dfs.proto import wire_pb2 as _wire_pb2
from google.protobuf.internal import containers as _containers
from google.protobuf import descriptor as _descriptor
from google.protobuf import message as _message
from collections.abc import Iterable as _Iterable, Mapping as _Mapping
from typing import ClassVar as _ClassVar, Optional as _Optional, Union as _Union

DESCRIPTOR: _descriptor.FileDescriptor

class Header(_message.Message):
    __slots__ = ("format", "filesystem_id", "applied_index", "epoch", "next_number", "trash_floor", "collection_paused", "last_lease_number", "log_position", "has_checksums")
    FORMAT_FIELD_NUMBER: _ClassVar[int]
    FILESYSTEM_ID_FIELD_NUMBER: _ClassVar[int]
    APPLIED_INDEX_FIELD_NUMBER: _ClassVar[int]
    EPOCH_FIELD_NUMBER: _ClassVar[int]
    NEXT_NUMBER_FIELD_NUMBER: _ClassVar[int]
    TRASH_FLOOR_FIELD_NUMBER: _ClassVar[int]
    COLLECTION_PAUSED_FIELD_NUMBER: _ClassVar[int]
    LAST_LEASE_NUMBER_FIELD_NUMBER: _ClassVar[int]
    LOG_POSITION_FIELD_NUMBER: _ClassVar[int]
    HAS_CHECKSUMS_FIELD_NUMBER: _ClassVar[int]
    format: int
    filesystem_id: str
    applied_index: int
    epoch: int
    next_number: int
    trash_floor: int
    collection_paused: bool
    last_lease_number: int
    log_position: LogPosition
    has_checksums: bool
    def __init__(self, format: _Optional[int] = ..., filesystem_id: _Optional[str] = ..., applied_index: _Optional[int] = ..., epoch: _Optional[int] = ..., next_number: _Optional[int] = ..., trash_floor: _Optional[int] = ..., collection_paused: _Optional[bool] = ..., last_lease_number: _Optional[int] = ..., log_position: _Optional[_Union[LogPosition, _Mapping]] = ..., has_checksums: _Optional[bool] = ...) -> None: ...

class LogPosition(_message.Message):
    __slots__ = ("log_id", "index", "digest")
    LOG_ID_FIELD_NUMBER: _ClassVar[int]
    INDEX_FIELD_NUMBER: _ClassVar[int]
    DIGEST_FIELD_NUMBER: _ClassVar[int]
    log_id: bytes
    index: int
    digest: bytes
    def __init__(self, log_id: _Optional[bytes] = ..., index: _Optional[int] = ..., digest: _Optional[bytes] = ...) -> None: ...

class Inode(_message.Message):
    __slots__ = ("id", "is_folder", "length", "modified_ms", "accessed_ms", "owner", "group", "mode", "replication", "children", "tag", "first_extent", "open_chunk_id", "is_snapshot", "removed_from", "removed_ms")
    ID_FIELD_NUMBER: _ClassVar[int]
    IS_FOLDER_FIELD_NUMBER: _ClassVar[int]
    LENGTH_FIELD_NUMBER: _ClassVar[int]
    MODIFIED_MS_FIELD_NUMBER: _ClassVar[int]
    ACCESSED_MS_FIELD_NUMBER: _ClassVar[int]
    OWNER_FIELD_NUMBER: _ClassVar[int]
    GROUP_FIELD_NUMBER: _ClassVar[int]
    MODE_FIELD_NUMBER: _ClassVar[int]
    REPLICATION_FIELD_NUMBER: _ClassVar[int]
    CHILDREN_FIELD_NUMBER: _ClassVar[int]
    TAG_FIELD_NUMBER: _ClassVar[int]
    FIRST_EXTENT_FIELD_NUMBER: _ClassVar[int]
    OPEN_CHUNK_ID_FIELD_NUMBER: _ClassVar[int]
    IS_SNAPSHOT_FIELD_NUMBER: _ClassVar[int]
    REMOVED_FROM_FIELD_NUMBER: _ClassVar[int]
    REMOVED_MS_FIELD_NUMBER: _ClassVar[int]
    id: int
    is_folder: bool
    length: int
    modified_ms: int
    accessed_ms: int
    owner: str
    group: str
    mode: int
    replication: int
    children: int
    tag: bytes
    first_extent: _master_pb2.Extent
    open_chunk_id: int
    is_snapshot: bool
    removed_from: str
    removed_ms: int
    def __init__(self, id: _Optional[int] = ..., is_folder: _Optional[bool] = ..., length: _Optional[int] = ..., modified_ms: _Optional[int] = ..., accessed_ms: _Optional[int] = ..., owner: _Optional[str] = ..., group: _Optional[str] = ..., mode: _Optional[int] = ..., replication: _Optional[int] = ..., children: _Optional[int] = ..., tag: _Optional[bytes] = ..., first_extent: _Optional[_Union[_master_pb2.Extent, _Mapping]] = ..., open_chunk_id: _Optional[int] = ..., is_snapshot: _Optional[bool] = ..., removed_from: _Optional[str] = ..., removed_ms: _Optional[int] = ...) -> None: ...

class Chunk(_message.Message):
    __slots__ = ("sealed", "length", "references", "holds", "replication", "chain", "allocated_ms", "open_path", "leases")
    class ReferencesEntry(_message.Message):
        __slots__ = ("key", "value")
        KEY_FIELD_NUMBER: _ClassVar[int]
        VALUE_FIELD_NUMBER: _ClassVar[int]
        key: int
        value: int
        def __init__(self, key: _Optional[int] = ..., value: _Optional[int] = ...) -> None: ...
    class LeasesEntry(_message.Message):
        __slots__ = ("key", "value")
        KEY_FIELD_NUMBER: _ClassVar[int]
        VALUE_FIELD_NUMBER: _ClassVar[int]
        key: str
        value: int
        def __init__(self, key: _Optional[str] = ..., value: _Optional[int] = ...) -> None: ...
    SEALED_FIELD_NUMBER: _ClassVar[int]
    LENGTH_FIELD_NUMBER: _ClassVar[int]
    REFERENCES_FIELD_NUMBER: _ClassVar[int]
    HOLDS_FIELD_NUMBER: _ClassVar[int]
    REPLICATION_FIELD_NUMBER: _ClassVar[int]
    CHAIN_FIELD_NUMBER: _ClassVar[int]
    ALLOCATED_MS_FIELD_NUMBER: _ClassVar[int]
    OPEN_PATH_FIELD_NUMBER: _ClassVar[int]
    LEASES_FIELD_NUMBER: _ClassVar[int]
    sealed: bool
    length: int
    references: _containers.ScalarMap[int, int]
    holds: int
    replication: int
    chain: _containers.RepeatedScalarFieldContainer[str]
    allocated_ms: int
    open_path: str
    leases: _containers.ScalarMap[str, int]
    def __init__(self, sealed: _Optional[bool] = ..., length: _Optional[int] = ..., references: _Optional[_Mapping[int, int]] = ..., holds: _Optional[int] = ..., replication: _Optional[int] = ..., chain: _Optional[_Iterable[str]] = ..., allocated_ms: _Optional[int] = ..., open_path: _Optional[str] = ..., leases: _Optional[_Mapping[str, int]] = ...) -> None: ...

class Hold(_message.Message):
    __slots__ = ("ttl_ms", "renewed_ms")
    TTL_MS_FIELD_NUMBER: _ClassVar[int]
    RENEWED_MS_FIELD_NUMBER: _ClassVar[int]
    ttl_ms: int
    renewed_ms: int
    def __init__(self, ttl_ms: _Optional[int] = ..., renewed_ms: _Optional[int] = ...) -> None: ...

class Node(_message.Message):
    __slots__ = ("name", "rack", "address", "disks", "draining", "maintenance_until_ms", "removed", "filling", "labelled")
    NAME_FIELD_NUMBER: _ClassVar[int]
    RACK_FIELD_NUMBER: _ClassVar[int]
    ADDRESS_FIELD_NUMBER: _ClassVar[int]
    DISKS_FIELD_NUMBER: _ClassVar[int]
    DRAINING_FIELD_NUMBER: _ClassVar[int]
    MAINTENANCE_UNTIL_MS_FIELD_NUMBER: _ClassVar[int]
    REMOVED_FIELD_NUMBER: _ClassVar[int]
    FILLING_FIELD_NUMBER: _ClassVar[int]
    LABELLED_FIELD_NUMBER: _ClassVar[int]
    name: str
    rack: str
    address: str
    disks: _containers.RepeatedScalarFieldContainer[str]
    draining: bool
    maintenance_until_ms: int
    removed: bool
    filling: bool
    labelled: bool
    def __init__(self, name: _Optional[str] = ..., rack: _Optional[str] = ..., address: _Optional[str] = ..., disks: _Optional[_Iterable[str]] = ..., draining: _Optional[bool] = ..., maintenance_until_ms: _Optional[int] = ..., removed: _Optional[bool] = ..., filling: _Optional[bool] = ..., labelled: _Optional[bool] = ...) -> None: ...

class Outcome(_message.Message):
    __slots__ = ("time_ms", "failure", "reply")
    TIME_MS_FIELD_NUMBER: _ClassVar[int]
    FAILURE_FIELD_NUMBER: _ClassVar[int]
    REPLY_FIELD_NUMBER: _ClassVar[int]
    time_ms: int
    failure: _wire_pb2.Failure
    reply: bytes
    def __init__(self, time_ms: _Optional[int] = ..., failure: _Optional[_Union[_wire_pb2.Failure, _Mapping]] = ..., reply: _Optional[bytes] = ...) -> None: ...

class Operation(_message.Message):
    __slots__ = ("time_ms", "request_id", "replication", "start", "change", "allocate", "attach", "seal", "lease", "enrol", "node_change", "balanced", "collect", "resolve_orphans", "restored", "resume_collection", "labelled_node", "graft")
    TIME_MS_FIELD_NUMBER: _ClassVar[int]
    REQUEST_ID_FIELD_NUMBER: _ClassVar[int]
    REPLICATION_FIELD_NUMBER: _ClassVar[int]
    START_FIELD_NUMBER: _ClassVar[int]
    CHANGE_FIELD_NUMBER: _ClassVar[int]
    ALLOCATE_FIELD_NUMBER: _ClassVar[int]
    ATTACH_FIELD_NUMBER: _ClassVar[int]
    SEAL_FIELD_NUMBER: _ClassVar[int]
    LEASE_FIELD_NUMBER: _ClassVar[int]
    ENROL_FIELD_NUMBER: _ClassVar[int]
    NODE_CHANGE_FIELD_NUMBER: _ClassVar[int]
    BALANCED_FIELD_NUMBER: _ClassVar[int]
    COLLECT_FIELD_NUMBER: _ClassVar[int]
    RESOLVE_ORPHANS_FIELD_NUMBER: _ClassVar[int]
    RESTORED_FIELD_NUMBER: _ClassVar[int]
    RESUME_COLLECTION_FIELD_NUMBER: _ClassVar[int]
    LABELLED_NODE_FIELD_NUMBER: _ClassVar[int]
    GRAFT_FIELD_NUMBER: _ClassVar[int]
    time_ms: int
    request_id: bytes
    replication: int
    start: Start
    change: Change
    allocate: Allocate
    attach: Attach
    seal: Seal
    lease: _master_pb2.LeaseRequest
    enrol: Enrol
    node_change: _master_pb2.NodeChange
    balanced: _wire_pb2.Empty
    collect: Collect
    resolve_orphans: ResolveOrphans
    restored: _wire_pb2.Empty
    resume_collection: _wire_pb2.Empty
    labelled_node: str
    graft: Graft
    def __init__(self, time_ms: _Optional[int] = ..., request_id: _Optional[bytes] = ..., replication: _Optional[int] = ..., start: _Optional[_Union[Start, _Mapping]] = ..., change: _Optional[_Union[Change, _Mapping]] = ..., allocate: _Optional[_Union[Allocate, _Mapping]] = ..., attach: _Optional[_Union[Attach, _Mapping]] = ..., seal: _Optional[_Union[Seal, _Mapping]] = ..., lease: _Optional[_Union[_master_pb2.LeaseRequest, _Mapping]] = ..., enrol: _Optional[_Union[Enrol, _Mapping]] = ..., node_change: _Optional[_Union[_master_pb2.NodeChange, _Mapping]] = ..., balanced: _Optional[_Union[_wire_pb2.Empty, _Mapping]] = ..., collect: _Optional[_Union[Collect, _Mapping]] = ..., resolve_orphans: _Optional[_Union[ResolveOrphans, _Mapping]] = ..., restored: _Optional[_Union[_wire_pb2.Empty, _Mapping]] = ..., resume_collection: _Optional[_Union[_wire_pb2.Empty, _Mapping]] = ..., labelled_node: _Optional[str] = ..., graft: _Optional[_Union[Graft, _Mapping]] = ...) -> None: ...

class Start(_message.Message):
    __slots__ = ("filesystem_id", "owner")
    FILESYSTEM_ID_FIELD_NUMBER: _ClassVar[int]
    OWNER_FIELD_NUMBER: _ClassVar[int]
    filesystem_id: str
    owner: str
    def __init__(self, filesystem_id: _Optional[str] = ..., owner: _Optional[str] = ...) -> None: ...

class Change(_message.Message):
    __slots__ = ("batch", "abandoned", "most_copied_rows", "stage", "staged_ids")
    BATCH_FIELD_NUMBER: _ClassVar[int]
    ABANDONED_FIELD_NUMBER: _ClassVar[int]
    MOST_COPIED_ROWS_FIELD_NUMBER: _ClassVar[int]
    STAGE_FIELD_NUMBER: _ClassVar[int]
    STAGED_IDS_FIELD_NUMBER: _ClassVar[int]
    batch: _master_pb2.Batch
    abandoned: _containers.RepeatedScalarFieldContainer[int]
    most_copied_rows: int
    stage: str
    staged_ids: _containers.RepeatedScalarFieldContainer[int]
    def __init__(self, batch: _Optional[_Union[_master_pb2.Batch, _Mapping]] = ..., abandoned: _Optional[_Iterable[int]] = ..., most_copied_rows: _Optional[int] = ..., stage: _Optional[str] = ..., staged_ids: _Optional[_Iterable[int]] = ...) -> None: ...

class Graft(_message.Message):
    __slots__ = ("hold", "tops", "entries", "extents", "references", "numbers_wanted")
    class Rows(_message.Message):
        __slots__ = ("keys", "values")
        KEYS_FIELD_NUMBER: _ClassVar[int]
        VALUES_FIELD_NUMBER: _ClassVar[int]
        keys: _containers.RepeatedScalarFieldContainer[bytes]
        values: _containers.RepeatedScalarFieldContainer[bytes]
        def __init__(self, keys: _Optional[_Iterable[bytes]] = ..., values: _Optional[_Iterable[bytes]] = ...) -> None: ...
    class Reference(_message.Message):
        __slots__ = ("chunk_id", "replication", "count")
        CHUNK_ID_FIELD_NUMBER: _ClassVar[int]
        REPLICATION_FIELD_NUMBER: _ClassVar[int]
        COUNT_FIELD_NUMBER: _ClassVar[int]
        chunk_id: int
        replication: int
        count: int
        def __init__(self, chunk_id: _Optional[int] = ..., replication: _Optional[int] = ..., count: _Optional[int] = ...) -> None: ...
    HOLD_FIELD_NUMBER: _ClassVar[int]
    TOPS_FIELD_NUMBER: _ClassVar[int]
    ENTRIES_FIELD_NUMBER: _ClassVar[int]
    EXTENTS_FIELD_NUMBER: _ClassVar[int]
    REFERENCES_FIELD_NUMBER: _ClassVar[int]
    NUMBERS_WANTED_FIELD_NUMBER: _ClassVar[int]
    hold: _master_pb2.KeepHold
    tops: _containers.RepeatedCompositeFieldContainer[Inode]
    entries: Graft.Rows
    extents: Graft.Rows
    references: _containers.RepeatedCompositeFieldContainer[Graft.Reference]
    numbers_wanted: int
    def __init__(self, hold: _Optional[_Union[_master_pb2.KeepHold, _Mapping]] = ..., tops: _Optional[_Iterable[_Union[Inode, _Mapping]]] = ..., entries: _Optional[_Union[Graft.Rows, _Mapping]] = ..., extents: _Optional[_Union[Graft.Rows, _Mapping]] = ..., references: _Optional[_Iterable[_Union[Graft.Reference, _Mapping]]] = ..., numbers_wanted: _Optional[int] = ...) -> None: ...

class Grafted(_message.Message):
    __slots__ = ("first_number",)
    FIRST_NUMBER_FIELD_NUMBER: _ClassVar[int]
    first_number: int
    def __init__(self, first_number: _Optional[int] = ...) -> None: ...

class Allocate(_message.Message):
    __slots__ = ("hold", "chunks")
    class NewChunk(_message.Message):
        __slots__ = ("id", "chain")
        ID_FIELD_NUMBER: _ClassVar[int]
        CHAIN_FIELD_NUMBER: _ClassVar[int]
        id: int
        chain: _containers.RepeatedScalarFieldContainer[str]
        def __init__(self, id: _Optional[int] = ..., chain: _Optional[_Iterable[str]] = ...) -> None: ...
    HOLD_FIELD_NUMBER: _ClassVar[int]
    CHUNKS_FIELD_NUMBER: _ClassVar[int]
    hold: _master_pb2.KeepHold
    chunks: _containers.RepeatedCompositeFieldContainer[Allocate.NewChunk]
    def __init__(self, hold: _Optional[_Union[_master_pb2.KeepHold, _Mapping]] = ..., chunks: _Optional[_Iterable[_Union[Allocate.NewChunk, _Mapping]]] = ...) -> None: ...

class Attach(_message.Message):
    __slots__ = ("request", "chunk_id", "joining")
    REQUEST_FIELD_NUMBER: _ClassVar[int]
    CHUNK_ID_FIELD_NUMBER: _ClassVar[int]
    JOINING_FIELD_NUMBER: _ClassVar[int]
    request: _master_pb2.OpenChunkRequest
    chunk_id: int
    joining: bool
    def __init__(self, request: _Optional[_Union[_master_pb2.OpenChunkRequest, _Mapping]] = ..., chunk_id: _Optional[int] = ..., joining: _Optional[bool] = ...) -> None: ...

class Seal(_message.Message):
    __slots__ = ("chunk_id", "length")
    CHUNK_ID_FIELD_NUMBER: _ClassVar[int]
    LENGTH_FIELD_NUMBER: _ClassVar[int]
    chunk_id: int
    length: int
    def __init__(self, chunk_id: _Optional[int] = ..., length: _Optional[int] = ...) -> None: ...

class Enrol(_message.Message):
    __slots__ = ("registration", "gained_room")
    REGISTRATION_FIELD_NUMBER: _ClassVar[int]
    GAINED_ROOM_FIELD_NUMBER: _ClassVar[int]
    registration: _master_pb2.Registration
    gained_room: bool
    def __init__(self, registration: _Optional[_Union[_master_pb2.Registration, _Mapping]] = ..., gained_room: _Optional[bool] = ...) -> None: ...

class Collect(_message.Message):
    __slots__ = ("awake_ms", "trash_ms")
    AWAKE_MS_FIELD_NUMBER: _ClassVar[int]
    TRASH_MS_FIELD_NUMBER: _ClassVar[int]
    awake_ms: int
    trash_ms: int
    def __init__(self, awake_ms: _Optional[int] = ..., trash_ms: _Optional[int] = ...) -> None: ...

class ResolveOrphans(_message.Message):
    __slots__ = ("orphans", "save_to")
    ORPHANS_FIELD_NUMBER: _ClassVar[int]
    SAVE_TO_FIELD_NUMBER: _ClassVar[int]
    orphans: _containers.RepeatedCompositeFieldContainer[_master_pb2.Orphan]
    save_to: str
    def __init__(self, orphans: _Optional[_Iterable[_Union[_master_pb2.Orphan, _Mapping]]] = ..., save_to: _Optional[str] = ...) -> None: ...

class BackupTrailer(_message.Message):
    __slots__ = ("format", "filesystem_id", "applied_index", "taken_ms", "image_bytes", "image_xxh3_128")
    FORMAT_FIELD_NUMBER: _ClassVar[int]
    FILESYSTEM_ID_FIELD_NUMBER: _ClassVar[int]
    APPLIED_INDEX_FIELD_NUMBER: _ClassVar[int]
    TAKEN_MS_FIELD_NUMBER: _ClassVar[int]
    IMAGE_BYTES_FIELD_NUMBER: _ClassVar[int]
    IMAGE_XXH3_128_FIELD_NUMBER: _ClassVar[int]
    format: int
    filesystem_id: str
    applied_index: int
    taken_ms: int
    image_bytes: int
    image_xxh3_128: bytes
    def __init__(self, format: _Optional[int] = ..., filesystem_id: _Optional[str] = ..., applied_index: _Optional[int] = ..., taken_ms: _Optional[int] = ..., image_bytes: _Optional[int] = ..., image_xxh3_128: _Optional[bytes] = ...) -> None: ...
