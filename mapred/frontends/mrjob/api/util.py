"""`mrjob.util`, whose name is fixed by the jobs that import it."""

import logging
import os
import shlex
import shutil
import sys
import zipfile
from collections.abc import Callable, Iterable, Iterator
from contextlib import AbstractContextManager, chdir, contextmanager
from datetime import timedelta
from pathlib import Path
from typing import IO, Any

from dfs import presence
from mapred.task.archives import unpack

NullHandler = logging.NullHandler
shlex_split = shlex.split


def cmd_line(args: Iterable[object]) -> str:
    return shlex.join(map(str, args))


def expand_path(path: str | None) -> str | None:
    return None if path is None else os.path.expanduser(os.path.expandvars(path))


def file_ext(filename: str) -> str:
    """From the first dot that does not start the name: `.tar.gz`."""
    _, dot, extension = filename.lstrip(".").partition(".")
    return dot + extension


def log_to_null(name: str | None = None) -> None:
    logging.getLogger(name).addHandler(NullHandler())


def log_to_stream(
    name: str | None = None,
    stream: IO[str] | None = None,
    format: str | None = None,
    level: int | None = None,
    debug: bool = False,
) -> None:
    level = level or (logging.DEBUG if debug else logging.INFO)
    handler = logging.StreamHandler(stream or sys.stderr)
    handler.setLevel(level)
    handler.setFormatter(logging.Formatter(format or "%(message)s"))
    logger = logging.getLogger(name)
    logger.setLevel(level)
    logger.addHandler(handler)


def random_identifier() -> str:
    return os.urandom(8).hex()


def safeeval(expr: str | bytes, globals: dict[str, Any] | None = None, locals: Any = None) -> Any:
    """`eval` with no builtins but those that `repr` writes. It stops accidents, not a hostile input."""
    return eval(expr, {"__builtins__": {"set": set, "range": range}, **(globals or {})}, locals)


@contextmanager
def save_current_environment() -> Iterator[None]:
    saved = os.environ.copy()
    try:
        yield
    finally:
        os.environ.clear()
        os.environ.update(saved)


def save_cwd() -> AbstractContextManager[None]:
    return chdir(os.getcwd())


@contextmanager
def save_sys_std() -> Iterator[None]:
    saved = sys.stdin, sys.stdout, sys.stderr
    try:
        yield
    finally:
        sys.stdin, sys.stdout, sys.stderr = saved


@contextmanager
def save_sys_path() -> Iterator[None]:
    saved = sys.path.copy()
    try:
        yield
    finally:
        sys.path[:] = saved


def strip_microseconds(delta: timedelta) -> timedelta:
    return delta - timedelta(microseconds=delta.microseconds)


def to_lines(chunks: Iterable[bytes]) -> Iterator[bytes]:
    """The lines in the chunks, each with its LF. An empty chunk marks the end of a file, and so of a line."""
    unfinished: list[bytes] = []
    for chunk in chunks:
        *ended, rest = chunk.split(b"\n")
        for line in ended:
            yield b"".join([*unfinished, line, b"\n"])
            unfinished.clear()
        if rest:
            unfinished.append(rest)
        elif unfinished:
            yield b"".join(unfinished)
            unfinished.clear()
    if unfinished:
        yield b"".join(unfinished)


def unique(items: Iterable[Any]) -> Iterator[Any]:
    return iter(dict.fromkeys(items))


def unarchive(archive_path: str, dest: str) -> None:
    unpack(Path(archive_path), Path(dest))


def which(cmd: str, path: str | None = None) -> str | None:
    return shutil.which(cmd, path=path)


def zip_dir(dir: str, out_path: str, filter: Callable[[str], bool] | None = None, prefix: str = "") -> None:
    with zipfile.ZipFile(out_path, "w", zipfile.ZIP_DEFLATED) as archive:
        for path in sorted(Path(dir).rglob("*")):
            name = str(path.relative_to(dir))
            if presence.is_file(path) and (filter is None or filter(name)):
                archive.write(path, os.path.join(prefix, name))
