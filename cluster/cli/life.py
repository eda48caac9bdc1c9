"""Bringing a cluster up and taking it away."""

from typing import Any

import click

from cluster.local import LocalCluster
from cluster.topology import BACKENDS, Shape, parse_rate
from dfs.commandline import DURATION, SIZE
from dfs.errors import InvalidRequest
from dfs.units import format_count


@click.command(epilog="Example: cluster up --racks 5 --chunk-size 8MiB")
@click.option("--racks", type=int, metavar="N", help="Groups of nodes that can fail together.  [default: 3]")
@click.option("--nodes-per-rack", type=int, metavar="N", help="At most 100 nodes in all.  [default: 2]")
@click.option("--chunk-size", type=SIZE, help="At most 64MiB.  [default: 64MiB]")
@click.option(
    "--replication",
    type=int,
    metavar="N",
    help="Copies of each chunk, for files that ask for nothing else.  [default: 3]",
)
@click.option(
    "--repair-delay", type=DURATION, help="How long a node may be away before copying.  [default: 30]"
)
@click.option(
    "--slots", type=int, metavar="N", help="Tasks at once on a node.  [default: its share of the cores]"
)
@click.option("--capacity", type=SIZE, help="The most that each disk holds.  [default: the machine's room]")
@click.option("--masters", type=click.Choice([1, 3]), help="3 survive the loss of a rack.  [default: 1]")
@click.option("--etcd", metavar="URL,...", help="For three masters, an etcd that already runs.")
@click.option(
    "--etcd-tls",
    type=click.Path(exists=True, file_okay=False, resolve_path=True),
    help="A folder with that etcd's ca.pem, and a client's host.pem and host.key.",
)
@click.option(
    "--backend",
    type=click.Choice(BACKENDS),
    help="Processes, or a container for each node and master.  [default: process]",
)
@click.option(
    "--uplink", metavar="RATE", help="With docker, the most that leaves each rack, such as 200Mbit."
)
def up(**flags: Any) -> None:
    """Start a cluster on this machine, or bring back the one in this home. Returns when it is ready."""
    shape = {field: value for field, value in flags.items() if value is not None}
    cluster = LocalCluster()
    try:
        if "etcd" in shape:
            shape["etcd"] = tuple(shape["etcd"].split(","))
        if "uplink" in shape:
            shape["uplink"] = parse_rate(shape["uplink"])
        if not cluster.exists:
            _check_writable(Shape(**shape))
    except InvalidRequest as error:
        raise click.UsageError(str(error)) from None
    cluster.up(**shape)
    topology = cluster.topology
    nodes, racks = format_count(len(topology.nodes), "node"), format_count(len(topology.racks), "rack")
    click.echo(f"The cluster is up: {nodes} on {racks}, in {cluster.home}")


def _check_writable(shape: Shape) -> None:
    if shape.racks * shape.nodes_per_rack == 1 and shape.replication > 1:
        raise InvalidRequest("one node holds one copy, so no write could succeed; add --replication 1")


@click.command(epilog="Example: cluster down")
def down() -> None:
    """Stop the cluster and keep its data; `cluster up` brings it back."""
    cluster = LocalCluster()
    cluster.down()
    click.echo(f"The cluster is down; its data stays in {cluster.home}")


@click.command(epilog="Example: cluster destroy --yes")
@click.option("--yes", is_flag=True, help="Delete every file in the cluster, for good.")
def destroy(yes: bool) -> None:
    """Stop the cluster and delete its data."""
    cluster = LocalCluster()
    if not yes:
        raise click.UsageError(
            f"this deletes every file in the cluster in {cluster.home}; add --yes to do it"
        )
    cluster.destroy()
    click.echo(f"The cluster in {cluster.home} is destroyed")


@click.command("rotate-secret", epilog="Example: cluster down && cluster rotate-secret && cluster up")
def rotate_secret() -> None:
    """Replace a stopped cluster's secret, certificates and tokens. The data stays.

    On your own hosts, use `cluster configure --rotate-secret`.
    """
    cluster = LocalCluster()
    cluster.rotate_secret()
    click.echo(f"The cluster in {cluster.home} has a new secret; `cluster up` starts it")
