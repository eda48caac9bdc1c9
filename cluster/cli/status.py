"""`cluster status`."""

import dataclasses
import json

import click

import cluster.status as health
from cluster.local import LocalCluster
from cluster.plan import MASTERS
from dfs.units import format_duration, format_size


@click.command(epilog="Example: cluster status --json")
@click.option("--json", "as_json", is_flag=True, help="For programs.")
def status(as_json: bool) -> None:
    """Show the masters and nodes. Exits 1 while anything is down or degraded."""
    cluster = LocalCluster()
    report = health.status(cluster)
    health.check_certificates(cluster, report)
    if as_json:
        click.echo(json.dumps({"healthy": not report.problems, **dataclasses.asdict(report)}, indent=2))
    else:
        click.echo("\n".join([*_table(report), "", *_summary(report)]))
    if report.problems:
        raise click.exceptions.Exit(1)


def _table(report: health.Status) -> list[str]:
    rows = [["NAME", "RACK", "STATE", "USED", "FREE", "TASKS"]]
    for master in report.masters:
        state = f"up, {master.role}" if master.role and master.name not in MASTERS else master.state
        rows.append([master.name, master.rack or "", state, "", "", ""])
    for node in report.nodes:
        space = [format_size(node.used_bytes), format_size(node.free_bytes)] if node.disks else ["", ""]
        rows.append([node.name, node.rack, node.state, *space, f"{node.running_tasks}/{node.slots}"])
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    return ["  ".join(map(str.ljust, row, widths, strict=True)).rstrip() for row in rows]


def _summary(report: health.Status) -> list[str]:
    lines = [
        f"Metadata copy on {copy.node}: {format_duration(copy.age_s)} old, "
        + (f"{format_duration(copy.behind_s)} behind" if copy.behind_s else "current")
        for copy in report.metadata_copies
    ]
    if report.repair_backlog:
        lines.append(f"Chunks waiting for repair: {report.repair_backlog}")
    if report.rebalancing:
        lines.append("Rebalancing")
    lines += [f"Warning: {warning}" for warning in report.warnings]
    lines += [f"Degraded: {problem}" for problem in report.problems]
    return (
        lines
        if report.problems
        else [*lines, f"Healthy. Chunks: {report.chunks}. Jobs: {report.running_jobs}."]
    )
