"""The experiments of the MapReduce paper, and the same cluster with locality off."""

from dataclasses import replace

from cluster.simulator.scenario import Faults, Scenario, Workload

_SORT = Scenario()
_MIX = Scenario(Workload.MIX)

RUNS = {
    "sort": _SORT,
    "sort, no backups": replace(_SORT, backups=False),
    "sort, 200 killed": replace(_SORT, faults=Faults(kill_workers=200)),
    "sort, no locality": replace(_SORT, locality=False),
    "grep": Scenario(Workload.GREP),
    "mix": _MIX,
    "mix, no locality": replace(_MIX, locality=False),
}

# With start-up, which is not simulated: about 60 s of the grep's time.
MEASURED = {"sort": "891 s", "sort, no backups": "1,283 s", "sort, 200 killed": "933 s", "grep": "150 s"}
