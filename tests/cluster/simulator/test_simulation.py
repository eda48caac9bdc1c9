import json
from dataclasses import replace

import pytest
from click.testing import CliRunner

from cluster.simulator.cli import simulate as command
from cluster.simulator.machines import Leg
from cluster.simulator.scenario import CHUNK_BYTES, Faults, Hardware, Scenario, Workload
from cluster.simulator.simulation import simulate
from dfs.commandline import Commands
from mapred.scheduler import Locality

SORT = Scenario(hardware=Hardware((10,) * 5), chunks=420, reduces=110)


def node_local(outcome):
    return outcome.maps[Locality.NODE] / outcome.maps.total()


def test_one_machine_takes_the_time_that_arithmetic_gives():
    hardware = Hardware((1,), slots=1, slot_bytes_per_s=CHUNK_BYTES / 10)
    outcome = simulate(Scenario(hardware=hardware, chunks=3, reduces=1), seed=1)
    assert outcome.seconds == pytest.approx(3 * len(Leg) * 10, abs=0.5)
    assert outcome.moved_bytes[-1] == pytest.approx([3 * CHUNK_BYTES] * len(Leg))


def test_a_seed_gives_the_same_run_again_and_another_seed_does_not():
    first, again, other = (simulate(SORT, seed).times_s for seed in (1, 1, 2))
    assert first == again != other


def test_backups_shorten_a_sort_with_a_slow_machine():
    with_backups, without = simulate(SORT, seed=1), simulate(replace(SORT, backups=False), seed=1)
    assert with_backups.backups > 0 == without.backups
    assert with_backups.seconds < 0.8 * without.seconds


def test_healthy_machines_get_no_backups():
    assert simulate(replace(SORT, faults=Faults(slow_share=0)), seed=1).backups == 0


@pytest.mark.parametrize("workload", [Workload.SORT, Workload.MIX])
def test_maps_are_node_local_unless_locality_is_off(workload):
    scenario = replace(SORT, workload=workload)
    assert node_local(simulate(scenario, seed=1)) > 0.8
    assert node_local(simulate(replace(scenario, locality=False), seed=1)) < 0.2


@pytest.mark.parametrize(
    "faults",
    [
        Faults(kill_workers=50),
        Faults(kill_racks=2, down_for_s=10_000),
        Faults(kill_racks=1, kill_at_s=100),
        Faults(kill_racks=1, kill_at_s=135),
    ],
)
def test_a_sort_finishes_after_kills_by_mapping_again(faults):
    outcome = simulate(replace(SORT, faults=faults), seed=1)
    assert outcome.lost > 0
    assert outcome.maps.total() == SORT.chunks
    assert outcome.moved_bytes[-1][Leg.INPUT] > 1.05 * SORT.chunks * CHUNK_BYTES


def run(arguments):
    return CliRunner().invoke(Commands("cluster", [command]), ["simulate", *arguments.split()])


def test_the_command_prints_a_table_and_draws_three_rates():
    result = run("--rack-sizes 2,3,4 --input 3GB --kill-workers 2")
    assert result.exit_code == 0, result.output
    assert all(
        part in result.stdout for part in ("On node", "Input, peak", "Shuffle, peak", "Output, peak", "█")
    )


def test_a_narrower_uplink_slows_the_sort():
    def seconds(uplink):
        return json.loads(run(f"--racks 3 --nodes-per-rack 3 --uplink {uplink} --json").stdout)["sort"][
            "seconds"
        ]

    assert seconds("5MB") > 2 * seconds("500MB")


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("--racks 1000 --nodes-per-rack 1000", "at most 100,000 slots"),
        ("--rack-sizes 3,x", "not a valid integer"),
        ("--rack-sizes 3 --racks 2", "either --rack-sizes"),
        ("--disk 30", "like 60MB"),
        ("--input 100PB", "1,000,000 chunks"),
        ("--slowdown nan", "must be numbers"),
        ("--racks 2 --kill-racks 2", "one must survive"),
        ("--racks 4 --nodes-per-rack 2 --kill-racks 3 --down-for 1h", "kill fewer racks"),
        ("--down-for 2d", "at most a day"),
        ("--paper --racks 3", "--paper fixes"),
    ],
)
def test_what_cannot_be_simulated_is_refused_with_the_reason(arguments, message):
    result = run(arguments)
    assert result.exit_code != 0
    assert message in result.stderr
