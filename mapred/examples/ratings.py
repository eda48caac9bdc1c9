from collections.abc import Iterator
from typing import Any

import mapred


class MoviesRatedPerUser(mapred.Job):
    """Counts each user's rows in a MovieLens CSV, with or without its header."""

    input_format = "csv"
    settings = {"rackwise.input.columns": "#1"}  # noqa: RUF012
    aggregate = "count"

    def batch_mapper(self, rows: Any) -> Iterator[tuple[Any, int]]:
        yield rows.column(0), 1
