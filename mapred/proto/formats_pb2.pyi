from google.protobuf.internal import containers as _containers
from google.protobuf.internal import enum_type_wrapper as _enum_type_wrapper
from google.protobuf import descriptor as _descriptor
from google.protobuf import message as _message
from collections.abc import Iterable as _Iterable, Mapping as _Mapping
from typing import ClassVar as _ClassVar, Optional as _Optional, Union as _Union

DESCRIPTOR: _descriptor.FileDescriptor

class Format(int, metaclass=_enum_type_wrapper.EnumTypeWrapper):
    __slots__ = ()
    TEXT: _ClassVar[Format]
    CSV: _ClassVar[Format]
    JSONL: _ClassVar[Format]
    PARQUET: _ClassVar[Format]
    FIXED: _ClassVar[Format]

class LineMode(int, metaclass=_enum_type_wrapper.EnumTypeWrapper):
    __slots__ = ()
    DECODED: _ClassVar[LineMode]
    UNDECODED: _ClassVar[LineMode]
    RAW: _ClassVar[LineMode]
    BLOCKS: _ClassVar[LineMode]

class ColumnType(int, metaclass=_enum_type_wrapper.EnumTypeWrapper):
    __slots__ = ()
    STRING: _ClassVar[ColumnType]
    INT: _ClassVar[ColumnType]
    FLOAT: _ClassVar[ColumnType]
    BOOL: _ClassVar[ColumnType]
TEXT: Format
CSV: Format
JSONL: Format
PARQUET: Format
FIXED: Format
DECODED: LineMode
UNDECODED: LineMode
RAW: LineMode
BLOCKS: LineMode
STRING: ColumnType
INT: ColumnType
FLOAT: ColumnType
BOOL: ColumnType

class Column(_message.Message):
    __slots__ = ("name", "type")
    NAME_FIELD_NUMBER: _ClassVar[int]
    TYPE_FIELD_NUMBER: _ClassVar[int]
    name: str
    type: ColumnType
    def __init__(self, name: _Optional[str] = ..., type: _Optional[_Union[ColumnType, str]] = ...) -> None: ...

class CsvDialect(_message.Message):
    __slots__ = ("delimiter", "quote", "header", "skip_rows", "decimal", "max_quoted_bytes", "names", "types", "columns", "delimiter_inferred", "skip_pattern", "missing", "header_inferred")
    class TypesEntry(_message.Message):
        __slots__ = ("key", "value")
        KEY_FIELD_NUMBER: _ClassVar[int]
        VALUE_FIELD_NUMBER: _ClassVar[int]
        key: str
        value: ColumnType
        def __init__(self, key: _Optional[str] = ..., value: _Optional[_Union[ColumnType, str]] = ...) -> None: ...
    DELIMITER_FIELD_NUMBER: _ClassVar[int]
    QUOTE_FIELD_NUMBER: _ClassVar[int]
    HEADER_FIELD_NUMBER: _ClassVar[int]
    SKIP_ROWS_FIELD_NUMBER: _ClassVar[int]
    DECIMAL_FIELD_NUMBER: _ClassVar[int]
    MAX_QUOTED_BYTES_FIELD_NUMBER: _ClassVar[int]
    NAMES_FIELD_NUMBER: _ClassVar[int]
    TYPES_FIELD_NUMBER: _ClassVar[int]
    COLUMNS_FIELD_NUMBER: _ClassVar[int]
    DELIMITER_INFERRED_FIELD_NUMBER: _ClassVar[int]
    SKIP_PATTERN_FIELD_NUMBER: _ClassVar[int]
    MISSING_FIELD_NUMBER: _ClassVar[int]
    HEADER_INFERRED_FIELD_NUMBER: _ClassVar[int]
    delimiter: str
    quote: str
    header: bool
    skip_rows: int
    decimal: str
    max_quoted_bytes: int
    names: _containers.RepeatedScalarFieldContainer[str]
    types: _containers.ScalarMap[str, ColumnType]
    columns: _containers.RepeatedCompositeFieldContainer[Column]
    delimiter_inferred: bool
    skip_pattern: str
    missing: _containers.RepeatedScalarFieldContainer[str]
    header_inferred: bool
    def __init__(self, delimiter: _Optional[str] = ..., quote: _Optional[str] = ..., header: _Optional[bool] = ..., skip_rows: _Optional[int] = ..., decimal: _Optional[str] = ..., max_quoted_bytes: _Optional[int] = ..., names: _Optional[_Iterable[str]] = ..., types: _Optional[_Mapping[str, ColumnType]] = ..., columns: _Optional[_Iterable[_Union[Column, _Mapping]]] = ..., delimiter_inferred: _Optional[bool] = ..., skip_pattern: _Optional[str] = ..., missing: _Optional[_Iterable[str]] = ..., header_inferred: _Optional[bool] = ...) -> None: ...

