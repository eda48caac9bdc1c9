"""Every change that a chunkserver makes to a replica's files goes through `Disk`.

Killing a process keeps the page cache, so it cannot show a missing fsync. Tests put a disk here that forgets
what was not synced, fills up and fails.
"""

import contextlib
import ctypes
import errno
import fcntl
import os
import shutil
from collections.abc import Iterator
from pathlib import Path

from dfs.chunks.stored import REPLICAS_FOLDER
from dfs.documents import sync_folder

_SYNC_FILE_RANGE_WRITE = 2
_sync_file_range = ctypes.CDLL(None).sync_file_range
_sync_file_range.argtypes = (ctypes.c_int, ctypes.c_int64, ctypes.c_int64, ctypes.c_uint)


class Disk:
    """Names are those of files in the disk's folder of replicas."""

    def __init__(self, root: Path) -> None:
        self.root = root
        self.folder = root / REPLICAS_FOLDER

    @contextlib.contextmanager
    def opened(self, name: str, create: bool = False) -> Iterator[int]:
        flags = os.O_WRONLY | (os.O_CREAT | os.O_TRUNC if create else 0)
        descriptor = os.open(f"{self.folder}/{name}", flags, 0o600)
        try:
            yield descriptor
        finally:
            os.close(descriptor)

    def write(self, descriptor: int, offset: int, data: bytes | memoryview) -> None:
        view = memoryview(data)
        while view:
            written = os.pwrite(descriptor, view, offset)
            view, offset = view[written:], offset + written

    def bypass_cache(self, descriptor: int, wanted: bool) -> bool:
        """Whether writes now go past the page cache, and so must be aligned. They still need `sync`."""
        try:
            fcntl.fcntl(descriptor, fcntl.F_SETFL, os.O_DIRECT if wanted else 0)
        except OSError as error:
            if error.errno != errno.EINVAL:  # which says that this filesystem has no direct I/O
                raise
            return False
        return wanted

    def start_sync(self, descriptor: int, offset: int, length: int) -> None:
        """Start writing a range out, so that `sync` has less to wait for. `sync` reports any error."""
        _sync_file_range(descriptor, offset, length, _SYNC_FILE_RANGE_WRITE)

    def sync(self, descriptor: int) -> None:
        os.fdatasync(descriptor)

    def truncate(self, descriptor: int, length: int) -> None:
        os.ftruncate(descriptor, length)

    def rename(self, name: str, new_name: str) -> None:
        os.replace(f"{self.folder}/{name}", f"{self.folder}/{new_name}")

    def remove(self, name: str) -> None:
        with contextlib.suppress(FileNotFoundError):
            os.unlink(f"{self.folder}/{name}")

    def sync_names(self) -> None:
        sync_folder(self.folder)

    def names(self) -> list[str]:
        return os.listdir(self.folder)

    def space(self) -> tuple[int, int]:
        """The size of the filesystem that holds this disk, and what is free in it, in bytes."""
        usage = shutil.disk_usage(self.folder)
        return usage.total, usage.free
