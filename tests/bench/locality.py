"""What locality is worth when the racks' uplinks are the bottleneck: one scan, with it and without.

    python -m tests.bench.locality [--size 512MiB] [--uplink 200Mbit] [--repeats 3]

Needs a Docker engine on this machine. Exits 1 if, with one replica, locality is not twice as fast.
"""

import argparse
import json
import statistics
import sys
import tempfile
import time
from pathlib import Path

from cluster.testing import cluster_under_test
from dfs.units import MIB, format_size, parse_size
from tests.commands import run

TARGET_SPEEDUP = 2.0
CHUNK_BYTES = 8 * MIB
TIERS = ("node", "rack", "remote")


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--size", type=parse_size, default="512MiB")
    parser.add_argument("--uplink", default="200Mbit")
    parser.add_argument("--repeats", type=int, default=3)
    arguments = parser.parse_args()
    shape = {"backend": "docker", "uplink": arguments.uplink, "chunk_size": CHUNK_BYTES, "slots": 1}
    with tempfile.TemporaryDirectory() as scratch, cluster_under_test(**shape):
        source = Path(scratch, "lines")
        needles = write_lines(source, arguments.size)
        print(f"grep over {format_size(needles * MIB)}; 3 racks of 2 nodes; uplinks of {arguments.uplink}\n")
        print("| Replicas | Locality | Seconds | Node | Rack | Beyond |\n|---|---|---|---|---|---|")
        speedups = {replicas: compare(source, replicas, needles, arguments.repeats) for replicas in (1, 3)}
    print()
    for replicas, speedup in speedups.items():
        print(f"With {replicas} of each chunk, locality is {speedup:.1f} times as fast.")
    sys.exit(speedups[1] < TARGET_SPEEDUP)


def write_lines(path, size):
    """Returns how many of them match: one in each MiB."""
    block = (b"x" * 127 + b"\n") * (MIB // 128 - 1) + b"needle".ljust(127) + b"\n"
    with path.open("wb") as file:
        for _ in range(size // MIB):
            file.write(block)
    return size // MIB


def compare(source, replicas, needles, repeats):
    path = f"dfs:///lines-{replicas}"
    run("dfs", "put", "--replication", replicas, source, path)
    report = source.with_name("report.json")
    scan(path, needles, report)  # Untimed: the first job finds the workers cold.
    medians = {}
    for locality, options in (("on", []), ("off", ["-D", "rackwise.locality=off"])):
        runs = [scan(path, needles, report, *options) for _ in range(repeats)]
        medians[locality] = statistics.median_low(seconds for seconds, _ in runs)
        tiers = " | ".join(format_size(dict(runs)[medians[locality]][tier]) for tier in TIERS)
        print(f"| {replicas} | {locality} | {medians[locality]:.1f} | {tiers} |", flush=True)
    return medians["off"] / medians["on"]


def scan(path, needles, report, *options):
    """The seconds that the whole command took, and the bytes that it read from each tier."""
    started = time.perf_counter()
    found = run("mapred", "run", "grep", "--pattern", "needle", path, "--report", report, *options).stdout
    seconds = time.perf_counter() - started
    assert found.count("needle") == needles
    return seconds, json.loads(report.read_text())["bytes_read"]


if __name__ == "__main__":
    main()
