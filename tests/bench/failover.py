"""How long writes stand still when the rack of the leading filesystem master is lost.

    python -m tests.bench.failover [--fault kill|pause] [--rounds 6]

Needs etcd on PATH. Exits 1 if, after a kill, some kind of write took over 5 s to resume.
"""

import argparse
import itertools
import sys
import time
import warnings

from cluster.testing import cluster_under_test
from dfs.client import Client, ReducedDurability
from tests.chaos.campaign.crowd import working
from tests.waiting import wait_until

TARGET_S = 5.0
CURES = {"kill": "start", "pause": "resume"}


class Writer:
    def __init__(self, name, write):
        self.name, self.steps, self.finished_at = name, 0, [time.monotonic()]
        self._write = write

    def step(self):
        self._write(self.steps)
        self.finished_at.append(time.monotonic())

    def longest_gap_s(self, since):
        return max(end - start for start, end in itertools.pairwise(self.finished_at) if end > since)


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--fault", choices=CURES, default="kill")
    parser.add_argument("--rounds", type=int, default=6)
    arguments = parser.parse_args()
    warnings.simplefilter("ignore", ReducedDurability)
    with cluster_under_test(masters=3, jobs=False) as cluster:
        first, second, third = (Client.connect(cluster.settings) for _ in range(3))
        appender = third.appender("/log")
        writers = [
            Writer("mkdir", lambda number: first.namespace.mkdir(f"/folder-{number}")),
            Writer("put", lambda number: second.write(f"/file-{number}", bytes(4096))),
            Writer("append", lambda _: appender.append(b"record\n")),
        ]
        print("Longest wait between two acknowledgements, in seconds\n")
        print(f"| Fault | {' | '.join(writer.name for writer in writers)} |\n|---|---|---|---|")
        with working(writers):
            worst_s = max(measure(cluster, writers, arguments.fault) for _ in range(arguments.rounds))
    sys.exit(arguments.fault == "kill" and worst_s > TARGET_S)


def measure(cluster, writers, fault):
    await_writes(writers)
    rack, since = cluster.daemons("dfs-master")[0].rack, time.monotonic()
    getattr(cluster, fault)(rack)
    await_writes(writers)
    gaps_s = [writer.longest_gap_s(since) for writer in writers]
    print(f"| {fault} {rack} | {' | '.join(f'{gap_s:.1f}' for gap_s in gaps_s)} |", flush=True)
    getattr(cluster, CURES[fault])(rack)
    cluster.wait_healthy()
    return max(gaps_s)


def await_writes(writers):
    for writer, goal in [(writer, writer.steps + 10) for writer in writers]:
        wait_until(lambda writer=writer, goal=goal: writer.steps >= goal)


if __name__ == "__main__":
    main()
