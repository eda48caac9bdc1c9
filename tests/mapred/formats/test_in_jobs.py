"""The formats as a whole job meets them."""

import pytest

import mapred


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
