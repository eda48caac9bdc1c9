"""Runs puts, appends, snapshots, renames, deletes and jobs at once under faults, then checks everything."""

import argparse
import contextlib
import faulthandler
import os
import shutil
import tempfile
import threading
import time
import traceback
import warnings

from cluster.testing import cluster_under_test
from dfs.client import ReducedDurability
from tests.chaos.campaign import leaks, users
from tests.chaos.campaign.faults import Faults, small_disks
from tests.isolation import isolate

_REST_S = 0.03
_HANG_S = 180


def main():
    options = parse_arguments()
    in_containers = options.backend == "docker"
    can_fill = not in_containers and isolate()
    warnings.simplefilter("ignore", ReducedDurability)
    shape = {
        "chunk_size": "256KiB",
        "repair_delay": 2,
        "masters": options.masters,
        "backend": options.backend,
    }
    with (
        cluster_under_test(**shape) as cluster,
        small_disks(cluster) if can_fill else contextlib.nullcontext(),
    ):
        faults = Faults(
            cluster,
            options.seed,
            can_fill=can_fill,
            can_partition=in_containers,
            three_masters=options.masters > 1,
        )
        try:
            steps = campaign(cluster, faults, options.seed, options.minutes * 60)
        except Exception:
            traceback.print_exc()
            logs = shutil.copytree(cluster.layout.logs, tempfile.mkdtemp(prefix="chaos-"), dirs_exist_ok=True)
            print(f"Seed {options.seed} FAILED; the daemons' logs are in {logs}", *faults.schedule, sep="\n")
            return 1
    print(f"Seed {options.seed}: {len(faults.schedule)} faults, nothing lost. Steps taken: {steps}")
    return 0


def parse_arguments():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--minutes", type=float, default=1)
    parser.add_argument("--masters", type=int, choices=[1, 3], default=1)
    parser.add_argument("--backend", choices=["process", "docker"], default="process")
    return parser.parse_args()


def campaign(cluster, faults, seed, duration_s):
    log = users.Log()
    crowd = [
        *(users.FileKeeper(cluster, f"files{index}", seed) for index in range(2)),
        *(users.LogWriter(cluster, f"appends{index}", seed, log) for index in range(3)),
        users.LogReader(cluster, "tails", seed, log),
        users.JobRunner(cluster, "jobs", seed),
    ]
    for user in crowd:
        user.step()
    at_rest = leaks.holdings(cluster)
    with working(crowd) as failures:
        deadline = time.monotonic() + duration_s
        while time.monotonic() < deadline and not failures:
            faults.strike()
    cluster.wait_healthy(120)
    for user in crowd:
        user.check()
    log.check(cluster)
    assert (health := cluster.client.admin.fsck(verify=True)).healthy, health
    leaks.check_no_growth(cluster, at_rest)
    return ", ".join(f"{user.name} {user.steps}" for user in crowd)


@contextlib.contextmanager
def working(crowd):
    stop, failures = threading.Event(), []

    def work(user):
        try:
            while not stop.wait(_REST_S):
                user.steps += 1
                user.step()
        except Exception as error:
            error.add_note(f"{user.name} failed at {time.strftime('%T')}")
            failures.append(error)

    threads = [threading.Thread(target=work, args=[user], name=user.name, daemon=True) for user in crowd]
    for thread in threads:
        thread.start()
    try:
        yield failures
    finally:
        stop.set()
        deadline = time.monotonic() + _HANG_S
        for thread in threads:
            thread.join(deadline - time.monotonic())
            if thread.is_alive():
                faulthandler.dump_traceback()
                failures.append(AssertionError(f"{thread.name} hangs"))
        if failures:
            raise ExceptionGroup("the cluster broke a promise", failures)


if __name__ == "__main__":
    status = main()
    print(end="", flush=True)
    os._exit(status)  # A user that hangs must not keep the campaign from ending.
