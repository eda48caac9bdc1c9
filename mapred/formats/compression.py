"""gzip, bzip2, zstd and xz streams. Every member of a file is read, and one that is cut short fails."""

import bz2
import gzip
import lzma
from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

lazy import pyarrow as pa

from mapred.formats.source import Source, SourceFile

SUFFIXES = {"gzip": ".gz", "bzip2": ".bz2", "zstd": ".zst", "xz": ".xz"}
_BY_EXTENSION = {suffix[1:]: name for name, suffix in SUFFIXES.items()} | {"gzip": "gzip", "zstd": "zstd"}
_DECOMPRESSORS: dict[str, Callable[[], Any]] = {"bzip2": bz2.BZ2Decompressor, "xz": lzma.LZMADecompressor}
_READ_BYTES = 1 << 20
_GZIP_LEVEL = 6


def compression_of(path: str) -> str | None:
    _, dot, extension = path.rpartition(".")
    return _BY_EXTENSION.get(extension.lower()) if dot else None


def decompress(source: Source, step_bytes: int = _READ_BYTES) -> Iterator[bytes]:
    """The contents of a file with a compression's extension, at most `step_bytes` at a time."""
    name = compression_of(source.path)
    assert name is not None
    file = SourceFile(source)
    try:
        if not source.size:
            raise EOFError("it is empty")
        if name in _DECOMPRESSORS:
            yield from _members(file, _DECOMPRESSORS[name], step_bytes)
        else:
            yield from _arrow_members(file, name, step_bytes)
    except (OSError, EOFError, lzma.LZMAError) as error:
        raise file.blame(error, f"is truncated, damaged or not {name} at all") from None


def _arrow_members(file: SourceFile, name: str, step_bytes: int) -> Iterator[bytes]:
    buffered = pa.BufferedInputStream(pa.PythonFile(file, mode="r"), _READ_BYTES)
    with pa.CompressedInputStream(buffered, name) as stream:
        yield from iter(partial(stream.read, step_bytes), b"")


def _members(file: SourceFile, new_member: Callable[[], Any], step_bytes: int) -> Iterator[bytes]:
    # bz2.open and lzma.open take a damaged later member for trailing junk, and stop without a word.
    member = new_member()
    while data := file.read(_READ_BYTES):
        while data or not (member.eof or member.needs_input):
            if member.eof:
                data = data.lstrip(b"\0")  # xz allows padding after a member.
                if not data:
                    break
                member = new_member()
            yield member.decompress(data, step_bytes)
            data = member.unused_data
    if not member.eof:
        raise EOFError("it ends in the middle of a stream")


def compressor(name: str) -> Callable[[Any], Any]:
    """A function that wraps a binary file in one that compresses."""
    if name == "gzip":
        # With no time in the header, every attempt at a task writes the same bytes.
        return lambda file: gzip.GzipFile("", "wb", _GZIP_LEVEL, file, mtime=0)
    if name == "bzip2":
        return partial(bz2.BZ2File, mode="wb")
    if name == "xz":
        return partial(lzma.LZMAFile, mode="wb")
    return partial(pa.CompressedOutputStream, compression=name)
