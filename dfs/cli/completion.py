"""Shell completion, for commands, options and paths in the filesystem."""

import dataclasses
import itertools
import re

import click
from click.shell_completion import CompletionItem, get_completion_class

from dfs import paths
from dfs.client import Client
from dfs.errors import RackwiseError
from dfs.settings import Settings
from dfs.transfer.urls import filesystem_path, url_scheme

_PATIENCE_S = 1.0
_MOST_CHOICES = 500
_PLAIN = re.compile(r"[\w@%+=:./-]+")


@click.command()
@click.argument("shell", type=click.Choice(["bash", "zsh", "fish"]))
@click.pass_context
def completion(context: click.Context, shell: str) -> None:
    """Print the script that makes a shell complete commands, options and paths.

    Example: eval "$(dfs completion bash)"
    """
    root = context.find_root()
    program, script = root.info_name or "dfs", get_completion_class(shell)
    assert script
    print(script(root.command, {}, program, f"_{program.upper()}_COMPLETE").source())


def complete_path(incomplete: str) -> list[CompletionItem]:
    """Paths in the filesystem for what starts like one, and otherwise local files."""
    if not (incomplete.startswith("/") or url_scheme(incomplete)):
        return [CompletionItem(incomplete, type="file")]
    folder, _, start = incomplete.rpartition("/")
    try:
        with Client.connect(dataclasses.replace(Settings.load(), connect_timeout_s=_PATIENCE_S)) as client:
            listing = client.namespace.listdir(filesystem_path(folder + "/"), prefix=start)
            children = list(itertools.islice(listing, _MOST_CHOICES))
    except OSError, RackwiseError:
        return []
    choices = [f"{folder}/{paths.name(child.path)}{'/' * child.is_folder}" for child in children]
    if len(choices) == 1 and children[0].children:
        # A shell ends the word after a sole choice, which would stop the way into the folder.
        choices += [item.value for item in complete_path(choices[0])]
    # A name is anybody's text, and some shells put a choice on the command line as it is.
    return [CompletionItem(choice) for choice in choices if _PLAIN.fullmatch(choice)]
