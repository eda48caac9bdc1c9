"""The files that travel with a job, as one zip, and how a task process moves into them."""

import errno
import io
import os
import shutil
import subprocess
import sys
import tempfile
import zipfile
from collections.abc import Iterable, Sequence
from pathlib import Path, PurePosixPath
from typing import BinaryIO

from dfs import presence
from dfs.errors import InvalidRequest, path_error
from dfs.units import GIB, format_size
from mapred.proto.task_pb2 import JobPlan
from mapred.task.archives import is_archive, unpack, unzip
from mapred.task.failures import GaveUp
from mapred.task.imports import imports_of, local_modules

MAX_BUNDLE_BYTES = GIB

_ARCHIVES = ".rackwise-archives"
_ZIP_SUFFIXES = (".zip", ".whl", ".egg", ".jar")


class Bundle:
    """What will be in a task's working folder. `PATH#NAME` gives a file another name there."""

    def __init__(self) -> None:
        self.python_path: list[str] = []
        self._entries: dict[str, Path | bytes] = {}
        self._size_bytes = 0

    def add_bytes(self, name: str, data: bytes) -> None:
        self._add(name, data)

    def add_file(self, argument: str) -> str:
        """Adds a file or a folder, and returns its name in the working folder."""
        path, name = _split_name(argument)
        if presence.is_folder(path):
            for member in sorted(path.rglob("*")):
                if presence.is_file(member):
                    self._add(f"{name}/{member.relative_to(path)}", member)
        else:
            self._add(name, path)
        return name

    def add_archive(self, argument: str) -> str:
        """Adds a zip or tar file, to be unpacked into a folder of the name that is returned."""
        path, name = _split_name(argument)
        if not is_archive(path):
            raise InvalidRequest(f"{path} is not a zip or tar archive; ship it as it is with --files")
        self._add(f"{_ARCHIVES}/{name}", path)
        return name

    def add_python(self, argument: str) -> None:
        """Adds a module, a package's folder, or a zip, wheel or egg, for the job to import."""
        if _split_name(argument)[0].suffix in _ZIP_SUFFIXES:
            self.python_path.append(self.add_archive(argument))
        else:
            self.add_file(argument)

    def add_script(self, script: Path) -> str:
        """Adds a script with the modules that it imports from beside it, and returns its name."""
        self._add(script.name, script)
        self.add_modules(script.resolve().parent, imports_of(script))
        return script.name

    def add_modules(self, folder: Path, names: Iterable[str]) -> None:
        """Adds those of the named modules that are in the folder, and what they import from it."""
        for path in local_modules(folder, names):
            self._add(str(path.relative_to(folder)), path)

    def pack(self) -> bytes:
        packed = io.BytesIO()
        with zipfile.ZipFile(packed, "w", strict_timestamps=False) as archive:
            for name, content in self._entries.items():
                if isinstance(content, bytes):
                    archive.writestr(name, content)
                else:
                    archive.write(content, name)
        return packed.getvalue()

    def _add(self, name: str, content: Path | bytes) -> None:
        if name.startswith("/") or ".." in PurePosixPath(name).parts:
            raise InvalidRequest(f"{name!r} would be outside the task's working folder; choose a plain name")
        content = content.resolve() if isinstance(content, Path) else content
        if name in self._entries:
            if self._entries[name] != content:
                raise InvalidRequest(f"two shipped files are both named {name}; rename one with PATH#NAME")
            return
        self._entries[name] = content
        self._size_bytes += len(content) if isinstance(content, bytes) else content.stat().st_size
        if self._size_bytes > MAX_BUNDLE_BYTES:
            raise InvalidRequest(
                f"with {name}, the files shipped with the job pass {format_size(MAX_BUNDLE_BYTES)}; "
                "give large data as an input instead"
            )


def enter_bundle(bundle: Path | BinaryIO, plan: JobPlan) -> None:
    """Unpacks into the working folder, runs the setup commands, and makes the shipped modules importable."""
    os.environ.update(plan.environment)
    unzip(bundle, Path.cwd())
    for packed in sorted(Path(_ARCHIVES).iterdir()) if os.path.isdir(_ARCHIVES) else ():
        try:
            unpack(packed, Path(packed.name))
        except shutil.ReadError as error:
            raise GaveUp(str(error)) from None
    if plan.setup:
        _run_setup(plan.setup)
    named = filter(None, os.environ.get("PYTHONPATH", "").split(os.pathsep))
    folders = [os.path.abspath(folder) for folder in (".", *plan.python_path, *named)]
    sys.path[:0] = [folder for folder in folders if folder not in sys.path]


def _split_name(argument: str) -> tuple[Path, str]:
    location, _, name = (argument, "", "") if os.path.exists(argument) else argument.partition("#")
    path = Path(location.removeprefix("file://")).expanduser()
    if "://" in location and not location.startswith("file://"):
        raise InvalidRequest(
            f"only local files are shipped with a job; fetch {location} with `dfs get` first"
        )
    if not presence.exists(path):
        raise path_error(errno.ENOENT, location)
    return path, name or Path(os.path.abspath(path)).name


def _run_setup(commands: Sequence[str]) -> None:
    """Runs the commands in one shell, and adopts the environment that they leave."""
    with tempfile.NamedTemporaryFile() as left:
        script = "\n".join(["set -e", *commands, 'env -0 >"$0"'])
        shell = subprocess.run(
            ["sh", "-c", script, left.name], stdin=subprocess.DEVNULL, stderr=subprocess.PIPE, check=False
        )
        complaints = shell.stderr.decode(errors="replace")
        sys.stderr.write(complaints)
        if shell.returncode:
            raise GaveUp(f"--setup exited with status {shell.returncode}:\n{complaints[-2000:]}".rstrip())
        for variable in filter(None, left.read().split(b"\0")):
            name, _, value = variable.partition(b"=")
            os.environb[name] = value
