import contextlib
import errno
import glob
import os
from collections.abc import Iterable, Iterator, Mapping
from datetime import UTC, datetime
from pathlib import Path
from typing import Any, BinaryIO

from fsspec import AbstractFileSystem
from fsspec.callbacks import DEFAULT_CALLBACK, Callback
from fsspec.compression import compr
from fsspec.config import apply_config
from fsspec.core import get_compression
from fsspec.utils import isfilelike, stringify_path

from dfs import paths, presence
from dfs.client import Appender, Client
from dfs.client.namespace import Namespace
from dfs.errors import path_error
from dfs.filesystem import bulk
from dfs.filesystem.clients import client_for
from dfs.filesystem.files import AppendFile, CompressingFile, NewFile, ReadFile, details_of
from dfs.filesystem.patterns import Pattern
from dfs.filesystem.selection import Pair, Paths, Side, check_maxdepth, local_side, pair_up
from dfs.proto import master_pb2 as pb
from dfs.settings import Settings, default_home
from dfs.transfer.append import touch
from dfs.transfer.get import get, get_stream, is_device_or_pipe
from dfs.transfer.put import put, put_files
from dfs.transfer.urls import filesystem_path

Details = dict[str, Any]


class _CachedByHome(type(AbstractFileSystem)):  # type: ignore[misc]
    """fsspec caches and pickles a filesystem by its arguments, so the home must always be one of them."""

    def __call__(cls, home: str | Path | None = None, **options: Any) -> Any:
        home = home or apply_config(cls, {}).get("home") or default_home()
        return super().__call__(home=str(Path(home).expanduser().absolute()), **options)


