"""`mapred streaming`: Hadoop's flags, turned into a request."""

from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import Any
from xml.etree import ElementTree

import click

from dfs.errors import InvalidRequest
from dfs.transfer.urls import filesystem_path, local_path, url_scheme
from mapred.frontends.streaming import jobconf
from mapred.frontends.streaming.planning import local_copy
from mapred.task import loader
lazy from mapred.cli.foreground import run_in_foreground

_TAKE_SEVERAL = ("-input", "-file", "-jobconf", "-cmdenv")
_SETTING_FLAGS = {
    "numreducetasks": jobconf.REDUCERS,
    "partitioner": jobconf.PARTITIONER,
    "inputformat": jobconf.INPUT_FORMAT,
    "outputformat": jobconf.OUTPUT_FORMAT,
    "inputreader": "stream.recordreader.class",
    "io": "stream.map.output",
}


class _HadoopFlags(click.Command):
    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        return super().parse_args(ctx, list(self._as_click_reads(args)))

    def _as_click_reads(self, words: Sequence[str]) -> Iterator[str]:
        """Hadoop also takes two dashes, and several values after one flag: `-file a.py b.py`."""
        options = {name: item for item in self.params if isinstance(item, click.Option) for name in item.opts}
        flag, wants_value = "", False
        for word in words:
            if wants_value:
                wants_value = False
            elif word.startswith("-"):
                flag = word = word[1:] if word[1:] in options else word
                wants_value = flag in options and not options[flag].is_flag
            elif flag in _TAKE_SEVERAL:
                yield flag
            yield word


@click.command(cls=_HadoopFlags)
@click.option(
    "-input", "inputs", multiple=True, required=True, metavar="PATH,...", help="Files, folders, globs."
)
@click.option("-output", required=True, metavar="FOLDER", help="Where the parts go.")
@click.option("-mapper", metavar="COMMAND", help="Without one, lines pass unchanged.")
@click.option("-combiner", metavar="COMMAND", help="Shrinks each map's sorted output.")
@click.option("-reducer", metavar="COMMAND", help="Or NONE, or aggregate. Without one, lines are sorted.")
@click.option("-numReduceTasks", metavar="N", help="0 for a map-only job.  [default: 1]")
@click.option("-partitioner", metavar="CLASS", help="KeyFieldBasedPartitioner or HashPartitioner.")
@click.option(
    "-inputformat",
    metavar="CLASS",
    help="TextInputFormat, KeyValueTextInputFormat, NLineInputFormat, CombineTextInputFormat.",
)
@click.option(
    "-files", "-file", "-cacheFile", "files", multiple=True, metavar="PATH,...", help="Files to ship."
)
@click.option("-archives", "-cacheArchive", "archives", multiple=True, metavar="PATH,...", help="To unpack.")
@click.option("-cmdenv", multiple=True, metavar="NAME=VALUE", help="A variable for the commands.")
@click.option("-D", "-jobconf", "settings", multiple=True, metavar="NAME=VALUE", help="A setting.")
@click.option("-conf", multiple=True, metavar="FILE", help="Settings, in Hadoop's XML.")
@click.option("-fs", type=click.Choice(["local", "file:///"]), help="Take plain paths as local ones.")
@click.option("-outputformat", hidden=True)
@click.option("-inputreader", hidden=True)
@click.option("-io", hidden=True)
@click.option("-jt", "-libjars", "-mapdebug", "-reducedebug", hidden=True, expose_value=False)
@click.option("-verbose", "-lazyOutput", "ignored", is_flag=True, hidden=True, expose_value=False)
@click.option("--overwrite", is_flag=True, help="Replace an earlier job's output, on success.")
@click.option("--skip-header", is_flag=True, help="Drop the first line of each file.")
@click.option("--report", type=click.Path(path_type=Path), help="Write the job's status there, as JSON.")
def streaming(**flags: Any) -> None:
    """Run a Hadoop Streaming job. Plain paths are in the filesystem, and file:///a/b is local.

    \b
    Example:
      mapred streaming -files count.py -input /books -output /counts \\
          -mapper "tr -s ' ' '\\n'" -reducer count.py
    """
    submission = loader.prepare(as_request(flags))
    output = _located(flags["output"], flags)
    run_in_foreground(submission, output, overwrite=flags["overwrite"], report=flags["report"])


def as_request(flags: dict[str, Any]) -> loader.JobRequest:
    by_flag = {setting: flags[flag] for flag, setting in _SETTING_FLAGS.items() if flags[flag] is not None}
    conf = jobconf.JobConf(*map(_read_conf, flags["conf"]), _assignments("-D", flags["settings"]), by_flag)
    return loader.JobRequest(
        "streaming",
        frontend="streaming",
        arguments=[_located(path, flags) for path in _split_commas(flags["inputs"])],
        options={phase: flags[phase] for phase in ("mapper", "combiner", "reducer")},
        settings=conf.settings,
        skip_header=flags["skip_header"],
        files=[local_copy(path) for path in _split_commas(flags["files"])],
        archives=[local_copy(path) for path in _split_commas(flags["archives"])],
        environment=_assignments("-cmdenv", flags["cmdenv"]),
    )


def _located(path: str, flags: dict[str, Any]) -> str:
    scheme = url_scheme(path)
    is_local = scheme == "file" or (flags["fs"] and not scheme)
    return local_path(path) if is_local else f"dfs://{filesystem_path(path)}"


def _split_commas(lists: Iterable[str]) -> Iterator[str]:
    """At the commas that are not inside a glob's braces."""
    for text in lists:
        path = ""
        for part in text.split(","):
            path += part
            if path.count("{") > path.count("}"):
                path += ","
            elif path:
                yield path
                path = ""
        if path:
            yield path.removesuffix(",")


def _assignments(flag: str, words: Iterable[str]) -> dict[str, str]:
    assigned = {}
    for word in words:
        name, equals, assigned[name] = word.partition("=")
        if not (name and equals):
            raise click.UsageError(f"{flag} takes NAME=VALUE, not {word!r}")
    return assigned


def _read_conf(path: str) -> dict[str, str]:
    try:
        properties = ElementTree.parse(path).iter("property")
    except ElementTree.ParseError as error:
        raise InvalidRequest(f"{path} is not a Hadoop configuration in XML: {error}") from None
    return {item.findtext("name", "").strip(): item.findtext("value", "") for item in properties}
