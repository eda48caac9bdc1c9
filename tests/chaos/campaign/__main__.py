"""Runs puts, appends, snapshots, renames, deletes and jobs at once under faults, then checks everything."""

import argparse
import itertools
import re
import signal
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

from tests.isolation import isolate

# Far more than a seed needs. The users have limits of their own, but the faults and the checks have none.
_SPARE_S = 900
_SPARE_S_A_FAULT = 30


def main():
    options = parse_arguments()
    if options.seeds > 1:
        return run_many(options)
    in_namespaces = options.backend == "process" and isolate()
    from tests.chaos.campaign.trial import trial

    signal.signal(signal.SIGTERM, lambda *_: sys.exit(128 + signal.SIGTERM))
    signal.signal(signal.SIGALRM, lambda *_: sys.exit("the campaign hangs"))
    signal.alarm(round(options.minutes * 60) + options.faults * _SPARE_S_A_FAULT + _SPARE_S)
    shape = {"masters": options.masters[0], "backend": options.backend}
    passed = trial(options.seed, options.minutes * 60, options.faults, may_mount=in_namespaces, **shape)
    return 0 if passed else 1


def parse_arguments():
    parser = argparse.ArgumentParser(prog="make chaos", description=__doc__)
    add = parser.add_argument
    add("--seed", type=int, default=1, help="the first seed")
    add("--seeds", type=int, default=1, help="how many, each on a new cluster")
    add("--side-by-side", type=int, default=1, help="how many run at a time")
    add("--minutes", type=float, default=1, help="of faults, for each seed")
    add("--faults", type=int, default=1, help="a seed goes on past its minutes until it has had so many")
    add("--masters", type=int, choices=[1, 3], nargs="+", default=[1], help="given both, seeds take turns")
    add("--backend", choices=["process", "docker"], default="process")
    return parser.parse_args()


def run_many(options):
    """Each seed in a process of its own, and so in its own namespaces."""

    def run(seed, masters):
        own = {"seed": seed, "masters": masters, "seeds": 1, "side_by_side": 1}
        flags = [f"--{name.replace('_', '-')}={value}" for name, value in (vars(options) | own).items()]
        done = subprocess.run([sys.executable, "-m", __package__, *flags], stdout=subprocess.PIPE, text=True)
        print(done.stdout.rstrip() or f"seed {seed}: FAILED with status {done.returncode}", flush=True)
        counts = re.search(r"passed; (\d+) faults in (\d+) s", done.stdout)
        return tuple(map(int, counts.groups())) if counts and not done.returncode else None

    seeds = range(options.seed, options.seed + options.seeds)
    with ThreadPoolExecutor(options.side_by_side) as threads:
        outcomes = dict(zip(seeds, threads.map(run, seeds, itertools.cycle(options.masters)), strict=True))
    passed = list(filter(None, outcomes.values()))
    faults, minutes = sum(faults for faults, _ in passed), sum(seconds for _, seconds in passed) / 60
    print(f"{len(passed)} of {len(seeds)} seeds passed, with {faults} faults in {minutes:.1f} minutes.")
    if failed := [str(seed) for seed, outcome in outcomes.items() if not outcome]:
        print(f"FAILED: {', '.join(failed)}")
    return 1 if failed else 0


if __name__ == "__main__":
    sys.exit(main())
