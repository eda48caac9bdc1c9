"""Commands that move bytes between this machine and the filesystem."""

import contextlib
import errno
import json
import os
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import BinaryIO

import click

from dfs import paths, presence
from dfs.cli.arguments import (
    LOCAL_PATH,
    PATH,
    REPLICATION,
    Failures,
    connect,
    json_option,
    suggesting_force,
    target_folder,
    without_clashes,
)
from dfs.cli.display import binary_stdout, shown
from dfs.client.descriptors import pieces_from
from dfs.commandline import describe
from dfs.errors import RackwiseError, path_error
from dfs.progress import Meter, Progress
from dfs.proto.master_pb2 import FileStatus
from dfs.transfer import get as getting
from dfs.transfer import put as putting
from dfs.transfer.append import append_stream, ensure_file, line_batches
from dfs.transfer.globs import expand_local
from dfs.transfer.streams import as_file
from dfs.transfer.sync import Sync
from dfs.transfer.urls import filesystem_path, local_path
from dfs.units import format_size

# /dev/stdout may be a link to the file of a `>>`, which must not be replaced.
_STDOUT = ("-", "/dev/stdout", "/dev/fd/1")

_force_option = click.option("-f", "--force", is_flag=True, help="Replace files that exist.")
_preserve_option = click.option("-p", "--preserve", is_flag=True, help="Keep the files' times and modes.")
_replication_option = click.option(
    "--replication", type=REPLICATION, help="Copies of each new file.  [default: the cluster's]"
)


@click.command()
@click.argument("sources", metavar="SRC...", nargs=-1, required=True, type=LOCAL_PATH)
@click.argument("target", metavar="DST", type=PATH)
@_force_option
@_preserve_option
@_replication_option
def put(sources: tuple[str, ...], target: str, force: bool, preserve: bool, replication: int | None) -> None:
    """Store local files and folders, or - for stdin, making missing parents.

    Each appears whole or not at all. If DST is a folder, or ends in /, they go inside it.

    Example: dfs put ratings.csv books/ /data/
    """
    client, options = connect(), putting.PutOptions(force, replication, preserve)
    with Failures() as failures, _showing_progress("put") as meter:
        if "-" in sources:
            if len(sources) > 1 or target_folder(target, 1, may_make=True):
                raise click.UsageError("stdin (-) must be the only source, and DST must name a file.")
            with suggesting_force():
                putting.put_descriptor(client, sys.stdin.fileno(), filesystem_path(target), options, meter)
            return
        local = _local_matches(sources, failures)
        folder = target_folder(target, max(len(local), len(sources)), may_make=True)
        targets = [
            paths.join(folder, _local_name(path)) if folder else filesystem_path(target) for path in local
        ]
        pairs = without_clashes(local, targets, failures)
        files = [(source, path) for source, path in pairs if len(pairs) > 1 and presence.is_file(source)]
        with failures.reported(), suggesting_force():
            _put_packed(files, options, meter, failures)
        for source, path in (pair for pair in pairs if not (files and presence.is_file(pair[0]))):
            with failures.reported(), suggesting_force():
                putting.put(
                    client,
                    source,
                    path,
                    overwrite=force,
                    replication=replication,
                    preserve=preserve,
                    meter=meter,
                )


@click.command()
@click.argument("arguments", metavar="SRC... DST", nargs=-1, required=True, type=PATH)
@_force_option
@_preserve_option
def get(arguments: tuple[str, ...], force: bool, preserve: bool) -> None:
    """Fetch files and folders to a local path, or - for stdout.

    Each appears whole or not at all. If DST is a folder, or ends in /, they go inside it. A single SRC with
    no DST goes into the current folder.

    Example: dfs get /out/counts .
    """
    *sources, target = arguments if len(arguments) > 1 else (*arguments, ".")
    client, local = connect(), Path(local_path(target))
    with Failures() as failures, _showing_progress("get") as meter:
        if target in _STDOUT or getting.is_device_or_pipe(local):
            with _local_output(target) as output:
                for status in failures.files(sources):
                    getting.get_stream(client, status.path, output, meter=meter)
            return
        matches = list(failures.matches(sources))
        is_into = presence.is_folder(local) or target.endswith("/")
        if not is_into and max(len(matches), len(sources)) > 1:
            raise path_error(errno.ENOTDIR, target, "Is not a folder; make it, or end its name with /")
        # A link that the user names is followed. One that merely has the name of a source is not.
        targets = [
            local.resolve() / paths.name(each.path) if is_into else local.resolve() for each in matches
        ]
        pairs = without_clashes(matches, targets, failures)
        with failures.reported(), suggesting_force():
            _get_files([pair for pair in pairs if not pair[0].is_folder], force, preserve, meter, failures)
        for folder, path in (pair for pair in pairs if pair[0].is_folder):
            with failures.reported(), suggesting_force():
                getting.get(client, folder.path, path, overwrite=force, preserve=preserve, meter=meter)


@click.command()
@click.argument("sources", metavar="SRC...", nargs=-1, required=True, type=PATH)
@click.argument("target", metavar="DST", type=LOCAL_PATH)
@click.option("-nl", "--newline", is_flag=True, help="Add a newline after each file.")
@click.option("-skip-empty-file", "skip_empty", is_flag=True, help="Add no newline for an empty file.")
@click.option("-f", is_flag=True, hidden=True, expose_value=False)
def getmerge(sources: tuple[str, ...], target: str, newline: bool, skip_empty: bool) -> None:
    """Join the files of a folder, in the order of their names, into one local file, which it replaces.

    Example: dfs getmerge /out/counts counts.tsv
    """
    client = connect()
    with Failures() as failures:
        listings = [client.namespace.listdir(top.path) for top in failures.matches(sources)]
    files = [file for listing in listings for file in listing if not file.is_folder]
    with _showing_progress("getmerge") as meter, _local_output(target) as output:
        for file in files:
            getting.get_stream(client, file.path, output, meter=meter)
            if newline and (file.length or not skip_empty):
                output.write(b"\n")


