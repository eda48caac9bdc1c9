from dfs.proto import wire_pb2 as _wire_pb2
from google.protobuf.internal import containers as _containers
from google.protobuf.internal import enum_type_wrapper as _enum_type_wrapper
from google.protobuf import descriptor as _descriptor
from google.protobuf import message as _message
from collections.abc import Iterable as _Iterable, Mapping as _Mapping
from typing import ClassVar as _ClassVar, Optional as _Optional, Union as _Union

DESCRIPTOR: _descriptor.FileDescriptor

class ReplicaState(int, metaclass=_enum_type_wrapper.EnumTypeWrapper):
    __slots__ = ()
    REPLICA_OPEN: _ClassVar[ReplicaState]
    REPLICA_FROZEN: _ClassVar[ReplicaState]
    REPLICA_SEALED: _ClassVar[ReplicaState]
    REPLICA_CORRUPT: _ClassVar[ReplicaState]
    REPLICA_GONE: _ClassVar[ReplicaState]
REPLICA_OPEN: ReplicaState
REPLICA_FROZEN: ReplicaState
REPLICA_SEALED: ReplicaState
REPLICA_CORRUPT: ReplicaState
REPLICA_GONE: ReplicaState

class Extent(_message.Message):
    __slots__ = ("chunk_id", "offset", "length")
    CHUNK_ID_FIELD_NUMBER: _ClassVar[int]
    OFFSET_FIELD_NUMBER: _ClassVar[int]
    LENGTH_FIELD_NUMBER: _ClassVar[int]
    chunk_id: int
    offset: int
    length: int
    def __init__(self, chunk_id: _Optional[int] = ..., offset: _Optional[int] = ..., length: _Optional[int] = ...) -> None: ...

class Replica(_message.Message):
    __slots__ = ("node", "rack", "address")
    NODE_FIELD_NUMBER: _ClassVar[int]
    RACK_FIELD_NUMBER: _ClassVar[int]
    ADDRESS_FIELD_NUMBER: _ClassVar[int]
    node: str
    rack: str
    address: str
    def __init__(self, node: _Optional[str] = ..., rack: _Optional[str] = ..., address: _Optional[str] = ...) -> None: ...

class ChunkLocation(_message.Message):
    __slots__ = ("chunk_id", "sealed", "length", "replicas", "fallbacks", "replication")
    CHUNK_ID_FIELD_NUMBER: _ClassVar[int]
    SEALED_FIELD_NUMBER: _ClassVar[int]
    LENGTH_FIELD_NUMBER: _ClassVar[int]
    REPLICAS_FIELD_NUMBER: _ClassVar[int]
    FALLBACKS_FIELD_NUMBER: _ClassVar[int]
    REPLICATION_FIELD_NUMBER: _ClassVar[int]
    chunk_id: int
    sealed: bool
    length: int
    replicas: _containers.RepeatedCompositeFieldContainer[Replica]
    fallbacks: _containers.RepeatedCompositeFieldContainer[Replica]
    replication: int
    def __init__(self, chunk_id: _Optional[int] = ..., sealed: _Optional[bool] = ..., length: _Optional[int] = ..., replicas: _Optional[_Iterable[_Union[Replica, _Mapping]]] = ..., fallbacks: _Optional[_Iterable[_Union[Replica, _Mapping]]] = ..., replication: _Optional[int] = ...) -> None: ...

class ChunkLocations(_message.Message):
    __slots__ = ("chunks", "chunk_size")
    CHUNKS_FIELD_NUMBER: _ClassVar[int]
    CHUNK_SIZE_FIELD_NUMBER: _ClassVar[int]
    chunks: _containers.RepeatedCompositeFieldContainer[ChunkLocation]
    chunk_size: int
    def __init__(self, chunks: _Optional[_Iterable[_Union[ChunkLocation, _Mapping]]] = ..., chunk_size: _Optional[int] = ...) -> None: ...

class ChunkIds(_message.Message):
    __slots__ = ("chunk_ids",)
    CHUNK_IDS_FIELD_NUMBER: _ClassVar[int]
    chunk_ids: _containers.RepeatedScalarFieldContainer[int]
    def __init__(self, chunk_ids: _Optional[_Iterable[int]] = ...) -> None: ...

class FileStatus(_message.Message):
    __slots__ = ("path", "id", "is_folder", "length", "modified_ms", "accessed_ms", "owner", "group", "mode", "replication", "children", "tag", "open_chunk_id", "length_is_partial", "extents", "extents_offset", "more_extents")
    PATH_FIELD_NUMBER: _ClassVar[int]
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
    OPEN_CHUNK_ID_FIELD_NUMBER: _ClassVar[int]
    LENGTH_IS_PARTIAL_FIELD_NUMBER: _ClassVar[int]
    EXTENTS_FIELD_NUMBER: _ClassVar[int]
    EXTENTS_OFFSET_FIELD_NUMBER: _ClassVar[int]
    MORE_EXTENTS_FIELD_NUMBER: _ClassVar[int]
    path: str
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
    open_chunk_id: int
    length_is_partial: bool
    extents: _containers.RepeatedCompositeFieldContainer[Extent]
    extents_offset: int
    more_extents: bool
    def __init__(self, path: _Optional[str] = ..., id: _Optional[int] = ..., is_folder: _Optional[bool] = ..., length: _Optional[int] = ..., modified_ms: _Optional[int] = ..., accessed_ms: _Optional[int] = ..., owner: _Optional[str] = ..., group: _Optional[str] = ..., mode: _Optional[int] = ..., replication: _Optional[int] = ..., children: _Optional[int] = ..., tag: _Optional[bytes] = ..., open_chunk_id: _Optional[int] = ..., length_is_partial: _Optional[bool] = ..., extents: _Optional[_Iterable[_Union[Extent, _Mapping]]] = ..., extents_offset: _Optional[int] = ..., more_extents: _Optional[bool] = ...) -> None: ...

class StatRequest(_message.Message):
    __slots__ = ("paths", "with_extents", "offset", "length", "sealed_only", "file_id")
    PATHS_FIELD_NUMBER: _ClassVar[int]
    WITH_EXTENTS_FIELD_NUMBER: _ClassVar[int]
    OFFSET_FIELD_NUMBER: _ClassVar[int]
    LENGTH_FIELD_NUMBER: _ClassVar[int]
    SEALED_ONLY_FIELD_NUMBER: _ClassVar[int]
    FILE_ID_FIELD_NUMBER: _ClassVar[int]
    paths: _containers.RepeatedScalarFieldContainer[str]
    with_extents: bool
    offset: int
    length: int
    sealed_only: bool
    file_id: int
    def __init__(self, paths: _Optional[_Iterable[str]] = ..., with_extents: _Optional[bool] = ..., offset: _Optional[int] = ..., length: _Optional[int] = ..., sealed_only: _Optional[bool] = ..., file_id: _Optional[int] = ...) -> None: ...

