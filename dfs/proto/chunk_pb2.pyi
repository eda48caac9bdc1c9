from google.protobuf.internal import containers as _containers
from google.protobuf import descriptor as _descriptor
from google.protobuf import message as _message
from collections.abc import Iterable as _Iterable, Mapping as _Mapping
from typing import ClassVar as _ClassVar, Optional as _Optional, Union as _Union

DESCRIPTOR: _descriptor.FileDescriptor

class Peer(_message.Message):
    __slots__ = ("node", "address")
    NODE_FIELD_NUMBER: _ClassVar[int]
    ADDRESS_FIELD_NUMBER: _ClassVar[int]
    node: str
    address: str
    def __init__(self, node: _Optional[str] = ..., address: _Optional[str] = ...) -> None: ...

class Request(_message.Message):
    __slots__ = ("epoch", "chunk_id", "store", "open", "append", "extend", "read", "ask_length", "find_batch", "verify", "freeze", "store_metadata")
    EPOCH_FIELD_NUMBER: _ClassVar[int]
    CHUNK_ID_FIELD_NUMBER: _ClassVar[int]
    STORE_FIELD_NUMBER: _ClassVar[int]
    OPEN_FIELD_NUMBER: _ClassVar[int]
    APPEND_FIELD_NUMBER: _ClassVar[int]
    EXTEND_FIELD_NUMBER: _ClassVar[int]
    READ_FIELD_NUMBER: _ClassVar[int]
    ASK_LENGTH_FIELD_NUMBER: _ClassVar[int]
    FIND_BATCH_FIELD_NUMBER: _ClassVar[int]
    VERIFY_FIELD_NUMBER: _ClassVar[int]
    FREEZE_FIELD_NUMBER: _ClassVar[int]
    STORE_METADATA_FIELD_NUMBER: _ClassVar[int]
    epoch: int
    chunk_id: int
    store: Store
    open: Open
    append: Append
    extend: Extend
    read: Read
    ask_length: AskLength
    find_batch: FindBatch
    verify: Verify
    freeze: Freeze
    store_metadata: StoreMetadata
    def __init__(self, epoch: _Optional[int] = ..., chunk_id: _Optional[int] = ..., store: _Optional[_Union[Store, _Mapping]] = ..., open: _Optional[_Union[Open, _Mapping]] = ..., append: _Optional[_Union[Append, _Mapping]] = ..., extend: _Optional[_Union[Extend, _Mapping]] = ..., read: _Optional[_Union[Read, _Mapping]] = ..., ask_length: _Optional[_Union[AskLength, _Mapping]] = ..., find_batch: _Optional[_Union[FindBatch, _Mapping]] = ..., verify: _Optional[_Union[Verify, _Mapping]] = ..., freeze: _Optional[_Union[Freeze, _Mapping]] = ..., store_metadata: _Optional[_Union[StoreMetadata, _Mapping]] = ...) -> None: ...

class Downstream(_message.Message):
    __slots__ = ("peers", "hop_timeout_s")
    PEERS_FIELD_NUMBER: _ClassVar[int]
    HOP_TIMEOUT_S_FIELD_NUMBER: _ClassVar[int]
    peers: _containers.RepeatedCompositeFieldContainer[Peer]
    hop_timeout_s: float
    def __init__(self, peers: _Optional[_Iterable[_Union[Peer, _Mapping]]] = ..., hop_timeout_s: _Optional[float] = ...) -> None: ...

class Piece(_message.Message):
    __slots__ = ("entries", "last")
    ENTRIES_FIELD_NUMBER: _ClassVar[int]
    LAST_FIELD_NUMBER: _ClassVar[int]
    entries: bytes
    last: bool
    def __init__(self, entries: _Optional[bytes] = ..., last: _Optional[bool] = ...) -> None: ...

class ChainReply(_message.Message):
    __slots__ = ("failed_node", "reason", "out_of_space")
    FAILED_NODE_FIELD_NUMBER: _ClassVar[int]
    REASON_FIELD_NUMBER: _ClassVar[int]
    OUT_OF_SPACE_FIELD_NUMBER: _ClassVar[int]
    failed_node: str
    reason: str
    out_of_space: bool
    def __init__(self, failed_node: _Optional[str] = ..., reason: _Optional[str] = ..., out_of_space: _Optional[bool] = ...) -> None: ...

class Store(_message.Message):
    __slots__ = ("downstream", "max_bytes", "uncached")
    DOWNSTREAM_FIELD_NUMBER: _ClassVar[int]
    MAX_BYTES_FIELD_NUMBER: _ClassVar[int]
    UNCACHED_FIELD_NUMBER: _ClassVar[int]
    downstream: Downstream
    max_bytes: int
    uncached: bool
    def __init__(self, downstream: _Optional[_Union[Downstream, _Mapping]] = ..., max_bytes: _Optional[int] = ..., uncached: _Optional[bool] = ...) -> None: ...

