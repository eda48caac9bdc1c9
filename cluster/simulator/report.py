"""Outcomes as figures, a table and a drawing."""

import statistics
from collections.abc import Mapping, Sequence

import numpy as np
from rich import box
from rich.table import Table

from cluster.simulator.machines import Leg
from cluster.simulator.simulation import Outcome
from dfs.units import format_size
from mapred.scheduler import Locality

Figures = dict[str, float]

_COLUMNS = {
    "seconds": ("Time", "{:,.0f} s"),
    "median_job_seconds": ("Median job", "{:,.0f} s"),
    "node_local": ("On node", "{:.2%}"),
    "rack_local": ("In rack", "{:.2%}"),
    "backups": ("Backups", "{:,.0f}"),
    "lost": ("Lost", "{:,.0f}"),
}
_WIDTH = 64
_HEIGHT = 4
_BLOCKS = " ▁▂▃▄▅▆▇█"


def median_figures(outcomes: Sequence[Outcome]) -> Figures:
    """Each figure's own median over the runs."""
    runs = [_figures(outcome) for outcome in outcomes]
    return {name: statistics.median(run[name] for run in runs) for name in runs[0]}


def table(rows: Mapping[str, Figures], paper: Mapping[str, str]) -> Table:
    """`paper` has the paper's time for some of the rows, or is empty."""
    result = Table("Run", box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False, collapse_padding=True)
    for heading in [heading for heading, _ in _COLUMNS.values()] + (["Paper"] if paper else []):
        result.add_column(heading, justify="right")
    for name, figures in rows.items():
        cells = [form.format(figures[figure]) for figure, (_, form) in _COLUMNS.items()]
        result.add_row(name, *cells, *([paper.get(name, "")] if paper else []))
    return result


def draw_rates(outcome: Outcome) -> str:
    """Input, shuffle and output rates over time, on one scale."""
    edges_s = np.linspace(0, outcome.seconds, _WIDTH + 1)
    moved_bytes = np.array(outcome.moved_bytes)
    rates = {
        leg: np.diff(np.interp(edges_s, outcome.times_s, moved_bytes[:, leg])) / np.diff(edges_s)
        for leg in (Leg.INPUT, Leg.SHUFFLE, Leg.OUTPUT)
    }
    top = max(series.max() for series in rates.values())
    lines = []
    for leg, series in rates.items():
        lines.append(f"{leg.name.capitalize()}, peak {format_size(series.max())}/s")
        eighths = np.round(series / top * _HEIGHT * 8).astype(int)
        for row in reversed(range(_HEIGHT)):
            lines.append("│" + "".join(_BLOCKS[level] for level in np.clip(eighths - 8 * row, 0, 8)).rstrip())
    lines += ["└" + "─" * _WIDTH, f"0{outcome.seconds:>{_WIDTH - 2},.0f} s"]
    return "\n".join(lines)


def _figures(outcome: Outcome) -> Figures:
    maps = outcome.maps.total()
    return {
        "seconds": outcome.seconds,
        "median_job_seconds": statistics.median(outcome.job_seconds),
        "maps": maps,
        "node_local": outcome.maps[Locality.NODE] / maps,
        "rack_local": outcome.maps[Locality.RACK] / maps,
        "backups": outcome.backups,
        "lost": outcome.lost,
        "real_seconds": outcome.real_s,
        "assignments_per_real_second": outcome.assignments / outcome.real_scheduling_s,
    }