class StatReply(_message.Message):
    __slots__ = ("files", "chunks")
    FILES_FIELD_NUMBER: _ClassVar[int]
    CHUNKS_FIELD_NUMBER: _ClassVar[int]
    files: _containers.RepeatedCompositeFieldContainer[FileStatus]
    chunks: _containers.RepeatedCompositeFieldContainer[ChunkLocation]
    def __init__(self, files: _Optional[_Iterable[_Union[FileStatus, _Mapping]]] = ..., chunks: _Optional[_Iterable[_Union[ChunkLocation, _Mapping]]] = ...) -> None: ...

class ListRequest(_message.Message):
    __slots__ = ("path", "recursive", "with_extents", "after", "prefix", "limit", "compact")
    PATH_FIELD_NUMBER: _ClassVar[int]
    RECURSIVE_FIELD_NUMBER: _ClassVar[int]
    WITH_EXTENTS_FIELD_NUMBER: _ClassVar[int]
    AFTER_FIELD_NUMBER: _ClassVar[int]
    PREFIX_FIELD_NUMBER: _ClassVar[int]
    LIMIT_FIELD_NUMBER: _ClassVar[int]
    COMPACT_FIELD_NUMBER: _ClassVar[int]
    path: str
    recursive: bool
    with_extents: bool
    after: str
    prefix: str
    limit: int
    compact: bool
    def __init__(self, path: _Optional[str] = ..., recursive: _Optional[bool] = ..., with_extents: _Optional[bool] = ..., after: _Optional[str] = ..., prefix: _Optional[str] = ..., limit: _Optional[int] = ..., compact: _Optional[bool] = ...) -> None: ...

class ListReply(_message.Message):
    __slots__ = ("files", "chunks", "more", "paths", "extents")
    FILES_FIELD_NUMBER: _ClassVar[int]
    CHUNKS_FIELD_NUMBER: _ClassVar[int]
    MORE_FIELD_NUMBER: _ClassVar[int]
    PATHS_FIELD_NUMBER: _ClassVar[int]
    EXTENTS_FIELD_NUMBER: _ClassVar[int]
    files: _containers.RepeatedCompositeFieldContainer[FileStatus]
    chunks: _containers.RepeatedCompositeFieldContainer[ChunkLocation]
    more: bool
    paths: _containers.RepeatedScalarFieldContainer[str]
    extents: _containers.RepeatedCompositeFieldContainer[Extent]
    def __init__(self, files: _Optional[_Iterable[_Union[FileStatus, _Mapping]]] = ..., chunks: _Optional[_Iterable[_Union[ChunkLocation, _Mapping]]] = ..., more: _Optional[bool] = ..., paths: _Optional[_Iterable[str]] = ..., extents: _Optional[_Iterable[_Union[Extent, _Mapping]]] = ...) -> None: ...

class PathRequest(_message.Message):
    __slots__ = ("path",)
    PATH_FIELD_NUMBER: _ClassVar[int]
    path: str
    def __init__(self, path: _Optional[str] = ...) -> None: ...

class Summary(_message.Message):
    __slots__ = ("length", "replicated_length", "files", "folders")
    LENGTH_FIELD_NUMBER: _ClassVar[int]
    REPLICATED_LENGTH_FIELD_NUMBER: _ClassVar[int]
    FILES_FIELD_NUMBER: _ClassVar[int]
    FOLDERS_FIELD_NUMBER: _ClassVar[int]
    length: int
    replicated_length: int
    files: int
    folders: int
    def __init__(self, length: _Optional[int] = ..., replicated_length: _Optional[int] = ..., files: _Optional[int] = ..., folders: _Optional[int] = ...) -> None: ...

class PageRequest(_message.Message):
    __slots__ = ("start",)
    START_FIELD_NUMBER: _ClassVar[int]
    start: bytes
    def __init__(self, start: _Optional[bytes] = ...) -> None: ...

class TrashEntry(_message.Message):
    __slots__ = ("path", "removed_ms", "expires_ms", "is_folder", "length")
    PATH_FIELD_NUMBER: _ClassVar[int]
    REMOVED_MS_FIELD_NUMBER: _ClassVar[int]
    EXPIRES_MS_FIELD_NUMBER: _ClassVar[int]
    IS_FOLDER_FIELD_NUMBER: _ClassVar[int]
    LENGTH_FIELD_NUMBER: _ClassVar[int]
    path: str
    removed_ms: int
    expires_ms: int
    is_folder: bool
    length: int
    def __init__(self, path: _Optional[str] = ..., removed_ms: _Optional[int] = ..., expires_ms: _Optional[int] = ..., is_folder: _Optional[bool] = ..., length: _Optional[int] = ...) -> None: ...

class TrashPage(_message.Message):
    __slots__ = ("entries", "next")
    ENTRIES_FIELD_NUMBER: _ClassVar[int]
    NEXT_FIELD_NUMBER: _ClassVar[int]
    entries: _containers.RepeatedCompositeFieldContainer[TrashEntry]
    next: bytes
    def __init__(self, entries: _Optional[_Iterable[_Union[TrashEntry, _Mapping]]] = ..., next: _Optional[bytes] = ...) -> None: ...

class HoldPage(_message.Message):
    __slots__ = ("names", "next")
    NAMES_FIELD_NUMBER: _ClassVar[int]
    NEXT_FIELD_NUMBER: _ClassVar[int]
    names: _containers.RepeatedScalarFieldContainer[str]
    next: bytes
    def __init__(self, names: _Optional[_Iterable[str]] = ..., next: _Optional[bytes] = ...) -> None: ...

class Batch(_message.Message):
    __slots__ = ("request_id", "mutations", "lease", "owner", "group", "independent")
    REQUEST_ID_FIELD_NUMBER: _ClassVar[int]
    MUTATIONS_FIELD_NUMBER: _ClassVar[int]
    LEASE_FIELD_NUMBER: _ClassVar[int]
    OWNER_FIELD_NUMBER: _ClassVar[int]
    GROUP_FIELD_NUMBER: _ClassVar[int]
    INDEPENDENT_FIELD_NUMBER: _ClassVar[int]
    request_id: bytes
    mutations: _containers.RepeatedCompositeFieldContainer[Mutation]
    lease: Lease
    owner: str
    group: str
    independent: bool
    def __init__(self, request_id: _Optional[bytes] = ..., mutations: _Optional[_Iterable[_Union[Mutation, _Mapping]]] = ..., lease: _Optional[_Union[Lease, _Mapping]] = ..., owner: _Optional[str] = ..., group: _Optional[str] = ..., independent: _Optional[bool] = ...) -> None: ...

