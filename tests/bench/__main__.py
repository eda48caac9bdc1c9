"""Rackwise beside its peers, in one run: `make bench`. Prints Markdown; progress goes to stderr."""

import argparse
import os
import re
import sys
import tempfile
from pathlib import Path

from tests.bench import compute, limits, storage
from tests.bench.datasets import Datasets
from tests.bench.measuring import Bench, report
from tests.isolation import isolate

QUICK = "^(word count|grep|sort|7 lines, warm|put 1 GiB|get 1 GiB)$"


def main():
    options = parse_arguments()
    isolated = isolate()  # The peers listen widely and call home.
    scale = options.scale or (1 / 16 if options.quick else 1)
    workloads = re.compile(options.only or (QUICK if options.quick else ""))
    systems = re.compile(options.systems)
    shape = {"masters": options.masters}
    with tempfile.TemporaryDirectory(prefix="rackwise-bench-") as scratch:
        os.environ["RACKWISE_HOME"] = f"{scratch}/no-cluster"
        bench = Bench(
            Path(scratch),
            Datasets((options.data or Path(scratch)).absolute() / f"scale-{scale:g}", scale),
            repeats=options.repeats or (1 if options.quick else 3),
            scale=scale,
            wanted=lambda workload, system: workloads.search(workload) and systems.search(system),
            peers_python=str(options.peers.absolute() / "bin/python"),
        )
        if any(workloads.search(target.workload) for target in storage.TARGETS):
            storage.time_storage(bench, shape, isolated)
        if any(workloads.search(target.workload) for target in compute.TARGETS):
            compute.time_jobs(bench, shape)
        limits.take_readings(bench, shape)
    if scale != 1:
        print(f"Inputs are {scale:g} of their stated size; the targets are for the full size.\n")
    print(report(bench, compute.TARGETS + storage.TARGETS))
    sys.exit(bool(bench.failures))


def parse_arguments():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--quick", action="store_true", help="a few workloads, small, once each")
    parser.add_argument("--only", metavar="REGEX", help="the workloads to run")
    parser.add_argument("--systems", metavar="REGEX", default="", help="the peers and interfaces to run")
    parser.add_argument("--repeats", type=int, help="tries, of which the median counts (default: 3)")
    parser.add_argument("--scale", type=float, help="multiplies the size of every input")
    parser.add_argument("--masters", type=int, choices=[1, 3], default=1)
    parser.add_argument("--peers", type=Path, default=Path(".venv-peers"), help="the peers' environment")
    parser.add_argument("--data", type=Path, help="a folder that keeps the generated input between runs")
    return parser.parse_args()


main()
