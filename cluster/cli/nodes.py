"""Growing and shrinking a cluster."""

import time
from pathlib import Path

import click

from cluster import recovery
from cluster.hosts.home import Share
from cluster.local import LocalCluster
from dfs.client import Client
from dfs.commandline import DURATION
from dfs.errors import Conflict
from dfs.progress import Progress
from dfs.units import format_duration

_POLL_S = 0.25


@click.command("add-node", epilog="Example: cluster add-node --rack rack-1")
@click.argument("rack_argument", metavar="[RACK]", required=False)
@click.option(
    "--rack", metavar="RACK", help="An existing rack or a new one.  [default: the one with the fewest nodes]"
)
def add_node(rack_argument: str | None, rack: str | None) -> None:
    """Start one more node, and print its name. Data spreads onto it by itself."""
    click.echo(LocalCluster().add_node(rack or rack_argument).name)


@click.command("add-disk", epilog="Example: cluster add-disk node-1-0 /mnt/disk2")
@click.argument("node")
@click.argument("folder", required=False, type=click.Path(exists=True, file_okay=False, path_type=Path))
def add_disk(node: str, folder: Path | None) -> None:
    """Give a node one more disk, and print its path. The node restarts.

    The disk is a new folder inside FOLDER, or inside the node's own.
    """
    click.echo(LocalCluster().add_disk(node, folder))


@click.command("replace-disk", epilog="Example: cluster replace-disk node-1-0 disk-1")
@click.argument("node")
@click.argument("disk")
def replace_disk(node: str, disk: str) -> None:
    """Have a node use the empty disk that is mounted where a failed one was.

    DISK is the path that `cluster status` gives, or its last part. On your own hosts, run this on the node.
    """
    cluster = LocalCluster()
    if cluster.exists:
        cluster.replace_disk(node, disk)
        click.echo(f"{node} uses the new {disk}")
    else:
        member = Share.of_host(cluster.settings.home).node(node)
        recovery.adopt_disk(cluster.settings.cluster_id, member, recovery.find_disk(member, disk))
        click.echo(f"{node} will use the new {disk} once `cluster host` is restarted")


@click.command(epilog="Example: cluster drain node-1-0")
@click.argument("node")
def drain(node: str) -> None:
    """Start moving a node's replicas to the others. It serves reads meanwhile."""
    with Client.connect() as client:
        client.admin.drain(node)
    click.echo(f"Draining {node}; `cluster remove-node {node}` waits for that and retires it")


@click.command(epilog="Example: cluster undrain node-1-0")
@click.argument("node")
def undrain(node: str) -> None:
    """Let a draining node take data again."""
    with Client.connect() as client:
        client.admin.undrain(node)
    click.echo(f"{node} takes data again")


@click.command(epilog="Example: cluster maintenance node-1-0 --for 30m")
@click.argument("node")
@click.option("--for", "duration_s", type=DURATION, default="30m", show_default=True, help="0 ends it.")
def maintenance(node: str, duration_s: float) -> None:
    """Let a node be away, as for a reboot, without its chunks being copied."""
    with Client.connect() as client:
        client.admin.maintenance(node, duration_s)
    click.echo(
        f"{node} is " + (f"in maintenance for {format_duration(duration_s)}" if duration_s else "in service")
    )


@click.command("remove-node", epilog="Example: cluster remove-node node-1-0")
@click.argument("node")
@click.option(
    "--force", is_flag=True, help="At once, even if that leaves chunks with too few copies, or none."
)
def remove_node(node: str, force: bool) -> None:
    """Drain a node, wait until no chunk needs it, and retire it."""
    cluster = LocalCluster()
    with Client.connect() as client:
        if force:
            client.admin.remove_node(node, force=True)
        else:
            _drain_and_remove(client, node)
    if cluster.exists:
        cluster.delete_node(node)
    click.echo(
        f"Removed {node}"
        + ("" if cluster.exists else "; stop its daemons, and take it out of the topology file")
    )


def _drain_and_remove(client: Client, node: str) -> None:
    client.admin.drain(node)
    patience_s = LocalCluster().settings.connect_timeout_s
    obstacle, last_progress = "", time.monotonic()
    with Progress() as progress:
        meter = progress.meter(f"draining {node}, copies")
        ordered_before = client.admin.status().copies_ordered
        while True:
            try:
                return client.admin.remove_node(node)
            except Conflict as conflict:
                status = client.admin.status()
                if str(conflict) != obstacle or status.copies_running:
                    obstacle, last_progress = str(conflict), time.monotonic()
            if time.monotonic() - last_progress > patience_s:
                raise Conflict(
                    f"{obstacle}, and no copy can be made; add a node, or `cluster undrain {node}`"
                )
            meter.done = max(status.copies_ordered - ordered_before, 0)
            time.sleep(_POLL_S)
