from dfs.proto import master_pb2 as _master_pb2
from dfs.proto import store_pb2 as _store_pb2
from dfs.proto import wire_pb2 as _wire_pb2
from google.protobuf.internal import containers as _containers
from google.protobuf import descriptor as _descriptor
from google.protobuf import message as _message
from collections.abc import Iterable as _Iterable, Mapping as _Mapping
from typing import ClassVar as _ClassVar, Optional as _Optional, Union as _Union

DESCRIPTOR: _descriptor.FileDescriptor

class Standing(_message.Message):
    __slots__ = ("name", "header", "awaits_log", "short_of_room")
    NAME_FIELD_NUMBER: _ClassVar[int]
    HEADER_FIELD_NUMBER: _ClassVar[int]
    AWAITS_LOG_FIELD_NUMBER: _ClassVar[int]
    SHORT_OF_ROOM_FIELD_NUMBER: _ClassVar[int]
    name: str
    header: _store_pb2.Header
    awaits_log: bool
    short_of_room: bool
    def __init__(self, name: _Optional[str] = ..., header: _Optional[_Union[_store_pb2.Header, _Mapping]] = ..., awaits_log: _Optional[bool] = ..., short_of_room: _Optional[bool] = ...) -> None: ...

class Head(_message.Message):
    __slots__ = ("format", "filesystem_id", "founding_epoch", "end", "trimmed_index", "kept_bytes", "leader", "term", "beat", "nodes_heard")
    FORMAT_FIELD_NUMBER: _ClassVar[int]
    FILESYSTEM_ID_FIELD_NUMBER: _ClassVar[int]
    FOUNDING_EPOCH_FIELD_NUMBER: _ClassVar[int]
    END_FIELD_NUMBER: _ClassVar[int]
    TRIMMED_INDEX_FIELD_NUMBER: _ClassVar[int]
    KEPT_BYTES_FIELD_NUMBER: _ClassVar[int]
    LEADER_FIELD_NUMBER: _ClassVar[int]
    TERM_FIELD_NUMBER: _ClassVar[int]
    BEAT_FIELD_NUMBER: _ClassVar[int]
    NODES_HEARD_FIELD_NUMBER: _ClassVar[int]
    format: int
    filesystem_id: str
    founding_epoch: int
    end: _store_pb2.LogPosition
    trimmed_index: int
    kept_bytes: int
    leader: str
    term: bytes
    beat: int
    nodes_heard: int
    def __init__(self, format: _Optional[int] = ..., filesystem_id: _Optional[str] = ..., founding_epoch: _Optional[int] = ..., end: _Optional[_Union[_store_pb2.LogPosition, _Mapping]] = ..., trimmed_index: _Optional[int] = ..., kept_bytes: _Optional[int] = ..., leader: _Optional[str] = ..., term: _Optional[bytes] = ..., beat: _Optional[int] = ..., nodes_heard: _Optional[int] = ...) -> None: ...

class Entry(_message.Message):
    __slots__ = ("previous_digest", "operations")
    PREVIOUS_DIGEST_FIELD_NUMBER: _ClassVar[int]
    OPERATIONS_FIELD_NUMBER: _ClassVar[int]
    previous_digest: bytes
    operations: _containers.RepeatedCompositeFieldContainer[_store_pb2.Operation]
    def __init__(self, previous_digest: _Optional[bytes] = ..., operations: _Optional[_Iterable[_Union[_store_pb2.Operation, _Mapping]]] = ...) -> None: ...
