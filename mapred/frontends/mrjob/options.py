"""The command line that every mrjob job has."""

import argparse
from typing import Any, NoReturn

from dfs.errors import InvalidRequest
from mapred.task.loader import WrongUsage

_RUNNERS = ("inline", "local", "hadoop")

# These tell mrjob where Hadoop is and how to drive it. Rackwise has no use for them.
_IGNORED_WITH_VALUE = (
    "--cleanup",
    "--cleanup-on-failure",
    "--hadoop-bin",
    "--hadoop-log-dir",
    "--hadoop-streaming-jar",
    "--hadoop-tmp-dir",
    "--hadoop-version",
    "--label",
    "--libjars",
    "--local-tmp-dir",
    "--num-cores",
    "--owner",
    "--python-bin",
    "--sh-bin",
    "--sort-bin",
    "--task-python-bin",
)
_IGNORED_SWITCHES = ("--bootstrap-mrjob", "--check-input-paths", "--read-logs")
_REFUSED = {
    ("-c", "--conf-path"): "give what the file holds as --jobconf, --cmdenv, --setup and --files",
    ("--hadoop-args",): "give Hadoop's settings with -D",
    ("--step-output-dir",): "to keep a step's output, run it as a job of its own",
}


class _Assign(argparse.Action):
    def __call__(self, parser: argparse.ArgumentParser, options: Any, text: Any, flag: Any = None) -> None:
        name, equals, value = text.partition("=")
        if not equals:
            parser.error(f"{flag} takes KEY=VALUE, not {text!r}")
        setattr(options, self.dest, {**(getattr(options, self.dest) or {}), name: value})


class _RaisingParser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        raise WrongUsage(f"{self.prog}: {message}")


def new_parser(program: str, *, exits: bool) -> argparse.ArgumentParser:
    """`exits` says what a wrong argument does: end the process, or raise a ValueError."""
    kind = argparse.ArgumentParser if exits else _RaisingParser
    parser = kind(prog=program, usage="%(prog)s [options] [INPUT ...]")
    add = parser.add_argument
    add("args", nargs="*", metavar="INPUT", help="files, folders or globs; stdin for - or none")
    add("-o", "--output-dir", help="a local folder, or one at dfs:///; without it the result goes to stdout")
    add("--cat-output", action=argparse.BooleanOptionalAction, help="print the result, also with -o")
    add("-D", "--jobconf", action=_Assign, metavar="KEY=VALUE", help="a Hadoop or Rackwise setting")
    add("--cmdenv", action=_Assign, metavar="KEY=VALUE", help="a variable for the tasks' environment")
    listed: dict[str, Any] = {"action": "extend", "type": _split_commas, "metavar": "PATH,..."}
    add("--files", dest="upload_files", help="files for the tasks' working folder", **listed)
    add("--dirs", dest="upload_dirs", help="folders for the tasks' working folder", **listed)
    add("--archives", dest="upload_archives", help="archives to unpack there", **listed)
    add("--py-files", help="modules, packages or zips for the tasks to import", **listed)
    add("--setup", action="append", default=[], metavar="COMMAND", help="a shell command to run before tasks")
    add("-r", "--runner", help=f"any of {', '.join(_RUNNERS)}: the job runs on Rackwise all the same")
    add("-q", "--quiet", action="store_true", default=None, help="show no progress")
    add("-v", "--verbose", action="store_true", default=None, help=argparse.SUPPRESS)
    for phase in ("mapper", "combiner", "reducer"):
        add(f"--{phase}", dest=f"run_{phase}", action="store_true", help=f"run the {phase} alone, on stdin")
    add("--step-num", type=int, default=0, help="the step for those three, from 0")
    add("--no-conf", action="store_true", help=argparse.SUPPRESS)
    for flags in (*zip(_IGNORED_WITH_VALUE), *_REFUSED):
        add(*flags, help=argparse.SUPPRESS)
    for flag in _IGNORED_SWITCHES:
        add(flag, action=argparse.BooleanOptionalAction, help=argparse.SUPPRESS)
    return parser


def check_options(options: argparse.Namespace) -> None:
    if options.runner not in (None, *_RUNNERS):
        raise InvalidRequest(f"-r {options.runner} would run the job elsewhere; leave it out to use Rackwise")
    for flags, way_out in _REFUSED.items():
        if getattr(options, flags[-1].lstrip("-").replace("-", "_")):
            raise InvalidRequest(f"{flags[-1]} is not supported; {way_out}")


def _split_commas(text: str) -> list[str]:
    return [path for path in text.split(",") if path]
