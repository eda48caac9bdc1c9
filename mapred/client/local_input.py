"""Which local files an input argument stands for."""

import errno
from collections.abc import Iterable, Iterator
from pathlib import Path

from dfs import presence
from dfs.errors import path_error
from dfs.transfer.globs import expand_local
from dfs.transfer.local_tree import scan
from mapred.layout import is_hidden


def local_files(pattern: str) -> Iterator[str]:
    """In input order. Folders are read with their subfolders, without names that start with `_` or `.`."""
    for match in wanted_matches(pattern, map(str, expand_local(pattern))):
        if presence.is_folder(Path(match)):
            yield from (entry.path for entry in scan(Path(match), skip=is_hidden) if not entry.is_folder)
        else:
            yield match


def wanted_matches(pattern: str, matches: Iterable[str]) -> Iterator[str]:
    """Drops what only a wildcard let in, such as _SUCCESS for `out/*`."""
    spelt = pattern.split("/")
    wants_hidden, found = is_hidden(spelt[-1]), False
    for match in matches:
        if wants_hidden or not any(is_hidden(name) and name not in spelt for name in match.split("/")):
            found = True
            yield match
    if not found:
        raise path_error(
            errno.ENOENT, pattern, "matches only names that start with _ or ., which are not input"
        )
