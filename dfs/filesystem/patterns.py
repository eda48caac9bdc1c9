"""fsspec's globs, matched a name at a time.

fsspec turns a whole pattern into one regular expression, whose time is exponential in the number of stars.
"""

import fnmatch
import re
from collections.abc import Sequence

_ANY_DEPTH = "**"


class Pattern:
    """`names` are those of the pattern below the folder where the search starts."""

    def __init__(self, names: Sequence[str], *, only_folders: bool) -> None:
        if any(_ANY_DEPTH in name and name != _ANY_DEPTH for name in names):
            raise ValueError("Invalid pattern: '**' can only be an entire path component")
        self._names = names
        self._only_folders = only_folders
        self._matchers = [re.compile(fnmatch.translate(name)).match for name in names]

    def depth(self, maxdepth: int | None) -> int | None:
        """How far down to look. `maxdepth` counts from the first `**`."""
        if _ANY_DEPTH not in self._names:
            return len(self._names)
        return maxdepth and self._names.index(_ANY_DEPTH) + maxdepth

    def matches(self, names: Sequence[str], is_folder: bool) -> bool:
        if self._only_folders and not is_folder:
            return False
        # How many of the path's names the pattern so far can stand for.
        counts: Sequence[int] = [0]
        for number, (part, match) in enumerate(zip(self._names, self._matchers, strict=True), 1):
            if part == _ANY_DEPTH:
                # `a/**` is the folder a and all in it, but not a file called a.
                counts = range(counts[0] + (number == len(self._names) and not is_folder), len(names) + 1)
            else:
                counts = [count + 1 for count in counts if count < len(names) and match(names[count])]
            if not counts:
                return False
        return counts[-1] == len(names)
