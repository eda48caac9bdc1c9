"""One WebHDFS request, as an operation sees it from its thread."""

import errno
import re
from dataclasses import dataclass
from urllib.parse import parse_qsl, unquote_to_bytes

import anyio
import anyio.from_thread
from starlette.requests import Request
from starlette.responses import JSONResponse, Response

from dfs import paths
from dfs.client import Client
from dfs.errors import InvalidRequest, path_error
from dfs.transfer.urls import filesystem_path
from dfs.units import MIB

PREFIX = "/webhdfs/v1"
# Hadoop's writers keep the request open while they compute what comes next.
BODY_SILENCE_LIMIT_S = 1800.0

_REDIRECTED = "data"
_MAX_PARAMETERS = 64
_MAX_NUMBER = 2**63 - 1


def parameters_of(request: Request) -> dict[str, str]:
    try:
        query = request.scope["query_string"].decode()
        pairs = parse_qsl(query, max_num_fields=_MAX_PARAMETERS, errors="strict")
    except ValueError:
        raise InvalidRequest(f"The query must be UTF-8, with at most {_MAX_PARAMETERS} parameters") from None
    return {name.lower(): value for name, value in pairs}


def reachable_path(text: str) -> str:
    if not text.startswith("/"):
        raise InvalidRequest(f"{text!r} is not an absolute path")
    path = filesystem_path(text)
    if paths.is_reserved(path):
        raise path_error(errno.EACCES, path, "Permission denied: this folder is Rackwise's own")
    return path


@dataclass(frozen=True)
class Call:
    client: Client
    chunk_size: int
    request: Request
    parameters: dict[str, str]

    @property
    def path(self) -> str:
        try:
            whole = unquote_to_bytes(self.request.scope["raw_path"]).decode()
        except UnicodeDecodeError:
            raise InvalidRequest("The path is not valid UTF-8") from None
        return reachable_path(whole.removeprefix(PREFIX) or "/")

    @property
    def is_redirected(self) -> bool:
        return self.flag(_REDIRECTED)

    def required(self, name: str) -> str:
        if name not in self.parameters:
            raise InvalidRequest(f'The parameter "{name}" is missing')
        return self.parameters[name]

    def flag(self, name: str) -> bool:
        return self._matching(name, "(?i)true|false", "true or false", "false").lower() == "true"

    def number(self, name: str, least: int = 0, most: int = _MAX_NUMBER) -> int | None:
        expected = f"a whole number from {least} to {most}"
        if self.parameters.get(name, "null") == "null":
            return None
        value = int(self._matching(name, "-?[0-9]{1,19}", expected, ""))
        if not least <= value <= most:
            raise self._invalid(name, expected)
        return value

    def account(self, name: str) -> str | None:
        """An owner or a group. Listings print it as one column."""
        expected = "a name without spaces or control characters"
        return self._matching(name, r"[^\s\x00-\x1f\x7f-\x9f]*", expected, "") or None

    def permission(self) -> int | None:
        text = self._matching("permission", "(0*1?[0-7]{1,3})?", "octal, like 755", "")
        return int(text, 8) if text else None

    def redirect(self) -> Response | None:
        """The first step of an operation that moves data; None in the second.

        There is no other server to go to, but clients send and expect data only after a redirection.
        """
        if self.is_redirected:
            return None
        scope, url = self.request.scope, self.request.url
        query = scope["query_string"].decode()
        location = f"{url.scheme}://{url.netloc}{scope['raw_path'].decode()}?{query}&{_REDIRECTED}=true"
        if self.flag("noredirect"):
            return JSONResponse({"Location": location})
        return Response(status_code=307, headers={"Location": location})

    def _matching(self, name: str, pattern: str, expected: str, default: str) -> str:
        value = self.parameters.get(name, default)
        if not re.fullmatch(pattern, value):
            raise self._invalid(name, expected)
        return value

    def _invalid(self, name: str, expected: str) -> InvalidRequest:
        return InvalidRequest(f'Invalid value for webhdfs parameter "{name}": it must be {expected}')


class Body:
    """A request's body as a binary stream for a worker thread. If the client goes away, `read` raises."""

    def __init__(self, request: Request) -> None:
        self._pieces = request.stream()

    def read(self, size: int = MIB, /) -> bytes:
        """About `size` bytes, or none at the end."""
        return anyio.from_thread.run(self._gather, size)

    async def _gather(self, size: int) -> bytes:
        gathered: list[bytes] = []
        while size > 0:
            with anyio.fail_after(BODY_SILENCE_LIMIT_S):
                piece = await anext(self._pieces, None)
            if piece is None:
                break
            gathered.append(piece)
            size -= len(piece)
        return b"".join(gathered)
