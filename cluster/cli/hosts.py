"""Setting up and running a cluster on your own machines."""

from pathlib import Path

import click

from cluster.hosts.home import Share
from dfs.daemon import start_logging
from dfs.settings import default_home
lazy from cluster.hosts.configure import configure as configure_site
lazy from cluster.hosts.site import read_site
lazy from cluster.hosts.supervisor import Supervisor


@click.command(epilog="Example: cluster configure topology.toml")
@click.argument("topology", type=click.Path(exists=True, dir_okay=False, path_type=Path))
@click.option(
    "--output",
    "-o",
    type=click.Path(file_okay=False, path_type=Path),
    help="The folder to fill.  [default: rackwise-setup, beside TOPOLOGY]",
)
@click.option("--rotate-secret", is_flag=True, help="Replace the secret, the CA and every host's key.")
def configure(topology: Path, output: Path | None, rotate_secret: bool) -> None:
    """Make the secret, a private CA, each host's settings and unit, a Compose file and a client bundle.

    Run it again after a change to TOPOLOGY, or to renew certificates. It keeps the secret and the CA, and
    prints the folders that have to be copied again.
    """
    output = output or topology.parent / "rackwise-setup"
    changes = configure_site(read_site(topology), output, rotate_secret)
    for what, folders in vars(changes).items():
        for folder in folders:
            click.echo(f"{what:8} {folder}")
    if not changes.new and not changes.changed:
        click.echo("Nothing changed")
    if rotate_secret:
        click.echo("The old secret works until every host is stopped, given its folder and started again")


@click.command(epilog="Example: RACKWISE_HOME=/etc/rackwise cluster host")
def host() -> None:
    """Run this host's daemons in the foreground, logging to stderr, until SIGTERM."""
    share = Share.of_host(default_home())
    start_logging(None)
    Supervisor(share).run()
