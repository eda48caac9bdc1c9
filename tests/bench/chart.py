"""The README's chart: three workloads, with every system that ran them."""

import matplotlib
from matplotlib.figure import Figure

from tests.bench import storage as s
from tests.bench import workloads as w
from tests.bench.report import format_seconds

_OURS, _THEIRS, _INK, _FAINT = "#1f6feb", "#b6bec8", "#1f2328", "#59636e"
# A title, the workload, our interface and the peers.
_PANELS = [
    ("Word count of 512 MiB,\na function for each record", w.WORD_COUNT.name, w.RECORD, w.PER_RECORD_PEERS),
    ("Sort of 1 GiB", w.SORT.name, w.BATCH, w.BATCH_PEERS),
    ("Put of 1 GiB\non three replicas", s.PUT, s.API, (s.MOOSE, s.SEAWEED)),
]
_MOST_BARS = 1 + max(len(peers) for *_, peers in _PANELS)


def draw(results, path):
    # Text as outlines looks the same everywhere, and the salt keeps the file the same for the same figures.
    with matplotlib.rc_context({"font.size": 9, "svg.hashsalt": "rackwise", "text.color": _INK}):
        figure = Figure(figsize=(9, 2.5), layout="constrained", facecolor="white")
        figure.get_layout_engine().set(w_pad=0.12, h_pad=0.08)
        for axes, (title, workload, ours, peers) in zip(
            figure.subplots(1, len(_PANELS)), _PANELS, strict=True
        ):
            times = {peer: results.seconds(workload, peer) for peer in peers}
            times["Rackwise"] = results.seconds(workload, ours)
            _draw_panel(axes, title, {name: seconds for name, seconds in times.items() if seconds})
        caption = (
            "Shorter is better. Rackwise waits for three synced replicas; the peers wait for no sync. "
            "mrjob ran a tenth of the input, times ten."
        )
        figure.supxlabel(caption, color=_FAINT, fontsize=8)
        figure.savefig(path, metadata={"Date": None} if path.suffix == ".svg" else None)


def _draw_panel(axes, title, times):
    names = sorted(times, key=times.get)
    colours = [_OURS if name == "Rackwise" else _THEIRS for name in names]
    bars = axes.barh(names, [times[name] for name in names], height=0.68, color=colours)
    values = axes.bar_label(bars, [format_seconds(times[name]) for name in names], padding=3)
    for name, *labels in zip(names, values, axes.get_yticklabels(), strict=True):
        for label in labels:
            label.set(color=_INK, fontweight="bold" if name == "Rackwise" else "normal")
    axes.set_title(title, loc="left", fontsize=9.5, fontweight="bold")
    axes.set(xticks=[], xlim=(0, 1.35 * max(times.values(), default=1)), ylim=(_MOST_BARS - 0.5, -0.5))
    axes.tick_params(length=0)
    axes.spines[:].set_visible(False)