class InputSpec(_message.Message):
    __slots__ = ("format", "line_mode", "encoding", "skip_header", "max_record_bytes", "record_bytes", "columns", "csv", "json_schema", "json_schema_problem")
    FORMAT_FIELD_NUMBER: _ClassVar[int]
    LINE_MODE_FIELD_NUMBER: _ClassVar[int]
    ENCODING_FIELD_NUMBER: _ClassVar[int]
    SKIP_HEADER_FIELD_NUMBER: _ClassVar[int]
    MAX_RECORD_BYTES_FIELD_NUMBER: _ClassVar[int]
    RECORD_BYTES_FIELD_NUMBER: _ClassVar[int]
    COLUMNS_FIELD_NUMBER: _ClassVar[int]
    CSV_FIELD_NUMBER: _ClassVar[int]
    JSON_SCHEMA_FIELD_NUMBER: _ClassVar[int]
    JSON_SCHEMA_PROBLEM_FIELD_NUMBER: _ClassVar[int]
    format: Format
    line_mode: LineMode
    encoding: str
    skip_header: bool
    max_record_bytes: int
    record_bytes: int
    columns: _containers.RepeatedScalarFieldContainer[str]
    csv: CsvDialect
    json_schema: bytes
    json_schema_problem: str
    def __init__(self, format: _Optional[_Union[Format, str]] = ..., line_mode: _Optional[_Union[LineMode, str]] = ..., encoding: _Optional[str] = ..., skip_header: _Optional[bool] = ..., max_record_bytes: _Optional[int] = ..., record_bytes: _Optional[int] = ..., columns: _Optional[_Iterable[str]] = ..., csv: _Optional[_Union[CsvDialect, _Mapping]] = ..., json_schema: _Optional[bytes] = ..., json_schema_problem: _Optional[str] = ...) -> None: ...

class OutputSpec(_message.Message):
    __slots__ = ("format", "compression", "delimiter", "omit_header", "columns", "types", "record_bytes")
    class TypesEntry(_message.Message):
        __slots__ = ("key", "value")
        KEY_FIELD_NUMBER: _ClassVar[int]
        VALUE_FIELD_NUMBER: _ClassVar[int]
        key: str
        value: ColumnType
        def __init__(self, key: _Optional[str] = ..., value: _Optional[_Union[ColumnType, str]] = ...) -> None: ...
    FORMAT_FIELD_NUMBER: _ClassVar[int]
    COMPRESSION_FIELD_NUMBER: _ClassVar[int]
    DELIMITER_FIELD_NUMBER: _ClassVar[int]
    OMIT_HEADER_FIELD_NUMBER: _ClassVar[int]
    COLUMNS_FIELD_NUMBER: _ClassVar[int]
    TYPES_FIELD_NUMBER: _ClassVar[int]
    RECORD_BYTES_FIELD_NUMBER: _ClassVar[int]
    format: Format
    compression: str
    delimiter: str
    omit_header: bool
    columns: _containers.RepeatedScalarFieldContainer[str]
    types: _containers.ScalarMap[str, ColumnType]
    record_bytes: int
    def __init__(self, format: _Optional[_Union[Format, str]] = ..., compression: _Optional[str] = ..., delimiter: _Optional[str] = ..., omit_header: _Optional[bool] = ..., columns: _Optional[_Iterable[str]] = ..., types: _Optional[_Mapping[str, ColumnType]] = ..., record_bytes: _Optional[int] = ...) -> None: ...
