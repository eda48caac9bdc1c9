"""Plays the job master for a scheduler under test, and validates the whole state after every event."""

from dfs.units import MIB
from mapred.scheduler import Phase, Piece, Scheduler, Split
from mapred.scheduler import events as ev
from mapred.scheduler import instructions as ins


def rack_of(node):
    return node[0]


def split(*nodes, size=64 * MIB):
    """Nodes are named like a0: rack a, node 0."""
    return Split((Piece(0, 0, size),), nodes, tuple(dict.fromkeys(map(rack_of, nodes))))


class Driver:
    def __init__(self, *nodes, slots=1, first_attempt=1):
        self.scheduler = Scheduler(first_attempt)
        self.now = 0.0
        self.log = []
        self.running = {}
        self.started_at = {}
        self.plans = {}
        for node in nodes:
            self.join(node, slots)

    def send(self, event):
        if isinstance(event, ev.AttemptSucceeded | ev.AttemptFailed | ev.FetchFailed):
            self.running.pop(event.attempt, None)
        elif isinstance(event, ev.WorkerLost | ev.WorkerJoined):
            self.running = {key: each for key, each in self.running.items() if each.worker != event.worker}
        instructions = self.scheduler.handle(event, self.now)
        self.scheduler.validate()
        self.log += instructions
        for each in instructions:
            if isinstance(each, ins.Start):
                self.running[each.attempt] = each
                self.started_at[each.attempt] = self.now
            elif isinstance(each, ins.Kill):
                del self.running[each.attempt]
        for each in instructions:
            self.answer(each)
        return instructions

    def answer(self, instruction):
        if isinstance(instruction, ins.PlanMaps):
            splits, _ = self.plans[instruction.job][instruction.step]
            self.send(ev.MapsPlanned(instruction.job, instruction.step, splits))
        elif isinstance(instruction, ins.PlanReduces):
            _, sizes = self.plans[instruction.job][instruction.step]
            self.send(ev.ReducesPlanned(instruction.job, instruction.step, sizes))

    def join(self, node, slots=1, runs=()):
        self.send(ev.WorkerJoined(node, rack_of(node), slots, runs))

    def submit(self, splits, reduces=0, job="job", **settings):
        self.submit_steps([(splits, [MIB] * reduces)], job, **settings)

    def submit_steps(self, steps, job="job", **settings):
        """Each step is (splits, the sizes of its reduces)."""
        self.plans[job] = steps
        self.send(ev.JobAdded(job, [bool(sizes) for _, sizes in steps], **settings))

    def wait(self, seconds):
        until = self.now + seconds
        while (wake := self.scheduler.wake_at_s) is not None and wake <= until:
            self.now = wake
            self.send(ev.Tick())
        self.now = until

    def active(self, phase=None, worker=None, job=None):
        return [
            each
            for each in self.running.values()
            if phase in (None, each.task.phase)
            and worker in (None, each.worker)
            and job in (None, each.task.job)
        ]

    def finish(self, start, digest=b"same"):
        counters = {("tasks", start.task.phase.value): 1}
        return self.send(ev.AttemptSucceeded(start.attempt, digest, counters))

    def finish_all(self, phase=None):
        while active := self.active(phase):
            self.finish(active[0])

    def finish_maps(self):
        self.finish_all(Phase.MAP)

    def seen(self, kind):
        return [each for each in self.log if isinstance(each, kind)]

    def journal(self, job="job"):
        return [each.entry for each in self.seen(ins.Record) if each.job == job]

    def outcome(self):
        (ended,) = self.seen(ins.JobSucceeded | ins.JobFailed)
        return ended
