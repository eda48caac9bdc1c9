"""The `rackwise.input.*` and `rackwise.output.*` settings, turned into specs."""

import codecs
from collections.abc import Callable, Mapping
from typing import Any

from dfs.errors import InvalidRequest
from dfs.units import GIB, MIB, parse_size
from mapred.formats.compression import SUFFIXES
from mapred.formats.errors import input_option
from mapred.proto import formats_pb2 as pb

DEFAULT_MAX_RECORD_BYTES = 256 * MIB
# A batch's offsets are 32 bits wide.
_LARGEST_SIZE_BYTES = GIB

_FORMATS = {
    "text": pb.TEXT,
    "csv": pb.CSV,
    "tsv": pb.CSV,
    "jsonl": pb.JSONL,
    "parquet": pb.PARQUET,
    "fixed": pb.FIXED,
}
_LINE_MODES = {"bytes": pb.UNDECODED, "raw": pb.RAW, "blocks": pb.BLOCKS}
INPUT_FORMATS = (*_FORMATS, *_LINE_MODES)
OUTPUT_FORMATS = tuple(_FORMATS)

_Parser = Callable[[str], Any]


def input_spec(
    name: str = "text", settings: Mapping[str, str] | None = None, *, skip_header: bool = False
) -> pb.InputSpec:
    """The spec for one of INPUT_FORMATS. Of the job's settings, it takes the `rackwise.input.*` ones."""
    _check_format("input", name, INPUT_FORMATS)
    given = _parse("rackwise.input.", settings or {}, _INPUT_OPTIONS | _CSV_OPTIONS)
    dialect = {option: given.pop(option) for option in _CSV_OPTIONS if option in given}
    spec = pb.InputSpec(
        format=_FORMATS.get(name, pb.TEXT),
        line_mode=_LINE_MODES.get(name, pb.DECODED),
        skip_header=skip_header,
        **_as_fields(given),
    )
    if spec.format == pb.CSV:
        implied: dict[str, Any] = {"delimiter": "\t"} if name == "tsv" else {}
        implied |= {"header": True} if skip_header else {}
        spec.csv.CopyFrom(pb.CsvDialect(**_as_fields(implied | dialect)))
    elif dialect:
        raise InvalidRequest(f"rackwise.input.{min(dialect)} is for CSV; add --input-format csv")
    _check_input(spec, name)
    return spec


def output_spec(name: str = "text", settings: Mapping[str, str] | None = None) -> pb.OutputSpec:
    """The spec for one of OUTPUT_FORMATS. Of the job's settings, it takes the `rackwise.output.*` ones."""
    _check_format("output", name, OUTPUT_FORMATS)
    given = _parse("rackwise.output.", settings or {}, _OUTPUT_OPTIONS)
    if name == "tsv":
        given.setdefault("delimiter", "\t")
    spec = pb.OutputSpec(
        format=_FORMATS[name], omit_header=not given.pop("header", True), **_as_fields(given)
    )
    if spec.format == pb.PARQUET and spec.compression in ("bzip2", "xz"):
        raise InvalidRequest(f"Parquet cannot be compressed with {spec.compression}; use zstd or gzip")
    return spec


def max_record_bytes(spec: pb.InputSpec) -> int:
    return spec.max_record_bytes or DEFAULT_MAX_RECORD_BYTES


def _check_format(side: str, name: str, known: tuple[str, ...]) -> None:
    if name not in known:
        raise InvalidRequest(f"{name!r} is not an {side} format; choose from {', '.join(known)}")


