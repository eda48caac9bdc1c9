"""The job scheduler: events and the time go in, instructions come out. It owns no thread, socket or clock.

    scheduler = Scheduler(first_attempt=lease_number << 32)
    for instruction in scheduler.handle(event, now_s): ...
    scheduler.wake_at_s     # when to send a Tick, or None
    scheduler.status(job)   # a JobStatus, while the job runs
    plan_splits(files, scheduler.slots_for(files), chunk_bytes)   # to answer PlanMaps

The job master, the tests and the simulator all drive this same code.
"""

from mapred.scheduler import events, instructions
from mapred.scheduler.facts import AttemptCounts, JobStatus, Locality, Phase, PhaseStatus, TaskId, Winner
from mapred.scheduler.scheduler import Scheduler
from mapred.scheduler.splits import InputExtent, InputFile, Piece, Place, Split, plan_splits

__all__ = [
    "AttemptCounts",
    "InputExtent",
    "InputFile",
    "JobStatus",
    "Locality",
    "Phase",
    "PhaseStatus",
    "Piece",
    "Place",
    "Scheduler",
    "Split",
    "TaskId",
    "Winner",
    "events",
    "instructions",
    "plan_splits",
]