class RackwiseFileSystem(AbstractFileSystem, metaclass=_CachedByHome):  # type: ignore[misc]
    """The filesystem of the cluster in `home`, by default $RACKWISE_HOME. No listing is ever cached."""

    protocol = "dfs"
    root_marker = "/"

    def __init__(self, home: str | Path | None = None, **options: Any) -> None:
        super().__init__(**options)
        self.home = Path(home or default_home())
        self._side = Side(self, self._are_folders)

    @property
    def client(self) -> Client:
        return client_for(self.home)

    @property
    def fsid(self) -> str:
        return f"dfs_{Settings.load(self.home).cluster_id}"

    # What only Rackwise has

    def appender(self, path: str, *, replication: int | None = None) -> Appender:
        """Appends records, each whole and exactly once, beside any number of other appenders."""
        return self.client.appender(self._strip_protocol(path), replication=replication or 0)

    def follow(self, path: str, offset: int = 0) -> Iterator[bytes]:
        """A file's bytes from `offset` on, and then whatever is appended, without end."""
        return self.client.follow(self._strip_protocol(path), offset)

    def snapshot(self, source: str, target: str) -> None:
        """Keep a file or tree as it is at one point in time, copying no data."""
        self._namespace.snapshot(self._strip_protocol(source), self._strip_protocol(target))

    def restore(self, path: str) -> None:
        """Bring back from the trash what was last removed or overwritten at `path`."""
        self._namespace.restore(self._strip_protocol(path))

    def set_replication(self, path: str, replication: int) -> None:
        attributes = pb.Attributes(replication=replication)
        self._namespace.set_attributes(self._strip_protocol(path), attributes, recursive=True)

    # Looking

    def info(self, path: str, **_: Any) -> Details:
        return details_of(self._namespace.stat(self._strip_protocol(path)))

    # The base class answers these three with False when the cluster cannot be reached.
    def exists(self, path: str, **_: Any) -> bool:
        return self._is_folder(path) is not None

    def isdir(self, path: str) -> bool:
        return self._is_folder(path) is True

    def isfile(self, path: str) -> bool:
        return self._is_folder(path) is False

    def ls(self, path: str, detail: bool = True, **_: Any) -> list[Details] | list[str]:
        listing = self._namespace.listdir(self._strip_protocol(path))
        return [details_of(status) for status in listing] if detail else [status.path for status in listing]

    def find(
        self, path: str, maxdepth: int | None = None, withdirs: bool = False, detail: bool = False, **_: Any
    ) -> dict[str, Details] | list[str]:
        check_maxdepth(maxdepth)
        (top,) = self._namespace.stat_many([self._strip_protocol(path)])
        found = [top, *self._under(top, maxdepth)] if top else []
        return _listing((status for status in found if withdirs or not status.is_folder), detail)

    def glob(
        self, path: str, maxdepth: int | None = None, withdirs: bool = True, detail: bool = False, **_: Any
    ) -> dict[str, Details] | list[str]:
        check_maxdepth(maxdepth)
        names = self._strip_protocol(path).split("/")
        plain = next((count for count, name in enumerate(names) if glob.has_magic(name)), len(names))
        pattern = Pattern(names[plain:], only_folders=stringify_path(path).endswith("/"))
        (top,) = self._namespace.stat_many(["/".join(names[:plain]) or "/"])
        if top is None or plain == len(names):
            return _listing(filter(None, [top]), detail)
        found = (
            status
            for status in [top, *self._under(top, pattern.depth(maxdepth))]
            if (withdirs or not status.is_folder)
            and pattern.matches(status.path.rstrip("/").split("/")[plain:], status.is_folder)
        )
        return _listing(found, detail)

    def du(
        self, path: str, total: bool = True, maxdepth: int | None = None, withdirs: bool = False, **_: Any
    ) -> int | dict[str, int]:
        if total and maxdepth is None:
            return self._namespace.summarize(self._strip_protocol(path)).length
        found: Any = self.find(path, maxdepth, withdirs, detail=True)
        sizes = {name: details["size"] for name, details in found.items()}
        return sum(sizes.values()) if total else sizes

    def sizes(self, many: list[str]) -> list[int]:
        statuses = self._namespace.stat_many(self._side.plain(many))
        return [
            status.length if status else self.size(path) for path, status in zip(many, statuses, strict=True)
        ]

    def modified(self, path: str) -> datetime:
        return datetime.fromtimestamp(self.info(path)["mtime"], UTC)

    def expand_path(
        self, path: Paths, recursive: bool = False, maxdepth: int | None = None, **_: Any
    ) -> list[str]:
        selected = self._side.select(path, recursive, maxdepth)
        expanded = [name for name, is_folder in selected.items() if is_folder is not None or not recursive]
        if not expanded:
            raise FileNotFoundError(path)
        return expanded

    # Reading and writing

    def open(
        self,
        path: str,
        mode: str = "rb",
        block_size: int | None = None,
        cache_options: Details | None = None,
        compression: str | None = None,
        **options: Any,
    ) -> Any:
        # For text, the base class comes back here with the binary mode.
        codec = get_compression(stringify_path(path), compression) if mode in ("wb", "xb", "ab") else None
        if codec is None:
            return super().open(path, mode, block_size, cache_options, compression, **options)
        file = super().open(path, mode, block_size, cache_options, **options)
        with contextlib.ExitStack() as on_failure:
            on_failure.enter_context(file)
            compressing = CompressingFile(compr[codec](file, mode=mode[0]), file)
            on_failure.pop_all()
        return compressing

    def _open(self, path: str, mode: str = "rb", **options: Any) -> ReadFile | NewFile | AppendFile:
        if mode == "rb":
            return ReadFile(self, path, **options)
        if mode == "ab":
            return AppendFile(self, path, **options)
        if mode in ("wb", "xb"):
            return NewFile(self, path, mode, **options)
        raise path_error(
            errno.ENOTSUP, path, f"Files can be read, replaced or appended to, not opened {mode!r}"
        )

    def cat_file(self, path: str, start: int | None = None, end: int | None = None, **_: Any) -> bytes:
        reader = self.client.open(self._strip_protocol(path))
        wanted = range(reader.length)[start:end]
        return reader.read(wanted.start, len(wanted))

    def cat(self, path: Paths, recursive: bool = False, on_error: str = "raise", **options: Any) -> Any:
        is_single = isinstance(path, str | os.PathLike) and not self._side.is_pattern(os.fspath(path))
        if is_single and not (recursive and self.isdir(str(path))):
            return self.cat_file(str(path), **options)
        selected = self._side.select(path, recursive)
        files = [name for name, is_folder in selected.items() if not (recursive and is_folder)]
        if "start" in options or "end" in options:
            ranges = self.cat_ranges(files, options.get("start"), options.get("end"))
            outcomes = dict(zip(files, ranges, strict=True))
        else:
            outcomes = dict(bulk.contents(self.client, files))
        failures = {name: outcome for name, outcome in outcomes.items() if isinstance(outcome, Exception)}
        if on_error == "raise":
            bulk.raise_first(failures.values())
        return {name: outcomes[name] for name in files if on_error == "return" or name not in failures}

    def pipe_file(self, path: str, value: bytes, mode: str = "overwrite", **options: Any) -> None:
        if self._intrans:
            super().pipe_file(path, value, mode, **options)
            return
        replication = options.get("replication") or 0
        self.client.write(
            self._strip_protocol(path), value, overwrite=mode != "create", replication=replication
        )

    def pipe(self, path: str | Mapping[str, bytes], value: bytes | None = None, **options: Any) -> None:
        if not isinstance(path, Mapping) or self._intrans:
            super().pipe(path, value, **options)
            return
        files = ((bytes(memoryview(content)), self._strip_protocol(name)) for name, content in path.items())
        put_files(self.client, files, overwrite=_overwrites(options), replication=options.get("replication"))

    def put_file(self, lpath: str, rpath: str, callback: Callback = DEFAULT_CALLBACK, **options: Any) -> None:
        source, target = Path(lpath), self._strip_protocol(rpath)
        if presence.is_folder(source):
            self.makedirs(target, exist_ok=True)
        elif self._intrans:
            super().put_file(lpath, target, callback, **options)
        else:
            overwrite, replication = _overwrites(options), options.get("replication")
            meter = bulk.CallbackMeter(callback)
            put(self.client, source, target, overwrite=overwrite, replication=replication, meter=meter)

    def put(
        self,
        lpath: Paths,
        rpath: Paths,
        recursive: bool = False,
        callback: Callback = DEFAULT_CALLBACK,
        maxdepth: int | None = None,
        **options: Any,
    ) -> None:
        pairs = pair_up(local_side(), lpath, self._side, rpath, recursive, maxdepth)
        if len(pairs) > 1 and not self._intrans:
            bulk.upload(self.client, pairs, _overwrites(options), options.get("replication"), callback)
            return
        callback.set_size(len(pairs))
        for pair in callback.wrap(pairs):
            with callback.branched(pair.source, pair.target) as of_file:
                self.put_file(pair.source, pair.target, of_file, **options)

    def get_file(
        self,
        rpath: str,
        lpath: Any = None,
        callback: Callback = DEFAULT_CALLBACK,
        outfile: BinaryIO | None = None,
        **_: Any,
    ) -> None:
        source, meter = self._strip_protocol(rpath), bulk.CallbackMeter(callback)
        if outfile is not None or isfilelike(lpath):
            get_stream(self.client, source, lpath if outfile is None else outfile, meter=meter)
        elif self.isdir(source):
            os.makedirs(lpath, exist_ok=True)
        elif is_device_or_pipe(Path(lpath)):
            with open(lpath, "wb") as device:
                get_stream(self.client, source, device, meter=meter)
        else:
            get(self.client, source, Path(lpath).resolve(), overwrite=True, meter=meter)

    def get(
        self,
        rpath: Paths,
        lpath: Paths,
        recursive: bool = False,
        callback: Callback = DEFAULT_CALLBACK,
        maxdepth: int | None = None,
        **_: Any,
    ) -> None:
        local = local_side()
        pairs = pair_up(self._side, rpath, local, lpath, recursive, maxdepth)
        root = local.plain(lpath)[0] if isinstance(lpath, str | os.PathLike) else None
        if len(pairs) != 1 or pairs[0].target != root:
            bulk.download(self.client, pairs, root, callback)
            return
        callback.set_size(1)
        with callback.branched(pairs[0].source, root) as of_file:
            self.get_file(pairs[0].source, root, of_file)
        callback.relative_update(1)

    # Changing names

    def mkdir(self, path: str, create_parents: bool = True, **_: Any) -> None:
        self._namespace.mkdir(self._strip_protocol(path), parents=create_parents)

    def makedirs(self, path: str, exist_ok: bool = False) -> None:
        self._namespace.mkdir(self._strip_protocol(path), parents=True, exist_ok=exist_ok)

    def touch(self, path: str, truncate: bool = True, **options: Any) -> None:
        if truncate:
            self.pipe_file(path, b"", **options)
        else:
            touch(self.client, self._strip_protocol(path))

    def chmod(self, path: str, mode: int) -> None:
        self._namespace.set_attributes(self._strip_protocol(path), pb.Attributes(mode=mode))

    def rmdir(self, path: str) -> None:
        if self.isfile(path):
            raise path_error(errno.ENOTDIR, path)
        self._namespace.remove(self._strip_protocol(path), skip_trash=True)

    def rm_file(self, path: str) -> None:
        if self.isdir(path):
            raise path_error(errno.EISDIR, path)
        self._namespace.remove(self._strip_protocol(path))

    def rm(
        self, path: Paths, recursive: bool = False, maxdepth: int | None = None, skip_trash: bool = False
    ) -> None:
        whole_trees = recursive and maxdepth is None
        selected = self._side.select(path, recursive and not whole_trees, maxdepth)
        doomed = bulk.outermost(selected) if whole_trees else reversed(selected)
        removals = (pb.Remove(path=name, recursive=whole_trees, skip_trash=skip_trash) for name in doomed)
        bulk.raise_first(self._namespace.commit_each(pb.Mutation(remove=removal) for removal in removals))

    def cp_file(self, path1: str, path2: str, **_: Any) -> None:
        pair = Pair(self._strip_protocol(path1), self._strip_protocol(path2), self.isdir(path1))
        bulk.copy(self._namespace, [pair], missing_ok=False)

    def copy(
        self,
        path1: Paths,
        path2: Paths,
        recursive: bool = False,
        maxdepth: int | None = None,
        on_error: str | None = None,
        **_: Any,
    ) -> None:
        pairs = pair_up(self._side, path1, self._side, path2, recursive, maxdepth)
        bulk.copy(self._namespace, pairs, missing_ok=on_error == "ignore")

    def mv(
        self, path1: Paths, path2: Paths, recursive: bool = False, maxdepth: int | None = None, **_: Any
    ) -> None:
        """One file, or one folder to a new name, moves by an atomic rename."""
        if whole := self._whole_move(path1, path2, maxdepth):
            if whole.source != whole.target:
                self._namespace.rename(
                    whole.source, whole.target, overwrite=not whole.is_folder, parents=True
                )
        else:
            bulk.move(self._namespace, pair_up(self._side, path1, self._side, path2, recursive, maxdepth))

    @classmethod
    def _strip_protocol(cls, path: Any) -> Any:
        if isinstance(path, list):
            return [cls._strip_protocol(each) for each in path]
        return filesystem_path(stringify_path(path) or "/")

    @property
    def _namespace(self) -> Namespace:
        return self.client.namespace

    def _is_folder(self, path: str) -> bool | None:
        return self._are_folders([self._strip_protocol(path)])[0]

    def _are_folders(self, many: list[str]) -> list[bool | None]:
        statuses = self._namespace.stat_many(many, sealed_only=True)
        return [status.is_folder if status else None for status in statuses]

    def _under(self, top: pb.FileStatus, maxdepth: int | None) -> Iterator[pb.FileStatus]:
        if top.is_folder and maxdepth is None:
            yield from self._namespace.walk(top.path)
        elif top.is_folder and maxdepth:
            for child in self._namespace.listdir(top.path):
                yield child
                yield from self._under(child, maxdepth - 1)

    def _whole_move(self, source: Paths, target: Paths, maxdepth: int | None) -> Pair | None:
        """The one rename that does a move, if there is one: patterns and merges take more."""
        if not isinstance(source, str | os.PathLike) or not isinstance(target, str | os.PathLike) or maxdepth:
            return None
        old, new = self._side.plain([source, target])
        old_is_folder, new_is_folder = self._are_folders([old, new])
        is_into = old != new and (new_is_folder or os.fspath(target).endswith("/"))
        if is_into and not (old_is_folder and os.fspath(source).endswith("/")):
            new = paths.join(new, paths.name(old))
        if old_is_folder is None or (old_is_folder and old != new and self.isdir(new)):
            return None
        return Pair(old, new, old_is_folder)


def _listing(statuses: Iterable[pb.FileStatus], detail: bool) -> dict[str, Details] | list[str]:
    by_path = {status.path: status for status in statuses}
    return {path: details_of(by_path[path]) for path in sorted(by_path)} if detail else sorted(by_path)


def _overwrites(options: Mapping[str, Any]) -> bool:
    return options.get("mode") != "create"
