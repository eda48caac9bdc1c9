"""`cluster simulate`."""

import json
from collections.abc import Mapping
from dataclasses import fields
from typing import Any

import click
from click.core import ParameterSource
lazy from rich.console import Console

from cluster.simulator.scenario import (
    CHUNK_BYTES,
    MAX_SLOTS,
    PAPER_MACHINES,
    PAPER_MAPS,
    PAPER_REDUCES,
    Faults,
    Hardware,
    Scenario,
    Workload,
)
from dfs.commandline import DURATION, SIZE
lazy from cluster.simulator import report, simulation
lazy from cluster.simulator.paper import MEASURED, RUNS

_COUNT = click.IntRange(1, MAX_SLOTS)


def _parse_rack_sizes(context: click.Context, option: click.Parameter, text: str | None) -> tuple[int, ...]:
    return tuple(_COUNT(size, option, context) for size in text.split(",")) if text else ()


@click.command(context_settings={"show_default": True}, epilog="Example: cluster simulate --workload grep")
@click.option(
    "--workload",
    type=click.Choice([each.value for each in Workload]),
    default="sort",
    help="A sort, a grep, or a mix of 50 greps of all sizes.",
)
@click.option("--input", "input_bytes", type=SIZE, help="[default: 1TB for each 1,800 nodes]")
@click.option("--reduces", type=int, help="Of the sort.  [default: 4 for each 15 chunks]")
@click.option(
    "--output-replicas", type=click.IntRange(1, 5), default=Scenario.output_replicas, help="Of the sort."
)
@click.option("--racks", type=_COUNT, default=len(Hardware.rack_sizes), help="How many racks.")
@click.option("--nodes-per-rack", type=_COUNT, default=Hardware.rack_sizes[0], help="How many nodes in each.")
@click.option(
    "--rack-sizes",
    metavar="N,N,…",
    callback=_parse_rack_sizes,
    help="Uneven racks, in place of the two above.",
)
@click.option("--slots", type=_COUNT, default=Hardware.slots, help="Of each node.")
@click.option(
    "--disk", "disk_bytes_per_s", type=SIZE, help="A node's disks together, per second.  [default: 60MB]"
)
@click.option(
    "--link", "link_bytes_per_s", type=SIZE, help="A node's link, per second each way.  [default: 125MB]"
)
@click.option(
    "--uplink",
    "uplink_bytes_per_s",
    type=SIZE,
    help="A rack's uplink, per second each way.  [default: 417MB]",
)
@click.option(
    "--cpu", "slot_bytes_per_s", type=SIZE, help="What one slot can process per second.  [default: 8.5MB]"
)
@click.option(
    "--slow-share", type=click.FloatRange(0, 1), default=Faults.slow_share, help="Of nodes that are slow."
)
@click.option(
    "--slowdown", type=click.FloatRange(1, 100), default=Faults.slowdown, help="How many times slower."
)
@click.option("--kill-workers", type=click.IntRange(0), default=0, help="Their chunkservers live.")
@click.option("--kill-racks", type=click.IntRange(0), default=0, help="Workers and chunkservers.")
@click.option("--kill-at", "kill_at_s", type=DURATION, help="[default: when half of the input is read]")
@click.option(
    "--down-for", "down_for_s", type=DURATION, default=Faults.down_for_s, help="Until the killed return."
)
@click.option("--backups/--no-backups", default=True, help="Start second attempts of slow tasks.")
@click.option("--locality/--no-locality", default=True, help="Place maps beside their input.")
@click.option("--paper", is_flag=True, help="Run the paper's seven comparisons, in place of all the above.")
@click.option("--seed", type=int, default=1, help="Of the first run.")
@click.option("--seeds", type=click.IntRange(1, 1000), default=1, help="Report the median of this many runs.")
@click.option("--json", "as_json", is_flag=True, help="Print the figures as JSON.")
def simulate(paper: bool, seed: int, seeds: int, as_json: bool, **options: Any) -> None:
    """Run the real scheduler on a simulated cluster.

    The defaults are the 1 TB sort of the MapReduce paper, on its 1,800 machines. No cluster is needed.
    """
    source_of = click.get_current_context().get_parameter_source
    given = {name for name in options if source_of(name) is not ParameterSource.DEFAULT}
    if paper and given:
        raise click.UsageError(
            "--paper fixes the cluster and the jobs; it takes only --seed, --seeds and --json"
        )
    if "rack_sizes" in given and given & {"racks", "nodes_per_rack"}:
        raise click.UsageError("give either --rack-sizes, or --racks and --nodes-per-rack")
    runs = RUNS if paper else {options["workload"]: _scenario(options)}
    _run(runs, range(seed, seed + seeds), MEASURED if paper else {}, as_json)


def _scenario(options: dict[str, Any]) -> Scenario:
    def chosen(kind: type[Hardware | Faults]) -> dict[str, Any]:
        return {field.name: options[field.name] for field in fields(kind) if options[field.name] is not None}

    options["rack_sizes"] = options["rack_sizes"] or (options["nodes_per_rack"],) * options["racks"]
    hardware = Hardware(**chosen(Hardware))
    input_bytes, reduces = options["input_bytes"], options["reduces"]
    chunks = hardware.machines * PAPER_MAPS // PAPER_MACHINES
    if input_bytes is not None:
        chunks = max(1, round(input_bytes / CHUNK_BYTES))
    return Scenario(
        Workload(options["workload"]),
        hardware,
        Faults(**chosen(Faults)),
        chunks,
        max(1, chunks * PAPER_REDUCES // PAPER_MAPS) if reduces is None else reduces,
        options["output_replicas"],
        options["locality"],
        options["backups"],
    )


def _run(runs: Mapping[str, Scenario], seeds: range, measured: Mapping[str, str], as_json: bool) -> None:
    outcomes: dict[str, list[simulation.Outcome]] = {name: [] for name in runs}
    for name, scenario in runs.items():
        for seed in seeds:
            outcome = simulation.simulate(scenario, seed)
            outcomes[name].append(outcome)
            if len(runs) * len(seeds) > 1:
                click.echo(f"{name}, seed {seed}: {outcome.seconds:,.1f} s", err=True)
    rows = {name: report.median_figures(each) for name, each in outcomes.items()}
    if as_json:
        click.echo(json.dumps(rows, indent=2))
        return
    name, figures = next(iter(rows.items()))
    Console().print(report.table(rows, measured))
    click.echo(f"\nThe {name}, seed {seeds[0]}:\n{report.draw_rates(outcomes[name][0])}\n")
    click.echo(
        f"In real time the {name} took {figures['real_seconds']:.1f} s, and the scheduler made "
        f"{figures['assignments_per_real_second']:,.0f} assignments a second."
    )
