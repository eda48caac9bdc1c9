"""The `cluster` command."""

import click

from dfs.commandline import Commands

_MODULES = {
    "cluster.cli.life": ["up", "down", "destroy", "rotate-secret"],
    "cluster.cli.hosts": ["configure", "host"],
    "cluster.cli.status": ["status"],
    "cluster.cli.faults": ["kill", "start", "pause", "resume", "isolate", "heal"],
    "cluster.cli.nodes": [
        "add-node",
        "add-disk",
        "replace-disk",
        "drain",
        "undrain",
        "remove-node",
        "maintenance",
    ],
    "cluster.cli.backups": ["backup", "restore"],
    "cluster.dashboard.cli": ["dashboard", "metrics"],
    "cluster.simulator.cli": ["simulate"],
}


@click.group(
    "cluster",
    cls=Commands,
    lazy={name: f"{module}:{name.replace('-', '_')}" for module in _MODULES for name in _MODULES[module]},
    epilog="Example: cluster up --racks 3 && cluster kill rack-1 && cluster status",
)
def main() -> None:
    """Start, break and look after the cluster in $RACKWISE_HOME (default ~/.rackwise)."""
