"""What a local folder holds."""

import errno
import os
import stat
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path

from dfs import paths
from dfs.errors import path_error


@dataclass(frozen=True, slots=True)
class LocalEntry:
    relative: str
    path: str
    status: os.stat_result

    @property
    def is_folder(self) -> bool:
        return stat.S_ISDIR(self.status.st_mode)


def scan(
    folder: Path, *, follow_links: bool = True, skip: Callable[[str], bool] | None = None
) -> Iterator[LocalEntry]:
    """Everything under a folder, depth first in the order of names, less the names that `skip` picks.

    With `follow_links`, a broken link or a special file is an error; without, it is listed as it is.
    """

    def under(path: str, prefix: str, ancestors: tuple[os.stat_result, ...]) -> Iterator[LocalEntry]:
        if len(ancestors) > paths.MAX_DEPTH:
            raise path_error(errno.ENAMETOOLONG, path, f"A path has at most {paths.MAX_DEPTH} levels")
        with os.scandir(path) as listing:
            children = [child for child in listing if not (skip and skip(child.name))]
        for child in sorted(children, key=lambda child: child.name):
            entry = LocalEntry(prefix + child.name, child.path, _status(child, follow_links))
            yield entry
            if entry.is_folder:
                if any(os.path.samestat(entry.status, ancestor) for ancestor in ancestors):
                    raise path_error(
                        errno.ELOOP, child.path, "Links to a folder that it is in; remove the link"
                    )
                yield from under(child.path, entry.relative + "/", (*ancestors, entry.status))

    return under(str(folder), "", (folder.stat(),))


def _status(child: os.DirEntry[str], follow_links: bool) -> os.stat_result:
    if not follow_links:
        return child.stat(follow_symlinks=False)
    if child.is_file() or child.is_dir():
        return child.stat()
    problem = "Is a broken link" if child.is_symlink() else "Is neither a file nor a folder"
    raise path_error(errno.EINVAL, child.path, f"{problem}; remove it, or name the other files")
