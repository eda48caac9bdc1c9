"""Transactions on whichever member of etcd answers. etcd3gw knows one host, and has no default timeout."""

import base64
from collections.abc import Sequence
from typing import Any
from urllib.parse import urlsplit

import requests
from etcd3gw.client import Etcd3Client
from etcd3gw.exceptions import Etcd3Exception

from dfs.errors import InvalidRequest, Unavailable
from dfs.settings import TlsFiles

# A member that hangs, or that has passed a request to a dead etcd leader, is silent for many seconds.
_TIMEOUT_S = 0.75
_DEFAULT_PORT = 2379

Step = dict[str, Any]


def get(key: bytes) -> Step:
    return {"request_range": {"key": _text(key)}}


def get_range(first: bytes, end: bytes, limit: int) -> Step:
    return {"request_range": {"key": _text(first), "range_end": _text(end), "limit": limit}}


def put(key: bytes, value: bytes) -> Step:
    return {"request_put": {"key": _text(key), "value": _text(value)}}


def delete(first: bytes, end: bytes = b"") -> Step:
    return {"request_delete_range": {"key": _text(first), "range_end": _text(end)}}


class Etcd:
    """A call is one try. After `Unavailable` it may yet take effect, and the next goes to another member."""

    def __init__(self, urls: Sequence[str], tls: TlsFiles | None) -> None:
        self.revision = 0
        """As of a recent reply."""
        self._members = [_connect(url, tls) for url in urls]
        self._preferred = 0

    def read(self, *gets: Step) -> list[list[bytes]]:
        """The values that each step found, all at one moment between the call and its return."""
        return _values(self._post("kv/txn", {"success": gets}))

    def swap(self, key: bytes, expected: bytes | None, steps: Sequence[Step]) -> tuple[bool, bytes | None]:
        """Run the steps if the key has this value, or is absent. If not, also give the value that it has."""
        condition: dict[str, Any] = {"target": "CREATE", "create_revision": 0}
        if expected is not None:
            condition = {"target": "VALUE", "value": _text(expected)}
        compare = {"key": _text(key), "result": "EQUAL", **condition}
        reply = self._post("kv/txn", {"compare": [compare], "success": steps, "failure": [get(key)]})
        # The gateway leaves out whatever is false, zero or empty.
        if reply.get("succeeded"):
            return True, None
        return False, next(iter(_values(reply)[0]), None)

    def has_keys_outside(self, first: bytes, end: bytes) -> bool:
        # As a key, a zero byte is the lowest. As the end of a range, it means that there is none.
        around = [get_range(b"\0", first, 1), get_range(end, b"\0", 1)]
        for step in around:
            step["request_range"]["keys_only"] = True
        return any(self.read(*around))

    def compact(self, revision: int) -> None:
        self._post("kv/compaction", {"revision": revision})

    def _post(self, path: str, body: dict[str, Any]) -> dict[str, Any]:
        index = self._preferred
        member = self._members[index]
        try:
            reply: dict[str, Any] = member.post(member.get_url(path), json=body)
        except (Etcd3Exception, OSError) as error:
            self._preferred = (index + 1) % len(self._members)
            cause = error.detail_text if isinstance(error, Etcd3Exception) else error
            raise Unavailable(f"etcd at {member.base_url}: {str(cause).strip()[-300:]}") from None
        self.revision = int(reply["header"]["revision"])
        return reply


def _connect(url: str, tls: TlsFiles | None) -> Etcd3Client:
    try:
        parts = urlsplit(url)
        port = parts.port or _DEFAULT_PORT
        if parts.scheme not in ("http", "https") or not parts.hostname:
            raise ValueError
    except ValueError:
        raise InvalidRequest(f"{url!r} is not the URL of an etcd, such as https://etcd-1:2379") from None
    session = requests.Session()
    session.trust_env = False  # Or a proxy would get the metadata, and a variable could replace the CA.
    if tls:
        session.verify = str(tls.authority)
        session.cert = (str(tls.certificate), str(tls.key))
    return Etcd3Client(
        parts.hostname, port, parts.scheme, timeout=_TIMEOUT_S, api_path="/v3/", session=session
    )


def _values(reply: dict[str, Any]) -> list[list[bytes]]:
    ranges = (response["response_range"].get("kvs", ()) for response in reply["responses"])
    return [[base64.b64decode(row.get("value", "")) for row in rows] for rows in ranges]


def _text(data: bytes) -> str:
    return base64.b64encode(data).decode()
