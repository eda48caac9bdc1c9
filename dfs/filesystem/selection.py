"""fsspec's rules for which paths a bulk call means and where each one goes.

They are restated here because the base class asks about each path in turn, and takes `a[1]` for a pattern
even when a file has that name.
"""

import glob
import os
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

from fsspec import AbstractFileSystem
from fsspec.implementations.local import LocalFileSystem
from fsspec.utils import other_paths

Paths = str | os.PathLike[str] | Sequence[str | os.PathLike[str]]


@dataclass(frozen=True)
class Pair:
    source: str
    target: str
    is_folder: bool


@dataclass(frozen=True)
class Side:
    filesystem: AbstractFileSystem
    are_folders: Callable[[list[str]], list[bool | None]]
    """For many paths at once; None stands for a missing one."""

    def plain(self, paths: Paths) -> list[str]:
        many = [paths] if isinstance(paths, str | os.PathLike) else paths
        return [self.filesystem._strip_protocol(path) for path in many]

    def select(
        self, paths: Paths, recursive: bool = False, maxdepth: int | None = None
    ) -> dict[str, bool | None]:
        """The paths meant, sorted, and whether each is a folder. A missing one stays, with None."""
        check_maxdepth(maxdepth)
        selected: dict[str, bool | None] = {}
        plain = self.plain(paths)
        for path, is_folder in zip(plain, self.are_folders(plain), strict=True):
            tops: dict[str, bool | None] = {path: is_folder}
            depth = maxdepth
            if is_folder is None and glob.has_magic(path):
                tops = _kinds(self.filesystem.glob(path, maxdepth=maxdepth, detail=True))
                depth = maxdepth and maxdepth - 1
            selected |= tops
            for top in tops if recursive and depth != 0 else ():
                if tops[top]:
                    selected |= _kinds(self.filesystem.find(top, maxdepth=depth, withdirs=True, detail=True))
        if plain and not selected:
            raise FileNotFoundError(paths)
        return dict(sorted(selected.items()))

    def is_pattern(self, path: str) -> bool:
        return glob.has_magic(path) and self.are_folders(self.plain(path)) == [None]


def check_maxdepth(maxdepth: int | None) -> None:
    if maxdepth is not None and maxdepth < 1:
        raise ValueError("maxdepth must be at least 1")


def local_side() -> Side:
    return Side(
        LocalFileSystem(), lambda many: [os.path.isdir(p) if os.path.exists(p) else None for p in many]
    )


def pair_up(
    origin: Side, source: Paths, destination: Side, target: Paths, recursive: bool, maxdepth: int | None
) -> list[Pair]:
    if not isinstance(target, str | os.PathLike):
        return _pair_lists(origin, source, destination.plain(target), recursive, maxdepth)
    single = os.fspath(source) if isinstance(source, str | os.PathLike) else None
    selected = origin.select(source, recursive, maxdepth)
    if single is not None and (not recursive or maxdepth is not None):
        selected = {path: is_folder for path, is_folder in selected.items() if not is_folder}
    if not selected:
        return []
    (plain_target,) = destination.plain(target)
    if single is None:
        keeps_top_name = False
    elif origin.is_pattern(single):
        keeps_top_name = len(selected) == 1
    else:
        is_into = os.fspath(target).endswith("/") or destination.are_folders([plain_target]) == [True]
        keeps_top_name = is_into and not single.endswith("/")
    targets = other_paths(list(selected), plain_target, exists=keeps_top_name, flatten=single is None)
    return _pairs(list(selected), destination.plain(targets), list(selected.values()))


def _pair_lists(
    origin: Side, source: Paths, targets: list[str], recursive: bool, maxdepth: int | None
) -> list[Pair]:
    sources = (
        list(origin.select(source, recursive, maxdepth)) if isinstance(source, str) else origin.plain(source)
    )
    if len(sources) != len(targets):
        raise ValueError(f"{len(sources)} sources do not pair up with {len(targets)} targets")
    return _pairs(sources, targets, origin.are_folders(sources))


def _pairs(sources: list[str], targets: list[str], kinds: list[bool | None]) -> list[Pair]:
    return [
        Pair(source, target, bool(kind)) for source, target, kind in zip(sources, targets, kinds, strict=True)
    ]


def _kinds(details: dict[str, dict[str, Any]]) -> dict[str, bool | None]:
    return {path: detail["type"] == "directory" for path, detail in details.items()}
