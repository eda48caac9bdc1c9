"""Small JSON files that carry a format version and are replaced whole or not at all."""

import json
import os
from pathlib import Path
from typing import Any

from dfs.errors import Corrupt, Incompatible


def read_document(path: Path, version: int) -> dict[str, Any]:
    try:
        document: dict[str, Any] = json.loads(path.read_bytes())
        stored_version = int(document.pop("format"))
    except (ValueError, KeyError, TypeError, AttributeError) as error:
        raise Corrupt(f"{path} is damaged ({error}); put back a good copy of it") from None
    if stored_version > version:
        raise Incompatible(
            f"{path} has format {stored_version}, and this Rackwise reads up to {version}; upgrade Rackwise"
        )
    return document


def write_document(path: Path, version: int, document: dict[str, Any]) -> None:
    write_durably(path, json.dumps({"format": version, **document}, indent=2).encode() + b"\n")


def write_durably(path: Path, content: bytes) -> None:
    """Replace a file that only its owner may read, so that a power cut leaves the old or the new one."""
    draft = path.with_name(f".{path.name}.{os.getpid()}")
    try:
        with open(os.open(draft, os.O_WRONLY | os.O_CREAT | os.O_TRUNC, 0o600), "wb") as file:
            file.write(content)
            file.flush()
            os.fsync(file.fileno())
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)
    sync_folder(path.parent)


def sync_folder(folder: Path) -> None:
    descriptor = os.open(folder, os.O_RDONLY | os.O_DIRECTORY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)
