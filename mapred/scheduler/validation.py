"""What must hold of the scheduler's whole state between events. Tests and the simulator check it."""

from collections import Counter
from collections.abc import Sequence

from mapred.scheduler.attempts import Attempts
from mapred.scheduler.job import Job
from mapred.scheduler.stage import Stage
from mapred.scheduler.tasks import TaskState
from mapred.scheduler.workers import WorkerPool


def validate(jobs: Sequence[Job], attempts: Attempts) -> None:
    _validate_pool(attempts.pool)
    stages = [stage for job in jobs for stage in job.stages]
    of_tasks = {attempt.id: attempt for stage in stages for task in stage.tasks for attempt in task.attempts}
    of_workers = {
        key: each for worker in attempts.pool.live.values() for key, each in worker.attempts.items()
    }
    assert of_tasks == of_workers == attempts.running, "tasks and workers disagree on what is running"
    assert attempts.backups == sum(attempt.backup for attempt in of_tasks.values()), "backups are miscounted"
    for stage in stages:
        _validate_stage(stage)
    for job in jobs:
        _validate_job(job, attempts.pool)


def _validate_pool(pool: WorkerPool) -> None:
    assert pool.slots == sum(worker.slots for worker in pool.live.values()), "slots are miscounted"
    assert pool.usable.keys() == pool.live.keys() - pool.avoided_until_s.keys(), "an avoided worker is in use"
    assert len(pool.avoided_until_s) <= len(pool.live) // 2, "too many workers are avoided"
    for name, worker in pool.live.items():
        leaders = {each.batch.start or each.id for each in worker.attempts.values()}
        assert len(leaders) <= worker.slots, f"{name} has more attempts or batches than slots"
        is_free = name in pool.usable and len(worker.attempts) < worker.slots
        assert (name in pool.free) == is_free, f"{name} is wrongly listed as free or busy"


def _validate_stage(stage: Stage) -> None:
    states = Counter(task.state for task in stage.tasks)
    assert stage.completed == states[TaskState.COMPLETED], "completed tasks are miscounted"
    assert len(stage.queue) == states[TaskState.IDLE], "the queue is not the idle tasks"
    queued = set(stage.queue)
    for task in stage.tasks:
        running = task.state is TaskState.RUNNING
        assert (task in queued) == (task.state is TaskState.IDLE), f"{task.id} is wrongly queued or not"
        assert running == bool(task.attempts) == (task in stage.running), f"{task.id} runs without an attempt"
        assert len({each.worker for each in task.attempts}) == len(task.attempts), f"{task.id} races itself"
        assert task.winner or task.state is not TaskState.COMPLETED, f"{task.id} completed without a winner"


def _validate_job(job: Job, pool: WorkerPool) -> None:
    if job.maps is None:
        return
    for task in job.maps.tasks:
        if task.state is TaskState.AWAITED:
            assert job.rejoin_by_s is not None, f"{task.id} would wait for its worker for ever"
        if task.state is TaskState.COMPLETED and task.winner and job.settings.has_reduce[job.step]:
            assert task.winner.worker in pool.live, f"the run of {task.id} is on a lost worker"
    if job.reduces and not job.maps.done:
        holding = [each for task in job.reduces.running for each in task.attempts if not each.fetched]
        assert not holding, "a reducer holds a slot while it waits for a lost run"
    stage = job.runnable
    for task in stage.queue if stage else ():
        starved = not task.failed_on and not pool.free.keys().isdisjoint(task.nodes)
        assert not starved, f"{task.id} waits although one of its nodes has a free slot"
