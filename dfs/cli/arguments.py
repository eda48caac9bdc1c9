"""What the subcommands share: the client, path arguments, and going on after one of them fails."""

import contextlib
import errno
import itertools
import json
import sys
from collections.abc import Iterable, Iterator, Mapping
from types import TracebackType
from typing import Any

import click
lazy from click.shell_completion import CompletionItem

from dfs.client import Client
from dfs.commandline import report_failure
from dfs.errors import InvalidRequest, RackwiseError, Unauthorized, Unavailable, path_error
from dfs.limits import MAX_REPLICATION
from dfs.proto.master_pb2 import FileStatus
from dfs.settings import ClusterStopped, NoCluster
from dfs.transfer.globs import expand
from dfs.transfer.urls import filesystem_path
lazy from dfs.cli.completion import complete_path

_CLIENT = "dfs.client"
# No other argument would fare better, and each might wait as long.
_FATAL = (BrokenPipeError, Unavailable, Unauthorized, ClusterStopped, NoCluster)


class _Path(click.ParamType):  # type: ignore[type-arg]
    name = "path"

    def convert(self, value: Any, param: click.Parameter | None, ctx: click.Context | None) -> str:
        return str(value)

    def shell_complete(
        self, ctx: click.Context, param: click.Parameter, incomplete: str
    ) -> list[CompletionItem]:
        return complete_path(incomplete)


PATH = _Path()
LOCAL_PATH = click.Path(readable=False, allow_dash=True)
REPLICATION = click.IntRange(1, MAX_REPLICATION)

paths_argument = click.argument("arguments", metavar="PATH...", nargs=-1, required=True, type=PATH)
json_option = click.option("--json", "as_json", is_flag=True, help="Print JSON.")
human_option = click.option("-h", "--human", is_flag=True, help="Print sizes like 1.5GiB.")


def connect() -> Client:
    context = click.get_current_context()
    if _CLIENT not in context.meta:
        context.meta[_CLIENT] = context.with_resource(Client.connect())
    client: Client = context.meta[_CLIENT]
    return client


class Failures:
    """One bad argument does not stop the others, but makes the command end with status 1."""

    def __init__(self) -> None:
        self._any = False

    def __enter__(self) -> Failures:
        return self

    def __exit__(self, kind: type[BaseException] | None, *_: BaseException | TracebackType | None) -> None:
        if kind is None and self._any:
            sys.stdout.flush()
            click.get_current_context().exit(1)

    def report(self, error: Exception) -> None:
        self._any = True
        sys.stdout.flush()
        report_failure(error)

    @contextlib.contextmanager
    def reported(self) -> Iterator[None]:
        try:
            yield
        except _FATAL:
            raise
        except (OSError, RackwiseError) as error:
            self.report(error)

    def matches(self, arguments: Iterable[str], *, missing_ok: bool = False) -> Iterator[FileStatus]:
        """What the arguments name, globs expanded."""
        for argument in arguments:
            with self.reported(), contextlib.suppress(*[FileNotFoundError] * missing_ok):
                yield from expand(connect().namespace, filesystem_path(argument))

    def files(self, arguments: Iterable[str]) -> Iterator[FileStatus]:
        for status in self.matches(arguments):
            if status.is_folder:
                self.report(
                    path_error(errno.EISDIR, status.path, f"Is a folder; its files are '{status.path}/*'")
                )
            else:
                yield status


def only_match(argument: str) -> str:
    """The path that an argument names, for a command that works on one."""
    first, *others = itertools.islice(expand(connect().namespace, filesystem_path(argument)), 2)
    if others:
        raise InvalidRequest(f"{argument} matches both {first.path} and {others[0].path}; name one")
    return first.path


def target_folder(target: str, source_count: int, *, may_make: bool) -> str | None:
    """The folder that the sources go into, or None if `target` is the new path of the only one."""
    path = filesystem_path(target)
    (existing,) = connect().namespace.stat_many([path], sealed_only=True)
    if existing and existing.is_folder:
        return path
    if source_count <= 1 and not target.endswith("/"):
        return None
    if existing:
        raise path_error(errno.ENOTDIR, path)
    if not may_make:
        raise path_error(errno.ENOENT, path, "No such folder; make it with `dfs mkdir -p`")
    return path


def without_clashes[Source, Target](
    sources: list[Source], targets: list[Target], failures: Failures
) -> list[tuple[Source, Target]]:
    first_source: dict[Target, Source] = {}
    for source, target in zip(sources, targets, strict=True):
        if first_source.setdefault(target, source) != source:
            failures.report(InvalidRequest(f"{target}: Two sources have this name; only the first is taken"))
    return [(source, target) for target, source in first_source.items()]


def with_way_out(error: Exception) -> Exception:
    """For the commands that have `-f`."""
    if isinstance(error, FileExistsError):
        return path_error(errno.EEXIST, error.filename, "Already exists; -f replaces it")
    return error


@contextlib.contextmanager
def suggesting_force() -> Iterator[None]:
    try:
        yield
    except FileExistsError as error:
        raise with_way_out(error) from None


def print_json_list(items: Iterable[Mapping[str, Any]]) -> None:
    """An item a line, printed as they come, so that a long list takes no memory."""
    separator = "\n"
    sys.stdout.write("[")
    for item in items:
        sys.stdout.write(separator + json.dumps(item))
        separator = ",\n"
    sys.stdout.write("\n]\n")