class BatchReply(_message.Message):
    __slots__ = ("failures",)
    class FailuresEntry(_message.Message):
        __slots__ = ("key", "value")
        KEY_FIELD_NUMBER: _ClassVar[int]
        VALUE_FIELD_NUMBER: _ClassVar[int]
        key: int
        value: _wire_pb2.Failure
        def __init__(self, key: _Optional[int] = ..., value: _Optional[_Union[_wire_pb2.Failure, _Mapping]] = ...) -> None: ...
    FAILURES_FIELD_NUMBER: _ClassVar[int]
    failures: _containers.MessageMap[int, _wire_pb2.Failure]
    def __init__(self, failures: _Optional[_Mapping[int, _wire_pb2.Failure]] = ...) -> None: ...

class Mutation(_message.Message):
    __slots__ = ("require", "make_folder", "create_file", "extend_file", "concatenate", "rename", "remove", "copy", "set_attributes", "restore", "empty_trash", "keep_hold", "release_hold", "pin", "finish_chunk")
    REQUIRE_FIELD_NUMBER: _ClassVar[int]
    MAKE_FOLDER_FIELD_NUMBER: _ClassVar[int]
    CREATE_FILE_FIELD_NUMBER: _ClassVar[int]
    EXTEND_FILE_FIELD_NUMBER: _ClassVar[int]
    CONCATENATE_FIELD_NUMBER: _ClassVar[int]
    RENAME_FIELD_NUMBER: _ClassVar[int]
    REMOVE_FIELD_NUMBER: _ClassVar[int]
    COPY_FIELD_NUMBER: _ClassVar[int]
    SET_ATTRIBUTES_FIELD_NUMBER: _ClassVar[int]
    RESTORE_FIELD_NUMBER: _ClassVar[int]
    EMPTY_TRASH_FIELD_NUMBER: _ClassVar[int]
    KEEP_HOLD_FIELD_NUMBER: _ClassVar[int]
    RELEASE_HOLD_FIELD_NUMBER: _ClassVar[int]
    PIN_FIELD_NUMBER: _ClassVar[int]
    FINISH_CHUNK_FIELD_NUMBER: _ClassVar[int]
    require: Require
    make_folder: MakeFolder
    create_file: CreateFile
    extend_file: ExtendFile
    concatenate: Concatenate
    rename: Rename
    remove: Remove
    copy: Copy
    set_attributes: SetAttributes
    restore: Restore
    empty_trash: EmptyTrash
    keep_hold: KeepHold
    release_hold: ReleaseHold
    pin: Pin
    finish_chunk: FinishChunk
    def __init__(self, require: _Optional[_Union[Require, _Mapping]] = ..., make_folder: _Optional[_Union[MakeFolder, _Mapping]] = ..., create_file: _Optional[_Union[CreateFile, _Mapping]] = ..., extend_file: _Optional[_Union[ExtendFile, _Mapping]] = ..., concatenate: _Optional[_Union[Concatenate, _Mapping]] = ..., rename: _Optional[_Union[Rename, _Mapping]] = ..., remove: _Optional[_Union[Remove, _Mapping]] = ..., copy: _Optional[_Union[Copy, _Mapping]] = ..., set_attributes: _Optional[_Union[SetAttributes, _Mapping]] = ..., restore: _Optional[_Union[Restore, _Mapping]] = ..., empty_trash: _Optional[_Union[EmptyTrash, _Mapping]] = ..., keep_hold: _Optional[_Union[KeepHold, _Mapping]] = ..., release_hold: _Optional[_Union[ReleaseHold, _Mapping]] = ..., pin: _Optional[_Union[Pin, _Mapping]] = ..., finish_chunk: _Optional[_Union[FinishChunk, _Mapping]] = ...) -> None: ...

class Attributes(_message.Message):
    __slots__ = ("modified_ms", "accessed_ms", "owner", "group", "mode", "replication", "tag")
    MODIFIED_MS_FIELD_NUMBER: _ClassVar[int]
    ACCESSED_MS_FIELD_NUMBER: _ClassVar[int]
    OWNER_FIELD_NUMBER: _ClassVar[int]
    GROUP_FIELD_NUMBER: _ClassVar[int]
    MODE_FIELD_NUMBER: _ClassVar[int]
    REPLICATION_FIELD_NUMBER: _ClassVar[int]
    TAG_FIELD_NUMBER: _ClassVar[int]
    modified_ms: int
    accessed_ms: int
    owner: str
    group: str
    mode: int
    replication: int
    tag: bytes
    def __init__(self, modified_ms: _Optional[int] = ..., accessed_ms: _Optional[int] = ..., owner: _Optional[str] = ..., group: _Optional[str] = ..., mode: _Optional[int] = ..., replication: _Optional[int] = ..., tag: _Optional[bytes] = ...) -> None: ...

class Require(_message.Message):
    __slots__ = ("path", "id")
    PATH_FIELD_NUMBER: _ClassVar[int]
    ID_FIELD_NUMBER: _ClassVar[int]
    path: str
    id: int
    def __init__(self, path: _Optional[str] = ..., id: _Optional[int] = ...) -> None: ...

class MakeFolder(_message.Message):
    __slots__ = ("path", "parents", "exist_ok", "attributes")
    PATH_FIELD_NUMBER: _ClassVar[int]
    PARENTS_FIELD_NUMBER: _ClassVar[int]
    EXIST_OK_FIELD_NUMBER: _ClassVar[int]
    ATTRIBUTES_FIELD_NUMBER: _ClassVar[int]
    path: str
    parents: bool
    exist_ok: bool
    attributes: Attributes
    def __init__(self, path: _Optional[str] = ..., parents: _Optional[bool] = ..., exist_ok: _Optional[bool] = ..., attributes: _Optional[_Union[Attributes, _Mapping]] = ...) -> None: ...

class CreateFile(_message.Message):
    __slots__ = ("path", "extents", "overwrite", "skip_trash", "attributes")
    PATH_FIELD_NUMBER: _ClassVar[int]
    EXTENTS_FIELD_NUMBER: _ClassVar[int]
    OVERWRITE_FIELD_NUMBER: _ClassVar[int]
    SKIP_TRASH_FIELD_NUMBER: _ClassVar[int]
    ATTRIBUTES_FIELD_NUMBER: _ClassVar[int]
    path: str
    extents: _containers.RepeatedCompositeFieldContainer[Extent]
    overwrite: bool
    skip_trash: bool
    attributes: Attributes
    def __init__(self, path: _Optional[str] = ..., extents: _Optional[_Iterable[_Union[Extent, _Mapping]]] = ..., overwrite: _Optional[bool] = ..., skip_trash: _Optional[bool] = ..., attributes: _Optional[_Union[Attributes, _Mapping]] = ...) -> None: ...

