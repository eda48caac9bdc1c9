import collections
import os
import subprocess
import sys

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pytest

import mapred
from dfs.errors import InvalidRequest
from mapred.client.api import submission_for
from mapred.formats import BadOutput
from mapred.task.inline import CombinerChangesResult

Point = collections.namedtuple("Point", "x y")


def job(**parts):
    return type("Example", (mapred.Job,), parts)


def replay(pairs, **parts):
    return job(mapper=lambda self, _, line: pairs, **parts)


def pairs_of(job, lines=("x",), **options):
    return mapred.run_inline(job, lines=lines, **options).pairs


def as_list(self, key, values):
    yield key, list(values)


def parts_of(folder):
    return [path.read_text() for path in sorted(folder.glob("part-*"))]


def test_output_is_text_as_it_is_and_anything_else_as_json(tmp_path):
    pairs = [(None, "alone"), (2.0, None), ("é", {"a": [1, True]}), (("a", 1), (1.5, "b"))]
    mapred.run_inline(replay(pairs), lines=["x"], output=tmp_path / "out")
    assert parts_of(tmp_path / "out") == ['alone\n2.0\tnull\né\t{"a": [1, true]}\n["a", 1]\t[1.5, "b"]\n']
    with pytest.raises(BadOutput, match="--output-format jsonl"):
        mapred.run_inline(replay([("a\tb", 1)]), lines=["x"], output=tmp_path / "refused")


@pytest.mark.parametrize(
    ("form", "expected"),
    [
        ("text", '["é\\"", [2.0, null]]\t[1, [true]]\n'),
        ("jsonl", '{"key": ["é\\"", [2.0, null]], "value": [1, [true]]}\n'),
        ("csv", 'key_0,key_1,value\n"é""","[2.0, null]","[1, [true]]"\n'),
    ],
)
def test_tuples_and_lists_of_one_shape_are_written_as_any_others(tmp_path, form, expected):
    pairs = [(('é"', (2.0, None)), [1, (True,)])]
    mapred.run_inline(replay(pairs), lines=["x"], output=tmp_path / "out", output_format=form)
    assert parts_of(tmp_path / "out") == [expected]


@pytest.mark.parametrize(
    ("form", "texts"),
    [("csv", ["n,m\n1,a\n\n2,b\n", "n,m\n3,c"]), ("jsonl", ["1\n\n2\n", "3"]), ("fixed", ["12", "3"])],
)
def test_the_input_path_is_right_in_every_format(tmp_path, form, texts):
    for name, text in zip("ab", texts, strict=True):
        (tmp_path / name).write_text(text)
    paths = job(mapper=lambda self, _, record: [(self.input_path[-1], 1)], aggregate="count")
    settings = {"rackwise.input.record_size": 1} if form == "fixed" else {}
    assert mapred.run_inline(paths, tmp_path, input_format=form, settings=settings).pairs == [
        ("a", 2),
        ("b", 1),
    ]


def test_what_is_yielded_is_kept_as_it_was_then():
    def mapper(self, _, line):
        growing = []
        for n in range(3):
            growing.append(n)
            yield growing, (n, growing)

    expected = [([0], (0, [0])), ([0, 1], (1, [0, 1])), ([0, 1, 2], (2, [0, 1, 2]))]
    assert pairs_of(job(mapper=mapper)) == expected
    assert pairs_of(job(mapper=mapper), skip_bad_records=1) == expected


def test_subclasses_keep_their_types_and_group_with_their_equals():
    pairs = [(Point(1, 2), Point(3, 4)), ((1, 2), np.float32(1)), (np.int64(5), {1}), (5, bytearray(b"a"))]
    expected = [(np.int64(5), [{1}, bytearray(b"a")]), (Point(1, 2), [Point(3, 4), np.float32(1)])]
    assert repr(pairs_of(replay(pairs, reducer=as_list))) == repr(expected)


def test_hooks_run_on_empty_input_and_may_yield():
    hooks = {
        name: lambda self, name=name: [(name, 1)]
        for name in ("mapper_init", "mapper_final", "reducer_init", "reducer_final")
    }
    keys = [key for key, _ in pairs_of(job(**hooks), lines=[])]
    assert keys == ["reducer_init", "mapper_final", "mapper_init", "reducer_final"]


def test_a_step_with_a_reducer_hook_gets_one_reducer_unless_told():
    gathering = job(reducer_final=lambda self: None)
    assert submission_for(gathering, ["x"]).plan.steps[0].reducers == 1
    assert submission_for(gathering, ["x"], reducers=3).plan.steps[0].reducers == 3


