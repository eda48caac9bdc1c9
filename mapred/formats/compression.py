"""gzip, bzip2, zstd and xz streams. Every member of a file is read, and one that is cut short fails."""

import gzip
import lzma
import zlib
from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

from mapred.formats.source import Source, SourceFile

SUFFIXES = {"gzip": ".gz", "bzip2": ".bz2", "zstd": ".zst", "xz": ".xz"}
_BY_EXTENSION = {suffix[1:]: name for name, suffix in SUFFIXES.items()} | {"gzip": "gzip", "zstd": "zstd"}
_ARROW_NAMES = {"gzip": "gzip", "bzip2": "bz2", "zstd": "zstd"}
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
        yield from _xz_members(file, step_bytes) if name == "xz" else _arrow_members(file, name, step_bytes)
    except (OSError, EOFError, zlib.error, lzma.LZMAError) as error:
        raise file.blame(error, f"is truncated, damaged or not {name} at all") from None


def _arrow_members(file: SourceFile, name: str, step_bytes: int) -> Iterator[bytes]:
    import pyarrow as pa

    buffered = pa.BufferedInputStream(pa.PythonFile(file, mode="r"), _READ_BYTES)
    with pa.CompressedInputStream(buffered, _ARROW_NAMES[name]) as stream:
        yield from iter(partial(stream.read, step_bytes), b"")


def _xz_members(file: SourceFile, step_bytes: int) -> Iterator[bytes]:
    # lzma.open would take a damaged later member for trailing junk, and stop without a word.
    member = lzma.LZMADecompressor()
    while data := file.read(_READ_BYTES):
        while data or not (member.eof or member.needs_input):
            if member.eof:
                data = data.lstrip(b"\0")  # The format allows padding after a member.
                if not data:
                    break
                member = lzma.LZMADecompressor()
            yield member.decompress(data, step_bytes)
            data = member.unused_data
    if not member.eof:
        raise EOFError("it ends in the middle of a stream")


def compressor(name: str) -> Callable[[Any], Any]:
    """A function that wraps a binary file in one that compresses."""
    if name == "gzip":
        # With no time in the header, every attempt at a task writes the same bytes.
        return lambda file: gzip.GzipFile("", "wb", _GZIP_LEVEL, file, mtime=0)
    if name == "xz":
        return partial(lzma.LZMAFile, mode="wb")
    import pyarrow as pa

    return partial(pa.CompressedOutputStream, compression=_ARROW_NAMES[name])
