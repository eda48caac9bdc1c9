"""One client for each cluster in each process, shared by all filesystem objects.

fsspec caches those for ever, one for each thread, so they must hold no connection of their own.
"""

import os
from pathlib import Path

from dfs.client import Client
from dfs.settings import SETTINGS_FILE, Settings

# By process and home. A forked child leaves its parent's entries alone: closing them would disturb it.
_clients: dict[tuple[int, Path], tuple[tuple[int, int] | None, Client]] = {}


def client_for(home: Path) -> Client:
    """The client of the cluster that is in `home` now, also if that is a new one since the last call."""
    key, version = (os.getpid(), home), _settings_version(home)
    known = _clients.get(key)
    if known and known[0] == version:
        return known[1]
    _close_destroyed()
    client = Client.connect(Settings.load(home))
    _clients[key] = version, client
    return client


def _settings_version(home: Path) -> tuple[int, int] | None:
    try:
        status = os.stat(f"{home}/{SETTINGS_FILE}")
    except FileNotFoundError:
        return None
    return status.st_ino, status.st_mtime_ns


def _close_destroyed() -> None:
    for process, home in list(_clients):
        destroyed = process == os.getpid() and _settings_version(home) is None
        if destroyed and (known := _clients.pop((process, home), None)):
            known[1].close()
