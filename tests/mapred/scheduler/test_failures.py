import pytest

from mapred.scheduler import Locality, Phase
from mapred.scheduler import events as ev
from mapred.scheduler import instructions as ins
from mapred.scheduler.scheduler import MAX_FETCH_FAILURES
from mapred.scheduler.workers import AVOID_S
from tests.mapred.scheduler.driver import Driver, split


def reducing(reduces=3):
    """A map has finished on each of three workers, and the reduces have begun."""
    driver = Driver("a0", "b0", "c0")
    driver.submit([split("a0", "b0"), split("b0", "c0"), split("c0", "a0")], reduces)
    driver.finish_maps()
    return driver


def test_a_task_gets_four_tries_on_different_workers_and_the_last_error_is_reported():
    driver = Driver("a0", "a1", "b0", "b1", "c0")
    driver.submit([split("a0"), split("c0")])
    for number in range(4):
        (start,) = [each for each in driver.active() if each.task.number == 0]
        driver.send(ev.AttemptFailed(start.attempt, f"error {number}"))
    failed = driver.outcome()
    assert (failed.task.number, failed.tries, failed.error) == (0, 4, "error 3")
    assert len({each.worker for each in driver.seen(ins.Start) if each.task.number == 0}) == 4
    assert not driver.running


def test_a_failed_task_goes_before_the_queue_so_a_broken_job_ends_early():
    driver = Driver("a0")
    driver.submit([split("a0")] * 100)
    while driver.running:
        driver.send(ev.AttemptFailed(driver.active()[0].attempt))
    assert driver.outcome().status.attempts.failed == 4


def test_an_error_that_would_recur_fails_the_job_at_once():
    driver = Driver("a0", "b0")
    driver.submit([split("a0"), split("b0")])
    driver.send(ev.AttemptFailed(driver.active()[0].attempt, "no such module", ev.Retry.NEVER))
    assert (driver.outcome().tries, driver.running) == (1, {})


def test_lost_and_excused_attempts_use_no_tries():
    driver = Driver("a0")
    driver.submit([split("a0")])
    for _ in range(5):
        driver.join("a0")
        driver.send(ev.AttemptFailed(driver.active()[0].attempt, retry=ev.Retry.FREE))
    driver.finish_all()
    attempts = driver.outcome().status.attempts
    assert (attempts.lost, attempts.failed) == (10, 0)


def failing_node():
    driver = Driver("a0", "b0")
    driver.submit([split("a0", "b0")] * 20)
    for _ in range(3):
        driver.send(ev.AttemptFailed(driver.active(worker="a0")[0].attempt))
    assert not driver.active(worker="a0")
    return driver


def test_a_node_that_keeps_failing_is_avoided_for_a_while():
    driver = failing_node()
    driver.wait(AVOID_S)
    assert driver.active(worker="a0")


def test_an_avoided_node_is_used_when_no_other_is_left():
    driver = failing_node()
    driver.send(ev.WorkerLost("b0"))
    driver.finish_all()
    assert isinstance(driver.outcome(), ins.JobSucceeded)


def test_a_broken_job_does_not_leave_nodes_avoided():
    driver = failing_node()
    driver.send(ev.JobKilled("job"))
    driver.submit([split("a0")], job="next")
    assert [start.worker for start in driver.active()] == ["a0"]


def test_reducers_that_hold_every_slot_give_way_to_a_lost_map():
    driver = reducing(reduces=6)
    driver.send(ev.WorkerLost("a0"))
    assert [(each.task.phase, each.locality) for each in driver.active()] == [(Phase.MAP, Locality.NODE)]
    driver.finish_all()
    assert driver.outcome().status.counters == {("tasks", "map"): 3, ("tasks", "reduce"): 6}
    assert all(run.worker != "a0" for run in driver.seen(ins.Start)[-1].runs)


def test_finished_reduces_and_map_only_tasks_outlive_their_worker():
    driver = reducing()
    finished = driver.active(worker="a0")[0]
    driver.finish(finished)
    driver.send(ev.WorkerLost("a0"))
    driver.finish_all()
    assert finished.attempt in [winner.attempt for winner in driver.outcome().outputs]

    driver = Driver("a0", "b0")
    driver.submit([split("a0"), split("b0")])
    driver.finish(driver.active(worker="a0")[0])
    driver.send(ev.WorkerLost("a0"))
    driver.finish_all()
    assert len(driver.seen(ins.Start)) == len(driver.outcome().outputs) == 2


def test_a_reducer_that_has_fetched_everything_outlives_a_lost_run():
    driver = reducing(reduces=1)
    (reduce,) = driver.active()
    driver.send(ev.AttemptProgressed(reduce.attempt, 0.5, fetched=True))
    driver.send(ev.WorkerLost(next(run.worker for run in reduce.runs if run.worker != reduce.worker)))
    driver.finish(reduce)
    assert driver.outcome().status.counters == {("tasks", "map"): 3, ("tasks", "reduce"): 1}
    assert not driver.running


def test_a_worker_that_comes_back_with_its_runs_saves_their_maps():
    driver = reducing()
    runs = [run.attempt for run in driver.active()[0].runs if run.worker == "a0"]
    driver.send(ev.WorkerLost("a0"))
    driver.join("a0", runs=runs)
    assert [start.task.phase for start in driver.active()] == [Phase.REDUCE] * 3


def test_a_map_whose_rerun_differs_restarts_every_reduce():
    driver = reducing()
    finished, fetched = driver.active(worker="b0") + driver.active(worker="c0")
    driver.send(ev.AttemptSucceeded(finished.attempt, counters={("only", "before"): 1}))
    driver.send(ev.AttemptProgressed(fetched.attempt, 0.5, fetched=True))
    driver.send(ev.WorkerLost("a0"))
    (rerun,) = driver.active(Phase.MAP)
    driver.finish(rerun, digest=b"random")
    driver.finish(fetched)
    driver.finish_all()
    outcome = driver.outcome()
    assert all(winner.attempt > rerun.attempt for winner in outcome.outputs)
    assert outcome.status.counters == {("tasks", "map"): 3, ("tasks", "reduce"): 3}
    assert len(driver.seen(ins.PlanReduces)) == 1


def test_a_run_that_cannot_be_fetched_is_made_again_elsewhere():
    driver = reducing()
    reduce = driver.active(worker="b0")[0]
    run = next(run for run in reduce.runs if run.worker == "a0")
    driver.send(ev.FetchFailed(reduce.attempt, run.attempt))
    (rerun,) = driver.active()
    assert rerun.task == run.task and rerun.worker != "a0"
    driver.finish_all()
    assert driver.outcome().status.attempts.failed == 0


def test_a_job_whose_fetches_never_work_fails():
    driver = reducing()
    for _ in range(MAX_FETCH_FAILURES):
        driver.finish_maps()
        reduce = driver.active()[0]
        driver.send(ev.FetchFailed(reduce.attempt, reduce.runs[0].attempt, "bad checksum"))
    assert driver.outcome().error == "bad checksum"


def test_an_attempt_that_reports_after_its_worker_was_given_up_does_not_win():
    driver = Driver("a0", "b0")
    driver.submit([split("a0", "b0")])
    (paused,) = driver.active()
    driver.send(ev.WorkerLost(paused.worker))
    assert driver.finish(paused) == []
    driver.finish_all()
    assert [winner.worker for winner in driver.outcome().outputs] == ["b0"]


def test_validate_notices_a_broken_state():
    driver = reducing()
    driver.scheduler._jobs["job"].maps.completed -= 1
    with pytest.raises(AssertionError, match="miscounted"):
        driver.scheduler.validate()
