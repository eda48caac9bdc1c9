"""The `dfs` command. Each subcommand's module is imported only when it is called."""

import atexit
import gc
import re

import click

from dfs.commandline import Commands

_COMMANDS = {
    "listing": ["ls", "find", "stat", "du", "count", "test", "locate"],
    "reading": ["cat", "text", "head", "tail", "checksum"],
    "copying": ["put", "get", "getmerge", "append", "sync"],
    "naming": ["mkdir", "rmdir", "touch", "touchz", "mv", "cp", "rm", "snapshot", "restore", "trash"],
    "attributes": ["setrep", "chmod", "chown", "chgrp"],
    "health": ["fsck", "df"],
    "serving": ["gateway"],
    "completion": ["completion"],
}
_LAZY = {name: f"dfs.cli.{module}:{name}" for module, names in _COMMANDS.items() for name in names}
_LAZY["appendToFile"] = "dfs.cli.copying:append_to_file"
_OBJECTS_BETWEEN_COLLECTIONS = 100_000
_HADOOP_NAMES = {"copyFromLocal": "put", "copyToLocal": "get"}


class _Shell(Commands):
    """Also takes a command the way `hadoop fs` does, as in `dfs -put`."""

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        # Most of a short command's time is imports, which leave little garbage to look for.
        gc.set_threshold(_OBJECTS_BETWEEN_COLLECTIONS)
        atexit.register(gc.freeze)
        return super().parse_args(ctx, _in_our_words(ctx, args))


def _in_our_words(ctx: click.Context, args: list[str]) -> list[str]:
    for index, argument in enumerate(args):
        name = argument.removeprefix("-")
        if name in _LAZY or name in _HADOOP_NAMES:
            return [*args[:index], _HADOOP_NAMES.get(name, name), *args[index + 1 :]]
        if name == "help":
            return _in_our_words(ctx, [*args[index + 1 :], "--help"])
        if re.fullmatch(r"-[A-Za-z]{2,}", argument):
            ctx.fail(f"No such command {name!r}.")
        if not argument.startswith("-") and args[index - 1] != "--connect-timeout":
            break
    return args


@click.group("dfs", cls=_Shell, lazy=_LAZY)
def main() -> None:
    """Work with the files in a Rackwise cluster.

    Paths are /a/b, dfs:///a/b or hdfs:///a/b, and relative ones are under /user/NAME. Quote globs. Commands
    may be written as for `hadoop fs`, with a dash.

    \b
    Example:
      dfs put ratings.csv /data/
      dfs ls '/data/*.csv'
    """