@click.command()
@click.argument("path", type=PATH)
@_replication_option
def append(path: str, replication: int | None) -> None:
    """Append each line of stdin as one record, making the file if needed.

    Any number of writers may append to one file. Each line is stored whole, once, and in its writer's order.

    Example: tail -F access.log | dfs append /logs/access
    """
    client, path = connect(), filesystem_path(path)
    ensure_file(client, path, replication)
    with client.appender(path, replication=replication or 0) as appender:
        try:
            for lines in line_batches(as_file(pieces_from(sys.stdin.fileno()))):
                appender.append_many(lines)
        except (OSError, RackwiseError) as error:
            message = f"{describe(error).rstrip('.')}; {appender.acknowledged} records were acknowledged"
            raise RackwiseError(message) from error
        except BaseException:
            click.echo(f"dfs append: stopped; {appender.acknowledged} records were acknowledged", err=True)
            raise


@click.command("appendToFile")
@click.argument("sources", metavar="SRC...", nargs=-1, required=True, type=LOCAL_PATH)
@click.argument("target", metavar="DST", type=PATH)
def append_to_file(sources: tuple[str, ...], target: str) -> None:
    """Append local files, or - for stdin, byte for byte and each in one piece.

    Example: dfs appendToFile monday.csv tuesday.csv /data/week.csv
    """
    with Failures() as failures:
        for source in sources:
            for local in [source] if source == "-" else _local_matches((source,), failures):
                with failures.reported(), click.open_file(local, "rb") as content:
                    append_stream(connect(), as_file(pieces_from(content.fileno())), filesystem_path(target))


@click.command()
@click.argument("source", metavar="SRC", type=LOCAL_PATH)
@click.argument("target", metavar="DST", type=LOCAL_PATH)
@click.option("--delete", is_flag=True, help="Remove from DST what SRC does not have.")
@click.option("--checksum", "by_content", is_flag=True, help="Compare files by content, not by time.")
@click.option("-n", "--dry-run", is_flag=True, help="List what would be done, and change nothing.")
@json_option
def sync(source: str, target: str, delete: bool, by_content: bool, dry_run: bool, as_json: bool) -> None:
    """Make the folder DST hold what the folder SRC holds, copying only what differs.

    One side is dfs:///path. The other is a local folder, another dfs:///path or any fsspec address. Run it
    again to resume.

    Example: dfs sync webhdfs://namenode:9870/warehouse dfs:///warehouse
    """
    syncing = Sync(connect(), source, target)
    plan = syncing.plan(delete=delete, by_content=by_content)
    if not dry_run:
        with _showing_progress("sync") as meter:
            syncing.run(plan, meter)
    length = sum(file.length for file in plan.copy.values())
    if as_json:
        print(
            json.dumps(
                {"copied": [*plan.copy], "bytes": length, "removed": plan.remove, "unchanged": plan.unchanged}
            )
        )
    elif dry_run:
        for verb, names in [("copy", [*plan.copy]), ("remove", plan.remove)]:
            sys.stdout.writelines(f"{verb} {shown(name)}\n" for name in names)
    else:
        copied = f"{len(plan.copy)} copied ({format_size(length)})"
        print(f"{copied}, {len(plan.remove)} removed, {plan.unchanged} unchanged")


@contextlib.contextmanager
def _showing_progress(label: str) -> Iterator[Meter]:
    with Progress() as progress:
        yield progress.meter(label, in_bytes=True)


def _local_output(target: str) -> contextlib.AbstractContextManager[BinaryIO]:
    if target in _STDOUT:
        return binary_stdout()
    path = Path(local_path(target))
    return path.open("wb") if getting.is_device_or_pipe(path) else getting.replacing(path.resolve())


def _local_matches(sources: tuple[str, ...], failures: Failures) -> list[Path]:
    matches = []
    for source in sources:
        with failures.reported():
            matches += expand_local(local_path(source))
    return matches


def _local_name(path: Path) -> str:
    return os.path.basename(os.path.abspath(path))


def _put_packed(
    pairs: list[tuple[Path, str]], options: putting.PutOptions, meter: Meter, failures: Failures
) -> None:
    valid = []
    for source, target in pairs:
        with failures.reported():
            paths.check(target)
            source.open("rb").close()
            valid.append((source, target))
    files = []
    for (source, target), existing in zip(
        valid, connect().namespace.stat_many(path for _, path in valid), strict=True
    ):
        with failures.reported(), suggesting_force():
            putting.check_replaceable(existing, False, options.overwrite)
            files.append(
                putting.NewFile(
                    source, target, putting.preserved(source.stat()) if options.preserve else None
                )
            )
    putting.put_files(
        connect(), files, overwrite=options.overwrite, replication=options.replication, meter=meter
    )


def _get_files(
    pairs: list[tuple[FileStatus, Path]], force: bool, preserve: bool, meter: Meter, failures: Failures
) -> None:
    wanted = []
    located = connect().namespace.locate_many(status.path for status, _ in pairs)
    for (status, target), file in zip(pairs, located, strict=True):
        with failures.reported(), suggesting_force():
            if file is None or file.status.is_folder:
                raise path_error(errno.ENOENT, status.path)
            getting.check_local_replaceable(target, False, force)
            wanted.append((file, target))
    getting.get_files(
        connect(), wanted, overwrite=force, preserve=preserve, meter=meter, on_error=failures.report
    )