class ExtendFile(_message.Message):
    __slots__ = ("path", "extents")
    PATH_FIELD_NUMBER: _ClassVar[int]
    EXTENTS_FIELD_NUMBER: _ClassVar[int]
    path: str
    extents: _containers.RepeatedCompositeFieldContainer[Extent]
    def __init__(self, path: _Optional[str] = ..., extents: _Optional[_Iterable[_Union[Extent, _Mapping]]] = ...) -> None: ...

class Concatenate(_message.Message):
    __slots__ = ("path", "sources")
    PATH_FIELD_NUMBER: _ClassVar[int]
    SOURCES_FIELD_NUMBER: _ClassVar[int]
    path: str
    sources: _containers.RepeatedScalarFieldContainer[str]
    def __init__(self, path: _Optional[str] = ..., sources: _Optional[_Iterable[str]] = ...) -> None: ...

class Rename(_message.Message):
    __slots__ = ("source", "target", "overwrite", "skip_trash", "parents", "merge")
    SOURCE_FIELD_NUMBER: _ClassVar[int]
    TARGET_FIELD_NUMBER: _ClassVar[int]
    OVERWRITE_FIELD_NUMBER: _ClassVar[int]
    SKIP_TRASH_FIELD_NUMBER: _ClassVar[int]
    PARENTS_FIELD_NUMBER: _ClassVar[int]
    MERGE_FIELD_NUMBER: _ClassVar[int]
    source: str
    target: str
    overwrite: bool
    skip_trash: bool
    parents: bool
    merge: bool
    def __init__(self, source: _Optional[str] = ..., target: _Optional[str] = ..., overwrite: _Optional[bool] = ..., skip_trash: _Optional[bool] = ..., parents: _Optional[bool] = ..., merge: _Optional[bool] = ...) -> None: ...

class Remove(_message.Message):
    __slots__ = ("path", "recursive", "skip_trash", "missing_ok")
    PATH_FIELD_NUMBER: _ClassVar[int]
    RECURSIVE_FIELD_NUMBER: _ClassVar[int]
    SKIP_TRASH_FIELD_NUMBER: _ClassVar[int]
    MISSING_OK_FIELD_NUMBER: _ClassVar[int]
    path: str
    recursive: bool
    skip_trash: bool
    missing_ok: bool
    def __init__(self, path: _Optional[str] = ..., recursive: _Optional[bool] = ..., skip_trash: _Optional[bool] = ..., missing_ok: _Optional[bool] = ...) -> None: ...

class Copy(_message.Message):
    __slots__ = ("source", "target", "overwrite", "skip_trash", "parents", "snapshot")
    SOURCE_FIELD_NUMBER: _ClassVar[int]
    TARGET_FIELD_NUMBER: _ClassVar[int]
    OVERWRITE_FIELD_NUMBER: _ClassVar[int]
    SKIP_TRASH_FIELD_NUMBER: _ClassVar[int]
    PARENTS_FIELD_NUMBER: _ClassVar[int]
    SNAPSHOT_FIELD_NUMBER: _ClassVar[int]
    source: str
    target: str
    overwrite: bool
    skip_trash: bool
    parents: bool
    snapshot: bool
    def __init__(self, source: _Optional[str] = ..., target: _Optional[str] = ..., overwrite: _Optional[bool] = ..., skip_trash: _Optional[bool] = ..., parents: _Optional[bool] = ..., snapshot: _Optional[bool] = ...) -> None: ...

class SetAttributes(_message.Message):
    __slots__ = ("path", "attributes", "recursive")
    PATH_FIELD_NUMBER: _ClassVar[int]
    ATTRIBUTES_FIELD_NUMBER: _ClassVar[int]
    RECURSIVE_FIELD_NUMBER: _ClassVar[int]
    path: str
    attributes: Attributes
    recursive: bool
    def __init__(self, path: _Optional[str] = ..., attributes: _Optional[_Union[Attributes, _Mapping]] = ..., recursive: _Optional[bool] = ...) -> None: ...

class Restore(_message.Message):
    __slots__ = ("path",)
    PATH_FIELD_NUMBER: _ClassVar[int]
    path: str
    def __init__(self, path: _Optional[str] = ...) -> None: ...

class EmptyTrash(_message.Message):
    __slots__ = ()
    def __init__(self) -> None: ...

class KeepHold(_message.Message):
    __slots__ = ("name", "ttl_ms", "must_exist")
    NAME_FIELD_NUMBER: _ClassVar[int]
    TTL_MS_FIELD_NUMBER: _ClassVar[int]
    MUST_EXIST_FIELD_NUMBER: _ClassVar[int]
    name: str
    ttl_ms: int
    must_exist: bool
    def __init__(self, name: _Optional[str] = ..., ttl_ms: _Optional[int] = ..., must_exist: _Optional[bool] = ...) -> None: ...

class ReleaseHold(_message.Message):
    __slots__ = ("name", "chunk_ids")
    NAME_FIELD_NUMBER: _ClassVar[int]
    CHUNK_IDS_FIELD_NUMBER: _ClassVar[int]
    name: str
    chunk_ids: _containers.RepeatedScalarFieldContainer[int]
    def __init__(self, name: _Optional[str] = ..., chunk_ids: _Optional[_Iterable[int]] = ...) -> None: ...

class Pin(_message.Message):
    __slots__ = ("hold", "path")
    HOLD_FIELD_NUMBER: _ClassVar[int]
    PATH_FIELD_NUMBER: _ClassVar[int]
    hold: str
    path: str
    def __init__(self, hold: _Optional[str] = ..., path: _Optional[str] = ...) -> None: ...

class FinishChunk(_message.Message):
    __slots__ = ("chunk_id", "length", "nodes")
    CHUNK_ID_FIELD_NUMBER: _ClassVar[int]
    LENGTH_FIELD_NUMBER: _ClassVar[int]
    NODES_FIELD_NUMBER: _ClassVar[int]
    chunk_id: int
    length: int
    nodes: _containers.RepeatedScalarFieldContainer[str]
    def __init__(self, chunk_id: _Optional[int] = ..., length: _Optional[int] = ..., nodes: _Optional[_Iterable[str]] = ...) -> None: ...

