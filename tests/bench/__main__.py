"""Rackwise beside its peers, in one run: `make bench`. Prints Markdown; progress goes to stderr.

The figures are saved as they come. A later run replaces those that it takes again, and keeps the rest.
"""

import argparse
import contextlib
import datetime
import re
import signal
import sys
import tempfile
from pathlib import Path

from tests.bench import compute, large, limits, machine, rivals, storage, variants
from tests.bench.report import report
from tests.bench.results import Results
from tests.bench.supervision import pending, supervise, take_steps

GROUPS = {
    group.name: group
    for module in (storage, compute, rivals, variants, limits, large)
    for group in module.GROUPS
}
QUICK = {
    "groups": "^(files|moosefs|jobs|spark-frame|hadoop|duckdb)$",
    "only": "^(word count|grep|sort|7 lines, warm|put 1 GiB|get 1 GiB)$",
    "scale": 1 / 16,
    "repeats": 1,
}


def main():
    options = parse_arguments()
    if options.inside:
        return take_steps(GROUPS[options.inside], options)
    results = Results(options.results)
    if not any(pending(group, options, results) for group in GROUPS.values()):
        sys.exit("No step matches --groups, --only and --systems.")
    results.runs[options.run] = machine.describe(options)
    results.save()
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    with tempfile.TemporaryDirectory(prefix="bench-data-") as data, contextlib.suppress(KeyboardInterrupt):
        options.data = options.data or data
        for group in GROUPS.values():
            supervise(group, options)
    results = Results(options.results)
    print(report(results))
    print(f"\nThe figures are in {options.results}.", file=sys.stderr)
    failed = any(outcome.trouble and not outcome.is_missing for outcome in results.outcomes.values())
    return int(failed or bool(results.disagreements()))


def parse_arguments():
    parser = argparse.ArgumentParser(prog="python -m tests.bench", description=__doc__)
    add = parser.add_argument
    add("--quick", action="store_true", help="a few workloads, small, once each")
    add("--groups", type=re.compile, metavar="REGEX", default="", help=f"of {', '.join(GROUPS)}")
    add("--only", type=re.compile, metavar="REGEX", default="", help="the workloads to run")
    add("--systems", type=re.compile, metavar="REGEX", default="", help="the peers and interfaces to run")
    add("--repeats", type=int, default=3, help="tries, of which the median counts (default: 3)")
    add("--scale", type=float, default=1, help="multiplies the size of every input")
    add("--peers", type=_absolute, default=".venv-peers", help="the peers' environment")
    add("--data", type=_absolute, help="a folder that keeps the generated input between runs")
    add("--results", type=_absolute, help="the JSON file (default: dist/bench-SCALE.json)")
    add("--inside", help=argparse.SUPPRESS)
    add("--scratch", type=Path, help=argparse.SUPPRESS)
    add("--run", default=f"{datetime.datetime.now():%Y-%m-%d %H:%M:%S}", help=argparse.SUPPRESS)
    if parser.parse_args().quick:
        parser.set_defaults(**QUICK)
    options = parser.parse_args()
    options.results = options.results or _absolute(f"dist/bench-{options.scale:g}.json")
    return options


def _absolute(name):
    return Path(name).absolute()


if __name__ == "__main__":
    sys.exit(main())
