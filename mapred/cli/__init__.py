"""The `mapred` command."""

import click

from dfs.commandline import Commands

_COMMANDS = {
    "run": "mapred.cli.launching:run",
    "submit": "mapred.cli.launching:submit",
    "python": "mapred.frontends.mrjob.command:python",
    "streaming": "mapred.frontends.streaming.command:streaming",
    "list": "mapred.cli.managing:list_jobs",
    "status": "mapred.cli.managing:status",
    "wait": "mapred.cli.managing:wait",
    "logs": "mapred.cli.managing:logs",
    "kill": "mapred.cli.managing:kill",
}


@click.group("mapred", cls=Commands, lazy=_COMMANDS, epilog="Example: mapred run wordcount book.txt")
def main() -> None:
    """Run MapReduce jobs, and follow or stop them."""
