import argparse
import os
import re
from collections.abc import Iterator
from typing import Any

import mapred


class Grep(mapred.Job):
    """Keeps the lines that match a regular expression, in their order. Lines are raw bytes."""

    input_format = "blocks"
    map_only = True

    def add_options(self, parser: argparse.ArgumentParser) -> None:
        parser.add_argument("--pattern", required=True, type=regex, metavar="REGEX", help="in RE2's syntax")

    def batch_mapper(self, blocks: Any) -> Iterator[tuple[None, Any]]:
        import pyarrow.compute as pc

        pattern = os.fsencode(self.options.pattern)
        # Only blocks with a match are cut into lines, unless the pattern would tell a block from a line.
        if not re.search(rb"\\[Az]|\(\?\w*-", pattern):
            blocks = matching(blocks, b"(?m)" + pattern)
        if len(blocks):
            lines = pc.split_pattern(pc.binary_slice(blocks, 0, -1), b"\n").flatten()
            yield None, matching(lines, pattern)


def regex(pattern: str) -> str:
    import pyarrow as pa

    try:
        matching(pa.array([b""]), os.fsencode(pattern))
    except pa.ArrowInvalid as error:
        raise argparse.ArgumentTypeError(str(error)) from None
    return pattern


def matching(cells: Any, pattern: bytes) -> Any:
    import pyarrow.compute as pc

    # As text, so that `.` is a character. Bytes that are not UTF-8 match nothing.
    return cells.filter(pc.match_substring_regex(cells.view("string"), pattern))
