"""Runs each group of steps in a process of its own, so that no failure or hang ends the run.

That process saves a step as failed before it starts on it, and saves the real outcome afterwards. So however
it ends, the results name the step at fault. It ends at the first failure, as the cluster or peer may then
be in any state. The supervisor kills whatever is left below itself, and starts anew for the remaining steps.
"""

import contextlib
import ctypes
import os
import re
import subprocess
import sys
import tempfile
import time
import traceback
from pathlib import Path

import psutil

from cluster.tether import spawn_tethered
from tests.bench.datasets import Datasets
from tests.bench.measuring import Bench, Missing, say
from tests.bench.results import Outcome, Results
from tests.isolation import isolate

_PR_SET_CHILD_SUBREAPER = 36
_START_OR_STOP_S = 120
_GRACE_S = 180


def pending(group, options, results):
    """The steps that were asked for, and that this run has yet to try."""
    return [
        step
        for step in group.steps
        if re.search(options.groups, group.name)
        and re.search(options.only, step.workload)
        and re.search(options.systems, step.system)
        and getattr(results.outcomes.get((step.workload, step.system)), "run", None) != options.run
    ]


def supervise(group, options):
    # Daemons whose parent dies become ours, so that none escapes `_kill_descendants`.
    ctypes.CDLL(None).prctl(_PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0)
    deadline = time.monotonic() + (2 * group.expected_s + _GRACE_S) * max(options.scale, 1)
    left, idle_starts = pending(group, options, Results(options.results)), 0
    while left and idle_starts < 2 and (patience_s := deadline - time.monotonic()) > 0:
        say(f"== {group.name}: {len(left)} steps")
        _run_process(group, options, patience_s)
        before, left = left, pending(group, options, Results(options.results))
        idle_starts += left == before
    cause = "did not start" if idle_starts == 2 else "ran out of time"
    _give_up(left, options, trouble=f"not run: the group `{group.name}` {cause}")


def _run_process(group, options, patience_s):
    with tempfile.TemporaryDirectory(prefix="bench-", ignore_cleanup_errors=True) as scratch:
        own = ["--inside", group.name, "--run", options.run, "--scratch", scratch, "--data", options.data]
        environment = os.environ | {"TMPDIR": scratch, "RACKWISE_HOME": f"{scratch}/no-cluster"}
        process = spawn_tethered(
            [sys.executable, "-m", "tests.bench", *sys.argv[1:], *own],
            stdout=sys.stderr,
            env=environment,
        )
        try:
            with contextlib.suppress(subprocess.TimeoutExpired):
                process.wait(patience_s)
        finally:
            _kill_descendants()
    os.sync()  # Or the next group would pay for this one's writes.


def _kill_descendants():
    deadline = time.monotonic() + _START_OR_STOP_S
    while (left := psutil.Process().children(recursive=True)) and time.monotonic() < deadline:
        for process in left:
            with contextlib.suppress(psutil.NoSuchProcess):
                process.kill()
        psutil.wait_procs(left, timeout=1)


def _give_up(steps, options, **why):
    results = Results(options.results)
    for step in steps:
        results.add(Outcome(step.workload, step.system, options.run, **why))
    results.save()


def take_steps(group, options):
    """The group's own process."""
    isolated = isolate()  # The peers listen widely and call home.
    results = Results(options.results)
    datasets = Datasets(Path(options.data, f"scale-{options.scale:g}"), options.scale)
    bench, steps = Bench(options, datasets, results, isolated), pending(group, options, results)
    bench.allow(_START_OR_STOP_S)
    try:
        with group.session(bench) as session:
            for step in steps:
                _take(step, bench, session, options.run)
            bench.allow(_START_OR_STOP_S)
    except Missing as missing:
        _give_up(steps, options, trouble=str(missing), is_missing=True)


def _take(step, bench, session, run):
    unfinished = f"crashed, was interrupted, or passed its limit of {step.limit_s} s"
    bench.results.add(Outcome(step.workload, step.system, run, trouble=unfinished))
    bench.results.save()
    outcome = bench.outcome = Outcome(step.workload, step.system, run)
    bench.allow(step.limit_s)
    try:
        step.take(bench, session)
    except Exception as error:
        traceback.print_exc()
        outcome.trouble = " ".join(f"{type(error).__name__}: {error}".split())[:300]
    bench.results.add(outcome)
    bench.results.save()
    found = [f"{one:.3f}" for one in outcome.tries_s]
    found += [f"[{one.what}: {one.value:.4g} {one.unit}]" for one in outcome.readings]
    say(f"{step.workload}, {step.system}:", *found, outcome.trouble and f"FAILED {outcome.trouble}")
    if outcome.trouble:
        os._exit(1)  # A broken session might never close.
