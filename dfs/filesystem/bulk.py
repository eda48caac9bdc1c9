"""fsspec's calls on many paths, in few requests."""

import errno
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

from fsspec.callbacks import Callback

from dfs import paths
from dfs.client import Client
from dfs.client.namespace import LocatedFile, Namespace
from dfs.errors import RackwiseError, path_error
from dfs.filesystem.selection import Pair
from dfs.progress import Meter
from dfs.proto import master_pb2 as pb
from dfs.transfer.get import check_inside, get_files
from dfs.transfer.put import make_folders, put_files


class CallbackMeter(Meter):
    """Passes progress on to an fsspec callback."""

    def __init__(self, callback: Callback) -> None:
        super().__init__("", None, in_bytes=True)
        self._callback = callback

    def expect(self, amount: int) -> None:
        self._callback.set_size(amount)

    def advance(self, amount: int) -> None:
        with self._lock:
            self._callback.relative_update(amount)


def upload(
    client: Client, pairs: Sequence[Pair], overwrite: bool, replication: int | None, callback: Callback
) -> None:
    callback.set_size(len(pairs))
    make_folders(client.namespace, (pair.target for pair in pairs if pair.is_folder))
    files = ((pair.source, pair.target) for pair in callback.wrap(pairs) if not pair.is_folder)
    put_files(client, files, overwrite=overwrite, replication=replication)


def download(client: Client, pairs: Sequence[Pair], root: str | None, callback: Callback) -> None:
    callback.set_size(len(pairs))
    folders = {Path(pair.target) for pair in pairs if pair.is_folder}
    files = [pair for pair in pairs if not pair.is_folder]
    if root is not None:
        check_inside(
            Path(root), folders | {Path(pair.target).parent for pair in files if pair.target != root}
        )
    located = client.namespace.locate_many(pair.source for pair in files)
    wanted = [
        (_file(pair.source, file), Path(pair.target)) for pair, file in zip(files, located, strict=True)
    ]
    for folder in folders:
        folder.mkdir(parents=True, exist_ok=True)
    get_files(client, wanted, overwrite=True)
    callback.absolute_update(len(pairs))


def contents(client: Client, many: Sequence[str]) -> Iterator[tuple[str, bytes | Exception]]:
    """Each file's bytes, or why it has none."""
    files = []
    for path, located in zip(many, client.namespace.locate_many(many), strict=True):
        try:
            files.append(_file(path, located))
        except OSError as error:
            yield path, error
    done = 0
    try:
        for content in client.read_many([client.open(file) for file in files]):
            yield files[done].status.path, content
            done += 1
    except OSError, RackwiseError:
        for file in files[done:]:
            try:
                yield file.status.path, client.open(file).read()
            except (OSError, RackwiseError) as error:
                yield file.status.path, error


def copy(namespace: Namespace, pairs: Sequence[Pair], *, missing_ok: bool) -> None:
    make_folders(namespace, (pair.target for pair in pairs if pair.is_folder))
    copies = (
        pb.Mutation(copy=pb.Copy(source=pair.source, target=pair.target, overwrite=True, parents=True))
        for pair in pairs
        if not pair.is_folder
    )
    raise_first(namespace.commit_each(copies), ignoring=(FileNotFoundError,) if missing_ok else ())


def move(namespace: Namespace, pairs: Sequence[Pair]) -> None:
    """Rename file by file, and remove the folders that this leaves empty."""
    moving = [pair for pair in pairs if pair.source != pair.target]
    make_folders(namespace, (pair.target for pair in moving if pair.is_folder))
    renames = (
        pb.Mutation(rename=pb.Rename(source=pair.source, target=pair.target, overwrite=True, parents=True))
        for pair in moving
        if not pair.is_folder
    )
    raise_first(namespace.commit_each(renames))
    emptied = (pb.Remove(path=pair.source, skip_trash=True) for pair in reversed(moving) if pair.is_folder)
    outcomes = namespace.commit_each(pb.Mutation(remove=removal) for removal in emptied)
    raise_first(error for error in outcomes if getattr(error, "errno", None) != errno.ENOTEMPTY)


def raise_first(outcomes: Iterable[Exception | None], ignoring: tuple[type[Exception], ...] = ()) -> None:
    for outcome in outcomes:
        if outcome and not isinstance(outcome, ignoring):
            raise outcome


def outermost(many: Iterable[str]) -> list[str]:
    """Leaves out the paths that lie inside another one."""
    kept: list[str] = []
    for path in sorted(many, key=lambda path: path.split("/")):
        if not kept or not paths.is_within(path, kept[-1]):
            kept.append(path)
    return kept


def _file(path: str, located: LocatedFile | None) -> LocatedFile:
    if located is None or located.status.is_folder:
        raise path_error(errno.EISDIR if located else errno.ENOENT, path)
    return located