def test_map_only_keeps_the_order_and_takes_any_key():
    pairs = [({"b": 1}, 1), ("a", 2)]
    assert pairs_of(replay(pairs, map_only=True)) == pairs


def test_steps_pass_on_typed_pairs_at_any_split_size():
    class Chain(mapred.Job):
        def steps(self):
            return [
                mapred.Step(mapper=lambda _, line: [(int(line) % 10, (line, 0.5))], map_only=True),
                mapred.Step(reducer=lambda key, values: [(key, sum(half for _, half in values))]),
                mapred.Step(
                    batch_mapper=lambda keys, sums: [(pc.bit_wise_and(keys, 1), sums)], aggregate="sum"
                ),
            ]

    for split_size in (300, 10**6):
        assert pairs_of(Chain, map(str, range(400)), split_size=split_size) == [(0, 100.0), (1, 100.0)]


def test_a_partitioner_chooses_the_part(tmp_path):
    partitioned = replay([(n, n) for n in (5, 4, 3, 0)], partitioner=lambda self, key, count: key % count)
    mapred.run_inline(partitioned, lines=["x"], reducers=3, output=tmp_path / "out")
    assert parts_of(tmp_path / "out") == ["0\t0\n3\t3\n", "4\t4\n", "5\t5\n"]
    with pytest.raises(InvalidRequest, match="gave 9 for the key 1"):
        pairs_of(replay([(1, 1)], partitioner=lambda self, key, count: 9), reducers=3)


def test_a_key_function_orders_keys_without_merging_them():
    pairs = [(key, 1) for key in ("b", "B", "a", "C", "b")]
    result = pairs_of(
        replay(pairs, sort_key=lambda self, key: key.lower(), key_order="desc", aggregate="sum")
    )
    assert result == [("C", 1), ("B", 1), ("b", 2), ("a", 1)]


def test_each_field_has_its_own_direction():
    keys = [("a", 10), ("a", 2), ("ab", 1), ("b", 1)]
    shuffled = replay([(key, 0) for key in reversed(keys)], key_order=("asc", "desc"))
    assert [key for key, _ in pairs_of(shuffled, reducers=2)] == keys


def test_values_sort_by_a_function_and_ties_keep_their_order():
    pairs = [("k", {"at": at, "n": n}) for n, at in enumerate([3, 1, 3, 2])]
    ((_, values),) = pairs_of(replay(pairs, sort_value=lambda self, value: value["at"], reducer=as_list))
    assert [value["n"] for value in values] == [1, 3, 0, 2]


@pytest.fixture
def files(tmp_path):
    for name, text in {"a": "1\n2\n", "b": "", "c": "3"}.items():
        (tmp_path / name).write_text(text)
    return tmp_path


def test_the_input_path_is_right_for_each_file_of_a_packed_split(files):
    def mapper(self, _, record):
        yield os.path.basename(self.input_path), record

    def batch_mapper(self, lines):
        return mapper(self, None, lines)

    for each in (job(mapper=mapper), job(batch_mapper=batch_mapper, batch_per_file=True)):
        assert mapred.run_inline(each, files).pairs == [("a", "1"), ("a", "2"), ("c", "3")]
    with pytest.raises(InvalidRequest, match="batch_per_file"):
        mapred.run_inline(job(batch_mapper=batch_mapper), files)


def test_a_file_mapper_gets_each_file_whole(files):
    whole = job(file_mapper=lambda self, path, file: [(os.path.basename(path), file.read())])
    assert mapred.run_inline(whole, files, split_size=1).pairs == [("a", b"1\n2\n"), ("b", b""), ("c", b"3")]


def test_each_input_has_its_own_mapper_and_format(files):
    def inputs(self):
        return [
            mapred.Input(mapper=lambda _, number: [("k", number)], format="jsonl"),
            mapred.Input(batch_mapper=lambda lines: [("k", lines)]),
        ]

    joined = job(inputs=inputs, reducer=as_list)
    assert mapred.run_inline(joined, files / "c", files / "a", files / "c").pairs == [
        ("k", [3, "1", "2", "3"])
    ]


