"""`rackwise`: the three commands under one name, for machines where Hadoop owns theirs."""

import click

from dfs.commandline import Commands


@click.group(
    "rackwise",
    cls=Commands,
    lazy={"dfs": "dfs.cli:main", "mapred": "mapred.cli:main", "cluster": "cluster.cli:main"},
    epilog="Example: rackwise dfs ls /",
)
@click.version_option(package_name="rackwise")
def main() -> None:
    """A rack-aware distributed filesystem and MapReduce engine."""