class Open(_message.Message):
    __slots__ = ("downstream", "max_bytes", "forwarded")
    DOWNSTREAM_FIELD_NUMBER: _ClassVar[int]
    MAX_BYTES_FIELD_NUMBER: _ClassVar[int]
    FORWARDED_FIELD_NUMBER: _ClassVar[int]
    downstream: Downstream
    max_bytes: int
    forwarded: bool
    def __init__(self, downstream: _Optional[_Union[Downstream, _Mapping]] = ..., max_bytes: _Optional[int] = ..., forwarded: _Optional[bool] = ...) -> None: ...

class Append(_message.Message):
    __slots__ = ("writer", "sequence", "checksums")
    WRITER_FIELD_NUMBER: _ClassVar[int]
    SEQUENCE_FIELD_NUMBER: _ClassVar[int]
    CHECKSUMS_FIELD_NUMBER: _ClassVar[int]
    writer: int
    sequence: int
    checksums: _containers.RepeatedScalarFieldContainer[int]
    def __init__(self, writer: _Optional[int] = ..., sequence: _Optional[int] = ..., checksums: _Optional[_Iterable[int]] = ...) -> None: ...

class AppendReply(_message.Message):
    __slots__ = ("offset", "closed", "failure")
    OFFSET_FIELD_NUMBER: _ClassVar[int]
    CLOSED_FIELD_NUMBER: _ClassVar[int]
    FAILURE_FIELD_NUMBER: _ClassVar[int]
    offset: int
    closed: bool
    failure: ChainReply
    def __init__(self, offset: _Optional[int] = ..., closed: _Optional[bool] = ..., failure: _Optional[_Union[ChainReply, _Mapping]] = ...) -> None: ...

class Extend(_message.Message):
    __slots__ = ("entries",)
    ENTRIES_FIELD_NUMBER: _ClassVar[int]
    entries: bytes
    def __init__(self, entries: _Optional[bytes] = ...) -> None: ...

class Read(_message.Message):
    __slots__ = ("offset", "length")
    OFFSET_FIELD_NUMBER: _ClassVar[int]
    LENGTH_FIELD_NUMBER: _ClassVar[int]
    offset: int
    length: int
    def __init__(self, offset: _Optional[int] = ..., length: _Optional[int] = ...) -> None: ...

class AskLength(_message.Message):
    __slots__ = ("wait_s", "known_bytes")
    WAIT_S_FIELD_NUMBER: _ClassVar[int]
    KNOWN_BYTES_FIELD_NUMBER: _ClassVar[int]
    wait_s: float
    known_bytes: int
    def __init__(self, wait_s: _Optional[float] = ..., known_bytes: _Optional[int] = ...) -> None: ...

class Length(_message.Message):
    __slots__ = ("readable_bytes",)
    READABLE_BYTES_FIELD_NUMBER: _ClassVar[int]
    readable_bytes: int
    def __init__(self, readable_bytes: _Optional[int] = ...) -> None: ...

class FindBatch(_message.Message):
    __slots__ = ("writer", "sequence", "sealed_bytes")
    WRITER_FIELD_NUMBER: _ClassVar[int]
    SEQUENCE_FIELD_NUMBER: _ClassVar[int]
    SEALED_BYTES_FIELD_NUMBER: _ClassVar[int]
    writer: int
    sequence: int
    sealed_bytes: int
    def __init__(self, writer: _Optional[int] = ..., sequence: _Optional[int] = ..., sealed_bytes: _Optional[int] = ...) -> None: ...

class BatchPlace(_message.Message):
    __slots__ = ("offset",)
    OFFSET_FIELD_NUMBER: _ClassVar[int]
    offset: int
    def __init__(self, offset: _Optional[int] = ...) -> None: ...

class Verify(_message.Message):
    __slots__ = ("offset", "length")
    OFFSET_FIELD_NUMBER: _ClassVar[int]
    LENGTH_FIELD_NUMBER: _ClassVar[int]
    offset: int
    length: int
    def __init__(self, offset: _Optional[int] = ..., length: _Optional[int] = ...) -> None: ...

class Verdict(_message.Message):
    __slots__ = ("damage",)
    DAMAGE_FIELD_NUMBER: _ClassVar[int]
    damage: str
    def __init__(self, damage: _Optional[str] = ...) -> None: ...

class Freeze(_message.Message):
    __slots__ = ()
    def __init__(self) -> None: ...

class Vote(_message.Message):
    __slots__ = ("length", "torn", "log_is_whole")
    LENGTH_FIELD_NUMBER: _ClassVar[int]
    TORN_FIELD_NUMBER: _ClassVar[int]
    LOG_IS_WHOLE_FIELD_NUMBER: _ClassVar[int]
    length: int
    torn: bool
    log_is_whole: bool
    def __init__(self, length: _Optional[int] = ..., torn: _Optional[bool] = ..., log_is_whole: _Optional[bool] = ...) -> None: ...

class StoreMetadata(_message.Message):
    __slots__ = ()
    def __init__(self) -> None: ...
