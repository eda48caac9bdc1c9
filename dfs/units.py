"""Sizes, durations and counts as people write them."""

import re

from dfs.errors import InvalidRequest

KIB = 1 << 10
MIB = 1 << 20
GIB = 1 << 30

# Both fit in 64 bits with room for arithmetic, the second also as the nanoseconds of a timeout.
MAX_SIZE_BYTES = 1 << 60
MAX_DURATION_S = 36_500 * 86400

_NUMBER = r"(\d{1,20}(?:\.\d{1,20})?)"
_PREFIXES = "KMGTP"
_SECONDS = {"": 1, "ms": 0.001, "s": 1, "m": 60, "h": 3600, "d": 86400}


def parse_size(text: str) -> int:
    """Bytes in `4096`, `64MiB`, `64m` (binary, as in Hadoop) or `1.5GB` (decimal)."""
    match = re.fullmatch(rf"{_NUMBER}\s*(?:([{_PREFIXES}])(IB?|B)?|B)?", text.strip().upper())
    if not match:
        raise InvalidRequest(f"{text!r} is not a size; write one like 4096, 512KiB or 64MiB")
    number, prefix, suffix = match.groups()
    whole, _, fraction = number.partition(".")
    unit_bytes = (1000 if suffix == "B" else 1024) ** (_PREFIXES.index(prefix) + 1 if prefix else 0)
    length_bytes: int = int(whole + fraction) * unit_bytes // 10 ** len(fraction)
    if length_bytes > MAX_SIZE_BYTES:
        raise InvalidRequest(f"{text!r} is too large; a size is at most {format_size(MAX_SIZE_BYTES)}")
    return length_bytes


def format_size(length_bytes: float) -> str:
    """`512 B`, `1.5 KiB`, `64.0 MiB`."""
    power = min(max(int(length_bytes).bit_length() - 1, 0) // 10, len(_PREFIXES))
    if not power:
        return f"{length_bytes:.0f} B"
    return f"{length_bytes / 1024**power:.1f} {_PREFIXES[power - 1]}iB"


def parse_duration(text: str) -> float:
    """Seconds in `30`, `500ms`, `90s`, `30m`, `2h` or `3d`."""
    match = re.fullmatch(rf"{_NUMBER}\s*(ms|[smhd]?)", text.strip())
    if not match:
        raise InvalidRequest(f"{text!r} is not a duration; write one like 30s, 10m, 2h or 3d")
    if (seconds := float(match[1]) * _SECONDS[match[2]]) > MAX_DURATION_S:
        raise InvalidRequest(f"{text!r} is too long; a duration is at most {MAX_DURATION_S // 86400}d")
    return seconds


def format_duration(seconds: float) -> str:
    """`45 s`, `30 min`, `2.5 h`, `3.0 days`."""
    if seconds < 120:
        return f"{seconds:.0f} s"
    if seconds < 7200:
        return f"{seconds / 60:.0f} min"
    return f"{seconds / 3600:.1f} h" if seconds < 172800 else f"{seconds / 86400:.1f} days"


def format_count(number: int, noun: str) -> str:
    return f"{number} {noun}{'s' * (number != 1)}"
