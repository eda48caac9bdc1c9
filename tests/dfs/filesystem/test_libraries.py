import gc

import pyarrow
import pyarrow.dataset
import pyarrow.parquet
import pytest
lazy import dask.dataframe
lazy import duckdb
lazy import pandas
lazy import polars

ROWS = {"user": [1, 2, 3, 4], "name": ["ada", "café", "a,b", "d"], "rating": [0.5, 1.5, 2.5, 3.5]}

formats = pytest.mark.parametrize("kind", ["parquet", "csv"])


@formats
def test_pandas(here, kind):
    url = f"dfs://{here}/table.{kind}"
    getattr(pandas.DataFrame(ROWS), f"to_{kind}")(url, index=False)
    assert getattr(pandas, f"read_{kind}")(url).to_dict("list") == ROWS


def test_pandas_failing_half_way_leaves_the_old_file(fs, here):
    class Unprintable:
        def __str__(self):
            raise ZeroDivisionError

    old = dict.fromkeys([f"{here}/a.csv", f"{here}/a.csv.gz", f"{here}/a.parquet"], b"old")
    fs.pipe(old)
    for name in ("a.csv", "a.csv.gz"):
        with pytest.raises(ZeroDivisionError):
            pandas.DataFrame({"a": ["fine", Unprintable()]}).to_csv(f"dfs://{here}/{name}", chunksize=1)
    with pytest.raises(OSError, match="DELTA_BINARY_PACKED"):
        encoding = {"column_encoding": "DELTA_BINARY_PACKED", "use_dictionary": False}
        pandas.DataFrame(ROWS).to_parquet(f"dfs://{here}/a.parquet", **encoding)
    gc.collect()
    assert fs.cat(list(old)) == old


@formats
def test_pyarrow_datasets(fs, here, kind):
    options = {"filesystem": fs, "format": kind}
    pyarrow.dataset.write_dataset(
        pyarrow.table(ROWS), here, partitioning=["user"], partitioning_flavor="hive", **options
    )
    table = pyarrow.dataset.dataset(here, partitioning="hive", **options).to_table()
    assert table.sort_by("user").to_pydict() == ROWS


@formats
def test_polars(fs, here, kind):
    with fs.open(f"{here}/table", "wb") as file:
        getattr(polars.DataFrame(ROWS), f"write_{kind}")(file)
    with fs.open(f"{here}/table") as file:
        assert getattr(polars, f"read_{kind}")(file).to_dict(as_series=False) == ROWS
    by_address = getattr(polars, f"read_{kind}")(f"dfs://{here}/table", use_pyarrow=True)
    assert by_address.to_dict(as_series=False) == ROWS
    scanned = polars.scan_pyarrow_dataset(pyarrow.dataset.dataset(here, filesystem=fs, format=kind))
    assert scanned.collect().to_dict(as_series=False) == ROWS


@formats
def test_duckdb(fs, here, kind):
    with duckdb.connect(config={"autoinstall_known_extensions": False}) as database:
        database.register_filesystem(fs)
        database.register("rows", pyarrow.table(ROWS))
        database.sql(f"COPY rows TO 'dfs://{here}/table.{kind}'")
        assert database.sql(f"FROM 'dfs://{here}/*.{kind}'").df().to_dict("list") == ROWS


@formats
def test_dask(here, kind):
    frame = dask.dataframe.from_pandas(pandas.DataFrame(ROWS), npartitions=2)
    if kind == "csv":
        frame.to_csv(f"dfs://{here}/*.csv", index=False)
    else:
        frame.to_parquet(f"dfs://{here}", write_index=False)
    assert getattr(dask.dataframe, f"read_{kind}")(f"dfs://{here}/*.{kind}").compute().to_dict("list") == ROWS


def test_reading_one_column_fetches_little_else(fs, here):
    wide = pyarrow.table({"small": range(1000), "large": [bytes(4000)] * 1000})
    pyarrow.parquet.write_table(wide, f"{here}/t", filesystem=fs, compression="none", use_dictionary=False)
    before = fs.client.bytes_read.remote
    assert pyarrow.parquet.read_table(f"{here}/t", columns=["small"], filesystem=fs)["small"] == wide["small"]
    assert 0 < fs.client.bytes_read.remote - before < fs.size(f"{here}/t") / 10
