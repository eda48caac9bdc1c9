import tracemalloc

from dfs.units import MIB
from mapred.scheduler import InputExtent, InputFile, Phase, Place, Scheduler, Winner
from mapred.scheduler import events as ev
from mapred.scheduler import instructions as ins
from mapred.scheduler.job import REJOIN_S
from tests.mapred.scheduler.driver import Driver, split

NODES = ("a0", "b0")
MAPS = [split("a0"), split("b0")]
STEPS = [(MAPS, [MIB] * 3), (MAPS, []), (MAPS, [MIB])]


def test_each_step_is_planned_from_the_output_of_the_one_before():
    driver = Driver(*NODES)
    driver.submit_steps(STEPS)
    driver.finish_all()
    inputs = [[winner.task[1:] for winner in plan.inputs] for plan in driver.seen(ins.PlanMaps)]
    assert inputs == [[], [(0, Phase.REDUCE, n) for n in range(3)], [(1, Phase.MAP, n) for n in range(2)]]
    assert [drop.step for drop in driver.seen(ins.DropRuns)] == [0, 2]
    assert [phase.completed for phase in driver.outcome().status.phases] == [2, 3, 2, 2, 1]


def test_a_reduce_gets_the_runs_in_input_order_whatever_order_they_finished_in():
    driver = Driver(*NODES)
    driver.submit(MAPS, reduces=1)
    for start in reversed(driver.active()):
        driver.finish(start)
    assert [run.task.number for run in driver.active()[0].runs] == [0, 1]


def test_a_job_with_no_input_succeeds():
    driver = Driver()
    driver.submit([])
    assert driver.outcome().outputs == ()


def test_input_is_cut_for_every_slot_of_a_small_cluster_but_only_the_local_ones_of_a_large_one():
    def slots_for(holders, nodes):
        files = [InputFile([InputExtent(MIB, (Place(f"a{n}", "a"),)) for n in range(holders)])]
        return Driver(*(f"a{n}" for n in range(nodes)), slots=2).scheduler.slots_for(files)

    assert [slots_for(3, 6), slots_for(3, 100), slots_for(30, 100)] == [12, 32, 60]


def test_status_counts_running_attempts():
    driver = Driver(*NODES)
    driver.submit(MAPS * 2)
    driver.finish(driver.active()[0])
    driver.send(ev.AttemptProgressed(driver.active()[0].attempt, 0.5))
    (phase,) = driver.scheduler.status("job").phases
    assert (phase.total, phase.running, phase.completed, phase.progress) == (4, 2, 1, 1.5 / 4)


def test_a_killed_job_stops_and_a_late_plan_is_ignored():
    driver = Driver(*NODES)
    driver.submit(MAPS)
    driver.send(ev.JobKilled("job"))
    assert driver.send(ev.MapsPlanned("job", 0, MAPS)) == []
    assert not driver.running


def test_a_job_resumes_from_every_prefix_of_its_journal_and_repeats_no_finished_task():
    first = Driver(*NODES)
    first.submit_steps(STEPS)
    first.finish_all()
    journal = first.journal()
    for length in range(len(journal) + 1):
        won = [entry for entry in journal[:length] if isinstance(entry, Winner)]
        second = Driver(first_attempt=1000)
        second.join("a0", runs=[winner.attempt for winner in won])
        second.submit_steps(STEPS, journal=journal[:length])
        second.join("b0", runs=[winner.attempt for winner in won])
        second.finish_all()
        status = second.outcome().status
        assert status.counters == first.outcome().status.counters
        assert (status.attempts.recovered, len(second.seen(ins.Start))) == (len(won), 10 - len(won))
        assert length + len(second.journal()) == len(journal)


def test_a_resumed_job_reruns_the_maps_of_workers_that_stay_away_or_come_back_empty():
    first = Driver(*NODES)
    first.submit(MAPS, reduces=1)
    first.finish_maps()
    second = Driver("c0", first_attempt=1000)
    second.submit(MAPS, reduces=1, journal=first.journal())
    assert not second.running
    second.join("a0")
    assert [start.task.number for start in second.active()] == [0]
    second.wait(REJOIN_S)
    assert [start.task.number for start in second.active()] == [0, 1]


def test_state_grows_with_maps_plus_reduces_and_not_their_product():
    def peak_bytes(tasks):
        scheduler = Scheduler()
        tracemalloc.start()
        for event in (ev.WorkerJoined("a0", "a", tasks), ev.JobAdded("job")):
            scheduler.handle(event, 0)
        for start in scheduler.handle(ev.MapsPlanned("job", 0, [split("a0")] * tasks), 0)[1:]:
            scheduler.handle(ev.AttemptSucceeded(start.attempt), 0)
        starts = scheduler.handle(ev.ReducesPlanned("job", 0, [MIB] * tasks), 0)[1:]
        _, peak = tracemalloc.get_traced_memory()
        tracemalloc.stop()
        assert len(starts) == len(starts[0].runs) == tasks
        return peak

    assert peak_bytes(1000) < 5 * peak_bytes(250)
