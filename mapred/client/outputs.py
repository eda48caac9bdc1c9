"""Output that is wanted on this machine. The job publishes it in a hold, from which it is fetched."""

import codecs
import errno
import io
import os
import shutil
import sys
import warnings
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import BinaryIO

from dfs import paths, presence
from dfs.client import Client, Reader
from dfs.errors import InvalidRequest, path_error
from dfs.progress import Progress
from dfs.transfer.get import get
from mapred.client.inputs import Inputs, local_path
from mapred.layout import SUCCESS_MARKER, require_replaceable
from mapred.proto.formats_pb2 import CSV, PARQUET, OutputSpec


class LocalFolder:
    def __init__(self, typed: str, overwrite: bool, inputs: Inputs) -> None:
        self.shown = typed
        self._path = Path(local_path(typed)).resolve()
        self._overwrite = overwrite
        if overwrite:
            inputs.refuse_local_under(self._path)
        self._check()
        require_writable(self._path)

    def fetch(self, filesystem: Client, published: str, progress: Progress | None) -> None:
        """The folder appears whole. The one that it replaces stays until then."""
        fresh, old = (
            self._path.with_name(f".rackwise-{os.urandom(8).hex()}.{end}") for end in ("new", "old")
        )
        try:
            get(
                filesystem,
                published,
                fresh,
                meter=progress.meter("fetching", in_bytes=True) if progress else None,
            )
            if self._check():
                self._path.rename(old)
            fresh.rename(self._path)
        finally:
            if presence.exists(old) and not presence.exists(self._path):
                old.rename(self._path)
            for leftover in (fresh, old):
                shutil.rmtree(leftover, ignore_errors=True)

    def _check(self) -> bool:
        """Whether there is something to replace."""
        path = self._path
        if not presence.exists(path):
            return False
        is_job_output = presence.is_folder(path) and (
            presence.exists(path / SUCCESS_MARKER) or not any(path.iterdir())
        )
        require_replaceable(self.shown, self._overwrite, is_job_output)
        return True


class Stream:
    """The parts, one after another."""

    shown = "stdout"

    def __init__(self, stream: BinaryIO | None, spec: OutputSpec) -> None:
        if spec.format == PARQUET or (spec.format == CSV and spec.compression):
            raise InvalidRequest("the parts of such output cannot be joined on stdout; name a folder with -o")
        self._stream = stream
        self._has_headers = spec.format == CSV and not spec.omit_header

    def fetch(self, filesystem: Client, published: str, progress: Progress | None) -> None:
        write, flush = (self._stream.write, self._stream.flush) if self._stream else _stdout()
        files = [file for file in filesystem.namespace.walk_located(published) if not file.status.is_folder]
        parts = [file for file in files if paths.parent(file.status.path) == published and file.status.length]
        readers = list(map(filesystem.open, parts))
        header_bytes = _shared_header_bytes(readers) if self._has_headers and len(readers) > 1 else 0
        for index, reader in enumerate(readers):
            for block in reader.blocks(header_bytes if index else 0):
                write(block)
        flush()
        folders = {paths.parent(file.status.path) for file in files} - {published}
        if others := sorted(map(paths.name, folders)):
            warnings.warn(
                f"the job also wrote {', '.join(others)}; name a folder with -o to keep that", stacklevel=2
            )


def require_writable(path: Path) -> None:
    """So that a long job does not end with nowhere to put its result."""
    folder = next(parent for parent in path.absolute().parents if presence.exists(parent))
    if not presence.is_folder(folder):
        raise path_error(errno.ENOTDIR, str(folder))
    if not os.access(folder, os.W_OK | os.X_OK):
        raise path_error(errno.EACCES, str(folder))


def _stdout() -> tuple[Callable[[memoryview], object], Callable[[], None]]:
    sys.stdout.flush()
    if hasattr(sys.stdout, "buffer"):
        return sys.stdout.buffer.write, sys.stdout.buffer.flush
    # A notebook's stdout takes only text.
    decode = codecs.getincrementaldecoder("utf-8")("replace").decode
    return lambda block: sys.stdout.write(decode(block)), sys.stdout.flush


def _shared_header_bytes(parts: Sequence[Reader]) -> int:
    """The length of the header that each CSV part begins with."""
    header = b""
    for line in (line for block in parts[0].blocks() for line in io.BytesIO(block)):
        header += line
        # A name in quotes may hold a newline.
        if header.endswith(b"\n") and header.count(b'"') % 2 == 0:
            break
    if any(part.read(0, len(header)) != header for part in parts[1:]):
        raise InvalidRequest(
            "the parts of the output have different columns, so they cannot be joined on stdout; "
            "fix the columns with -D rackwise.output.columns=A,B, or name a folder with -o"
        )
    return len(header)
