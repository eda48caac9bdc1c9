import contextlib
import json
import sys

import pytest

import mapred
from dfs.errors import Unavailable
from mapred.proto.task_pb2 import TaskError
from mapred.task.inline import LocalHost
from tests.mapred.task.tasks import Tasks


class Numbers(mapred.Job):
    map_only = True

    def mapper(self, _, line):
        self.increment_counter("test", "seen")
        yield "before", line
        yield "after", int(line)


def failure_of(tmp_path, text="a\n", **parts):
    return Tasks(tmp_path, type("Failing", (mapred.Job,), parts)).map(text).error


def test_an_exception_shows_the_users_frames_and_the_record(tmp_path):
    error = Tasks(tmp_path, Numbers).map("1\n22\nthree\n4\n").error
    assert error.cause == TaskError.USER_CODE
    assert 'yield "after", int(line)' in error.message
    assert "ValueError: invalid literal" in error.message
    assert error.message.endswith("input-0, line 3 (byte 5)")
    assert error.message.count('File "') == 1


@pytest.mark.parametrize(
    ("yielded", "complaint"),
    [
        (["ab"], "expected a (key, value) pair, but the job yielded 'ab'"),
        ([("a", 1), ("a", 1, 2)], "something other than a (key, value) pair"),
        ([("a", 1), 5], "something other than a (key, value) pair"),
        ([({"a": 1}, 1)], "has no place in the order of keys"),
        ([("a", 1), (("a", {1}), 1)], "has no place in the order of keys"),
    ],
)
def test_a_bad_pair_is_refused_at_its_record(tmp_path, yielded, complaint):
    error = failure_of(tmp_path, "-\nx\n", mapper=lambda self, _, line: yielded if line == "x" else None)
    assert complaint in error.message
    assert "line 2" in error.message


def test_stop_iteration_does_not_end_the_input_quietly(tmp_path):
    assert "StopIteration" in failure_of(tmp_path, mapper=lambda self, _, line: next(iter(()))).message


def test_exit_is_a_failure(tmp_path):
    assert "called exit()" in failure_of(tmp_path, mapper=lambda self, _, line: sys.exit(0)).message


def test_a_missing_module_is_named_with_the_way_to_bring_it(tmp_path):
    message = failure_of(tmp_path, mapper=lambda self, _, line: __import__("not_installed")).message
    assert "The module not_installed is missing" in message
    assert "--py-files" in message


def test_a_failed_fetch_fails_the_attempt_even_if_the_reducer_swallows_it(tmp_path):
    class Careless(mapred.Job):
        def mapper(self, _, line):
            for n in range(50_000):
                yield "key", n

        def reducer(self, key, values):
            with contextlib.suppress(Exception):
                yield key, sum(values)

    class Failing(LocalHost):
        def read_run(self, run, offset, length_bytes):
            if run.size_bytes // 2 in range(offset, offset + length_bytes):
                raise Unavailable("the node is gone")
            return super().read_run(run, offset, length_bytes)

    tasks = Tasks(tmp_path, Careless, settings={"rackwise.task.memory": "1MiB"})
    tasks.map("x\n")
    assert tasks.reduce(Failing).error.cause == TaskError.RUN_LOST


def test_a_failed_read_fails_the_attempt_even_if_the_mapper_swallows_it(tmp_path):
    class Careless(mapred.Job):
        def file_mapper(self, path, file):
            with contextlib.suppress(Exception):
                yield path, len(file.read())

    class Failing(LocalHost):
        size = 2

        def open_input(self, piece):
            return self

        def read(self, offset, length):
            raise Unavailable("no replica answers")

    error = Tasks(tmp_path, Careless, skip_bad_records=5).map("x\n", Failing).error
    assert (error.cause, error.message) == (TaskError.ENVIRONMENT, "no replica answers")


def test_a_skipped_record_leaves_no_pair_and_no_count_and_is_saved(tmp_path):
    tasks = Tasks(tmp_path, Numbers, skip_bad_records=1)
    result = tasks.map("1\nx\n3\n")
    assert tasks.output() == "before\t1\nafter\t1\nbefore\t3\nafter\t3\n"
    assert {c.name: c.value for c in result.counters} == {"seen": 2, "skipped records": 1}
    saved = json.loads(tasks.output("_skipped/step1-map-00000.jsonl"))
    assert (saved["record"], saved["place"]) == ("x", "input-0, line 2 (byte 2)")
    assert "ValueError" in saved["error"]


def test_one_bad_record_too_many_fails_the_task(tmp_path):
    message = Tasks(tmp_path, Numbers, skip_bad_records=1).map("x\ny\n").error.message
    assert "'y'" in message
    assert "--skip-bad-records" in message


def test_a_record_that_crashed_an_earlier_attempt_is_skipped(tmp_path):
    marks = []

    class Marking(LocalHost):
        mark_record = marks.append

    tasks = Tasks(tmp_path, Numbers, skip_bad_records=1)
    assert tasks.map("1\n2\n3\n", Marking, crashed_records=[1]).skipped_records == 1
    assert marks == [0, -1, 2, -1]
    assert "2" not in tasks.output()


def test_a_batch_mapper_loses_only_its_bad_records():
    class Parse(mapred.Job):
        aggregate = "sum"

        def batch_mapper(self, lines):
            yield "total", lines.cast("int64")

    lines = [*map(str, range(50)), "x", "100", "y"]
    result = mapred.run_inline(Parse, lines=lines, skip_bad_records=2)
    assert result.pairs == [("total", sum(range(50)) + 100)]
    assert result.counters == {"rackwise": {"skipped records": 2}}
