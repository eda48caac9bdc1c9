"""Saving the master's metadata, and bringing it back."""

from pathlib import Path

import click

from cluster import recovery
from cluster.hosts.home import Share
from cluster.local import LocalCluster
from cluster.masters import ANSWER_TIMEOUT_S
from cluster.plan import Kind
from dfs import presence
from dfs.client import Client
from dfs.errors import Conflict, InvalidRequest, RackwiseError
lazy from dfs.chunkserver.metadata_copy import METADATA_COPY_FILE


@click.command(epilog="Example: cluster backup metadata.backup")
@click.argument("file", type=click.Path(dir_okay=False, path_type=Path))
def backup(file: Path) -> None:
    """Write a consistent copy of the filesystem's metadata (not of the files' content) to a local file."""
    if not presence.is_folder(file.parent):
        raise InvalidRequest(f"there is no folder {file.parent}; make it first")
    with Client.connect() as client:
        client.admin.backup(file)
    click.echo(f"Saved the metadata in {file}")


@click.command(epilog="Example: cluster restore && dfs fsck --orphans && cluster restore --confirm")
@click.argument("file", required=False, type=click.Path(exists=True, dir_okay=False, path_type=Path))
@click.option("--confirm", is_flag=True, help="Accept an earlier restore, so that space is reclaimed again.")
def restore(file: Path | None, confirm: bool) -> None:
    """Start the filesystem master from FILE, or from the newest copy that the nodes hold.

    Nothing is deleted from the nodes until the restore is confirmed. On your own hosts, stop the
    masters' hosts and run this on each, with a FILE.
    """
    if confirm:
        if file:
            raise click.UsageError("restore first, look at the result, and then --confirm")
        with Client.connect() as client:
            client.admin.resume_collection()
        click.echo("Confirmed; space is reclaimed again")
        return
    cluster = LocalCluster()
    if cluster.exists:
        if not file:
            _refuse_working_master(cluster)
        click.echo(f"Restored the metadata from {cluster.restore(file)}")
    else:
        _restore_host(Share.of_host(cluster.settings.home), file)
        click.echo("Do the same on any other master's host, and then start them all")
    click.echo("`dfs fsck --orphans` lists what was written after it; then run `cluster restore --confirm`")


def _refuse_working_master(cluster: LocalCluster) -> None:
    """No node joins a master that has lost its folder."""
    try:
        with Client.connect(cluster.settings) as client:
            nodes = client.admin.status(timeout_s=ANSWER_TIMEOUT_S).nodes
    except RackwiseError:
        return
    if any(node.state == "up" for node in nodes):
        raise Conflict(
            "the master serves its nodes, and their copy may lack its latest changes; to accept an "
            "earlier restore, add --confirm; to go back to the copy all the same, run `cluster down` first"
        )


def _restore_host(share: Share, file: Path | None) -> None:
    if not any(member.kind == Kind.DFS_MASTER or member.kind == Kind.ETCD for member in share.members):
        raise InvalidRequest("no master runs on this host; run this on the masters' hosts")
    if not file:
        raise click.UsageError(f"name a file from `cluster backup`, or a node's {METADATA_COPY_FILE}")
    with share.idle():
        recovery.restore(share.plan, share.members, file)
