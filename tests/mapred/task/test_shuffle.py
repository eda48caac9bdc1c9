import random
import struct
import subprocess
import sys
import textwrap
from pathlib import Path

import pytest

import mapred
from dfs.units import MIB
from mapred.proto.task_pb2 import KeyRange, StepPlan, TaskError
from mapred.task.inline import LocalHost
from mapred.task.ranges import choose_ranges, hot_keys
from tests.mapred.task.tasks import Tasks


class Lines(mapred.Job):
    def mapper(self, _, line):
        yield line, 1

    def reducer(self, line, ones):
        yield line, sum(ones)


def numbered(count):
    return "".join(f"{n:06}\n" for n in range(count))


def test_the_digest_changes_with_the_output_and_with_nothing_else(tmp_path):
    tasks = Tasks(tmp_path, Lines)
    digests = [tasks.map(text).run.digest for text in (numbered(9000), numbered(9000), numbered(9001))]
    assert digests[0] == digests[1] != digests[2]


@pytest.mark.parametrize("position", [0, 60_000, -40, -20, -1])
def test_a_damaged_run_is_lost_and_never_read(tmp_path, position):
    tasks = Tasks(tmp_path, Lines)
    tasks.map("fine\n")
    tasks.map(numbered(9000))
    run = Path(tasks.runs[1].name)
    damaged = bytearray(run.read_bytes())
    damaged[position] ^= 1
    run.write_bytes(damaged)
    error = tasks.reduce().error
    assert (error.cause, error.map_index) == (TaskError.RUN_LOST, 1)


def test_a_newer_run_is_refused_by_name(tmp_path):
    tasks = Tasks(tmp_path, Lines)
    tasks.map("a\n")
    run = Path(tasks.runs[0].name)
    data = run.read_bytes()
    run.write_bytes(data[:-8] + struct.pack("<I", 2) + data[-4:])
    assert "has format 2" in tasks.reduce().error.message


def test_a_reducer_reads_little_beyond_its_range(tmp_path):
    read = []

    class Counting(LocalHost):
        def read_run(self, run, offset, length_bytes):
            read.append(length_bytes)
            return super().read_run(run, offset, length_bytes)

    tasks = Tasks(tmp_path, Lines)
    run = tasks.map(numbered(100_000)).run
    tasks.reduce(Counting, choose_ranges(StepPlan(reducers=10), [run], slots=1)[4])
    assert 9000 < len(tasks.output().splitlines()) < 11_000
    assert sum(read) < run.size_bytes * 0.14


def test_a_hot_key_is_reported_by_name(tmp_path):
    run = Tasks(tmp_path, Lines).map(numbered(3000) + "popular\n" * 7000).run
    (hot,) = hot_keys([run], KeyRange())
    assert hot.text == "'popular'"
    assert hot.size_bytes == pytest.approx(0.7 * run.size_bytes, rel=0.05)


def test_a_thousand_runs_merge_in_input_order():
    class Spread(mapred.Job):
        def mapper(self, _, line):
            yield int(line) % 7, int(line)

    lines = [f"{n:04}" for n in range(1000)]
    result = mapred.run_inline(Spread, lines=lines, split_size=5, settings={"rackwise.task.memory": "256KiB"})
    assert result.pairs == sorted((n % 7, n) for n in range(1000))


def test_keys_longer_than_the_index_keeps_are_still_divided_rightly():
    rng = random.Random(1)
    lines = [rng.choice("ab") * 1500 + str(rng.randrange(50)) for _ in range(400)]
    result = mapred.run_inline(Lines, lines=lines, reducers=3, split_size=200_000)
    assert result.pairs == [(line, lines.count(line)) for line in sorted(set(lines))]


def test_a_reducer_may_leave_values_unread():
    class First(mapred.Job):
        def mapper(self, _, line):
            for n in range(40_000):
                yield line, n + 1

        def reducer(self, key, values):
            yield key, next(values)

    assert mapred.run_inline(First, lines=["a", "b", "c"]).pairs == [("a", 1), ("b", 1), ("c", 1)]


def test_one_huge_group_from_one_record_stays_within_the_memory_setting():
    script = """
        import mapred

        class Hot(mapred.Job):
            def mapper(self, _, line):
                for n in range(int(line)):
                    yield "one key of some length", n

            def reducer(self, key, values):
                yield key, all(map(int.__eq__, values, range(10**9)))

        def peak_after(count):
            settings = {"rackwise.task.memory": "32MiB"}
            assert mapred.run_inline(Hot, lines=[str(count)], settings=settings).pairs[0][1]
            return int(next(line for line in open("/proc/self/status") if "VmHWM" in line).split()[1]) * 1024

        print(-peak_after(1000) + peak_after(6_000_000))
    """
    grown = subprocess.check_output([sys.executable, "-c", textwrap.dedent(script)])
    assert int(grown) < 64 * MIB  # the pairs alone take over 200 MiB
