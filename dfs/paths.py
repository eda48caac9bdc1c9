"""Paths in the filesystem: absolute, with `/` between names, and no `.`, `..` or empty name."""

import errno

from dfs.errors import InvalidRequest, path_error

MAX_NAME_BYTES = 255
MAX_PATH_BYTES = 4096
MAX_DEPTH = 256

RESERVED = "/.rackwise"
"""Rackwise's own folder. It is left out of listings of `/`, and nothing in it goes to the trash."""

HOLDS = f"{RESERVED}/holds"


def normalize(path: str) -> str:
    """The one spelling of a path. A relative one starts at the root, and `..` stops there."""
    names: list[str] = []
    for part in path.split("/"):
        if part == "..":
            del names[-1:]
        elif part not in ("", "."):
            names.append(part)
    normal = "/" + "/".join(names)
    check(normal)
    return normal


def check(path: str) -> None:
    """Refuse a path that is not normalized or is past a limit."""
    try:
        encoded = path.encode()
    except UnicodeEncodeError:
        raise InvalidRequest(f"The path {path!r} is not valid UTF-8; rename it.") from None
    if len(encoded) > MAX_NAME_BYTES:
        _check_size(path, encoded)
    if "\0" in path:
        raise InvalidRequest(f"The path {path!r} holds a NUL character; rename it.")
    closed = path + "/"
    if path != "/" and (path[:1] != "/" or "//" in closed or "/./" in closed or "/../" in closed):
        raise InvalidRequest(f"The path {path!r} is not absolute and normalized.")


def _check_size(path: str, encoded: bytes) -> None:
    if len(encoded) > MAX_PATH_BYTES or path.count("/") > MAX_DEPTH:
        reason = f"A path has at most {MAX_PATH_BYTES} bytes and {MAX_DEPTH} levels"
        raise path_error(errno.ENAMETOOLONG, path[:200] + "…", reason)
    if max(map(len, encoded.split(b"/"))) > MAX_NAME_BYTES:
        raise path_error(errno.ENAMETOOLONG, path, f"A name has at most {MAX_NAME_BYTES} bytes")


def join(folder: str, relative: str) -> str:
    return f"/{relative}" if folder == "/" else f"{folder}/{relative}"


def split(path: str) -> tuple[str, str]:
    """A path's parent and name; the root is its own parent and has an empty name."""
    folder, _, last = path.rpartition("/")
    return folder or "/", last


def parent(path: str) -> str:
    return split(path)[0]


def name(path: str) -> str:
    return split(path)[1]


def is_within(path: str, folder: str) -> bool:
    """Whether `path` is `folder` or lies under it."""
    return folder == "/" or path == folder or path.startswith(folder + "/")


def is_reserved(path: str) -> bool:
    return is_within(path, RESERVED)


def covers(top: str, path: str) -> bool:
    """Whether a walk from `top` meets `path`: one from the root leaves out the reserved folder."""
    return is_within(path, top) and not (top == "/" and is_reserved(path))


def hold_folder(hold: str) -> str:
    """The hidden folder that is removed when the hold is released or expires."""
    return f"{HOLDS}/{hold}"


def pinned(hold: str, path: str) -> str:
    """Where a hold keeps its pinned copy of `path`."""
    return hold_folder(hold) + path.rstrip("/")
