"""Tiny maps go out several at a time."""

from mapred.scheduler import events as ev
from mapred.scheduler import instructions as ins
from mapred.scheduler.stage import MAX_BATCH_TASKS
from tests.mapred.scheduler.driver import Driver, split


def after_one_map(tasks=200, size=9, seconds=0.001):
    driver = Driver("a0")
    driver.submit([split("a0", size=size)] * tasks)
    (first,) = driver.active()
    driver.wait(seconds)
    driver.finish(first)
    return driver


def test_each_task_of_a_batch_counts_once():
    driver = after_one_map()
    assert len(driver.active()) == MAX_BATCH_TASKS
    driver.finish_all()
    assert len(driver.seen(ins.Start)) == 200
    assert driver.outcome().status.counters == {("tasks", "map"): 200}


def test_large_slow_or_few_tasks_go_one_at_a_time():
    for driver in (after_one_map(size=1 << 20), after_one_map(seconds=0.3), after_one_map(tasks=4)):
        assert len(driver.active()) == 1


def test_a_second_job_waits_for_one_batch_at_most():
    driver = after_one_map()
    driver.join("a1")
    driver.submit([split("a0", "a1", size=9)] * 50, job="other")
    for start in driver.active():
        driver.finish(start)
    assert sorted(start.task.job for start in driver.active()) == ["job", "other"]


def test_tasks_behind_a_slow_one_are_taken_back_at_no_cost():
    driver = after_one_map()
    slow = driver.active()[0]
    driver.wait(3)
    driver.send(ev.AttemptProgressed(slow.attempt, 0.1))
    assert driver.active() == [slow]
    driver.finish_all()
    status = driver.outcome().status
    assert (status.counters, status.attempts.lost) == ({("tasks", "map"): 200}, 0)