class Placement(_message.Message):
    __slots__ = ("writer_node", "avoid", "replication")
    WRITER_NODE_FIELD_NUMBER: _ClassVar[int]
    AVOID_FIELD_NUMBER: _ClassVar[int]
    REPLICATION_FIELD_NUMBER: _ClassVar[int]
    writer_node: str
    avoid: _containers.RepeatedScalarFieldContainer[str]
    replication: int
    def __init__(self, writer_node: _Optional[str] = ..., avoid: _Optional[_Iterable[str]] = ..., replication: _Optional[int] = ...) -> None: ...

class AllocateRequest(_message.Message):
    __slots__ = ("request_id", "hold", "count", "placement", "path")
    REQUEST_ID_FIELD_NUMBER: _ClassVar[int]
    HOLD_FIELD_NUMBER: _ClassVar[int]
    COUNT_FIELD_NUMBER: _ClassVar[int]
    PLACEMENT_FIELD_NUMBER: _ClassVar[int]
    PATH_FIELD_NUMBER: _ClassVar[int]
    request_id: bytes
    hold: KeepHold
    count: int
    placement: Placement
    path: str
    def __init__(self, request_id: _Optional[bytes] = ..., hold: _Optional[_Union[KeepHold, _Mapping]] = ..., count: _Optional[int] = ..., placement: _Optional[_Union[Placement, _Mapping]] = ..., path: _Optional[str] = ...) -> None: ...

class OpenChunkRequest(_message.Message):
    __slots__ = ("path", "placement", "lease", "owner", "group")
    PATH_FIELD_NUMBER: _ClassVar[int]
    PLACEMENT_FIELD_NUMBER: _ClassVar[int]
    LEASE_FIELD_NUMBER: _ClassVar[int]
    OWNER_FIELD_NUMBER: _ClassVar[int]
    GROUP_FIELD_NUMBER: _ClassVar[int]
    path: str
    placement: Placement
    lease: Lease
    owner: str
    group: str
    def __init__(self, path: _Optional[str] = ..., placement: _Optional[_Union[Placement, _Mapping]] = ..., lease: _Optional[_Union[Lease, _Mapping]] = ..., owner: _Optional[str] = ..., group: _Optional[str] = ...) -> None: ...

class OpenChunkReply(_message.Message):
    __slots__ = ("chunk", "file_id", "file_offset", "chunk_size")
    CHUNK_FIELD_NUMBER: _ClassVar[int]
    FILE_ID_FIELD_NUMBER: _ClassVar[int]
    FILE_OFFSET_FIELD_NUMBER: _ClassVar[int]
    CHUNK_SIZE_FIELD_NUMBER: _ClassVar[int]
    chunk: ChunkLocation
    file_id: int
    file_offset: int
    chunk_size: int
    def __init__(self, chunk: _Optional[_Union[ChunkLocation, _Mapping]] = ..., file_id: _Optional[int] = ..., file_offset: _Optional[int] = ..., chunk_size: _Optional[int] = ...) -> None: ...

class SealRequest(_message.Message):
    __slots__ = ("chunk_id", "avoid")
    CHUNK_ID_FIELD_NUMBER: _ClassVar[int]
    AVOID_FIELD_NUMBER: _ClassVar[int]
    chunk_id: int
    avoid: _containers.RepeatedScalarFieldContainer[str]
    def __init__(self, chunk_id: _Optional[int] = ..., avoid: _Optional[_Iterable[str]] = ...) -> None: ...

class Lease(_message.Message):
    __slots__ = ("name", "number", "holder", "expires_ms")
    NAME_FIELD_NUMBER: _ClassVar[int]
    NUMBER_FIELD_NUMBER: _ClassVar[int]
    HOLDER_FIELD_NUMBER: _ClassVar[int]
    EXPIRES_MS_FIELD_NUMBER: _ClassVar[int]
    name: str
    number: int
    holder: str
    expires_ms: int
    def __init__(self, name: _Optional[str] = ..., number: _Optional[int] = ..., holder: _Optional[str] = ..., expires_ms: _Optional[int] = ...) -> None: ...

class LeaseRequest(_message.Message):
    __slots__ = ("request_id", "action", "lease", "ttl_ms")
    class Action(int, metaclass=_enum_type_wrapper.EnumTypeWrapper):
        __slots__ = ()
        ACQUIRE: _ClassVar[LeaseRequest.Action]
        RENEW: _ClassVar[LeaseRequest.Action]
        RELEASE: _ClassVar[LeaseRequest.Action]
    ACQUIRE: LeaseRequest.Action
    RENEW: LeaseRequest.Action
    RELEASE: LeaseRequest.Action
    REQUEST_ID_FIELD_NUMBER: _ClassVar[int]
    ACTION_FIELD_NUMBER: _ClassVar[int]
    LEASE_FIELD_NUMBER: _ClassVar[int]
    TTL_MS_FIELD_NUMBER: _ClassVar[int]
    request_id: bytes
    action: LeaseRequest.Action
    lease: Lease
    ttl_ms: int
    def __init__(self, request_id: _Optional[bytes] = ..., action: _Optional[_Union[LeaseRequest.Action, str]] = ..., lease: _Optional[_Union[Lease, _Mapping]] = ..., ttl_ms: _Optional[int] = ...) -> None: ...

class DiskUsage(_message.Message):
    __slots__ = ("path", "capacity_bytes", "used_bytes", "free_bytes", "failed", "device")
    PATH_FIELD_NUMBER: _ClassVar[int]
    CAPACITY_BYTES_FIELD_NUMBER: _ClassVar[int]
    USED_BYTES_FIELD_NUMBER: _ClassVar[int]
    FREE_BYTES_FIELD_NUMBER: _ClassVar[int]
    FAILED_FIELD_NUMBER: _ClassVar[int]
    DEVICE_FIELD_NUMBER: _ClassVar[int]
    path: str
    capacity_bytes: int
    used_bytes: int
    free_bytes: int
    failed: bool
    device: str
    def __init__(self, path: _Optional[str] = ..., capacity_bytes: _Optional[int] = ..., used_bytes: _Optional[int] = ..., free_bytes: _Optional[int] = ..., failed: _Optional[bool] = ..., device: _Optional[str] = ...) -> None: ...

