"""One run: plays the job master between the real scheduler and the simulated machines."""

import heapq
import itertools
import math
import random
import time
from collections import Counter, deque
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import partial

import numpy as np

from cluster.simulator.fabric import Fabric, Floats
from cluster.simulator.machines import Leg, Machines
from cluster.simulator.scenario import CHUNK_BYTES, Scenario
from cluster.simulator.storage import Storage
from cluster.simulator.workload import make_jobs
from mapred.scheduler import Locality, Scheduler, events, instructions, plan_splits

# Flows that end within one step are handled together, at its end.
MIN_STEP_S = 0.1
PROGRESS_INTERVAL_S = 1.0
VALIDATE_INTERVAL_S = 60.0


@dataclass
class Outcome:
    """Times are simulated, except those named `real`."""

    seconds: float = 0.0
    job_seconds: list[float] = field(default_factory=list)
    maps: Counter[Locality] = field(default_factory=Counter)
    backups: int = 0
    lost: int = 0
    assignments: int = 0
    # The bytes moved so far by each kind of Leg, at each of `times_s`.
    times_s: list[float] = field(default_factory=list)
    moved_bytes: list[Floats] = field(default_factory=list)
    real_s: float = 0.0
    real_scheduling_s: float = 0.0  # in the scheduler, on everything but progress reports


def simulate(scenario: Scenario, seed: int) -> Outcome:
    began_s = time.perf_counter()
    outcome = _Simulation(scenario, seed).run()
    outcome.real_s = time.perf_counter() - began_s
    return outcome


class _Simulation:
    def __init__(self, scenario: Scenario, seed: int) -> None:
        # Drawn before anything runs, so that runs of one seed share their slow machines, jobs and replicas.
        rng = random.Random(seed)
        hardware, faults = scenario.hardware, scenario.faults
        speeds = np.ones(hardware.machines)
        slow = rng.sample(range(hardware.machines), round(faults.slow_share * hardware.machines))
        speeds[slow] /= faults.slowdown
        self._scenario = scenario
        self._fault_rng = random.Random(rng.random())
        self._fabric = Fabric(hardware, speeds)
        self._storage = Storage(self._fabric.rack_of, rng)
        self._machines = Machines(scenario, speeds, self._fabric, self._storage)
        self._jobs = {str(number): job for number, job in enumerate(make_jobs(scenario, rng))}
        self._inputs = {name: self._storage.create_input(job.chunks) for name, job in self._jobs.items()}
        self._scheduler = Scheduler()
        self._now_s = 0.0
        self._timers: list[tuple[float, int, Callable[[], None]]] = []
        self._order = itertools.count()
        self._outcome = Outcome()
        self._kill_after_bytes = math.inf

    def run(self) -> Outcome:
        self._set_up()
        outcome = self._outcome
        while len(outcome.job_seconds) < len(self._jobs):
            outcome.times_s.append(self._now_s)
            outcome.moved_bytes.append(self._machines.moved_bytes.copy())
            self._step()
        outcome.times_s.append(self._now_s)
        outcome.moved_bytes.append(self._machines.moved_bytes)
        outcome.seconds = self._now_s
        self._scheduler.validate()
        return outcome

    def _set_up(self) -> None:
        scenario, faults = self._scenario, self._scenario.faults
        self._join(list(range(scenario.hardware.machines)))
        for name, job in self._jobs.items():
            added = events.JobAdded(name, locality=scenario.locality, backups=scenario.backups)
            self._after(job.arrives_s, partial(self._send, added))
        self._every(PROGRESS_INTERVAL_S, self._report_progress)
        self._every(VALIDATE_INTERVAL_S, self._scheduler.validate)
        if faults.kill_at_s is None:
            self._kill_after_bytes = sum(job.chunks for job in self._jobs.values()) * CHUNK_BYTES / 2
        else:
            self._after(faults.kill_at_s, self._kill)

    def _step(self) -> None:
        wake_at_s = self._scheduler.wake_at_s or math.inf
        next_end_s = self._now_s + max(MIN_STEP_S, self._machines.flows.until_next_end_s())
        until_s = max(self._now_s, min(next_end_s, wake_at_s, self._timers[0][0]))
        reports = self._machines.advance(until_s - self._now_s)
        self._now_s = until_s
        for report in reports:
            self._send(report)
        while self._timers[0][0] <= self._now_s:
            heapq.heappop(self._timers)[2]()
        if wake_at_s <= self._now_s:
            self._send(events.Tick())
        if self._machines.moved_bytes[Leg.INPUT] >= self._kill_after_bytes:
            self._kill_after_bytes = math.inf
            self._kill()

    def _after(self, delay_s: float, action: Callable[[], None]) -> None:
        heapq.heappush(self._timers, (self._now_s + delay_s, next(self._order), action))

    def _every(self, interval_s: float, action: Callable[[], None]) -> None:
        action()
        self._after(interval_s, partial(self._every, interval_s, action))

    def _report_progress(self) -> None:
        for report in self._machines.progress():
            self._scheduler.handle(report, self._now_s)

    def _join(self, machines: list[int]) -> None:
        for machine in machines:
            rack = self._fabric.rack_of[machine]
            self._send(events.WorkerJoined(str(machine), str(rack), self._scenario.hardware.slots))

    def _kill(self) -> None:
        hardware, faults, rng = self._scenario.hardware, self._scenario.faults, self._fault_rng
        racks = set(rng.sample(range(len(hardware.rack_sizes)), faults.kill_racks))
        self._storage.set_down(
            [machine for machine, rack in enumerate(self._fabric.rack_of) if rack in racks]
        )
        victims = sorted(self._storage.down.union(rng.sample(range(hardware.machines), faults.kill_workers)))
        self._machines.kill_workers(victims)
        for machine in victims:
            self._send(events.WorkerLost(str(machine)))
        self._after(faults.down_for_s, partial(self._revive, victims))

    def _revive(self, machines: list[int]) -> None:
        self._storage.set_down(())
        self._machines.dead = frozenset()
        self._join(machines)

    def _send(self, event: events.Event) -> None:
        pending = deque([event])
        while pending:
            began_s = time.perf_counter()
            given = self._scheduler.handle(pending.popleft(), self._now_s)
            self._outcome.real_scheduling_s += time.perf_counter() - began_s
            for instruction in given:
                if answer := self._carry_out(instruction):
                    pending.append(answer)

    def _carry_out(self, instruction: instructions.Instruction) -> events.Event | None:
        match instruction:
            case instructions.Start():
                self._outcome.assignments += 1
                self._machines.start(instruction, self._jobs[instruction.task.job])
            case instructions.Kill():
                self._machines.kill(instruction.attempt)
            case instructions.PlanMaps(job=name):
                files = [self._inputs[name]]
                return events.MapsPlanned(
                    name, 0, plan_splits(files, self._scheduler.slots_for(files), CHUNK_BYTES)
                )
            case instructions.PlanReduces(job=name):
                job = self._jobs[name]
                return events.ReducesPlanned(name, 0, [round(job.reduce_bytes)] * job.reduces)
            case instructions.JobSucceeded(job=name, status=status):
                self._outcome.job_seconds.append(self._now_s - self._jobs[name].arrives_s)
                self._outcome.maps.update(status.locality)
                self._outcome.backups += status.attempts.backup
                self._outcome.lost += status.attempts.lost
        return None
