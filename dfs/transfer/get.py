"""Files and trees out of the filesystem.

Everything is written under a hidden name, synced, and then renamed, so a failure leaves the target as it was.
A merge into a folder takes many renames: all are checked before the first, and Ctrl-C waits for the last.
Names that come from the filesystem never lead through a local link.
"""

import collections
import contextlib
import ctypes
import errno
import io
import itertools
import os
import secrets
import shutil
import stat
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from pathlib import Path
from typing import BinaryIO

from dfs import paths, presence
from dfs.client import Client
from dfs.client.namespace import LocatedFile
from dfs.errors import Conflict, Corrupt, path_error
from dfs.progress import Meter
from dfs.units import MIB

_SMALL_FILE_BYTES = MIB
_FILES_A_ROUND = 4096
# Past this many files, one sync of the whole local filesystem is quicker than one for each.
_MOST_SINGLE_SYNCS = 64
_DRAFT_PREFIX = ".rackwise-"
_NEW_FILE = os.O_WRONLY | os.O_CREAT | os.O_EXCL


def get(
    client: Client,
    source: str,
    target: Path,
    *,
    overwrite: bool = False,
    preserve: bool = False,
    meter: Meter | None = None,
) -> None:
    """Fetch a file or tree as `target`, making its parents. A tree is merged into a folder that exists."""
    (top,) = client.namespace.locate_many([source])
    if top is None:
        raise path_error(errno.ENOENT, source)
    if top.status.is_folder:
        with _blaming(target):
            _get_tree(client, top.status.path, target, overwrite, preserve, meter)
    else:
        check_local_replaceable(target, False, overwrite)
        get_files(client, [(top, target)], overwrite=overwrite, preserve=preserve, meter=meter)


