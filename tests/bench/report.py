"""Results as the Markdown of docs/performance.md. What was not measured is left out."""

from dfs.units import MIB
from tests.bench import variants
from tests.bench.storage import SOURCE
from tests.bench.targets import COSTS, GRIDS, RACES

_MISSED = "**missed**"
_DIFFERS = "**results differ**"


def report(results):
    tables = {title: _races(results, races) for title, races in RACES.items()}
    tables["Against a baseline"] = _costs(results)
    tables["Limits"] = _readings(results)
    tables |= {title: _grid(results, *grid) for title, grid in GRIDS.items()}
    tables["With TLS, and with three masters"] = _variants(results)
    tables["Not measured"] = _troubles(results)
    sections = [f"### {title}\n\n{table}" for title, table in tables.items() if table]
    missed = sum(section.count(_MISSED) for section in sections)
    troubled = sum(bool(one.trouble) for one in results.outcomes.values())
    verdict = (
        f"Missed targets: {missed}. Steps that failed or lacked a peer: {troubled}. {_agreement(results)}"
    )
    return "\n\n".join([*_runs(results), verdict, *sections])


def format_seconds(seconds):
    if seconds < 0.1:
        return f"{_three_digits(seconds * 1000)} ms"
    return f"{_three_digits(seconds)} s"


def _three_digits(value):
    return f"{value:,.0f}" if value >= 99.95 else f"{value:#.3g}"


def _runs(results):
    """A paragraph for the run that gave most of the figures, and a line for each of the others."""
    counts = {run: sum(one.run == run for one in results.outcomes.values()) for run in results.runs}
    first, *others = sorted(counts, key=counts.get, reverse=True)
    run = results.runs[first]
    ours, peers = (", ".join(map(" ".join, run[whose].items())) for whose in ("ours", "peers"))
    where = f"Measured on {first[:10]} at commit {run['commit']}: {run['machine']}."
    yield f"{where}\n{ours}.\nPeers: {peers or 'none'}."
    if run["scale"] != 1:
        yield f"**Inputs are {run['scale']:g} of their stated size**, and the targets are for the full size."
    for other in filter(counts.get, others):
        retaken = "; ".join(
            dict.fromkeys(one.workload for one in results.outcomes.values() if one.run == other)
        )
        yield f"Some figures are from another run, at commit {results.runs[other]['commit']}: {retaken}."


def _agreement(results):
    if differing := results.disagreements():
        lines = (
            f"- {workload} ({source}): "
            + "; ".join(f"{system} gave {digest}" for system, digest in given.items())
            for (workload, source), given in differing.items()
        )
        return "\n".join(["**Results differ:**\n", *lines])
    compared = {workload for (workload, _), given in results.digests().items() if len(given) > 1}
    text = f"In {len(compared)} workloads the results of the timed runs were compared, and all are equal."
    alone = {workload for workload, source in results.digests() if source != SOURCE} - compared
    return text + f" Compared with nothing: {'; '.join(sorted(alone))}." * bool(alone)


def _races(results, races):
    races = [race for race in races if results.seconds(race.workload, race.ours)]
    peers = dict.fromkeys(
        peer for race in races for peer in race.goals if results.seconds(race.workload, peer)
    )
    names_interface = len({race.ours for race in races}) > 1
    rows = [
        [
            _capitalized(f"{race.workload}, {race.ours}" if names_interface else race.workload),
            format_seconds(results.seconds(race.workload, race.ours)),
            *(_race_cell(results, race, peer) for peer in peers),
        ]
        for race in races
    ]
    peaks = [_peak(results, [(race.workload, race.ours) for race in races])]
    peaks += [_peak(results, [(race.workload, peer) for race in races]) for peer in peers]
    return _table(["", "Rackwise", *peers], rows and [*rows, ["Peak memory", *peaks]])


def _race_cell(results, race, peer):
    if not (theirs_s := results.seconds(race.workload, peer)):
        return "–"
    speedup, goal = theirs_s / results.seconds(race.workload, race.ours), race.goals.get(peer)
    notes = [f"≥ {goal:g}"] if goal else []
    notes += [_MISSED] * bool(goal and speedup < goal) + ["peer wins"] * (speedup < 1)
    notes += [_DIFFERS] * any(workload == race.workload for workload, _ in results.disagreements())
    return f"{format_seconds(theirs_s)}: {_times(speedup)}" + (f" ({', '.join(notes)})" if notes else "")


def _peak(results, keys):
    peak_bytes = max((results.outcomes[key].peak_bytes for key in keys if results.seconds(*key)), default=0)
    return f"{peak_bytes / MIB:,.0f} MiB"


def _costs(results):
    rows = []
    for cost in COSTS:
        seconds, baseline_s = results.seconds(*cost.figure), results.seconds(*cost.baseline)
        if seconds and baseline_s:
            times = [format_seconds(seconds), cost.baseline_label, format_seconds(baseline_s)]
            ratio = seconds / baseline_s
            rows.append([cost.label, *times, _times(ratio), _goal(ratio, None, cost.at_most)])
    return _table(["", "Time", "Baseline", "Its time", "As long", "Target"], rows)


def _readings(results):
    rows = [
        [one.what, f"{_three_digits(one.value)} {one.unit}", _goal(one.value, one.at_least, one.at_most)]
        for outcome in results.outcomes.values()
        for one in outcome.readings
    ]
    return _table(["", "Measured", "Target"], rows)


def _goal(value, at_least, at_most):
    if at_least:
        return f"≥ {at_least:,g}" + f", {_MISSED}" * (value < at_least)
    return f"≤ {at_most:.3g}" + f", {_MISSED}" * (value > at_most) if at_most else ""


def _grid(results, workloads, systems):
    rows = [
        [_capitalized(workload), *(format_seconds(one) if one else "–" for one in times)]
        for workload in workloads
        if any(times := [results.seconds(workload, system) for system in systems])
    ]
    return _table(["", *systems], rows)


def _variants(results):
    kinds, rows = (variants.TLS, variants.THREE_MASTERS), []
    for workload, system in variants.CHOSEN:
        default_s = results.seconds(workload, system)
        times = [results.seconds(workload, variants.system_with(kind, system)) for kind in kinds]
        if default_s and any(times):
            cells = [
                f"{format_seconds(one)}: {_times(one / default_s)} as long" if one else "–" for one in times
            ]
            rows.append([_capitalized(f"{workload}, {system}"), format_seconds(default_s), *cells])
    return _table(["", "Default", *map(_capitalized, kinds)], rows)


def _troubles(results):
    missing = {
        f"{one.system} is missing: {one.trouble}" for one in results.outcomes.values() if one.is_missing
    }
    failed = [
        f"**Failed**: {one.workload}, {one.system}: {one.trouble}"
        for one in results.outcomes.values()
        if one.trouble and not one.is_missing
    ]
    return "\n".join(f"- {line}" for line in [*failed, *sorted(missing)])


def _times(ratio):
    return f"{ratio:.2f}×" if ratio < 10 else f"{ratio:,.1f}×"


def _capitalized(text):
    return text[0].upper() + text[1:]


def _table(header, rows):
    return rows and "\n".join(f"| {' | '.join(row)} |" for row in [header, ["---"] * len(header), *rows])
