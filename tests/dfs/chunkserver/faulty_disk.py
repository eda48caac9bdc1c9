"""A disk that knows what has been synced, so that it can lose the rest, and that fails on demand."""

import contextlib
import errno
import os
import threading
from dataclasses import dataclass

from dfs.chunkserver.disk import Disk

# What of the unsynced changes survives a power cut.
CRASH_KINDS = ["nothing", "names", "logs", "half", "everything"]


@dataclass(eq=False)
class _File:
    name: str
    synced: bytes = b""


class FaultyDisk(Disk):
    """`fault(operation, name)` is called before each change, and may raise or block."""

    def __init__(self, root):
        super().__init__(root)
        self.folder.mkdir(parents=True, exist_ok=True)
        self.fault = lambda operation, name: None
        self.free_bytes = None
        self._files = {path.name: _File(path.name, path.read_bytes()) for path in self.folder.iterdir()}
        self._synced_names = dict(self._files)
        self._open = {}
        self._lock = threading.Lock()

    def fail_from(self, step, code=errno.EIO, operations=None, times=None):
        """Let `step` operations pass, then fail the next `times` (or all). Gives the list of those failed."""
        seen, failed = [], []

        def fault(operation, name):
            if operations is None or operation in operations:
                seen.append(operation)
                if len(seen) > step and (times is None or len(failed) < times):
                    failed.append((operation, name))
                    raise OSError(code, os.strerror(code))

        self.fault = fault
        return failed

    def after_power_cut(self, kind="nothing"):
        """The same disk, as a restarted machine finds it."""
        self.fail_from(0)
        with self._lock:
            names = self._synced_names if kind == "nothing" else self._files
            contents = {name: self._survivor(name, file, kind) for name, file in names.items()}
            for path in self.folder.iterdir():
                path.unlink()
            for name, content in contents.items():
                (self.folder / name).write_bytes(content)
        return FaultyDisk(self.root)

    def _survivor(self, name, file, kind):
        if kind in ("nothing", "names") or (kind == "logs" and ".log" not in name):
            return file.synced
        written = (self.folder / name).read_bytes()
        return written[: (len(file.synced) + len(written)) // 2] if kind == "half" else written

    @contextlib.contextmanager
    def opened(self, name, create=False):
        if create:
            self.fault("create", name)
        with super().opened(name, create) as descriptor:
            with self._lock:
                self._open[descriptor] = self._files.setdefault(name, _File(name))
            yield descriptor

    def write(self, descriptor, offset, data):
        try:
            self.fault("write", self._open[descriptor].name)
        except OSError as error:
            if error.errno == errno.ENOSPC:
                super().write(descriptor, offset, data[: len(data) // 2])
            raise
        super().write(descriptor, offset, data)

    def sync(self, descriptor):
        file = self._open[descriptor]
        self.fault("sync", file.name)
        with self._lock, open(f"/proc/self/fd/{descriptor}", "rb") as reopened:
            file.synced = reopened.read()

    def truncate(self, descriptor, length):
        self.fault("truncate", self._open[descriptor].name)
        super().truncate(descriptor, length)

    def rename(self, name, new_name):
        self.fault("rename", name)
        with self._lock:
            super().rename(name, new_name)
            self._files[new_name] = self._files.pop(name)
            self._files[new_name].name = new_name

    def remove(self, name):
        self.fault("remove", name)
        with self._lock:
            super().remove(name)
            self._files.pop(name, None)

    def sync_names(self):
        self.fault("sync_names", "")
        with self._lock:
            self._synced_names = dict(self._files)

    def space(self):
        capacity_bytes, free_bytes = super().space()
        return capacity_bytes, free_bytes if self.free_bytes is None else self.free_bytes
