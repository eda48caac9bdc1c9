"""Saving the master's metadata, and bringing it back."""

from pathlib import Path

import click

from cluster.local import LocalCluster
from dfs.client import Client


@click.command(epilog="Example: cluster backup metadata.backup")
@click.argument("file", type=click.Path(dir_okay=False, path_type=Path))
def backup(file: Path) -> None:
    """Write a consistent copy of the filesystem's metadata (not of the files' content) to a local file."""
    with Client.connect() as client:
        client.admin.backup(file)
    click.echo(f"Saved the metadata in {file}")


@click.command(epilog="Example: cluster restore && dfs fsck --orphans && cluster restore --confirm")
@click.argument("file", required=False, type=click.Path(exists=True, dir_okay=False, path_type=Path))
@click.option("--confirm", is_flag=True, help="Accept an earlier restore, so that space is reclaimed again.")
def restore(file: Path | None, confirm: bool) -> None:
    """Start the filesystem master from FILE, or from the newest copy that the nodes hold.

    Nothing is deleted from the nodes until the restore is confirmed.
    """
    if confirm:
        if file:
            raise click.UsageError("restore first, look at the result, and then --confirm")
        with Client.connect() as client:
            client.admin.resume_collection()
        click.echo("Confirmed; space is reclaimed again")
        return
    source = LocalCluster().restore(file)
    click.echo(
        f"Restored the metadata from {source}\n"
        "`dfs fsck --orphans` lists what was written after it; then run `cluster restore --confirm`"
    )
