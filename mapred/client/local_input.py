"""Which local files an input argument stands for."""

import errno
from pathlib import Path

from dfs.errors import path_error
from dfs.transfer.globs import expand_local
from dfs.transfer.local_tree import scan
from mapred.layout import is_hidden


def local_files(pattern: str) -> list[str]:
    """In input order. Folders are read with their subfolders, without names that start with `_` or `.`."""
    files = []
    for match in wanted_matches(pattern, list(map(str, expand_local(pattern)))):
        if Path(match).is_dir():
            files += [entry.path for entry in scan(Path(match), skip=is_hidden) if not entry.is_folder]
        else:
            files.append(match)
    return files


def wanted_matches(pattern: str, matches: list[str]) -> list[str]:
    """Drops what only a wildcard let in, such as _SUCCESS for `out/*`."""
    spelt = pattern.split("/")
    if is_hidden(spelt[-1]):
        return matches
    wanted = [
        match
        for match in matches
        if not any(is_hidden(name) and name not in spelt for name in match.split("/"))
    ]
    if not wanted:
        raise path_error(
            errno.ENOENT, pattern, "matches only names that start with _ or ., which are not input"
        )
    return wanted
