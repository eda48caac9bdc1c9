import argparse
import os
from collections.abc import Iterator
from typing import Any

import mapred


class Grep(mapred.Job):
    """Keeps the lines that match a regular expression, in their order. Lines are raw bytes."""

    input_format = "raw"
    map_only = True

    def add_options(self, parser: argparse.ArgumentParser) -> None:
        parser.add_argument("--pattern", required=True, metavar="REGEX", help="in RE2's syntax")

    def batch_mapper(self, lines: Any) -> Iterator[tuple[None, Any]]:
        import pyarrow as pa
        import pyarrow.compute as pc

        # As text, so that `.` is a character; bytes that are not UTF-8 just match nothing.
        text = lines.view(pa.string()) if lines.type == pa.binary() else lines
        yield None, lines.filter(pc.match_substring_regex(text, os.fsencode(self.options.pattern)))
