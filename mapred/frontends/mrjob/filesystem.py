"""A runner's `fs`, for local paths and for `dfs:///` and `hdfs:///` ones."""

import hashlib
import posixpath
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from dfs.transfer.urls import is_filesystem_url
from dfs.units import MIB
from mapred.formats.compression import compression_of, decompress
from mapred.formats.source import read_range
from mapred.frontends.streaming.planning import open_location


@dataclass
class _File:
    """A `formats.Source`."""

    filesystem: Any
    path: str
    size: int

    def read(self, offset: int, length: int) -> bytes:
        return bytes(self.filesystem.cat_file(self.path, offset, offset + length))


class Filesystem:
    def can_handle_path(self, path: str) -> bool:
        return is_filesystem_url(path) or path.startswith("file://") or "://" not in path

    def ls(self, path_glob: str) -> Iterator[str]:
        """The files that match, and those in folders that match, at any depth."""
        scheme = path_glob.partition("://")[0] + "://" if "://" in path_glob else ""
        return (scheme + file.path for file in _files(path_glob))

    def cat(self, path_glob: str) -> Iterator[bytes]:
        """Those files in chunks, decompressed, with an empty chunk between two files."""
        for index, file in enumerate(_files(path_glob)):
            if index:
                yield b""
            chunks = decompress(file) if compression_of(file.path) else read_range(file, 0, file.size, MIB)
            yield from filter(None, chunks)

    def du(self, path_glob: str) -> int:
        return sum(file.size for file in _files(path_glob))

    def exists(self, path_glob: str) -> bool:
        return bool(_matches(path_glob)[1])

    def join(self, path: str, *paths: str) -> str:
        for part in paths:
            path = part if "://" in part else posixpath.join(path, part)
        return path

    def md5sum(self, path: str) -> str:
        filesystem, path = open_location(path)
        with filesystem.open(path) as file:
            return hashlib.file_digest(file, "md5").hexdigest()

    def mkdir(self, path: str) -> None:
        filesystem, path = open_location(path)
        filesystem.makedirs(path, exist_ok=True)

    def put(self, src: str, path: str) -> None:
        filesystem, path = open_location(path)
        filesystem.put_file(src, path)

    def rm(self, path_glob: str) -> None:
        filesystem, matches = _matches(path_glob)
        for match in matches:
            filesystem.rm(match, recursive=True)

    def touchz(self, path: str) -> None:
        filesystem, path = open_location(path)
        if filesystem.exists(path) and filesystem.size(path):
            raise FileExistsError(f"{path} is not empty")
        filesystem.touch(path)


def _matches(path_glob: str) -> tuple[Any, list[str]]:
    if not path_glob:
        raise ValueError("the path is empty")  # fsspec would take it for the working folder
    filesystem, pattern = open_location(path_glob)
    return filesystem, [pattern] if filesystem.exists(pattern) else sorted(filesystem.glob(pattern))


def _files(path_glob: str) -> Iterator[_File]:
    filesystem, matches = _matches(path_glob)
    for match in matches:
        for path, size in sorted(filesystem.du(match, total=False).items()):
            yield _File(filesystem, path, size)
