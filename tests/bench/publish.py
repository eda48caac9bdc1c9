"""Puts saved figures into docs/performance.md, between its two marks, and draws docs/performance.svg."""

import argparse
import sys
from pathlib import Path

from tests.bench.report import report
from tests.bench.results import Results

_START, _END = "<!-- `make bench-publish` writes from here -->", "<!-- to here -->"


def main():
    parser = argparse.ArgumentParser(prog="python -m tests.bench.publish", description=__doc__)
    parser.add_argument("results", type=Path, nargs="?", default="dist/bench-1.json")
    parser.add_argument("--docs", type=Path, default="docs", help="the folder to write in")
    options = parser.parse_args()
    if not options.results.exists():
        sys.exit(f"there is no {options.results}; `make bench` writes it")
    from tests.bench.chart import draw

    results, page = Results(options.results), options.docs / "performance.md"
    before, rest = page.read_text().split(_START)
    page.write_text(f"{before}{_START}\n\n{report(results)}\n\n{rest[rest.index(_END) :]}")
    draw(results, options.docs / "performance.svg")


if __name__ == "__main__":
    main()
