"""How files, sizes and times are printed."""

import functools
import stat
import sys
import time
from typing import Any, BinaryIO

from dfs.commandline import printable
from dfs.proto.master_pb2 import FileStatus
from dfs.units import format_size


def binary_stdout() -> BinaryIO:
    """Under PYTHONUNBUFFERED, `sys.stdout.buffer` may write only a part of what it is given."""
    return open(sys.stdout.fileno(), "wb", closefd=False)


def shown(text: str) -> str:
    """On a terminal, a name must not move the cursor or start a line. Programs get it as it is."""
    return text if text.isprintable() or not sys.stdout.isatty() else printable(text)


def size_text(length_bytes: int, human: bool) -> str:
    """Has no space in it, so that columns keep their numbers."""
    return format_size(length_bytes).replace(" ", "") if human else str(length_bytes)


@functools.lru_cache(maxsize=1024)
def time_text(seconds: int, pattern: str = "%Y-%m-%d %H:%M") -> str:
    try:
        return time.strftime(pattern, time.localtime(seconds))
    except OverflowError, OSError:
        return f"@{seconds} -"


def mode_text(status: FileStatus) -> str:
    return stat.filemode((stat.S_IFDIR if status.is_folder else stat.S_IFREG) | status.mode & 0o7777)


def listing_line(status: FileStatus, human: bool) -> str:
    """Hadoop's eight columns."""
    copies = "-" if status.is_folder else status.replication
    return (
        f"{mode_text(status)} {copies:>3} {_one_word(status.owner):<8} {_one_word(status.group):<8} "
        f"{size_text(status.length, human):>12} {time_text(status.modified_ms // 1000)} {shown(status.path)}"
    )


@functools.lru_cache(maxsize=1024)
def _one_word(account: str) -> str:
    """Also for programs, which count on the path being the eighth column."""
    return printable(account).replace(" ", r"\x20") or "-"


def as_record(status: FileStatus) -> dict[str, Any]:
    return {
        "path": status.path,
        "type": "directory" if status.is_folder else "file",
        "size": status.length,
        "replication": status.replication,
        "modified": status.modified_ms / 1000,
        "owner": status.owner,
        "group": status.group,
        "mode": f"{status.mode:o}",
    }
