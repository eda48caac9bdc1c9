"""Commands that make, move, copy and remove names. None of them moves data."""

import errno
from collections.abc import Callable, Iterable

import click

from dfs import paths
from dfs.cli.arguments import (
    PATH,
    Failures,
    connect,
    human_option,
    json_option,
    only_match,
    paths_argument,
    print_json_list,
    target_folder,
    with_way_out,
    without_clashes,
)
from dfs.cli.display import shown, size_text, time_text
from dfs.commandline import Commands
from dfs.errors import path_error
from dfs.proto import master_pb2 as pb
from dfs.transfer import append
from dfs.transfer.urls import filesystem_path

_sources_argument = click.argument("sources", metavar="SRC...", nargs=-1, required=True, type=PATH)
_target_argument = click.argument("target", metavar="DST", type=PATH)
_force_option = click.option("-f", "--force", is_flag=True, help="Replace what exists; it goes to the trash.")


@click.command()
@paths_argument
@click.option("-p", "--parents", is_flag=True, help="Make missing parents, and accept a folder that exists.")
def mkdir(arguments: tuple[str, ...], parents: bool) -> None:
    """Make folders.

    Example: dfs mkdir -p /data/2024/01
    """

    def make(path: str) -> None:
        try:
            connect().namespace.mkdir(path, parents=parents, exist_ok=parents)
        except FileNotFoundError:
            raise path_error(errno.ENOENT, path, "Its parent does not exist; -p makes it") from None

    _for_each(arguments, make)


@click.command()
@paths_argument
def rmdir(arguments: tuple[str, ...]) -> None:
    """Remove empty folders.

    Example: dfs rmdir /data/2024
    """
    with Failures() as failures:
        for status in list(failures.matches(arguments)):
            with failures.reported():
                if not status.is_folder:
                    raise path_error(errno.ENOTDIR, status.path)
                connect().namespace.remove(status.path, skip_trash=True)


@click.command()
@paths_argument
def touch(arguments: tuple[str, ...]) -> None:
    """Make empty files, or set the time of those that exist to now.

    Example: dfs touch /data/_READY
    """
    _for_each(arguments, lambda path: append.touch(connect(), path))


@click.command()
@paths_argument
def touchz(arguments: tuple[str, ...]) -> None:
    """Like touch, but refuse a folder or a file that is not empty.

    Example: dfs touchz /data/_READY
    """

    def make(path: str) -> None:
        (existing,) = connect().namespace.stat_many([path])
        if existing and (existing.is_folder or existing.length):
            raise path_error(errno.EEXIST, path, "Exists, and is not an empty file")
        append.touch(connect(), path)

    _for_each(arguments, make)


@click.command()
@_sources_argument
@_target_argument
@_force_option
def mv(sources: tuple[str, ...], target: str, force: bool) -> None:
    """Rename a file or folder atomically, or move several into a folder.

    Example: dfs mv /logs/clicks /logs/clicks.1
    """
    _relocate(
        sources,
        target,
        lambda old, new: pb.Mutation(rename=pb.Rename(source=old, target=new, overwrite=force)),
    )


@click.command()
@_sources_argument
@_target_argument
@_force_option
@click.option("-p", "--preserve", is_flag=True, help="Keep times and owners, as a snapshot does.")
@click.option("-r", "-R", is_flag=True, hidden=True, expose_value=False)
def cp(sources: tuple[str, ...], target: str, force: bool, preserve: bool) -> None:
    """Copy files and folders. The copy shares the original's chunks, so it takes no time or space.

    Example: dfs cp '/data/*.csv' /backup
    """
    _relocate(
        sources,
        target,
        lambda old, new: pb.Mutation(
            copy=pb.Copy(source=old, target=new, overwrite=force, snapshot=preserve)
        ),
    )


@click.command()
@paths_argument
@click.option("-r", "-R", "--recursive", is_flag=True, help="Remove folders, with what they hold.")
@click.option("-f", "--force", is_flag=True, help="A missing path is no error.")
@click.option(
    "-skipTrash", "--skip-trash", "skip_trash", is_flag=True, help="For good: it cannot be restored."
)
def rm(arguments: tuple[str, ...], recursive: bool, force: bool, skip_trash: bool) -> None:
    """Move files and folders to the trash, from which `dfs restore` brings them back.

    Example: dfs rm -r /tmp/scratch
    """
    with Failures() as failures:
        doomed = []
        for status in failures.matches(arguments, missing_ok=force):
            if status.is_folder and not recursive:
                failures.report(path_error(errno.EISDIR, status.path, "Is a folder; -r removes it"))
            else:
                doomed.append(
                    pb.Remove(path=status.path, recursive=recursive, skip_trash=skip_trash, missing_ok=True)
                )
        for error in filter(
            None, connect().namespace.commit_each(pb.Mutation(remove=each) for each in doomed)
        ):
            failures.report(error)


@click.command()
@click.argument("source", metavar="SRC", type=PATH)
@_target_argument
def snapshot(source: str, target: str) -> None:
    """Keep a file or tree as it is at one point in time, under the new path DST.

    Example: dfs snapshot /data /snapshots/monday
    """
    connect().namespace.snapshot(only_match(source), filesystem_path(target))


@click.command()
@paths_argument
def restore(arguments: tuple[str, ...]) -> None:
    """Undo the last rm, put -f or --overwrite of a path. What is there now goes to the trash.

    Example: dfs restore /data/ratings.csv
    """
    _for_each(arguments, lambda path: connect().namespace.restore(path))


@click.group(cls=Commands)
def trash() -> None:
    """See or empty what was removed and overwritten.

    Example: dfs trash ls
    """


@trash.command("ls")
@human_option
@json_option
def list_trash(human: bool, as_json: bool) -> None:
    """List what can be restored, oldest first: type, size, when it went, when it expires, and path.

    Example: dfs trash ls -h
    """
    entries = connect().namespace.trash()
    if as_json:
        print_json_list(
            {
                "path": entry.path,
                "type": "directory" if entry.is_folder else "file",
                "size": entry.length,
                "removed": entry.removed_ms / 1000,
                "expires": entry.expires_ms / 1000,
            }
            for entry in entries
        )
        return
    for entry in entries:
        times = (time_text(time_ms // 1000) for time_ms in (entry.removed_ms, entry.expires_ms))
        print(
            "d" if entry.is_folder else "-",
            f"{size_text(entry.length, human):>12}",
            *times,
            shown(entry.path),
            sep="  ",
        )


@trash.command("empty")
@click.option("-y", "--yes", is_flag=True, hidden=True, expose_value=False)
def empty_trash() -> None:
    """Delete everything in the trash for good.

    Example: dfs trash empty
    """
    connect().namespace.empty_trash()


def _for_each(arguments: Iterable[str], act: Callable[[str], None]) -> None:
    with Failures() as failures:
        for argument in arguments:
            with failures.reported():
                act(filesystem_path(argument))


def _relocate(sources: tuple[str, ...], target: str, change: Callable[[str, str], pb.Mutation]) -> None:
    with Failures() as failures:
        matches = [status.path for status in failures.matches(sources)]
        folder = target_folder(target, max(len(matches), len(sources)), may_make=False)
        targets = [
            paths.join(folder, paths.name(path)) if folder else filesystem_path(target) for path in matches
        ]
        changes = (change(old, new) for old, new in without_clashes(matches, targets, failures))
        for error in filter(None, connect().namespace.commit_each(changes)):
            failures.report(with_way_out(error))