def _check_input(spec: pb.InputSpec, name: str) -> None:
    if spec.format == pb.FIXED and not spec.record_bytes:
        raise InvalidRequest(f"Fixed-length input needs its length: {input_option('record_size', 100)}")
    if spec.record_bytes > max_record_bytes(spec):
        raise InvalidRequest("rackwise.input.record_size is over rackwise.input.max_record_size")
    if spec.skip_header and spec.format in (pb.PARQUET, pb.FIXED):
        raise InvalidRequest(f"--skip-header drops a line, and {name} input has no lines")
    if spec.line_mode == pb.BLOCKS and spec.encoding:
        raise InvalidRequest("blocks are raw bytes, and have no rackwise.input.encoding")
    if spec.columns and spec.format in (pb.TEXT, pb.FIXED):
        raise InvalidRequest(f"rackwise.input.columns is for csv, tsv, jsonl and parquet, not {name}")


def _parse(prefix: str, settings: Mapping[str, str], parsers: Mapping[str, _Parser]) -> dict[str, Any]:
    given = {}
    for key, text in settings.items():
        if not key.startswith(prefix):
            continue
        option = key.removeprefix(prefix)
        if option not in parsers:
            raise InvalidRequest(f"There is no setting {key}; {prefix}* has {', '.join(sorted(parsers))}")
        try:
            given[option] = parsers[option](str(text))
        except (ValueError, LookupError) as error:
            raise InvalidRequest(f"{key}={text}: {error}") from None
    return given


def _as_fields(given: Mapping[str, Any]) -> dict[str, Any]:
    return {option.replace("_size", "_bytes"): value for option, value in given.items()}


def _one_of(choices: Mapping[str, Any]) -> _Parser:
    def parse(text: str) -> Any:
        if text.lower() not in choices:
            raise ValueError(f"expected one of {', '.join(map(repr, choices))}")
        return choices[text.lower()]

    return parse


def _size(text: str) -> int:
    size = parse_size(text)
    if not 0 < size <= _LARGEST_SIZE_BYTES:
        raise ValueError("expected a size from 1 byte to 1GiB")
    return size


def _row_count(text: str) -> int:
    if not (text.isdecimal() and int(text) <= 10_000):
        raise ValueError("expected a number from 0 to 10000")
    return int(text)


def _encoding(text: str) -> str:
    "a".encode(text)  # Refuses codecs that are not text encodings, such as base64.
    name = codecs.lookup(text).name
    return "" if name in ("utf-8", "utf-8-sig") else name


def _delimiter(text: str) -> str:
    character = {"tab": "\t", "\\t": "\t", "space": " "}.get(text, text)
    if len(character) != 1 or not character.isascii() or character.isalnum() or character in '\0\r\n"':
        raise ValueError("expected one ASCII punctuation or control character, 'tab' or 'space'")
    return character


def _names(text: str) -> list[str]:
    names = [name.strip() for name in text.split(",")]
    if not all(names) or len(set(names)) < len(names):
        raise ValueError("expected different names with commas between them")
    return names


def _types(text: str) -> dict[str, Any]:
    kind = _one_of({"string": pb.STRING, "int": pb.INT, "float": pb.FLOAT, "bool": pb.BOOL})
    entries = (entry.rpartition(":") for entry in _names(text))
    return {name.strip() or "*": kind(type_name.strip()) for name, _, type_name in entries}


_flag = _one_of({"true": True, "false": False})

_INPUT_OPTIONS: dict[str, _Parser] = {
    "encoding": _encoding,
    "max_record_size": _size,
    "record_size": _size,
    "columns": _names,
}
_CSV_OPTIONS: dict[str, _Parser] = {
    "delimiter": _delimiter,
    "quote": _one_of({'"': '"', "'": "'", "none": ""}),
    "header": _flag,
    "skip_rows": _row_count,
    "decimal": _one_of({".": ".", ",": ","}),
    "max_quoted_size": _size,
    "skip_pattern": str,
    "missing": _names,
    "names": _names,
    "types": _types,
}
_OUTPUT_OPTIONS: dict[str, _Parser] = {
    "compression": _one_of({name: name for name in SUFFIXES} | {"none": ""}),
    "delimiter": _delimiter,
    "header": _flag,
    "columns": _names,
    "types": _types,
    "record_size": _size,
}
