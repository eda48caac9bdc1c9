"""The ways to write a path in the filesystem: `/a/b`, `a/b`, `dfs:///a/b` and `hdfs:///a/b`."""

import re

from dfs import paths
from dfs.client.namespace import user_name
from dfs.errors import InvalidRequest

_OUR_SCHEMES = ("dfs", "hdfs")
_URL = re.compile(r"([A-Za-z][A-Za-z0-9+.-]*):(?://([^/]*)|(?=/))(.*)", re.DOTALL)


def url_scheme(text: str) -> str | None:
    url = _URL.match(text)
    return url[1].lower() if url else None


def is_filesystem_url(text: str) -> bool:
    return url_scheme(text) in _OUR_SCHEMES


def home_folder(user: str | None = None) -> str:
    return f"/user/{user or user_name()}"


def filesystem_path(text: str) -> str:
    """The normalized path that `text` names. Nothing is decoded: `%`, `?` and `#` are part of names."""
    if text.startswith("/"):
        return paths.normalize(text)
    if not text:
        raise InvalidRequest("the path is empty; write / for the root, or . for your home folder")
    url = _URL.match(text)
    if not url:
        return paths.normalize(f"{home_folder()}/{text}")
    scheme, host, path = url.groups()
    if scheme.lower() not in _OUR_SCHEMES:
        raise InvalidRequest(
            f"{scheme}: addresses are not in this filesystem; `dfs sync` copies to and from them"
        )
    if host:
        # Hadoop's addresses do have hosts. In one of ours, the usual slip is a missing slash.
        meant = f"/{host}{path}" if scheme.lower() == "dfs" and ":" not in host else path or "/"
        raise InvalidRequest(f"{text} names the host {host!r}; ours have three slashes, as in dfs://{meant}")
    return paths.normalize(path)


def local_path(text: str) -> str:
    """The path that `text` names on this machine, plainly or as `file:///a/b`."""
    if not text:
        raise InvalidRequest("the path is empty; write . for the current folder")
    url = _URL.match(text)
    if url and (url[1].lower() != "file" or url[2]):
        raise InvalidRequest(
            f"a local path is expected here, not a {url[1]}: address; see `dfs cp` and `dfs sync`"
        )
    return url[3] if url else text
