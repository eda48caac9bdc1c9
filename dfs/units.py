"""Sizes and durations as people write them."""

import re

from dfs.errors import InvalidRequest

KIB = 1 << 10
MIB = 1 << 20
GIB = 1 << 30

_PREFIXES = "KMGTP"
_SECONDS = {"": 1, "ms": 0.001, "s": 1, "m": 60, "h": 3600, "d": 86400}


def parse_size(text: str) -> int:
    """Bytes in `4096`, `64MiB`, `64m` (binary, as in Hadoop) or `1.5GB` (decimal)."""
    match = re.fullmatch(rf"\s*(\d{{1,20}}(?:\.\d+)?)\s*(?:([{_PREFIXES}])(IB?|B)?|B)?\s*", text.upper())
    if not match:
        raise InvalidRequest(f"{text!r} is not a size; write one like 4096, 512KiB or 64MiB")
    number, prefix, suffix = match.groups()
    power = _PREFIXES.index(prefix) + 1 if prefix else 0
    return int(float(number) * (1000 if suffix == "B" else 1024) ** power)


def format_size(length_bytes: float) -> str:
    """`512 B`, `1.5 KiB`, `64.0 MiB`."""
    power = min(max(int(length_bytes).bit_length() - 1, 0) // 10, len(_PREFIXES))
    if not power:
        return f"{length_bytes:.0f} B"
    return f"{length_bytes / 1024**power:.1f} {_PREFIXES[power - 1]}iB"


def parse_duration(text: str) -> float:
    """Seconds in `30`, `500ms`, `90s`, `30m`, `2h` or `3d`."""
    match = re.fullmatch(r"\s*(\d{1,20}(?:\.\d+)?)\s*(ms|[smhd]?)\s*", text)
    if not match:
        raise InvalidRequest(f"{text!r} is not a duration; write one like 30s, 10m, 2h or 3d")
    return float(match[1]) * _SECONDS[match[2]]


def format_duration(seconds: float) -> str:
    """`45 s`, `30 min`, `2.5 h`, `3.0 days`."""
    if seconds < 120:
        return f"{seconds:.0f} s"
    if seconds < 7200:
        return f"{seconds / 60:.0f} min"
    return f"{seconds / 3600:.1f} h" if seconds < 172800 else f"{seconds / 86400:.1f} days"
