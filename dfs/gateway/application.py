"""Admits a request, finds its operation, and turns failures into Hadoop's exceptions."""

import contextlib
import errno
import logging
import traceback

import anyio.to_thread
from starlette.requests import ClientDisconnect, Request
from starlette.responses import JSONResponse, Response
from starlette.types import Receive, Scope, Send

from dfs.client import Client
from dfs.commandline import describe
from dfs.errors import InvalidRequest, RackwiseError, path_error
from dfs.gateway.call import PREFIX, Call, parameters_of
from dfs.gateway.delegation import unwrapped
from dfs.gateway.operations import OPERATIONS
from dfs.gateway.turns import Busy, Turns
from dfs.transfer.allocator import reuse_freed_blocks
from dfs.web.tokens import bearer_token, is_from_local_program, is_same_token, vouch_for

_log = logging.getLogger(__name__)

_JAVA_CLASSES = {
    errno.EEXIST: "org.apache.hadoop.fs.FileAlreadyExistsException",
    errno.ENOTDIR: "org.apache.hadoop.fs.ParentNotDirectoryException",
    errno.ENOTEMPTY: "org.apache.hadoop.fs.PathIsNotEmptyDirectoryException",
    errno.EACCES: "org.apache.hadoop.security.AccessControlException",
    errno.ESPIPE: "java.io.EOFException",
}


class _NotAdmitted(RackwiseError):
    pass


class Gateway:
    """An ASGI application. Without a token it serves the programs of this machine, but not its web pages."""

    def __init__(self, client: Client, token: str | None) -> None:
        self._client = client
        self._token = token
        self._chunk_size = client.admin.status().chunk_size
        self._uploads = Turns()
        reuse_freed_blocks()

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        request = Request(scope, self._uploads.listening(receive))
        try:
            response = await self._answer(request)
        except ClientDisconnect:
            return
        except (OSError, RackwiseError) as error:
            response = _remote_exception(error, request.method)
        if request.headers.get("user-agent", "").startswith("Java/"):
            # The Hadoop 3.5 client inside PySpark lacks the class that parses this header, and needs none.
            del response.headers["content-type"]
        try:
            await response(scope, receive, send)
        except (OSError, RackwiseError) as error:
            # The status has been sent. The server now drops the connection, so the client sees a short body.
            _log.warning("%s", describe(error))

    async def _answer(self, request: Request) -> Response:
        parameters = parameters_of(request)
        self._admit(request, parameters)
        vouch_for(request)
        if not f"{request.scope['path']}/".startswith(f"{PREFIX}/"):
            raise path_error(errno.ENOENT, f"an address that does not start with {PREFIX}/")
        name = parameters.get("op", "").upper()
        operation = OPERATIONS.get((request.method, name))
        if operation is None:
            # Hadoop's client falls back to older operations when it reads these words.
            raise InvalidRequest(
                f'Invalid value for webhdfs parameter "op": no {request.method} operation {name!r}'
            )
        call = Call(self._client, self._chunk_size, request, parameters)
        is_upload = name in ("CREATE", "APPEND") and call.is_redirected
        try:
            async with self._uploads.turn() if is_upload else contextlib.nullcontext():
                threads = self._uploads.threads if is_upload else None
                return await anyio.to_thread.run_sync(operation, call, limiter=threads)
        except (ClientDisconnect, OSError, RackwiseError) as error:
            # Crossing threads puts the error in a reference cycle, and its frames hold an upload's buffers.
            traceback.clear_frames(error.__traceback__)
            raise

    def _admit(self, request: Request, parameters: dict[str, str]) -> None:
        if self._token is None:
            if not is_from_local_program(request):
                raise _NotAdmitted("Without a token, the gateway serves only programs on its own machine")
        elif not any(
            is_same_token(offered, self._token)
            for offered in (bearer_token(request), unwrapped(parameters.get("delegation", "")))
        ):
            raise _NotAdmitted("Send the gateway's token, as the delegation parameter or as a bearer token")


def _remote_exception(error: OSError | RackwiseError, method: str) -> Response:
    status, java_class, message = 403, "java.io.IOException", describe(error)
    if isinstance(error, _NotAdmitted):
        status, java_class = 401, "java.lang.SecurityException"
    elif isinstance(error, Busy):
        status = 503
    elif isinstance(error, InvalidRequest):
        status, java_class = 400, "java.lang.IllegalArgumentException"
    elif isinstance(error, FileNotFoundError):
        status, java_class, message = (
            404,
            "java.io.FileNotFoundException",
            f"File does not exist: {error.filename}",
        )
    elif isinstance(error, IsADirectoryError) and method == "GET":
        status, java_class, message = (
            404,
            "java.io.FileNotFoundException",
            f"Path is not a file: {error.filename}",
        )
    elif isinstance(error, OSError):
        java_class = _JAVA_CLASSES.get(error.errno or 0, java_class)
        message = f"{error.filename} already exists" if error.errno == errno.EEXIST else message
    exception = {"exception": java_class.rpartition(".")[2], "javaClassName": java_class, "message": message}
    # A stranger's upload is not read to its end.
    headers = {"Connection": "close"} if status == 401 else None
    return JSONResponse({"RemoteException": exception}, status, headers)
