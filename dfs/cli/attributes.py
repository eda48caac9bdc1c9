"""Commands that change replication, modes and owners."""

import functools
import itertools
import operator
import re
import time
from collections.abc import Iterable, Iterator

import click

from dfs.cli.arguments import REPLICATION, Failures, connect, paths_argument
from dfs.errors import RackwiseError
from dfs.progress import Progress
from dfs.proto import master_pb2 as pb
from dfs.transfer.put import commit_all

_recursive_option = click.option("-R", "--recursive", is_flag=True, help="Also everything under a folder.")

_POLL_S = 0.25
_MODE_CLAUSE = re.compile(r"([ugoa]*)([-+=])([rwxX]*)")
_MODE_CLASSES = {"u": 0o700, "g": 0o070, "o": 0o007, "a": 0o777}
_MODE_RIGHTS = {"r": 0o444, "w": 0o222, "x": 0o111, "X": 0o111}


@click.command()
@click.argument("replication", metavar="COPIES", type=REPLICATION)
@paths_argument
@click.option("-w", "--wait", is_flag=True, help="Return only when the copies have been made.")
@click.option("-R", is_flag=True, hidden=True, expose_value=False)
def setrep(replication: int, arguments: tuple[str, ...], wait: bool) -> None:
    """Set how many copies are kept of a file, or of every file under a folder.

    Example: dfs setrep -w 2 /scratch
    """
    with Failures() as failures:
        changed = _set(failures, arguments, pb.Attributes(replication=replication), recursive=True)
        for path in changed if wait else ():
            _wait_for_copies(path, replication)


@click.command(context_settings={"ignore_unknown_options": True})
@click.argument("mode")
@paths_argument
@_recursive_option
def chmod(mode: str, arguments: tuple[str, ...], recursive: bool) -> None:
    """Set modes, in octal or like u+w,go-rx. They are stored, not enforced.

    Example: dfs chmod -R 755 /data
    """
    is_octal = re.fullmatch(r"[01]?[0-7]{3}", mode)
    if not is_octal and not all(map(_MODE_CLAUSE.fullmatch, mode.split(","))):
        raise click.UsageError(f"{mode!r} is not a mode; write one like 644 or u+w,go-rx.")
    with Failures() as failures:
        if is_octal:
            _set(failures, arguments, pb.Attributes(mode=int(mode, 8)), recursive)
            return
        for top in failures.matches(arguments):
            commit_all(connect().namespace, _mode_changes(top, mode, recursive))


@click.command()
@click.argument("owner", metavar="[OWNER][:GROUP]")
@paths_argument
@_recursive_option
def chown(owner: str, arguments: tuple[str, ...], recursive: bool) -> None:
    """Set owners. They are stored, not enforced.

    Example: dfs chown -R ada:analysts /data
    """
    user, _, group = owner.partition(":")
    with Failures() as failures:
        _set(failures, arguments, pb.Attributes(owner=_word(user), group=_word(group)), recursive)


@click.command()
@click.argument("group")
@paths_argument
@_recursive_option
def chgrp(group: str, arguments: tuple[str, ...], recursive: bool) -> None:
    """Set groups. They are stored, not enforced.

    Example: dfs chgrp -R analysts /data
    """
    with Failures() as failures:
        _set(failures, arguments, pb.Attributes(group=_word(group)), recursive)


def _word(name: str) -> str | None:
    """An owner or a group is one column of `ls`."""
    if " " in name or not name.isprintable():
        raise click.UsageError(f"An owner or a group is one word, not {name!r}.")
    return name or None


def _set(
    failures: Failures, arguments: Iterable[str], attributes: pb.Attributes, recursive: bool
) -> list[str]:
    changed = []
    for status in failures.matches(arguments):
        with failures.reported():
            connect().namespace.set_attributes(status.path, attributes, recursive=recursive)
            changed.append(status.path)
    return changed


def _wait_for_copies(path: str, replication: int) -> None:
    admin = connect().admin
    with Progress() as progress:
        meter = progress.meter(f"chunks of {path}")
        while (health := admin.fsck(path)).under_replicated or health.missing:
            meter.total, meter.done = health.chunks, health.chunks - health.under_replicated
            usable = sum(node.state == "up" and not node.draining for node in admin.status().nodes)
            if health.missing or usable < replication:
                reason = (
                    f"{health.missing} chunks have no live replica"
                    if health.missing
                    else f"{usable} nodes are up"
                )
                raise RackwiseError(
                    f"{path} is set to {replication} copies, but {reason}; see `cluster status`"
                )
            time.sleep(_POLL_S)


def _mode_changes(top: pb.FileStatus, clauses: str, recursive: bool) -> Iterator[pb.Mutation]:
    statuses = connect().namespace.walk(top.path) if recursive and top.is_folder else ()
    for status in itertools.chain([top], statuses):
        attributes = pb.Attributes(mode=_changed_mode(status, clauses))
        yield pb.Mutation(set_attributes=pb.SetAttributes(path=status.path, attributes=attributes))


def _changed_mode(status: pb.FileStatus, clauses: str) -> int:
    mode = status.mode
    for classes, operation, rights in _MODE_CLAUSE.findall(clauses):
        if not (status.is_folder or mode & 0o111):
            rights = rights.replace("X", "")
        affected = _union(_MODE_CLASSES, classes or "a")
        bits = affected & _union(_MODE_RIGHTS, rights)
        mode = {"+": mode | bits, "-": mode & ~bits, "=": mode & ~affected | bits}[operation]
    return mode


def _union(bits: dict[str, int], letters: str) -> int:
    return functools.reduce(operator.or_, (bits[letter] for letter in letters), 0)
