"""Writes docs/commands.md from the commands' own help. `make reference` runs it."""

import inspect
import textwrap
from pathlib import Path

import click

from cluster.launcher import main as rackwise

PAGE = Path(__file__).parents[2] / "docs" / "commands.md"
_INTRODUCTION = """\
<!-- Made by `make reference`. Change a command's help, not this page. -->

# Command reference

This is what each command's `--help` says. Commands write results to stdout and progress to stderr, and exit 0
on success, 1 on failure and 2 on wrong usage. They reach the cluster in `$RACKWISE_HOME`. Sizes are written
like `64MiB`, and durations like `30s`, `10m` or `2h`. Where Hadoop owns the names, put `rackwise` in front:
`rackwise dfs ls /`."""


def reference():
    root = click.Context(rackwise)
    common = [option for option in rackwise.params if not option.is_eager]
    groups = [click.Context(group, info_name=name) for name, group in _commands_of(root)]
    parts = [_INTRODUCTION, _contents(groups), "Every command takes these options.", _table(common, root)]
    for group in groups:
        parts += _sections(group, common)
    return "\n\n".join(filter(None, parts)) + "\n"


def _commands_of(context):
    group = context.command
    names = group.list_commands(context) if isinstance(group, click.Group) else []
    commands = {name: group.get_command(context, name) for name in names}
    return [(name, command) for name, command in commands.items() if not command.hidden]


def _contents(groups):
    rows = ["| Program | Commands |", "|---|---|"]
    for group in groups:
        program = group.info_name
        links = [f"[`{name}`](#{program}-{name.lower()})" for name, _ in _commands_of(group)]
        rows.append(f"| [`{program}`](#{program}) | {', '.join(links)} |")
    return "\n".join(rows)


def _sections(context, common):
    command, path = context.command, context.command_path
    usage = " ".join([path, *command.collect_usage_pieces(context)])
    paragraphs = [*inspect.cleandoc(command.help).split("\n\n"), *filter(None, [command.epilog])]
    examples = [text for text in paragraphs if text.lstrip("\b\n").startswith("Example")]
    yield f"{'###' if context.parent else '##'} {path}"
    yield f"`{usage}`"
    yield from (_prose(text) for text in paragraphs if text not in examples)
    yield _table([parameter for parameter in command.params if parameter not in common], context)
    for example in examples:
        yield f"```sh\n{textwrap.dedent(example.partition(':')[2]).strip()}\n```"
    for name, subcommand in _commands_of(context):
        yield from _sections(click.Context(subcommand, context, name), common)


def _prose(paragraph):
    """click keeps the layout of a paragraph that starts with a backspace."""
    if paragraph.startswith("\b"):
        return f"```text{paragraph[1:]}\n```"
    return textwrap.fill(_escaped(paragraph), 115, break_on_hyphens=False)


def _table(parameters, context):
    records = (one.get_help_record(context) for one in parameters if isinstance(one, click.Option))
    rows = [[f"`{names}`", " ".join(_escaped(meaning).split())] for names, meaning in filter(None, records)]
    lines = ["| " + " | ".join(cell.replace("|", "\\|") for cell in row) + " |" for row in rows]
    return "\n".join(["| Option | Meaning |", "|---|---|", *lines]) if rows else ""


def _escaped(text):
    """Outside backquotes, help is plain text."""
    pieces = text.split("`")
    pieces[::2] = [piece.translate({ord(mark): f"\\{mark}" for mark in "\\*_<$"}) for piece in pieces[::2]]
    return "`".join(pieces)


if __name__ == "__main__":
    PAGE.write_text(reference())
