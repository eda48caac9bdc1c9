from itertools import pairwise

from dfs.units import GIB, MIB
from mapred.proto.task_pb2 import RunSummary, StepPlan
from mapred.task.ranges import choose_ranges, range_sizes


def run_of(size_bytes, keys):
    return RunSummary(size_bytes=size_bytes, sample=sorted(keys))


def spread(size_bytes):
    return run_of(size_bytes, [bytes([n]) for n in range(256)])


def test_the_count_follows_the_data_and_the_slots():
    counts = [
        len(choose_ranges(StepPlan(), [spread(size)], slots=12)) for size in (9, 20 * MIB, GIB, 10 * GIB)
    ]
    assert counts == [1, 5, 12, 40]


def test_ranges_tile_the_keys_and_are_balanced_by_size():
    runs = [
        run_of(300 * MIB, [b"a%03d" % n for n in range(300)]),
        run_of(100 * MIB, [b"z%03d" % n for n in range(300)]),
    ]
    ranges = choose_ranges(StepPlan(reducers=4), runs, slots=1)
    assert ranges[0].low == b"" and not ranges[-1].HasField("high")
    assert all(one.high == other.low for one, other in pairwise(ranges))
    assert all(abs(size - 100 * MIB) < 2 * MIB for size in range_sizes(runs, ranges))


def test_a_hot_key_leaves_the_other_ranges_even():
    runs = [run_of(1000, [b"a"] * 700 + [b"b%03d" % n for n in range(300)])]
    assert range_sizes(runs, choose_ranges(StepPlan(reducers=4), runs, slots=1)) == [700, 100, 100, 100]


def test_the_user_gets_as_many_parts_as_they_asked_for():
    for runs in ([], [run_of(10, [b"only"])], [run_of(10, [b"a", b"b"])]):
        ranges = choose_ranges(StepPlan(reducers=5), runs, slots=1)
        assert len(ranges) == 5
        assert sum(range_sizes(runs, ranges)) == sum(run.size_bytes for run in runs)
