"""Commands that tell what is there."""

import errno
import fnmatch
import json
import re
import time
from collections.abc import Callable, Iterable, Iterator
from typing import Any

import click

from dfs import paths
from dfs.cli.arguments import (
    PATH,
    Failures,
    connect,
    human_option,
    json_option,
    paths_argument,
    print_json_list,
)
from dfs.cli.display import as_record, listing_line, mode_text, shown, size_text, time_text
from dfs.errors import path_error
from dfs.proto.master_pb2 import FileStatus, Summary
from dfs.transfer.globs import expand
from dfs.transfer.layout import Piece, pieces_of
from dfs.transfer.urls import filesystem_path, home_folder

_optional_paths = click.argument("arguments", metavar="[PATH]...", nargs=-1, type=PATH)


@click.command()
@_optional_paths
@click.option("-R", "--recursive", is_flag=True, help="List everything under each folder.")
@click.option("-d", "--directory", is_flag=True, help="List a folder itself, not what it holds.")
@click.option("-C", "--paths-only", is_flag=True, help="Print only the paths.")
@click.option("-t", "order", flag_value="modified_ms", help="Newest first.")
@click.option("-S", "order", flag_value="length", help="Largest first.")
@click.option("-r", "--reverse", is_flag=True, help="Reverse the order.")
@click.option("-l", is_flag=True, hidden=True, expose_value=False)
@human_option
@json_option
def ls(
    arguments: tuple[str, ...],
    recursive: bool,
    directory: bool,
    paths_only: bool,
    order: str | None,
    reverse: bool,
    human: bool,
    as_json: bool,
) -> None:
    """List files and folders, with the path in the eighth column.

    Example: dfs ls -R -h /data
    """
    namespace = connect().namespace

    def listed(failures: Failures) -> Iterator[FileStatus]:
        for top in failures.matches(arguments or _home()):
            if directory or not top.is_folder:
                yield top
                continue
            if top.children and not (recursive or paths_only or as_json):
                print(f"Found {top.children} items")
            with failures.reported():
                yield from _ordered(
                    (namespace.walk if recursive else namespace.listdir)(top.path), order, reverse
                )

    with Failures() as failures:
        if as_json:
            print_json_list(map(as_record, listed(failures)))
            return
        for status in listed(failures):
            print(shown(status.path) if paths_only else listing_line(status, human))


@click.command()
@_optional_paths
@click.option("-name", "--name", default="*", metavar="GLOB", help="Only names that match.")
@click.option("-type", "--type", "kind", type=click.Choice(["f", "d"]), help="Only files, or only folders.")
@click.option("-print", "end", flag_value="\n", hidden=True)
@click.option("-print0", "end", flag_value="\0", help="End each path with NUL, for xargs -0.")
@json_option
def find(arguments: tuple[str, ...], name: str, kind: str | None, end: str | None, as_json: bool) -> None:
    """Print the paths in a tree.

    Example: dfs find /logs -name '*.gz'
    """
    with Failures() as failures:
        found = (
            status
            for top in failures.matches(arguments or _home())
            for status in _tree(top)
            if fnmatch.fnmatchcase(paths.name(status.path), name)
            and kind != ("f" if status.is_folder else "d")
        )
        if as_json:
            print_json_list(map(as_record, found))
            return
        for status in found:
            print(shown(status.path), end=end or "\n")


