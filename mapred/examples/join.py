import argparse
from collections.abc import Iterator
from functools import partial
from typing import Any

import mapred

Row = dict[str, Any]
LEFT, RIGHT = 0, 1


class Join(mapred.Job):
    """The inner join of two CSV or TSV inputs. The first one's rows for a key are held in memory."""

    input_format = "csv"

    def add_options(self, parser: argparse.ArgumentParser) -> None:
        parser.add_argument(
            "--on", metavar="COLUMN", help="the column to match (default: each input's first)"
        )

    def inputs(self) -> list[mapred.Input]:
        return [mapred.Input(mapper=partial(self.tag, side)) for side in (LEFT, RIGHT)]

    def tag(self, side: int, _: None, row: Row) -> Iterator[tuple[str, tuple[int, Row]]]:
        key = row.pop(self.options.on or next(iter(row)))
        if isinstance(key, float) and key.is_integer():
            key = int(key)  # pandas writes 7.0 for 7 in a column with gaps
        if key not in (None, ""):
            yield str(key), (side, row)  # as text, since one input may hold ids that are not numbers

    def reducer(self, key: str, rows: Iterator[tuple[int, Row]]) -> Iterator[tuple[str, Row]]:
        # Values arrive in input order, so all of the left rows come first.
        lefts: list[Row] = []
        for side, row in rows:
            if side == LEFT:
                lefts.append(row)
                continue
            for left in lefts:
                yield key, left | {f"{name}_right" if name in left else name: row[name] for name in row}