class NodeStatus(_message.Message):
    __slots__ = ("name", "rack", "address", "state", "draining", "maintenance_until_ms", "disks", "capacity_bytes", "used_bytes", "free_bytes")
    NAME_FIELD_NUMBER: _ClassVar[int]
    RACK_FIELD_NUMBER: _ClassVar[int]
    ADDRESS_FIELD_NUMBER: _ClassVar[int]
    STATE_FIELD_NUMBER: _ClassVar[int]
    DRAINING_FIELD_NUMBER: _ClassVar[int]
    MAINTENANCE_UNTIL_MS_FIELD_NUMBER: _ClassVar[int]
    DISKS_FIELD_NUMBER: _ClassVar[int]
    CAPACITY_BYTES_FIELD_NUMBER: _ClassVar[int]
    USED_BYTES_FIELD_NUMBER: _ClassVar[int]
    FREE_BYTES_FIELD_NUMBER: _ClassVar[int]
    name: str
    rack: str
    address: str
    state: str
    draining: bool
    maintenance_until_ms: int
    disks: _containers.RepeatedCompositeFieldContainer[DiskUsage]
    capacity_bytes: int
    used_bytes: int
    free_bytes: int
    def __init__(self, name: _Optional[str] = ..., rack: _Optional[str] = ..., address: _Optional[str] = ..., state: _Optional[str] = ..., draining: _Optional[bool] = ..., maintenance_until_ms: _Optional[int] = ..., disks: _Optional[_Iterable[_Union[DiskUsage, _Mapping]]] = ..., capacity_bytes: _Optional[int] = ..., used_bytes: _Optional[int] = ..., free_bytes: _Optional[int] = ...) -> None: ...

class MetadataCopy(_message.Message):
    __slots__ = ("node", "rack", "taken_ms", "behind_ms")
    NODE_FIELD_NUMBER: _ClassVar[int]
    RACK_FIELD_NUMBER: _ClassVar[int]
    TAKEN_MS_FIELD_NUMBER: _ClassVar[int]
    BEHIND_MS_FIELD_NUMBER: _ClassVar[int]
    node: str
    rack: str
    taken_ms: int
    behind_ms: int
    def __init__(self, node: _Optional[str] = ..., rack: _Optional[str] = ..., taken_ms: _Optional[int] = ..., behind_ms: _Optional[int] = ...) -> None: ...

class ClusterStatus(_message.Message):
    __slots__ = ("chunk_size", "replication", "nodes", "safe_mode", "collection_paused", "metadata_copies", "chunks", "repair_backlog", "copies_running", "copies_ordered", "rebalancing", "epoch")
    CHUNK_SIZE_FIELD_NUMBER: _ClassVar[int]
    REPLICATION_FIELD_NUMBER: _ClassVar[int]
    NODES_FIELD_NUMBER: _ClassVar[int]
    SAFE_MODE_FIELD_NUMBER: _ClassVar[int]
    COLLECTION_PAUSED_FIELD_NUMBER: _ClassVar[int]
    METADATA_COPIES_FIELD_NUMBER: _ClassVar[int]
    CHUNKS_FIELD_NUMBER: _ClassVar[int]
    REPAIR_BACKLOG_FIELD_NUMBER: _ClassVar[int]
    COPIES_RUNNING_FIELD_NUMBER: _ClassVar[int]
    COPIES_ORDERED_FIELD_NUMBER: _ClassVar[int]
    REBALANCING_FIELD_NUMBER: _ClassVar[int]
    EPOCH_FIELD_NUMBER: _ClassVar[int]
    chunk_size: int
    replication: int
    nodes: _containers.RepeatedCompositeFieldContainer[NodeStatus]
    safe_mode: bool
    collection_paused: bool
    metadata_copies: _containers.RepeatedCompositeFieldContainer[MetadataCopy]
    chunks: int
    repair_backlog: int
    copies_running: int
    copies_ordered: int
    rebalancing: bool
    epoch: int
    def __init__(self, chunk_size: _Optional[int] = ..., replication: _Optional[int] = ..., nodes: _Optional[_Iterable[_Union[NodeStatus, _Mapping]]] = ..., safe_mode: _Optional[bool] = ..., collection_paused: _Optional[bool] = ..., metadata_copies: _Optional[_Iterable[_Union[MetadataCopy, _Mapping]]] = ..., chunks: _Optional[int] = ..., repair_backlog: _Optional[int] = ..., copies_running: _Optional[int] = ..., copies_ordered: _Optional[int] = ..., rebalancing: _Optional[bool] = ..., epoch: _Optional[int] = ...) -> None: ...

class CheckRequest(_message.Message):
    __slots__ = ("path",)
    PATH_FIELD_NUMBER: _ClassVar[int]
    path: str
    def __init__(self, path: _Optional[str] = ...) -> None: ...

class Problem(_message.Message):
    __slots__ = ("path", "chunk_id", "kind", "nodes")
    PATH_FIELD_NUMBER: _ClassVar[int]
    CHUNK_ID_FIELD_NUMBER: _ClassVar[int]
    KIND_FIELD_NUMBER: _ClassVar[int]
    NODES_FIELD_NUMBER: _ClassVar[int]
    path: str
    chunk_id: int
    kind: str
    nodes: _containers.RepeatedScalarFieldContainer[str]
    def __init__(self, path: _Optional[str] = ..., chunk_id: _Optional[int] = ..., kind: _Optional[str] = ..., nodes: _Optional[_Iterable[str]] = ...) -> None: ...

class Health(_message.Message):
    __slots__ = ("chunks", "under_replicated", "misplaced", "corrupt", "missing", "racks_down", "rack_losses_tolerated", "healthy", "over_replicated", "problems", "safe_mode", "collection_paused")
    CHUNKS_FIELD_NUMBER: _ClassVar[int]
    UNDER_REPLICATED_FIELD_NUMBER: _ClassVar[int]
    MISPLACED_FIELD_NUMBER: _ClassVar[int]
    CORRUPT_FIELD_NUMBER: _ClassVar[int]
    MISSING_FIELD_NUMBER: _ClassVar[int]
    RACKS_DOWN_FIELD_NUMBER: _ClassVar[int]
    RACK_LOSSES_TOLERATED_FIELD_NUMBER: _ClassVar[int]
    HEALTHY_FIELD_NUMBER: _ClassVar[int]
    OVER_REPLICATED_FIELD_NUMBER: _ClassVar[int]
    PROBLEMS_FIELD_NUMBER: _ClassVar[int]
    SAFE_MODE_FIELD_NUMBER: _ClassVar[int]
    COLLECTION_PAUSED_FIELD_NUMBER: _ClassVar[int]
    chunks: int
    under_replicated: int
    misplaced: int
    corrupt: int
    missing: int
    racks_down: int
    rack_losses_tolerated: int
    healthy: bool
    over_replicated: int
    problems: _containers.RepeatedCompositeFieldContainer[Problem]
    safe_mode: bool
    collection_paused: bool
    def __init__(self, chunks: _Optional[int] = ..., under_replicated: _Optional[int] = ..., misplaced: _Optional[int] = ..., corrupt: _Optional[int] = ..., missing: _Optional[int] = ..., racks_down: _Optional[int] = ..., rack_losses_tolerated: _Optional[int] = ..., healthy: _Optional[bool] = ..., over_replicated: _Optional[int] = ..., problems: _Optional[_Iterable[_Union[Problem, _Mapping]]] = ..., safe_mode: _Optional[bool] = ..., collection_paused: _Optional[bool] = ...) -> None: ...

