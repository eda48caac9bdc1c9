import pytest

from dfs.errors import Incompatible
from mapred.master.parts import Part, add_uneven_parts
from mapred.proto.jobs_pb2 import MapsRecord


def uneven(schemas):
    record = MapsRecord()
    add_uneven_parts(record, [Part(name, f"/held/{name}", schema) for name, schema in schemas.items()])
    return [root.shown for root in record.inputs]


def test_only_folders_whose_parts_differ_are_rewritten():
    schemas = {"0.parquet": b"a", "1.parquet": b"a", "x/0.parquet": b"a", "x/1.parquet": b"b"}
    assert uneven(schemas | {"_skipped/0.jsonl": b""}) == ["x/0.parquet", "x/1.parquet"]


def test_a_part_of_unknown_schema_is_not_published_unchecked():
    with pytest.raises(Incompatible, match="submit the job again"):
        uneven({"0.parquet": b"a", "1.parquet": b""})