def get_files(
    client: Client,
    files: Sequence[tuple[LocatedFile, Path]],
    *,
    overwrite: bool = False,
    preserve: bool = False,
    meter: Meter | None = None,
    on_error: Callable[[Exception], None] | None = None,
) -> None:
    """Fetch many files, packed ones in few reads. Each appears whole; the set does not.

    With `on_error`, a file that is damaged or gone does not stop the others.
    """
    if meter:
        meter.expect(sum(file.status.length for file, _ in files))
    rounds = collections.deque(_rounds(files))
    while rounds:
        some = rounds.popleft()
        try:
            with _blaming(some[0][1] if len(some) == 1 else some[0][1].parent):
                _get_round(client, some, overwrite, preserve, meter)
        except (Corrupt, Conflict) as error:
            if on_error is None:
                raise
            if len(some) == 1:
                on_error(error)
            else:
                rounds.extend([some[: len(some) // 2], some[len(some) // 2 :]])


def get_stream(
    client: Client, source: str, stream: io.Writer[memoryview], *, meter: Meter | None = None
) -> None:
    reader = client.open(source)
    if meter:
        meter.expect(reader.length)
    for block in reader.blocks():
        stream.write(block)
        if meter:
            meter.advance(len(block))


def is_device_or_pipe(path: Path) -> bool:
    """Such a target, like /dev/null, is written to and never replaced."""
    return presence.exists(path) and not presence.is_file(path) and not presence.is_folder(path)


@contextlib.contextmanager
def replacing(target: Path) -> Iterator[BinaryIO]:
    """A file that takes the place of `target` if the block succeeds."""
    check_local_replaceable(target, False, True)
    target.parent.mkdir(parents=True, exist_ok=True)
    draft = _draft_in(target.parent)
    try:
        with _blaming(target), draft.open("xb") as file:
            _inherit_mode(str(draft), str(target))
            yield file
        _make_durable([str(draft)], [target.parent])
        draft.replace(target)
        _make_names_durable([target.parent])
    finally:
        draft.unlink(missing_ok=True)


def check_local_replaceable(target: Path | str, with_folder: bool, overwrite: bool) -> bool:
    """Whether something is there: a folder to merge into, or a file or link that `overwrite` may replace."""
    try:
        mode = os.lstat(target).st_mode
    except FileNotFoundError:
        return False
    if with_folder and stat.S_ISLNK(mode):
        raise path_error(
            errno.ENOTDIR, str(target), "Is a link, which could lead outside the target; remove it"
        )
    if stat.S_ISDIR(mode) != with_folder:
        raise path_error(errno.ENOTDIR if with_folder else errno.EISDIR, str(target))
    if not with_folder and not (overwrite and (stat.S_ISREG(mode) or stat.S_ISLNK(mode))):
        raise path_error(errno.EEXIST, str(target))
    return True


def check_inside(root: Path, folders: Iterable[Path]) -> None:
    """Refuse folders that `..` or a link takes out of `root`."""
    real_root = root.resolve()
    for folder in folders:
        if not folder.resolve().is_relative_to(real_root):
            raise path_error(errno.EXDEV, str(folder), f"Leads outside {root}; remove the link")


def relative_path(path: str, folder: str) -> str:
    paths.check(path)
    if path == folder or not paths.is_within(path, folder):
        raise path_error(errno.EXDEV, path, f"Was listed under {folder}, but is not in it")
    return path[len(folder) :].lstrip("/")


def _get_round(
    client: Client,
    files: Sequence[tuple[LocatedFile, Path]],
    overwrite: bool,
    preserve: bool,
    meter: Meter | None,
) -> None:
    folders = {target.parent for _, target in files}
    for folder in folders:
        folder.mkdir(parents=True, exist_ok=True)
    drafts = [str(_draft_in(target.parent)) for _, target in files]
    try:
        _write(client, zip((file for file, _ in files), drafts, strict=True), preserve, meter)
        _make_durable(drafts, folders)
        for draft, (_, target) in zip(drafts, files, strict=True):
            _move_in(draft, str(target), False, overwrite, preserve)
        _make_names_durable(folders)
    except BaseException:
        for draft in drafts:
            Path(draft).unlink(missing_ok=True)
        raise


def _get_tree(
    client: Client, source: str, target: Path, overwrite: bool, preserve: bool, meter: Meter | None
) -> None:
    merging = check_local_replaceable(target, True, overwrite)
    changed = _check_merge(client, source, target, overwrite) if merging else {target.parent}
    if meter:
        meter.expect(client.namespace.summarize(source).length)
    target.parent.mkdir(parents=True, exist_ok=True)
    staged = _draft_in(target if merging else target.parent)
    staged.mkdir()
    try:
        _write_tree(client, source, staged, preserve, meter)
        try:
            _move_in(str(staged), str(target), True, overwrite, preserve)
        except KeyboardInterrupt:
            if presence.exists(staged):
                _move_in(str(staged), str(target), True, overwrite, preserve)
            raise
        _make_names_durable(changed)
    finally:
        shutil.rmtree(staged, ignore_errors=True)


def _check_merge(client: Client, source: str, target: Path, overwrite: bool) -> set[Path]:
    """Refuse what would stop a merge halfway. Returns the folders that get new names."""
    merged, changed = {target}, set()
    for status in client.namespace.walk(source):
        local = target / relative_path(status.path, source)
        if check_local_replaceable(local, status.is_folder, overwrite) and status.is_folder:
            merged.add(local)
        elif local.parent in merged:
            changed.add(local.parent)
    for folder in changed:
        if not os.access(folder, os.W_OK):
            raise path_error(errno.EACCES, str(folder))
        if folder.stat().st_dev != target.stat().st_dev:
            raise path_error(errno.EXDEV, str(folder), f"Is on another disk than {target}; get it by itself")
    return changed


def _write_tree(client: Client, source: str, staged: Path, preserve: bool, meter: Meter | None) -> None:
    first_written = [str(staged)]

    def files() -> Iterator[tuple[LocatedFile, str]]:
        for entry in client.namespace.walk_located(source):
            local = f"{staged}/{relative_path(entry.status.path, source)}"
            if len(first_written) <= _MOST_SINGLE_SYNCS:
                first_written.append(local)
            if entry.status.is_folder:
                os.mkdir(local)
            else:
                yield entry, local

    remaining = files()
    while some := list(itertools.islice(remaining, _FILES_A_ROUND)):
        _write(client, some, preserve, meter)
    _make_durable(first_written, [staged])


def _move_in(staged: str, target: str, is_folder: bool, overwrite: bool, preserve: bool) -> None:
    present = check_local_replaceable(target, is_folder, overwrite)
    if present and is_folder:
        for child in list(os.scandir(staged)):
            _move_in(child.path, os.path.join(target, child.name), child.is_dir(), overwrite, preserve)
        return
    if present and not preserve:
        _inherit_mode(staged, target)
    os.replace(staged, target)


def _inherit_mode(draft: str, target: str) -> None:
    """A private file stays private when it is replaced."""
    if os.path.isfile(target) and not os.path.islink(target):
        os.chmod(draft, os.stat(target).st_mode & 0o777 | stat.S_IRUSR)


def _rounds(files: Sequence[tuple[LocatedFile, Path]]) -> Iterator[list[tuple[LocatedFile, Path]]]:
    """Groups that are finished one by one, so that an interruption costs little: a large file ends one."""
    some = []
    for file, target in files:
        some.append((file, target))
        if len(some) == _FILES_A_ROUND or file.status.length > _SMALL_FILE_BYTES:
            yield some
            some = []
    if some:
        yield some


def _write(
    client: Client, files: Iterable[tuple[LocatedFile, str]], preserve: bool, meter: Meter | None
) -> None:
    progress = meter.advance if meter else lambda _: None
    small = []
    for file, local in files:
        if file.status.length <= _SMALL_FILE_BYTES:
            small.append((file, local))
            continue
        with _new_file(local, file, preserve) as descriptor:
            client.open(file).copy_to_fd(descriptor, progress=progress)
    contents = client.read_many([client.open(file) for file, _ in small])
    for (file, local), content in zip(small, contents, strict=True):
        with _new_file(local, file, preserve) as descriptor:
            written = 0
            while written < len(content):
                written += os.write(descriptor, content[written:])
        progress(len(content))


@contextlib.contextmanager
def _new_file(local: str, file: LocatedFile, preserve: bool) -> Iterator[int]:
    status = file.status
    descriptor = os.open(local, _NEW_FILE, status.mode & 0o777 | stat.S_IRUSR if preserve else 0o666)
    try:
        yield descriptor
        if preserve:
            os.utime(descriptor, ns=(status.accessed_ms * 1_000_000, status.modified_ms * 1_000_000))
    finally:
        os.close(descriptor)


@contextlib.contextmanager
def _blaming(target: Path) -> Iterator[None]:
    """A full disk names no file, and a draft's name means nothing to the user."""
    try:
        yield
    except OSError as error:
        if error.errno and (error.filename is None or _DRAFT_PREFIX in str(error.filename)):
            raise path_error(error.errno, str(target), error.strerror) from error
        raise


def _draft_in(folder: Path) -> Path:
    return folder / f"{_DRAFT_PREFIX}{secrets.token_hex(8)}.partial"


def _make_names_durable(folders: Collection[Path]) -> None:
    """Whoever removes the source after a `get` must still have the copy after a power cut."""
    with contextlib.suppress(PermissionError):  # A drop box takes files, but cannot be opened.
        _make_durable([str(folder) for folder in folders], folders)


def _make_durable(written: Sequence[str], folders: Iterable[Path]) -> None:
    """Without this, a power cut after the rename could leave the right name on the wrong content."""
    one_by_one = len(written) <= _MOST_SINGLE_SYNCS
    for path in written if one_by_one else {folder.stat().st_dev: str(folder) for folder in folders}.values():
        descriptor = os.open(path, os.O_RDONLY)
        try:
            if one_by_one:
                os.fsync(descriptor)
            elif ctypes.CDLL(None, use_errno=True).syncfs(descriptor):
                raise path_error(ctypes.get_errno(), path)
        finally:
            os.close(descriptor)
