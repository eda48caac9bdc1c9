"""The workloads on DuckDB."""

import functools
import os

import duckdb
from serving import serve

LINES = "read_csv($files, columns = {line: 'text'}, header = false, auto_detect = false, delim = '|')"
QUERIES = {
    "wordcount": f"select word, count(*) from (select unnest(split(line, ' ')) word from {LINES}) group by 1",
    "ratings": "select column0, count(*) from read_csv($files, header = false) group by 1",
    "grep": f"select line from {LINES} where regexp_matches(line, 'xyz')",
    "sort": f"select line from {LINES} order by 1",
}


def run(query, source, output):
    os.mkdir(output)
    arguments = {"files": f"{source}/*", "output": f"{output}/part"}
    duckdb.execute(f"copy ({query}) to $output (format csv, header false, delimiter '\t')", arguments)


serve({name: functools.partial(run, query) for name, query in QUERIES.items()})
