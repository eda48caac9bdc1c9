"""The formats as a whole job meets them."""

import pyarrow.parquet as pq
import pytest
lazy import pandas

import mapred
from mapred.client import JobClient
from mapred.formats import BadOutput


class Totals(mapred.Job):
    def mapper(self, _, row):
        yield (row["zip"], row["name"]), row["n"]

    def reducer(self, key, counts):
        yield key, {"n": sum(counts)}


class Identity(mapred.Job):
    def mapper(self, _, row):
        yield None, row


class ColumnSums(mapred.Job):
    aggregate = "sum"

    def batch_mapper(self, rows):
        yield rows["zip"], rows["n"]


@pytest.fixture
def saved_csv(tmp_path):
    folder = tmp_path / "in"
    folder.mkdir()
    (folder / "a.csv").write_bytes(b'zip,name,n\n007,"two\nlines",1\n12,Bo,2\n')
    (folder / "b.csv").write_bytes('\ufeffVisits\r\n\r\nn;zip;name\r\n4;007;"two\nlines"\r\n;;\r\n'.encode())
    return str(folder)


@pytest.mark.parametrize("name", ["csv", "tsv", "jsonl", "parquet"])
def test_one_jobs_output_is_the_next_ones_input(saved_csv, tmp_path, name):
    output = str(tmp_path / "out")
    mapred.run_inline(
        Identity, saved_csv, input_format="csv", output=output, output_format=name, split_size=9
    )
    totals = mapred.run_inline(Totals, output, input_format=name, split_size=150)
    assert totals.pairs == [(("007", "two\nlines"), {"n": 5}), (("12", "Bo"), {"n": 2})]
    assert mapred.run_inline(ColumnSums, output, input_format=name).pairs == [("007", 5), ("12", 2)]


def test_a_reducers_tuples_and_dicts_become_columns(saved_csv, tmp_path):
    mapred.run_inline(
        Totals, saved_csv, input_format="csv", output=str(tmp_path / "out"), output_format="csv"
    )
    assert (tmp_path / "out/part-00000").read_bytes() == b'key_0,key_1,n\n"007","two\nlines",5\n"12","Bo",2\n'


class Uneven(mapred.Job):
    """Part 0 is empty, and each later one has types or columns that those before it lack."""

    reducers = 4

    def mapper(self, _, line):
        yield int(line), None

    def partitioner(self, key, reducers):
        return key

    def reducer(self, key, _):
        yield None, UNEVEN[key - 1]
        self.write("halves", None, key / 2 if key % 2 else key // 2)


UNEVEN = [{"n": 1, "note": None}, {"note": "x", "n": 2.5}, {"n": 3, "tags": ["a"]}]


@pytest.mark.rackwise(racks=1, nodes_per_rack=1, replication=1)
def test_parquet_parts_read_back_as_one_dataset(rackwise_cluster, tmp_path):
    (tmp_path / "in").write_text("1\n2\n3\n")
    expected = [{"n": None, "note": None, "tags": None} | row for row in UNEVEN]
    for run in (mapred.run, mapred.run_inline):
        output = tmp_path / run.__name__
        run(Uneven, tmp_path / "in", output=output, output_format="parquet")
        halves = (output / "halves").rename(f"{output}-halves")
        assert pandas.read_parquet(halves)["value"].tolist() == [0.5, 1, 1.5]
        assert len({pq.read_schema(part) for part in output.glob("part-*")}) == 1
        assert pq.read_table(output).to_pylist() == expected
        assert [
            row for _, row in mapred.run_inline(Identity, output, input_format="parquet").pairs
        ] == expected
    even = mapred.run(Identity, output, input_format="parquet", output=f"{output}-2", output_format="parquet")
    uneven, _ = JobClient().jobs()
    assert [phase.phase for phase in uneven.phases] == ["map", "reduce", "rewrite"]
    assert [phase.phase for phase in even.phases] == ["map", "reduce"]


def test_parquet_parts_that_no_type_holds_are_refused(tmp_path):
    class Either(mapred.Job):
        map_only = True

        def mapper(self, _, line):
            yield None, 7 if line == "7" else line

    with pytest.raises(BadOutput, match=r"From part to part.*rackwise\.output\.types"):
        mapred.run_inline(Either, lines="7x", split_size=1, output=tmp_path / "out", output_format="parquet")
    assert not (tmp_path / "out").exists()
