"""`mapred run` and `mapred submit`."""

import re
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import click

from dfs.commandline import SIZE
from dfs.progress import Progress
from dfs.transfer.urls import is_filesystem_url
from dfs.units import format_size
from mapred.cli.foreground import run_in_foreground
from mapred.client import submit_detached
from mapred.client.api import submission_for
from mapred.formats import INPUT_FORMATS, OUTPUT_FORMATS
from mapred.limits import MAX_PLAN_BYTES
from mapred.task.loader import Submission, WrongUsage

# Click would read the job's `-rlocal` as our `-o cal`. No argument can hold a NUL, so one in front hides it.
_FOREIGN_SHORT_OPTION = re.compile(r"-[^-oD].+", re.DOTALL)
_HIDDEN = "\0"
_QUOTED_VALUE = re.compile(r"""\s*(["'])((?:(?!\1).)*)\1(\s+#.*)?""")
_COMMENT = re.compile(r"\s#\s")


class _JobCommand(click.Command):
    """Hands on, in order, every argument that it does not know."""

    ignore_unknown_options = True

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        if "--help" in args and not args[0].startswith("-"):
            click.echo(f"{self.get_help(ctx)}\n")
            submission_for(args[0], ["--help"])
            ctx.exit()
        takes_value = {
            name for option in self.params if not getattr(option, "is_flag", True) for name in option.opts
        }
        hidden = [
            _HIDDEN + word if _FOREIGN_SHORT_OPTION.fullmatch(word) and before not in takes_value else word
            for before, word in zip(["", *args], args, strict=False)
        ]
        return super().parse_args(ctx, hidden)


def _split_commas(_: click.Context, __: click.Parameter, values: Sequence[str]) -> list[str]:
    return [name for value in values for name in value.split(",") if name]


def _pairs(_: click.Context, __: click.Parameter, lines: Sequence[str]) -> dict[str, str]:
    pairs = {}
    for line in lines:
        name, equals, value = line.partition("=")
        if not equals or not name.strip():
            raise click.BadParameter(f"{line[:200]!r} is not of the form name=value")
        pairs[name.strip()] = value
    return pairs


def _read_conf(context: click.Context, parameter: click.Parameter, files: Sequence[Path]) -> dict[str, str]:
    lines = [line.strip() for file in files for line in _conf_text(file).split("\n")]
    pairs = _pairs(context, parameter, [line for line in lines if line and not line.startswith("#")])
    return {name: _conf_value(text) for name, text in pairs.items()}


def _conf_text(file: Path) -> str:
    with file.open(encoding="utf-8-sig") as opened:
        try:
            text = opened.read(MAX_PLAN_BYTES + 1)
        except UnicodeDecodeError as error:
            raise click.BadParameter(f"{file} is not UTF-8 ({error}); save it as that") from None
    if len(text) > MAX_PLAN_BYTES:
        raise click.BadParameter(f"{file} is over {format_size(MAX_PLAN_BYTES)}; ship data with --files")
    return text


def _conf_value(text: str) -> str:
    """Without quotes around it or a comment after it. A # that touches other text, as in `^#`, is neither."""
    if quoted := _QUOTED_VALUE.fullmatch(text):
        return quoted[2]
    return _COMMENT.split(text, maxsplit=1)[0].strip()


def _shipping(name: str, help_text: str) -> click.Option:
    return click.Option([name], multiple=True, metavar="PATH,…", callback=_split_commas, help=help_text)


def _job_parameters() -> list[click.Parameter]:
    a_file = click.Path(exists=True, dir_okay=False, path_type=Path)
    return [
        click.Argument(["job"]),
        click.Argument(["arguments"], nargs=-1, type=click.UNPROCESSED, metavar="INPUT... [JOB'S OPTIONS]"),
        click.Option(
            ["-o", "--output", "--output-dir", "output"], metavar="FOLDER", help="Where the parts go."
        ),
        click.Option(["--overwrite"], is_flag=True, help="On success, replace an earlier job's output."),
        click.Option(["--reducers"], type=int, help="The number of parts.  [default: by the data's size]"),
        click.Option(["--split-size"], type=SIZE, help="The most input for one map.  [default: a chunk]"),
        click.Option(
            ["--input-format"], type=click.Choice(INPUT_FORMATS), help="How to read.  [default: text]"
        ),
        click.Option(
            ["--output-format"], type=click.Choice(OUTPUT_FORMATS), help="How to write.  [default: text]"
        ),
        click.Option(["--skip-header"], is_flag=True, help="Drop the first line of each file."),
        click.Option(
            ["--skip-bad-records"],
            type=click.IntRange(0),
            default=0,
            metavar="N",
            help="Skip and save up to N records that raise or crash.",
        ),
        click.Option(
            ["-D", "settings"], multiple=True, metavar="NAME=VALUE", callback=_pairs, help="A setting."
        ),
        click.Option(
            ["--conf"], type=a_file, multiple=True, callback=_read_conf, help="Settings, one a line."
        ),
        _shipping("--files", "Files or folders for the tasks' working folder."),
        _shipping("--archives", "Zip or tar files to unpack there."),
        _shipping("--py-files", "Modules, packages or wheels to import."),
        click.Option(["--setup"], multiple=True, metavar="COMMAND", help="Run in each task process first."),
        click.Option(["-q", "--quiet"], is_flag=True, help="Show no progress or summary."),
    ]


def _job_command(example: str) -> Callable[[Callable[..., None]], click.Command]:
    return click.command(cls=_JobCommand, params=_job_parameters(), epilog=f"Example: {example}")


def _submission(job: str, arguments: Sequence[str], conf: dict[str, str], **options: Any) -> Submission:
    if job.startswith(("-", _HIDDEN)):
        raise click.UsageError(f"JOB comes before its own options, such as {job.removeprefix(_HIDDEN)}")
    options["settings"] = conf | options["settings"]
    try:
        return submission_for(job, [argument.removeprefix(_HIDDEN) for argument in arguments], **options)
    except WrongUsage as error:
        raise click.UsageError(str(error)) from None


@_job_command("mapred run wordcount dfs:///books -o dfs:///counts")
@click.option("--report", type=click.Path(dir_okay=False, path_type=Path), help="Write the figures as JSON.")
def run(output: str | None, overwrite: bool, report: Path | None, quiet: bool, **job: Any) -> None:
    """Run a job and wait for it.

    JOB is a Python file, native or mrjob, or an example: wordcount, grep, sort, ratings, pagerank, join or
    index. dfs:///x is in the filesystem, a plain path is local, and - is stdin. Without -o the result goes
    to stdout. With no cluster set up, local paths get a temporary one. Ctrl-C kills the job.
    """
    run_in_foreground(_submission(**job), output, overwrite=overwrite, report=report, quiet=quiet)


@_job_command("mapred submit sort dfs:///logs -o dfs:///sorted")
def submit(output: str | None, overwrite: bool, quiet: bool, **job: Any) -> None:
    """Start a job and print its id. It goes on without this command."""
    if not output or not is_filesystem_url(output):
        raise click.UsageError("a detached job needs an output in the filesystem, as in -o dfs:///counts")
    with Progress() as progress:
        handle = submit_detached(
            _submission(**job), output, overwrite=overwrite, progress=None if quiet else progress
        )
    click.echo(handle.id)
