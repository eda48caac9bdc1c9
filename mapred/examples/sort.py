import argparse
from collections.abc import Iterator
from typing import Any

import mapred


class Sort(mapred.Job):
    """Sorts raw lines bytewise, as `LC_ALL=C sort` does."""

    input_format = "raw"
    whole_groups = False

    def add_options(self, parser: argparse.ArgumentParser) -> None:
        parser.add_argument(
            "--key", type=field_number, metavar="N", help="sort by field N (from 1); ties keep their order"
        )
        parser.add_argument("--separator", default="\t", help="what separates fields (default: a tab)")

    def batch_mapper(self, lines: Any) -> Iterator[tuple[Any, Any]]:
        import pyarrow.compute as pc

        if self.options.key is None:
            yield lines, None
            return
        field = self.options.key
        fields = pc.split_pattern(lines, self.options.separator, max_splits=field)
        # Joining a list of one field, or of none, gives the field or nothing.
        yield pc.binary_join(pc.list_slice(fields, field - 1, field), b""), lines

    def batch_reducer(self, keys: Any, lines: Any) -> Iterator[tuple[None, Any]]:
        yield None, keys if self.options.key is None else lines


def field_number(text: str) -> int:
    if not text.isdecimal() or not 0 < int(text) < 1 << 31:
        raise argparse.ArgumentTypeError("fields are numbered from 1")
    return int(text)
