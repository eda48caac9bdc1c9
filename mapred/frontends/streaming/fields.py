"""The `-k1,1 -k3,3nr` options of Hadoop's field partitioner and field comparator."""

import re
from dataclasses import dataclass

from dfs.errors import InvalidRequest

_POSITION = r"(\d{1,6})(?:\.(\d{1,6}))?([nr]*)"
_KEY = re.compile(rf"-k{_POSITION}(?:,{_POSITION})?")


@dataclass(frozen=True)
class KeyField:
    """A stretch of a key. Fields and bytes count from 1; 0 for a last one means "to the end"."""

    first_field: int = 1
    first_byte: int = 1
    last_field: int = 0
    last_byte: int = 0
    numeric: bool = False
    reverse: bool = False


def parse_key_fields(setting: str, options: str) -> list[KeyField]:
    """As in `sort`, a lone -n or -r applies to each -k that has no letters of its own."""
    # Hadoop passes over words that are not options, and scripts in the wild hold some.
    words = [word for word in re.sub(r"-k\s+", "-k", options).split() if word.startswith("-")]
    flags = [word for word in words if re.fullmatch("-[nr]+", word)]
    keys = [word for word in words if word not in flags] or ["-k1"] * bool(flags)
    return [_parse_key(setting, key, "".join(flags)) for key in keys]


def _parse_key(setting: str, word: str, default_letters: str) -> KeyField:
    match = _KEY.fullmatch(word)
    if not match or not int(match[1]) or not int(match[2] or 1):
        raise InvalidRequest(f"{setting} has {word!r}; write options such as -k1,1 -k3,3nr, counting from 1")
    first_field, first_byte, letters, last_field, last_byte, more_letters = match.groups("")
    letters = letters + more_letters or default_letters
    positions = int(first_field), int(first_byte or 1), int(last_field or 0), int(last_byte or 0)
    return KeyField(*positions, numeric="n" in letters, reverse="r" in letters)