_STAT_FIELDS: dict[str, Callable[[FileStatus], object]] = {
    "a": lambda status: f"{status.mode:o}",
    "A": lambda status: mode_text(status)[1:],
    "b": lambda status: status.length,
    "F": lambda status: "directory" if status.is_folder else "regular file",
    "g": lambda status: status.group,
    "n": lambda status: paths.name(status.path),
    "o": lambda status: 0 if status.is_folder else connect().admin.status().chunk_size,
    "r": lambda status: status.replication,
    "u": lambda status: status.owner,
    "x": lambda status: time.strftime("%Y-%m-%d %H:%M:%S", time.gmtime(status.accessed_ms // 1000)),
    "X": lambda status: status.accessed_ms,
    "y": lambda status: time.strftime("%Y-%m-%d %H:%M:%S", time.gmtime(status.modified_ms // 1000)),
    "Y": lambda status: status.modified_ms,
    "%": lambda _: "%",
}
_STAT_FIELD = re.compile(f"%([{''.join(_STAT_FIELDS)}])")


@click.command()
@click.argument("arguments", metavar="[FORMAT] PATH...", nargs=-1, required=True, type=PATH)
@json_option
def stat(arguments: tuple[str, ...], as_json: bool) -> None:
    """Describe files and folders.

    FORMAT is Hadoop's: %n name, %b bytes, %F type, %r replication, %o chunk size, %u owner, %g group, %a and
    %A mode, %y and %Y modified (UTC, and milliseconds), %x and %X accessed.

    Example: dfs stat '%b %n' '/data/*.csv'
    """
    first = arguments[0]
    has_format = len(arguments) > 1 and _STAT_FIELD.search(first) and not re.match(r"(\w+:/)?/", first)
    with Failures() as failures:
        statuses = failures.matches(arguments[1:] if has_format else arguments)
        for status in statuses:
            if as_json:
                print(json.dumps(as_record(status)))
            elif has_format:
                print(_formatted(first, status))
            else:
                record = as_record(status) | {"modified": time_text(status.modified_ms // 1000, "%F %T %z")}
                print("\n".join(f"{key + ':':<13}{shown(str(value))}" for key, value in record.items()))


@click.command()
@_optional_paths
@click.option("-s", "--summary", is_flag=True, help="One line for each argument, not for what it holds.")
@human_option
@json_option
def du(arguments: tuple[str, ...], summary: bool, human: bool, as_json: bool) -> None:
    """Print bytes, bytes with replicas, and path.

    Example: dfs du -s -h /data
    """
    namespace = connect().namespace
    with Failures() as failures:
        tops = failures.matches(arguments or _home())
        measured = tops if summary else (status for top in tops for status in namespace.listdir(top.path))
        _print_usage(measured, ["size", "size_with_replicas"], human, as_json)


@click.command()
@paths_argument
@human_option
@json_option
def count(arguments: tuple[str, ...], human: bool, as_json: bool) -> None:
    """Print the numbers of folders, files and bytes under each path.

    Example: dfs count '/data/*'
    """
    with Failures() as failures:
        _print_usage(failures.matches(arguments), ["folders", "files", "size"], human, as_json)


_TESTS: dict[str, Callable[[FileStatus], bool]] = {
    "e": lambda _: True,
    "d": lambda status: status.is_folder,
    "f": lambda status: not status.is_folder,
    "s": lambda status: status.length > 0,
    "z": lambda status: status.length == 0,
}


@click.command()
@click.argument("path", type=PATH)
@click.option("-e", is_flag=True, help="It exists.")
@click.option("-d", is_flag=True, help="It is a folder.")
@click.option("-f", is_flag=True, help="It is a file.")
@click.option("-s", is_flag=True, help="It is longer than zero bytes.")
@click.option("-z", is_flag=True, help="It has zero bytes.")
@click.pass_context
def test(context: click.Context, /, path: str, **flags: bool) -> None:
    """Exit with 0 if something is true of a path, and 1 if not, silently.

    Example: dfs test -e /out/_SUCCESS && echo done
    """
    chosen = [_TESTS[flag] for flag, given in flags.items() if given]
    if len(chosen) != 1:
        raise click.UsageError("Give one of -e, -d, -f, -s and -z.")
    try:
        holds = all(map(chosen[0], expand(connect().namespace, filesystem_path(path))))
    except FileNotFoundError:
        holds = False
    context.exit(0 if holds else 1)


@click.command()
@paths_argument
@json_option
def locate(arguments: tuple[str, ...], as_json: bool) -> None:
    """Show the live replicas of each piece of each file.

    Example: dfs locate /data/ratings.csv --json
    """
    with Failures() as failures:
        files = [file.path for file in failures.files(arguments)]
        if as_json and files:
            print_json_list(
                _piece_record(path, piece) for path in files for piece in pieces_of(connect(), path)
            )
            return
        for path in files:
            if len(files) > 1:
                print(f"{shown(path)}:")
            _print_pieces(pieces_of(connect(), path))


def _piece_record(path: str, piece: Piece) -> dict[str, object]:
    return {
        "offset": piece.offset,
        "length": piece.length,
        "replicas": [{"node": replica.node, "rack": replica.rack} for replica in piece.replicas],
        "chunk": f"{piece.chunk_id:016x}",
        "path": path,
    }


def _print_pieces(pieces: list[Piece]) -> None:
    print(f"{'OFFSET':>14} {'LENGTH':>10}  {'CHUNK':<16}  REPLICAS")
    for piece in pieces:
        replicas = ", ".join(f"{replica.node} ({replica.rack})" for replica in piece.replicas)
        print(f"{piece.offset:>14} {piece.length:>10}  {piece.chunk_id:016x}  {replicas or 'none alive'}")


def _home() -> list[str]:
    if not connect().namespace.exists(home_folder()):
        raise path_error(
            errno.ENOENT, home_folder(), "Your home folder does not exist yet; name a path, such as /"
        )
    return ["."]


def _tree(top: FileStatus) -> Iterator[FileStatus]:
    yield top
    if top.is_folder:
        yield from connect().namespace.walk(top.path)


def _ordered(statuses: Iterable[FileStatus], field: str | None, reverse: bool) -> Iterable[FileStatus]:
    if field:
        return sorted(statuses, key=lambda status: getattr(status, field), reverse=not reverse)
    return reversed(list(statuses)) if reverse else statuses


def _formatted(pattern: str, status: FileStatus) -> str:
    return _STAT_FIELD.sub(lambda field: shown(str(_STAT_FIELDS[field[1]](status))), pattern)


def _print_usage(statuses: Iterable[FileStatus], columns: list[str], human: bool, as_json: bool) -> None:
    records = map(_usage, statuses)
    if as_json:
        print_json_list(records)
        return
    for record in records:
        cells = (size_text(record[column], human and column.startswith("size")) for column in columns)
        print(*(f"{cell:<13}" for cell in cells), shown(record["path"]))


def _usage(status: FileStatus) -> dict[str, Any]:
    if status.is_folder:
        summary = connect().namespace.summarize(status.path)
    else:
        summary = Summary(length=status.length, replicated_length=status.length * status.replication, files=1)
    return {
        "path": status.path,
        "size": summary.length,
        "size_with_replicas": summary.replicated_length,
        "files": summary.files,
        "folders": summary.folders,
    }
