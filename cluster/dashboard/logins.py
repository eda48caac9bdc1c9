"""Getting in. A login token is traded, once, for a session, which lives in the server's memory.

A login is a file in the dashboard's folder, so only the owner of the home can issue one. Its name is the
token's hash, and whoever manages to unlink it has used it.
"""

import contextlib
import hashlib
import time
from pathlib import Path

from dfs.documents import read_document, write_document
from dfs.web.tokens import new_token

LOGIN_S = 300
SESSION_S = 12 * 3600
_MAX_SESSIONS = 1000
_FORMAT = 1


def issue_login(folder: Path, lifetime_s: float = LOGIN_S) -> str:
    token = new_token()
    write_document(_login_file(folder, token), _FORMAT, {"expires_s": time.time() + lifetime_s})
    return token


class Sessions:
    """Not for threads: the server's event loop alone uses it."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._expires_s: dict[str, float] = {}
        self._used_s = 0.0

    def open(self, login: str) -> str | None:
        """The session's token, or None for a login that is unknown, used or expired."""
        file = _login_file(self._folder, login)
        with contextlib.suppress(FileNotFoundError):
            expires_s = read_document(file, _FORMAT)["expires_s"]
            file.unlink()
            if time.time() < expires_s:
                if len(self._expires_s) >= _MAX_SESSIONS:
                    del self._expires_s[next(iter(self._expires_s))]
                session = new_token()
                self._expires_s[_hashed(session)] = time.time() + SESSION_S
                return session
        return None

    def admits(self, session: str) -> bool:
        admitted = time.time() < self._expires_s.get(_hashed(session), 0.0)
        if admitted:
            self._used_s = time.time()
        return admitted

    def idle_s(self) -> float:
        """Since a session was used or a login was issued. Any thread may ask."""
        return time.time() - max(self._used_s, self._folder.stat().st_mtime)


def _login_file(folder: Path, token: str) -> Path:
    return folder / f"{_hashed(token)}.login"


def _hashed(token: str) -> str:
    return hashlib.sha256(token.encode(errors="replace")).hexdigest()
