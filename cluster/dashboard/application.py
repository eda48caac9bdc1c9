"""The dashboard's addresses. All are GETs that change nothing, and all but a login need a session.

Users' text reaches the browser only inside JSON. The policy below forbids the page to turn a string into
markup or script, so a slip in the page's code fails instead of running that text.

A browser sends a host's cookies to all of its ports, where other people's servers may listen. So the page
lives under a random `root`, which they cannot guess, and the cookie is sent for that path alone.
"""

import secrets
from collections.abc import Callable
from pathlib import Path

from starlette.datastructures import MutableHeaders, QueryParams
from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import JSONResponse, PlainTextResponse, RedirectResponse, Response
from starlette.routing import Mount, Route, Router
from starlette.staticfiles import StaticFiles
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from cluster.dashboard.logins import SESSION_S, Sessions
from cluster.dashboard.views import Json, Views
from dfs.commandline import describe
from dfs.errors import InvalidRequest, RackwiseError
from dfs.web.tokens import is_same_token, vouch_for

_HEADERS = {
    "Content-Security-Policy": (
        "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; "
        "base-uri 'none'; form-action 'none'; frame-ancestors 'none'; "
        "require-trusted-types-for 'script'; trusted-types 'none'"
    ),
    "Cache-Control": "no-store",
    "Cross-Origin-Opener-Policy": "same-origin",
    "Cross-Origin-Resource-Policy": "same-origin",
    "Referrer-Policy": "no-referrer",
    "X-Content-Type-Options": "nosniff",
}
_STATUSES = {FileNotFoundError: 404, PermissionError: 403, InvalidRequest: 400, OSError: 400}
_MAX_DIGITS = 18
_COOKIE = "rackwise"
_ROOT_BYTES = 12


class Dashboard:
    def __init__(self, views: Views, sessions: Sessions) -> None:
        self._sessions = sessions
        self.root = f"/{secrets.token_hex(_ROOT_BYTES)}/"
        routes = [
            _view("cluster", lambda _: views.cluster()),
            _view("job", lambda query: views.job(query.get("job", ""))),
            _view("logs", lambda query: views.logs(query.get("job", ""), _number(query, "attempt"))),
            _view(
                "path",
                lambda query: views.path(
                    query.get("path", "/"), query.get("after", ""), _number(query, "offset") or 0
                ),
            ),
            Mount("/", StaticFiles(directory=Path(__file__).with_name("static"), html=True)),
        ]
        self._router = Router([Mount(self.root, routes=routes)])

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async def send_guarded(message: Message) -> None:
            if message["type"] == "http.response.start":
                MutableHeaders(scope=message).update(_HEADERS)
            await send(message)

        try:
            await self._admit(Request(scope))(scope, receive, send_guarded)
        except HTTPException as error:
            await PlainTextResponse(error.detail, error.status_code)(scope, receive, send_guarded)

    def _admit(self, request: Request) -> ASGIApp:
        if request.method != "GET":
            return PlainTextResponse("The dashboard changes nothing.", 405, {"Allow": "GET"})
        if not is_same_token(request.scope["path"][: len(self.root)], self.root):
            return _refusal("This is not the dashboard's address")
        admitted = self._sessions.admits(request.cookies.get(_COOKIE, ""))
        if admitted:
            vouch_for(request)
        login = request.query_params.get("token")
        if login is None:
            return self._router if admitted else _refusal("You are not logged in")
        onward = RedirectResponse(self.root, 303)
        if session := self._sessions.open(login):
            onward.set_cookie(
                _COOKIE, session, SESSION_S, path=self.root, httponly=True, secure=request.url.is_secure
            )
        return onward if session or admitted else _refusal("This address has been used, or has expired")


def _refusal(reason: str) -> Response:
    return PlainTextResponse(f"{reason}. Run `cluster dashboard` for a new address.\n", 401)


def _view(name: str, show: Callable[[QueryParams], Json]) -> Route:
    def answer(request: Request) -> Response:
        try:
            return JSONResponse(show(request.query_params))
        except (RackwiseError, OSError) as error:
            status = next((status for kind, status in _STATUSES.items() if isinstance(error, kind)), 503)
            return JSONResponse({"error": describe(error)}, status)

    return Route(f"/api/{name}", answer)


def _number(query: QueryParams, name: str) -> int | None:
    if (text := query.get(name)) is None:
        return None
    if not (text.isdecimal() and len(text) <= _MAX_DIGITS):
        raise InvalidRequest(f"{name} takes a whole number of at most {_MAX_DIGITS} digits")
    return int(text)
