"""Small JSON files that carry a format version and are replaced whole or not at all."""

import contextlib
import json
import os
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any, get_args

from dfs.errors import Corrupt, Incompatible


def read_document(path: Path, version: int, fields: Mapping[str, Any] | None = None) -> dict[str, Any]:
    """`fields` has the type of each field that must be there, such as `str` or `list[str]`."""
    with blaming(path):
        document: dict[str, Any] = json.loads(path.read_bytes())
        _require(document, "format", int)
        if (stored := document.pop("format")) > version:
            raise Incompatible(
                f"{path} has format {stored}, and this Rackwise reads up to {version}; upgrade Rackwise"
            )
        for name, kind in (fields or {}).items():
            _require(document, name, kind)
    return document


@contextlib.contextmanager
def blaming(path: Path) -> Iterator[None]:
    """Around code that takes a file's content apart: content of the wrong shape is that file's damage."""
    try:
        yield
    except (ValueError, LookupError, TypeError, AttributeError, RecursionError) as error:
        reason = f"it lacks {error}" if isinstance(error, KeyError) else error
        raise Corrupt(f"{path} is damaged ({reason}); put back a good copy of it") from None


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


def _require(document: dict[str, Any], name: str, kind: Any) -> None:
    value = document[name]
    if item_kinds := get_args(kind):
        fits = type(value) is list and all(type(item) in item_kinds for item in value)
    else:
        fits = type(value) is kind
    if not fits:
        raise TypeError(f"{name!r} is of the wrong type")
