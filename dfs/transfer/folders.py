"""The three kinds of folder that `sync` compares: ours, a local one, and one in another fsspec filesystem."""

import contextlib
import errno
import io
import re
import shutil
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path
from typing import Any

lazy import fsspec

from dfs import paths, presence
from dfs.client import Client
from dfs.errors import RackwiseError, path_error
from dfs.progress import Meter
from dfs.proto import master_pb2 as pb
from dfs.transfer.get import relative_path
from dfs.transfer.local_tree import scan
from dfs.transfer.put import commit_all, make_folders
from dfs.transfer.streams import as_file
from dfs.transfer.urls import filesystem_path, is_filesystem_url, local_path, url_scheme
from dfs.units import MIB

_NOT_A_FOLDER = "Is not a folder; `dfs put` and `dfs get` copy single files"


@dataclass(frozen=True, slots=True)
class Entry:
    is_folder: bool
    length: int
    modified_ms: int | None
    mode: int | None = None


Entries = dict[str, Entry]
"""By relative path, each folder before what it holds."""


class OurFolder:
    keeps_times = True

    def __init__(self, client: Client, root: str) -> None:
        self._client = client
        self.root = root

    def path(self, relative: str) -> str:
        return paths.join(self.root, relative)

    def entries(self) -> Entries | None:
        (top,) = self._client.namespace.stat_many([self.root])
        if top is None:
            return None
        if not top.is_folder:
            raise path_error(errno.ENOTDIR, self.root, _NOT_A_FOLDER)
        return {
            relative_path(each.path, self.root): Entry(
                each.is_folder, each.length, each.modified_ms, each.mode
            )
            for each in self._client.namespace.walk(self.root)
        }

    def open(self, relative: str) -> io.BufferedReader:
        return as_file(self._client.open(self.path(relative)).blocks())

    def make_folders(self, many: Sequence[str]) -> None:
        make_folders(self._client.namespace, [self.root, *map(self.path, many)])

    def remove(self, many: Sequence[str]) -> None:
        removals = (pb.Remove(path=self.path(name), recursive=True, missing_ok=True) for name in many)
        commit_all(self._client.namespace, (pb.Mutation(remove=removal) for removal in removals))


class LocalFolder:
    """As a target it counts a link as a file, so that nothing is written or removed through one."""

    keeps_times = True

    def __init__(self, root: Path, follow_links: bool) -> None:
        self.root = root
        self._follow_links = follow_links

    def entries(self) -> Entries | None:
        if not presence.exists(self.root):
            return None
        if not presence.is_folder(self.root):
            raise path_error(errno.ENOTDIR, str(self.root), _NOT_A_FOLDER)
        return {
            each.relative: Entry(
                each.is_folder,
                each.status.st_size,
                each.status.st_mtime_ns // 1_000_000,
                each.status.st_mode & 0o777,
            )
            for each in scan(self.root, follow_links=self._follow_links)
        }

    def open(self, relative: str) -> io.BufferedReader:
        return (self.root / relative).open("rb")

    def make_folders(self, many: Sequence[str]) -> None:
        for name in ["", *many]:
            (self.root / name).mkdir(parents=True, exist_ok=True)

    def remove(self, many: Sequence[str]) -> None:
        for path in (self.root / name for name in many):
            if presence.is_folder(path) and not path.is_symlink():
                shutil.rmtree(path)
            else:
                path.unlink(missing_ok=True)


class ForeignFolder:
    keeps_times = False

    def __init__(self, url: str) -> None:
        self._scheme = url_scheme(url)
        with self._reporting():
            self._filesystem, root = fsspec.url_to_fs(url)
        self.root: str = root.rstrip("/")

    def entries(self) -> Entries | None:
        with self._reporting():
            try:
                top = self._filesystem.info(self.root or "/")
            except FileNotFoundError:
                return None
            if top["type"] != "directory":
                raise path_error(errno.ENOTDIR, self.root, _NOT_A_FOLDER)
            return dict(self._under(self.root))

    @contextlib.contextmanager
    def open(self, relative: str) -> Iterator[io.BufferedReader]:
        with self._reporting(), self._filesystem.open(f"{self.root}/{relative}", "rb") as file:
            yield as_file(iter(lambda: file.read(4 * MIB), b""))

    def write(self, relative: str, blocks: Iterable[memoryview], meter: Meter) -> None:
        with self._reporting(), self._filesystem.open(f"{self.root}/{relative}", "wb") as file:
            for block in blocks:
                file.write(block)
                meter.advance(len(block))

    def make_folders(self, many: Sequence[str]) -> None:
        with self._reporting():
            for name in ["", *many]:
                self._filesystem.makedirs(f"{self.root}/{name}", exist_ok=True)

    def remove(self, many: Sequence[str]) -> None:
        # Not `rm`, which would take a name for a pattern.
        with self._reporting():
            for path in (f"{self.root}/{name}" for name in many):
                is_folder = self._filesystem.isdir(path)
                inside = (
                    [(f"{self.root}/{name}", each.is_folder) for name, each in self._under(path)]
                    if is_folder
                    else []
                )
                for each, each_is_folder in reversed([(path, is_folder), *inside]):
                    self._remove_one(each, each_is_folder)

    def _remove_one(self, path: str, is_folder: bool) -> None:
        if is_folder:
            # In an object store, a folder goes with its last file.
            with contextlib.suppress(FileNotFoundError):
                self._filesystem.rmdir(path)
        if not is_folder or self._filesystem.exists(path):
            self._filesystem.rm_file(path)

    def _under(self, folder: str) -> Iterator[tuple[str, Entry]]:
        # Not `find`, which passes over a folder that it cannot list: `--delete` would take that for empty.
        for details in self._filesystem.ls(folder or "/", detail=True):
            name = details["name"].rstrip("/")
            if name == folder:
                continue
            relative = relative_path("/" + name.lstrip("/"), "/" + self.root.lstrip("/"))
            is_folder = details["type"] == "directory"
            yield relative, Entry(is_folder, details.get("size") or 0, _modified_ms(details))
            if is_folder:
                yield from self._under(name)

    @contextlib.contextmanager
    def _reporting(self) -> Iterator[None]:
        try:
            yield
        except RackwiseError:
            raise
        except Exception as error:
            # Other libraries quote the address that failed, and its query may hold a token.
            reason = re.sub(r"\?\S+", "", str(error))
            raise RackwiseError(f"{self._scheme}://: {reason} ({type(error).__name__})") from None


Folder = OurFolder | LocalFolder | ForeignFolder


def folder_at(client: Client, address: str, *, is_source: bool) -> Folder:
    if is_filesystem_url(address):
        return OurFolder(client, filesystem_path(address))
    if url_scheme(address) in (None, "file"):
        return LocalFolder(Path(local_path(address)), follow_links=is_source)
    return ForeignFolder(address)


def _modified_ms(details: Mapping[str, Any]) -> int | None:
    if "modificationTime" in details:
        return int(details["modificationTime"])
    time = next((details[key] for key in ("mtime", "LastModified", "last_modified") if key in details), None)
    seconds = time.timestamp() if isinstance(time, datetime) else time
    return int(seconds * 1000) if isinstance(seconds, int | float) else None
