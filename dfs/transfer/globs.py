r"""Hadoop's globs: `*`, `?`, `[a-c]`, `[!a]`, `{a,b}`, and `\x` for x itself.

Whatever exists exactly as it is written is taken as it is, so that `report[1].csv` needs no escapes.
"""

import errno
import fnmatch
import glob
import os
import re
from collections.abc import Iterator
from pathlib import Path

from dfs import paths
from dfs.client.namespace import Namespace
from dfs.errors import InvalidRequest, path_error
from dfs.proto.master_pb2 import FileStatus

MAX_ALTERNATIVES = 4096
MAX_BRACES = 64

_SPECIAL = re.compile(r"[*?\[{\\]")
_WILDCARD = re.compile(r"[*?\[]")
_TOKEN = re.compile(r"\\.|\[[!^]?+[^/][^\]/]*\]|.", re.DOTALL)
_NO_MATCH = "Nothing matches this pattern"


def is_pattern(text: str) -> bool:
    return _SPECIAL.search(text) is not None


def expand(namespace: Namespace, pattern: str) -> Iterator[FileStatus]:
    """What an absolute pattern matches, in the order of names; `FileNotFoundError` if that is nothing."""
    if not is_pattern(pattern):
        yield namespace.stat(pattern)
        return
    names = pattern.split("/")[1:]
    prefixes = ["/" + "/".join(names[:count]) for count in range(len(names) + 1)]
    existing = [status for status in namespace.stat_many(prefixes) if status]
    base, rest = existing[-1], names[len(existing) - 1 :]
    if not rest:
        yield base
        return
    searches = [_search(namespace, base, names) for names in _alternatives("/".join(rest))]
    matches = searches[0] if len(searches) == 1 else _in_order(searches)
    first = next(matches, None)
    if first is None:
        raise path_error(errno.ENOENT, pattern, _NO_MATCH)
    yield first
    yield from matches


def expand_local(pattern: str) -> list[Path]:
    """`expand`, among local files."""
    if os.path.lexists(pattern):
        return [Path(pattern)]
    if not is_pattern(pattern):
        raise path_error(errno.ENOENT, pattern)
    if len(pattern) > paths.MAX_PATH_BYTES or pattern.count("/") > paths.MAX_DEPTH or "\0" in pattern:
        raise InvalidRequest(
            f"a pattern has at most {paths.MAX_PATH_BYTES} characters, {paths.MAX_DEPTH} levels and no NUL"
        )
    base = next(parent for parent in Path(pattern).parents if os.path.lexists(parent))
    choices = ["/".join(names) or "." for names in _alternatives(str(Path(pattern).relative_to(base)))]
    found = {
        base / name for choice in choices for name in glob.glob(choice, root_dir=base, include_hidden=True)
    }
    if not found:
        raise path_error(errno.ENOENT, pattern, _NO_MATCH)
    return sorted(found)


def _in_order(searches: list[Iterator[FileStatus]]) -> Iterator[FileStatus]:
    unique = {status.path: status for search in searches for status in search}
    return (unique[path] for path in sorted(unique, key=lambda path: path.split("/")))


def _search(namespace: Namespace, folder: FileStatus, names: list[str]) -> Iterator[FileStatus]:
    if not names:
        yield folder
    elif folder.is_folder:
        for child in _matching_children(namespace, folder.path, names[0]):
            yield from _search(namespace, child, names[1:])


def _matching_children(namespace: Namespace, folder: str, name: str) -> Iterator[FileStatus]:
    wildcard = _WILDCARD.search(name)
    if not wildcard:
        return filter(None, namespace.stat_many([paths.join(folder, name)]))
    matches = re.compile(fnmatch.translate(name)).match
    children = namespace.listdir(folder, prefix=name[: wildcard.start()])
    return (child for child in children if matches(paths.name(child.path)))


def _alternatives(pattern: str) -> list[list[str]]:
    """The patterns that the braces stand for, each as its names in the syntax of `fnmatch`."""
    tokens = _TOKEN.findall(pattern)
    braces = _paired_braces(tokens)
    if len(braces) > 2 * MAX_BRACES:
        raise InvalidRequest(f"a pattern has at most {MAX_BRACES} pairs of braces")
    # For each brace that is open: the texts in front of it, and its finished choices.
    open_braces: list[tuple[list[str], list[str]]] = []
    heads, tail = [""], ""
    for index, token in enumerate(tokens):
        if index not in braces and not (token == "," and open_braces):
            tail += _for_fnmatch(token)
            continue
        texts, heads, tail = [head + tail for head in heads], [""], ""
        if token == "{":
            open_braces.append((texts, []))
            continue
        fronts, choices = open_braces[-1]
        choices += texts
        if len(fronts) * len(choices) > MAX_ALTERNATIVES:
            raise InvalidRequest(f"a pattern's braces may stand for at most {MAX_ALTERNATIVES} paths; use *")
        if token == "}":
            heads = [front + choice for front in fronts for choice in choices]
            open_braces.pop()
    return [
        [name for name in (head + tail).split("/") if name not in ("", ".")] for head in dict.fromkeys(heads)
    ]


def _paired_braces(tokens: list[str]) -> set[int]:
    paired: set[int] = set()
    unclosed: list[int] = []
    for index, token in enumerate(tokens):
        if token == "{":
            unclosed.append(index)
        elif token == "}" and unclosed:
            paired |= {unclosed.pop(), index}
    return paired


def _for_fnmatch(token: str) -> str:
    if token == "[" or token.startswith("\\"):
        return glob.escape(token[-1])
    return "[!" + token[2:] if token.startswith("[^") else token