class VerifyRequest(_message.Message):
    __slots__ = ("id", "path")
    ID_FIELD_NUMBER: _ClassVar[int]
    PATH_FIELD_NUMBER: _ClassVar[int]
    id: int
    path: str
    def __init__(self, id: _Optional[int] = ..., path: _Optional[str] = ...) -> None: ...

class VerifyProgress(_message.Message):
    __slots__ = ("id", "replicas", "pending", "corrupt")
    ID_FIELD_NUMBER: _ClassVar[int]
    REPLICAS_FIELD_NUMBER: _ClassVar[int]
    PENDING_FIELD_NUMBER: _ClassVar[int]
    CORRUPT_FIELD_NUMBER: _ClassVar[int]
    id: int
    replicas: int
    pending: int
    corrupt: int
    def __init__(self, id: _Optional[int] = ..., replicas: _Optional[int] = ..., pending: _Optional[int] = ..., corrupt: _Optional[int] = ...) -> None: ...

class Space(_message.Message):
    __slots__ = ("capacity_bytes", "used_bytes", "free_bytes", "free_after_rack_loss_bytes", "file_bytes", "snapshot_bytes", "held_bytes", "trash_bytes", "dead_bytes")
    CAPACITY_BYTES_FIELD_NUMBER: _ClassVar[int]
    USED_BYTES_FIELD_NUMBER: _ClassVar[int]
    FREE_BYTES_FIELD_NUMBER: _ClassVar[int]
    FREE_AFTER_RACK_LOSS_BYTES_FIELD_NUMBER: _ClassVar[int]
    FILE_BYTES_FIELD_NUMBER: _ClassVar[int]
    SNAPSHOT_BYTES_FIELD_NUMBER: _ClassVar[int]
    HELD_BYTES_FIELD_NUMBER: _ClassVar[int]
    TRASH_BYTES_FIELD_NUMBER: _ClassVar[int]
    DEAD_BYTES_FIELD_NUMBER: _ClassVar[int]
    capacity_bytes: int
    used_bytes: int
    free_bytes: int
    free_after_rack_loss_bytes: int
    file_bytes: int
    snapshot_bytes: int
    held_bytes: int
    trash_bytes: int
    dead_bytes: int
    def __init__(self, capacity_bytes: _Optional[int] = ..., used_bytes: _Optional[int] = ..., free_bytes: _Optional[int] = ..., free_after_rack_loss_bytes: _Optional[int] = ..., file_bytes: _Optional[int] = ..., snapshot_bytes: _Optional[int] = ..., held_bytes: _Optional[int] = ..., trash_bytes: _Optional[int] = ..., dead_bytes: _Optional[int] = ...) -> None: ...

class NodeChange(_message.Message):
    __slots__ = ("request_id", "node", "action", "duration_ms", "force")
    class Action(int, metaclass=_enum_type_wrapper.EnumTypeWrapper):
        __slots__ = ()
        DRAIN: _ClassVar[NodeChange.Action]
        UNDRAIN: _ClassVar[NodeChange.Action]
        MAINTAIN: _ClassVar[NodeChange.Action]
        REMOVE: _ClassVar[NodeChange.Action]
    DRAIN: NodeChange.Action
    UNDRAIN: NodeChange.Action
    MAINTAIN: NodeChange.Action
    REMOVE: NodeChange.Action
    REQUEST_ID_FIELD_NUMBER: _ClassVar[int]
    NODE_FIELD_NUMBER: _ClassVar[int]
    ACTION_FIELD_NUMBER: _ClassVar[int]
    DURATION_MS_FIELD_NUMBER: _ClassVar[int]
    FORCE_FIELD_NUMBER: _ClassVar[int]
    request_id: bytes
    node: str
    action: NodeChange.Action
    duration_ms: int
    force: bool
    def __init__(self, request_id: _Optional[bytes] = ..., node: _Optional[str] = ..., action: _Optional[_Union[NodeChange.Action, str]] = ..., duration_ms: _Optional[int] = ..., force: _Optional[bool] = ...) -> None: ...

class Orphan(_message.Message):
    __slots__ = ("chunk_id", "length", "nodes")
    CHUNK_ID_FIELD_NUMBER: _ClassVar[int]
    LENGTH_FIELD_NUMBER: _ClassVar[int]
    NODES_FIELD_NUMBER: _ClassVar[int]
    chunk_id: int
    length: int
    nodes: _containers.RepeatedScalarFieldContainer[str]
    def __init__(self, chunk_id: _Optional[int] = ..., length: _Optional[int] = ..., nodes: _Optional[_Iterable[str]] = ...) -> None: ...

class OrphanPage(_message.Message):
    __slots__ = ("orphans", "next")
    ORPHANS_FIELD_NUMBER: _ClassVar[int]
    NEXT_FIELD_NUMBER: _ClassVar[int]
    orphans: _containers.RepeatedCompositeFieldContainer[Orphan]
    next: bytes
    def __init__(self, orphans: _Optional[_Iterable[_Union[Orphan, _Mapping]]] = ..., next: _Optional[bytes] = ...) -> None: ...

class OrphanRequest(_message.Message):
    __slots__ = ("request_id", "chunk_ids", "save_to")
    REQUEST_ID_FIELD_NUMBER: _ClassVar[int]
    CHUNK_IDS_FIELD_NUMBER: _ClassVar[int]
    SAVE_TO_FIELD_NUMBER: _ClassVar[int]
    request_id: bytes
    chunk_ids: _containers.RepeatedScalarFieldContainer[int]
    save_to: str
    def __init__(self, request_id: _Optional[bytes] = ..., chunk_ids: _Optional[_Iterable[int]] = ..., save_to: _Optional[str] = ...) -> None: ...

class BackupRequest(_message.Message):
    __slots__ = ("id", "offset")
    ID_FIELD_NUMBER: _ClassVar[int]
    OFFSET_FIELD_NUMBER: _ClassVar[int]
    id: int
    offset: int
    def __init__(self, id: _Optional[int] = ..., offset: _Optional[int] = ...) -> None: ...

