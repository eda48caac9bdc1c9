"""The workloads on Polars."""

import functools
import os

import polars as pl
from serving import serve


def lines(source):
    return pl.scan_csv(f"{source}/*", has_header=False, schema={"line": pl.String}, separator="|")


def wordcount(source):
    return lines(source).select(pl.col("line").str.split(" ")).explode("line").group_by("line").len()


def ratings(source):
    return pl.scan_csv(f"{source}/*", has_header=False).select(user=pl.first()).group_by("user").len()


def run(query, source, output):
    os.mkdir(output)
    query(source).sink_csv(f"{output}/part", include_header=False, separator="\t")


QUERIES = {
    "wordcount": wordcount,
    "ratings": ratings,
    "grep": lambda source: lines(source).filter(pl.col("line").str.contains("xyz")),
    "sort": lambda source: lines(source).sort("line"),
}
serve({name: functools.partial(run, query) for name, query in QUERIES.items()})
