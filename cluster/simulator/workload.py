"""The jobs that are simulated."""

import random
from dataclasses import dataclass

from cluster.simulator.scenario import CHUNK_BYTES, Scenario, Workload

# The paper's grep matched 92,337 of its ten billion records.
GREP_SELECTIVITY = 92_337 / 10**10
MIX_JOBS = 50
MIX_ARRIVALS_S = 60.0


@dataclass(frozen=True)
class SimulatedJob:
    arrives_s: float
    chunks: int
    reduces: int
    selectivity: float  # bytes of map output for each byte of input

    @property
    def reduce_bytes(self) -> float:
        return self.chunks * CHUNK_BYTES * self.selectivity / self.reduces


def make_jobs(scenario: Scenario, rng: random.Random) -> list[SimulatedJob]:
    if scenario.workload is Workload.SORT:
        return [SimulatedJob(0.0, scenario.chunks, scenario.reduces, 1.0)]
    if scenario.workload is Workload.GREP:
        return [SimulatedJob(0.0, scenario.chunks, 1, GREP_SELECTIVITY)]
    # Sizes rise by a constant factor from one chunk to a third of the input, so most jobs are small.
    sizes = [round(max(1, scenario.chunks / 3) ** (rank / (MIX_JOBS - 1))) for rank in range(MIX_JOBS)]
    return [SimulatedJob(rng.uniform(0, MIX_ARRIVALS_S), chunks, 1, GREP_SELECTIVITY) for chunks in sizes]