def test_batch_columns_of_any_width_meet_their_equals():
    def batch_mapper(self, lines):
        reused = np.array([1, 2], np.int8)
        yield reused, np.array([2**63, 1], np.uint64)
        reused[:] = 2
        yield pa.chunked_array([[1.0], [2.0]], pa.float32()), [2**63, 0.5]
        yield (pa.array(["a"], pa.large_string()).dictionary_encode(), 1), 1
        yield pa.record_batch({"name": ["a"], "n": pa.array([1], pa.int16())}), True
        yield pa.array([None, "b"]), pa.array([4, None])

    expected = [(None, 4), (1, 2**64), (2, 1.5), ("b", None), (("a", 1), 2)]
    assert pairs_of(job(batch_mapper=batch_mapper, aggregate="sum")) == expected


def test_a_batch_reducer_gets_whole_groups():
    def batch_reducer(self, keys, values):
        totals = (
            pa.table({"key": keys, "n": values}).group_by("key", use_threads=False).aggregate([("n", "sum")])
        )
        yield totals["key"], totals["n_sum"]

    summing = job(mapper=lambda self, _, line: [(int(line) % 3, 1)], batch_reducer=batch_reducer)
    result = pairs_of(summing, map(str, range(3000)), settings={"rackwise.task.memory": "32KiB"})
    assert result == [(0, 1000), (1, 1000), (2, 1000)]


def test_named_outputs_come_from_mappers_and_reducers(tmp_path):
    def mapper(self, _, line):
        self.write("seen", None, line)
        yield line, 1

    def reducer(self, key, values):
        self.write("seen", key, sum(values))

    mapred.run_inline(job(mapper=mapper, reducer=reducer), lines=["b", "a"], output=tmp_path / "out")
    assert parts_of(tmp_path / "out") == [""]
    assert parts_of(tmp_path / "out/seen") == ["a\t1\nb\t1\n", "b\na\n"]
    for name in ("../up", "", "_SUCCESS"):
        with pytest.raises(InvalidRequest, match="cannot name an output"):
            pairs_of(job(mapper=lambda self, _, line, name=name: self.write(name, 1, 1)))


def test_options_settings_and_side_files_reach_the_tasks(files):
    class Configured(mapred.Job):
        settings = {"greeting": "hello", "name": "nobody"}

        def add_options(self, parser):
            parser.add_argument("--times", type=int, required=True)
            parser.add_argument("--table", type=mapred.SideFile)

        def mapper(self, _, line):
            with open(self.options.table) as table:
                yield self.options.table, (table.read() * self.options.times, self.settings)

    expected = [("c", ("33", {"greeting": "hello", "name": "you"}))]
    assert pairs_of(Configured, times=2, table=files / "c", settings={"name": "you"}) == expected
    typed = ["--times", "2", f"--table={files / 'c'}"]
    assert pairs_of(Configured, arguments=typed, settings={"name": "you"}) == expected
    with pytest.raises(InvalidRequest, match="required: --times"):
        pairs_of(Configured)
    with pytest.raises(InvalidRequest, match="no option 'tims'"):
        pairs_of(Configured, tims=2)


def test_the_combiner_check_finds_a_mean_of_means():
    def mean(self, key, values):
        values = list(values)
        yield key, sum(values) / len(values)

    def mapper(self, _, line):
        yield "k", int(line)

    lines = [str(n * n) for n in range(30)]
    assert pairs_of(job(mapper=mapper, reducer=mean), lines, check_combiner=True)
    with pytest.raises(CombinerChangesResult):
        pairs_of(job(mapper=mapper, combiner=mean, reducer=mean), lines, check_combiner=True)


@pytest.mark.parametrize(
    ("parts", "complaint"),
    [
        ({"aggregate": "median"}, "choose from sum"),
        ({"aggregate": "sum", "reducer": as_list}, "both reducer and aggregate"),
        ({"map_only": True, "reducer": as_list}, "map_only step cannot have reducer"),
        ({"key_order": "down"}, '"asc", "desc"'),
        ({"reducers": 0}, "map_only"),
        ({"steps": lambda self: []}, "steps"),
    ],
)
def test_a_job_that_cannot_work_is_refused_at_submission(parts, complaint):
    with pytest.raises(InvalidRequest, match=complaint):
        submission_for(job(**parts), ["x"])


def test_preparing_a_job_loads_no_pyarrow_and_a_task_no_grpc():
    script = """if True:
        import sys
        from mapred.task import loader, ranges
        loader.prepare(loader.JobRequest("wordcount", ["x"]))
        assert not {"pyarrow", "numpy"} & set(sys.modules)
        from mapred.task.tuning import preload
        preload()
        assert not {"grpc", "cluster"} & set(sys.modules)
    """
    subprocess.run([sys.executable, "-c", script], check=True)
