"""Seeded chaos: faults at random, the whole state validated after each event, and then calm and progress."""

import random

import pytest

from dfs.units import MIB
from mapred.scheduler import Phase, Winner
from mapred.scheduler import events as ev
from mapred.scheduler import instructions as ins
from tests.mapred.scheduler.driver import Driver, split

NODES = ["a0", "a1", "b0", "b1", "c0"]


class Chaos:
    def __init__(self, seed):
        self.rng = rng = random.Random(seed)
        self.driver = Driver(*NODES, slots=2)
        self.jobs = {f"job-{n}": [self.random_step() for _ in range(rng.randint(1, 2))] for n in range(3)}
        self.journals = {job: [] for job in self.jobs}
        self.outcomes = {}
        self.starts = {}
        self.masters = 1
        self.submit()

    def random_step(self):
        rng = self.rng
        maps = [split(*rng.sample(NODES, rng.randint(0, 3))) for _ in range(rng.randint(0, 12))]
        return maps, [rng.choice([MIB, MIB, 9 * MIB]) for _ in range(rng.choice([0, 1, 6, 14]))]

    def submit(self):
        for job in sorted(self.jobs.keys() - self.outcomes.keys()):
            self.driver.submit_steps(self.jobs[job], job, journal=list(self.journals[job]), max_tries=1000)

    def collect(self):
        for each in self.driver.log:
            if isinstance(each, ins.Start):
                assert self.starts.setdefault(each.attempt, each) is each
            elif isinstance(each, ins.Record):
                self.journals[each.job].append(each.entry)
            elif isinstance(each, ins.JobSucceeded | ins.JobFailed):
                assert self.outcomes.setdefault(each.job, each) is each
        self.driver.log.clear()

    def succeed(self, start):
        # The maps of one job use `random`, so no two of their attempts agree.
        self.driver.finish(start, digest=b"%d" % start.attempt if start.task.job == "job-0" else b"same")

    def rejoin(self, node):
        held = [attempt for attempt, start in self.starts.items() if start.worker == node]
        self.driver.join(node, self.rng.randint(1, 3), self.rng.choice([held, []]))

    def restart_master(self):
        # The end of a journal may not have been written yet, unless its job was published.
        for job in sorted(self.jobs.keys() - self.outcomes.keys()):
            journal = self.journals[job]
            del journal[max(0, len(journal) - self.rng.randint(0, 3)) :]
        self.masters += 1
        self.driver = Driver(first_attempt=self.masters << 32)
        self.submit()
        for node in self.rng.sample(NODES, 4):
            self.rejoin(node)

    def act(self):
        rng, driver = self.rng, self.driver
        roll = rng.random()
        if roll < 0.01:
            self.restart_master()
        elif roll < 0.05:
            driver.send(ev.WorkerLost(rng.choice(NODES)))
        elif roll < 0.11:
            self.rejoin(rng.choice(NODES))
        elif roll < 0.25 or not driver.running:
            driver.wait(rng.expovariate(0.2))
        elif roll < 0.3 and (stale := sorted(self.starts.keys() - driver.running.keys())):
            self.succeed(self.starts[rng.choice(stale)])
        else:
            self.report(rng.choice(driver.active()))

    def report(self, start):
        rng, roll = self.rng, self.rng.random()
        if roll < 0.15:
            self.driver.send(ev.AttemptFailed(start.attempt))
        elif roll < 0.18 and start.runs:
            self.driver.send(ev.FetchFailed(start.attempt, rng.choice(start.runs).attempt))
        elif roll < 0.45:
            self.driver.send(ev.AttemptProgressed(start.attempt, rng.random(), fetched=rng.random() < 0.5))
        else:
            self.succeed(start)

    def calm_down(self):
        """One worker is enough, and only the scheduler's own wake-up times move it on."""
        self.rejoin(self.rng.choice(NODES))
        for _ in range(1000):
            self.collect()
            if len(self.outcomes) == len(self.jobs):
                return
            if self.driver.running:
                self.succeed(self.driver.active()[0])
            else:
                assert self.driver.scheduler.wake_at_s is not None, "deadlock"
                self.driver.now = self.driver.scheduler.wake_at_s
                self.driver.send(ev.Tick())
        pytest.fail("the jobs make no progress")


@pytest.mark.parametrize("seed", range(40))
def test_jobs_finish_with_consistent_output_and_exact_counters(seed):
    chaos = Chaos(seed)
    for _ in range(chaos.rng.randint(20, 300)):
        chaos.collect()
        chaos.act()
    chaos.calm_down()
    for job, steps in chaos.jobs.items():
        assert isinstance(chaos.outcomes[job], ins.JobSucceeded)
        counters = chaos.outcomes[job].status.counters
        assert counters.get(("tasks", "map"), 0) == sum(len(maps) for maps, _ in steps)
        assert counters.get(("tasks", "reduce"), 0) == sum(len(sizes) for _, sizes in steps)
        winners = {entry.task: entry for entry in chaos.journals[job] if isinstance(entry, Winner)}
        for reduce in (winner for winner in winners.values() if winner.task.phase is Phase.REDUCE):
            runs = chaos.starts[reduce.attempt].runs
            assert len(runs) == len(steps[reduce.task.step][0])
            assert [run.digest for run in runs] == [winners[run.task].digest for run in runs]