class BackupPiece(_message.Message):
    __slots__ = ("id", "data", "more")
    ID_FIELD_NUMBER: _ClassVar[int]
    DATA_FIELD_NUMBER: _ClassVar[int]
    MORE_FIELD_NUMBER: _ClassVar[int]
    id: int
    data: bytes
    more: bool
    def __init__(self, id: _Optional[int] = ..., data: _Optional[bytes] = ..., more: _Optional[bool] = ...) -> None: ...

class Registration(_message.Message):
    __slots__ = ("node", "rack", "address", "filesystem_id", "disks")
    NODE_FIELD_NUMBER: _ClassVar[int]
    RACK_FIELD_NUMBER: _ClassVar[int]
    ADDRESS_FIELD_NUMBER: _ClassVar[int]
    FILESYSTEM_ID_FIELD_NUMBER: _ClassVar[int]
    DISKS_FIELD_NUMBER: _ClassVar[int]
    node: str
    rack: str
    address: str
    filesystem_id: str
    disks: _containers.RepeatedCompositeFieldContainer[DiskUsage]
    def __init__(self, node: _Optional[str] = ..., rack: _Optional[str] = ..., address: _Optional[str] = ..., filesystem_id: _Optional[str] = ..., disks: _Optional[_Iterable[_Union[DiskUsage, _Mapping]]] = ...) -> None: ...

class Welcome(_message.Message):
    __slots__ = ("session", "filesystem_id", "epoch", "chunk_size")
    SESSION_FIELD_NUMBER: _ClassVar[int]
    FILESYSTEM_ID_FIELD_NUMBER: _ClassVar[int]
    EPOCH_FIELD_NUMBER: _ClassVar[int]
    CHUNK_SIZE_FIELD_NUMBER: _ClassVar[int]
    session: int
    filesystem_id: str
    epoch: int
    chunk_size: int
    def __init__(self, session: _Optional[int] = ..., filesystem_id: _Optional[str] = ..., epoch: _Optional[int] = ..., chunk_size: _Optional[int] = ...) -> None: ...

class ReplicaReport(_message.Message):
    __slots__ = ("chunk_ids", "lengths", "states")
    CHUNK_IDS_FIELD_NUMBER: _ClassVar[int]
    LENGTHS_FIELD_NUMBER: _ClassVar[int]
    STATES_FIELD_NUMBER: _ClassVar[int]
    chunk_ids: _containers.RepeatedScalarFieldContainer[int]
    lengths: _containers.RepeatedScalarFieldContainer[int]
    states: _containers.RepeatedScalarFieldContainer[ReplicaState]
    def __init__(self, chunk_ids: _Optional[_Iterable[int]] = ..., lengths: _Optional[_Iterable[int]] = ..., states: _Optional[_Iterable[_Union[ReplicaState, str]]] = ...) -> None: ...

class Pulse(_message.Message):
    __slots__ = ("session", "sequence", "disks", "replicas", "report_complete", "failed_copies", "verified", "epoch")
    SESSION_FIELD_NUMBER: _ClassVar[int]
    SEQUENCE_FIELD_NUMBER: _ClassVar[int]
    DISKS_FIELD_NUMBER: _ClassVar[int]
    REPLICAS_FIELD_NUMBER: _ClassVar[int]
    REPORT_COMPLETE_FIELD_NUMBER: _ClassVar[int]
    FAILED_COPIES_FIELD_NUMBER: _ClassVar[int]
    VERIFIED_FIELD_NUMBER: _ClassVar[int]
    EPOCH_FIELD_NUMBER: _ClassVar[int]
    session: int
    sequence: int
    disks: _containers.RepeatedCompositeFieldContainer[DiskUsage]
    replicas: ReplicaReport
    report_complete: bool
    failed_copies: _containers.RepeatedScalarFieldContainer[int]
    verified: _containers.RepeatedScalarFieldContainer[int]
    epoch: int
    def __init__(self, session: _Optional[int] = ..., sequence: _Optional[int] = ..., disks: _Optional[_Iterable[_Union[DiskUsage, _Mapping]]] = ..., replicas: _Optional[_Union[ReplicaReport, _Mapping]] = ..., report_complete: _Optional[bool] = ..., failed_copies: _Optional[_Iterable[int]] = ..., verified: _Optional[_Iterable[int]] = ..., epoch: _Optional[int] = ...) -> None: ...

class SignOfLife(_message.Message):
    __slots__ = ("session",)
    SESSION_FIELD_NUMBER: _ClassVar[int]
    session: int
    def __init__(self, session: _Optional[int] = ...) -> None: ...

class SealOrder(_message.Message):
    __slots__ = ("chunk_id", "length")
    CHUNK_ID_FIELD_NUMBER: _ClassVar[int]
    LENGTH_FIELD_NUMBER: _ClassVar[int]
    chunk_id: int
    length: int
    def __init__(self, chunk_id: _Optional[int] = ..., length: _Optional[int] = ...) -> None: ...

class CopyOrder(_message.Message):
    __slots__ = ("chunk_id", "length", "sources")
    CHUNK_ID_FIELD_NUMBER: _ClassVar[int]
    LENGTH_FIELD_NUMBER: _ClassVar[int]
    SOURCES_FIELD_NUMBER: _ClassVar[int]
    chunk_id: int
    length: int
    sources: _containers.RepeatedCompositeFieldContainer[Replica]
    def __init__(self, chunk_id: _Optional[int] = ..., length: _Optional[int] = ..., sources: _Optional[_Iterable[_Union[Replica, _Mapping]]] = ...) -> None: ...

class Orders(_message.Message):
    __slots__ = ("welcome", "delete", "seal", "copy", "verify")
    WELCOME_FIELD_NUMBER: _ClassVar[int]
    DELETE_FIELD_NUMBER: _ClassVar[int]
    SEAL_FIELD_NUMBER: _ClassVar[int]
    COPY_FIELD_NUMBER: _ClassVar[int]
    VERIFY_FIELD_NUMBER: _ClassVar[int]
    welcome: Welcome
    delete: _containers.RepeatedScalarFieldContainer[int]
    seal: _containers.RepeatedCompositeFieldContainer[SealOrder]
    copy: _containers.RepeatedCompositeFieldContainer[CopyOrder]
    verify: _containers.RepeatedScalarFieldContainer[int]
    def __init__(self, welcome: _Optional[_Union[Welcome, _Mapping]] = ..., delete: _Optional[_Iterable[int]] = ..., seal: _Optional[_Iterable[_Union[SealOrder, _Mapping]]] = ..., copy: _Optional[_Iterable[_Union[CopyOrder, _Mapping]]] = ..., verify: _Optional[_Iterable[int]] = ...) -> None: ...
