"""Tokens for HTTP ports. Each opens one service, and tells nothing of the cluster's secret."""

import hmac
import ipaddress
import secrets
from pathlib import Path

from starlette.requests import HTTPConnection

from dfs import presence
from dfs.documents import write_durably
from dfs.errors import Corrupt

VOUCH = "rackwise.vouch"
"""In the state of each request: what to call to keep its connection open."""

_FORMAT_PREFIX = "rw1-"
_RANDOM_BYTES = 24


def new_token() -> str:
    return _FORMAT_PREFIX + secrets.token_hex(_RANDOM_BYTES)


def stored_token(path: Path) -> str:
    """The token in a file that only its owner can read, made on first use. Removing the file revokes it."""
    if not presence.exists(path):
        write_durably(path, new_token().encode() + b"\n")
    token = path.read_text(errors="replace").strip()
    if not token.startswith(_FORMAT_PREFIX) or len(token) != len(new_token()):
        raise Corrupt(f"{path} does not hold a token of this version of Rackwise; remove it to get a new one")
    return token


def bearer_token(request: HTTPConnection) -> str | None:
    scheme, _, token = request.headers.get("authorization", "").partition(" ")
    return token.strip() if scheme.lower() == "bearer" else None


def is_same_token(offered: str | None, expected: str) -> bool:
    return offered is not None and hmac.compare_digest(offered.encode(errors="replace"), expected.encode())


def vouch_for(request: HTTPConnection) -> None:
    """This client has shown a credential, so its connection is no longer cut off as a stranger's."""
    request.scope["state"][VOUCH]()


def is_loopback(host: str) -> bool:
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host == "localhost"


def is_from_local_program(request: HTTPConnection) -> bool:
    """False for what a web page makes the user's browser send to a loopback port.

    Such a request names its origin or, after DNS rebinding, a host that is not this one.
    """
    return (
        is_loopback(request.url.hostname or "")
        and "origin" not in request.headers
        and request.headers.get("sec-fetch-site", "none") == "none"
    )
