"""The simulated workers: they run the attempts that the scheduler starts, and report as real ones do.

An attempt is a few legs, one after another, each one pass over its data. A map reads its split and then
writes its run. A reduce fetches its part of every run and then writes its output, a chunk at a time.
"""

import math
from collections import deque
from collections.abc import Collection, Iterator
from dataclasses import dataclass
from enum import IntEnum

import numpy as np

from cluster.simulator.fabric import Fabric, Floats, Flows, Route, Sources
from cluster.simulator.scenario import CHUNK_BYTES, Scenario
from cluster.simulator.storage import Storage
from cluster.simulator.workload import SimulatedJob
from mapred.scheduler import Winner
from mapred.scheduler.events import AttemptProgressed, AttemptSucceeded
from mapred.scheduler.instructions import Start


class Leg(IntEnum):
    INPUT = 0
    SPILL = 1
    SHUFFLE = 2
    OUTPUT = 3


@dataclass(slots=True)
class _Attempt:
    start: Start
    machine: int
    flow: int
    legs: deque[tuple[Leg, float]]  # the current one first
    total_bytes: float
    run_bytes: float
    done_bytes: float = 0.0  # in the legs before the current one
    peers: Collection[int] = ()  # the machines whose disks the current leg uses


class Machines:
    def __init__(self, scenario: Scenario, speeds: Floats, fabric: Fabric, storage: Storage) -> None:
        slots = scenario.hardware.machines * scenario.hardware.slots
        self.flows = Flows(fabric.capacities, slots, scenario.output_replicas)
        self.moved_bytes = np.zeros(len(Leg))
        self.dead: frozenset[int] = frozenset()
        self._fabric, self._storage = fabric, storage
        self._output_replicas = scenario.output_replicas
        self._slot_bytes_per_s: list[float] = (speeds * scenario.hardware.slot_bytes_per_s).tolist()
        self._attempts: dict[int, _Attempt] = {}
        self._by_flow: dict[int, _Attempt] = {}
        self._spare_flows = list(range(slots))
        self._leg_of_flow = np.zeros(slots, dtype=np.intp)
        self._sources: dict[str, tuple[tuple[Winner, ...], Sources]] = {}

    def start(self, start: Start, job: SimulatedJob) -> None:
        if int(start.worker) in self.dead:
            return  # The master hears of deaths one by one, and has not yet heard of this one.
        run_bytes = 0.0
        if start.split:
            run_bytes = start.split.size_bytes * job.selectivity
            legs = [(Leg.INPUT, float(start.split.size_bytes)), (Leg.SPILL, run_bytes)]
        else:
            chunks = math.ceil(job.reduce_bytes / CHUNK_BYTES)
            legs = [(Leg.SHUFFLE, job.reduce_bytes), *[(Leg.OUTPUT, job.reduce_bytes / chunks)] * chunks]
        total_bytes = sum(size_bytes for _, size_bytes in legs)
        attempt = _Attempt(
            start, int(start.worker), self._spare_flows.pop(), deque(legs), total_bytes, run_bytes
        )
        self._attempts[start.attempt] = self._by_flow[attempt.flow] = attempt
        self._route(attempt, legs[0][1])

    def kill(self, attempt_id: int) -> None:
        if attempt := self._attempts.pop(attempt_id, None):
            del self._by_flow[attempt.flow]
            self.flows.stop(attempt.flow)
            self._spare_flows.append(attempt.flow)

    def kill_workers(self, machines: Collection[int]) -> None:
        """Also turns the other attempts away from chunkservers that are down."""
        self.dead = frozenset(machines)
        for attempt in list(self._attempts.values()):
            if attempt.machine in self.dead:
                self.kill(attempt.start.attempt)
            elif not self._storage.down.isdisjoint(attempt.peers):
                self._route(attempt, self.flows.left_bytes[attempt.flow])

    def advance(self, seconds: float) -> list[AttemptProgressed | AttemptSucceeded]:
        moved, ended = self.flows.advance(seconds)
        self.moved_bytes += np.bincount(self._leg_of_flow, moved, len(Leg))
        reports: list[AttemptProgressed | AttemptSucceeded] = []
        for attempt in [self._by_flow[flow] for flow in ended]:
            leg, size_bytes = attempt.legs.popleft()
            attempt.done_bytes += size_bytes
            if not attempt.legs:
                self.kill(attempt.start.attempt)
                reports.append(AttemptSucceeded(attempt.start.attempt, result=attempt.run_bytes))
                continue
            self._route(attempt, attempt.legs[0][1])
            if leg is Leg.SHUFFLE:
                fraction = attempt.done_bytes / attempt.total_bytes
                reports.append(AttemptProgressed(attempt.start.attempt, fraction, fetched=True))
        return reports

    def progress(self) -> Iterator[AttemptProgressed]:
        left_bytes = self.flows.left_bytes.tolist()
        for attempt_id, attempt in self._attempts.items():
            done_bytes = attempt.done_bytes + attempt.legs[0][1] - left_bytes[attempt.flow]
            yield AttemptProgressed(attempt_id, done_bytes / attempt.total_bytes)

    def _route(self, attempt: _Attempt, size_bytes: float) -> None:
        leg, machine = attempt.legs[0][0], attempt.machine
        if attempt.start.split and leg is Leg.INPUT:
            holder = self._storage.nearest(attempt.start.split.nodes, machine)
            attempt.peers, route = [holder], self._fabric.read(holder, machine)
        elif leg is Leg.SHUFFLE:
            attempt.peers, route = (), self._shuffle(attempt.start, machine)
        else:
            chain = [machine]
            if leg is Leg.OUTPUT:
                chain = self._storage.chain(size_bytes, self._output_replicas, machine)
            attempt.peers, route = chain, self._fabric.write(chain)
        self._leg_of_flow[attempt.flow] = leg
        self.flows.start(attempt.flow, route, size_bytes, self._slot_bytes_per_s[machine])

    def _shuffle(self, start: Start, machine: int) -> Route:
        known = self._sources.get(start.task.job)
        if known is None or known[0] is not start.runs:
            sources = self._fabric.sources((int(run.worker), run.result) for run in start.runs)
            known = self._sources[start.task.job] = start.runs, sources
        return self._fabric.shuffle(known[1], machine)
