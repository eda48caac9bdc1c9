import random

from dfs.units import MIB
from mapred.scheduler import events as ev
from mapred.scheduler import instructions as ins
from tests.mapred.scheduler.driver import Driver, split


def all_but(slow, nodes=10, slots=1, **settings):
    """One map on each node; all but those of the first `slow` nodes finish after 10 s."""
    names = [f"a{n}" for n in range(nodes)]
    driver = Driver(*names, slots=slots)
    driver.submit([split(name) for name in names], **settings)
    driver.wait(10)
    for start in driver.active()[slow:]:
        driver.finish(start)
    return driver


def backups(driver):
    return [start for start in driver.seen(ins.Start) if start.backup]


def test_the_first_attempt_to_finish_wins_and_the_other_is_killed():
    driver = all_but(slow=2)
    slow, other = driver.active()
    driver.send(ev.AttemptProgressed(slow.attempt, 0.1))
    driver.send(ev.AttemptProgressed(other.attempt, 0.9))
    driver.wait(1)
    (backup,) = backups(driver)
    assert backup.task == slow.task and backup.worker != slow.worker
    assert ins.Kill(slow.attempt, slow.task, slow.worker) in driver.finish(backup)
    assert driver.finish(slow) == []
    driver.finish(other)
    status = driver.outcome().status
    assert (status.counters, status.attempts.backup) == ({("tasks", "map"): 10}, 1)


def test_backups_take_a_tenth_of_the_slots_longest_time_left_first():
    driver = all_but(slow=4, slots=2)
    for start, fraction in zip(driver.active(), (0.3, 0.1, 0.4, 0.2), strict=True):
        driver.send(ev.AttemptProgressed(start.attempt, fraction))
    driver.wait(5)
    assert [start.task.number for start in backups(driver)] == [1, 3]
    assert not {start.worker for start in backups(driver)} & {"a0", "a1", "a2", "a3"}


def test_an_attempt_that_stalls_near_its_end_is_backed_up():
    driver = all_but(slow=1)
    driver.send(ev.AttemptProgressed(driver.active()[0].attempt, 0.99))
    driver.wait(15)
    assert not backups(driver)
    driver.wait(10)
    assert len(backups(driver)) == 1


def test_a_backup_that_straggles_too_gets_another():
    driver = all_but(slow=1, slots=3)
    driver.wait(200)
    assert len({start.worker for start in driver.active()}) == 3


def test_backups_can_be_turned_off():
    driver = all_but(slow=1, backups=False)
    driver.wait(200)
    assert not backups(driver)


def test_a_task_with_a_large_input_is_reported_once_and_not_copied():
    driver = Driver("a0", "a1", "a2", "a3")
    driver.submit_steps([([], [MIB, 50 * MIB, MIB])])
    driver.wait(1)
    for start in driver.active()[::2]:
        driver.finish(start)
    driver.wait(500)
    assert driver.seen(ins.ReportSkew) == [ins.ReportSkew(driver.active()[0].task, 50 * MIB, MIB)]
    assert not backups(driver)


def test_attempts_that_are_slow_from_sharing_cores_get_no_backups():
    """Twelve slots on two cores. Some maps cost half as much again as others, and processes start cold."""
    rng = random.Random(1)
    nodes = [f"{rack}{n}" for rack in "abc" for n in range(2)]
    driver = Driver(*nodes, slots=2)
    driver.submit([split(*rng.sample(nodes, 3)) for _ in range(20)], reduces=12)
    cost_s, spent_s = {}, {}
    while not driver.seen(ins.JobSucceeded):
        driver.wait(0.25)
        active = driver.active()
        for start in active:
            cost = cost_s.setdefault(start.attempt, rng.uniform(2, 3))
            spent = spent_s[start.attempt] = spent_s.get(start.attempt, -0.5) + 0.25 * min(1, 2 / len(active))
            if spent >= cost:
                driver.finish(start)
            else:
                driver.send(ev.AttemptProgressed(start.attempt, spent / cost))
    assert driver.now > 30
    assert not backups(driver)
