"""`mrjob.conf`: what jobs use to extend their parent's `jobconf()` and `files()`."""

from collections.abc import Mapping
from typing import Any


def combine_dicts(*dicts: Mapping[Any, Any] | None) -> dict[Any, Any]:
    return {key: value for each in dicts for key, value in (each or {}).items()}


def combine_lists(*lists: Any) -> list[Any]:
    """The items of all the lists. A string counts as one item, and None as none."""
    given = (each for each in lists if each is not None)
    return [item for each in given for item in ([each] if isinstance(each, str | bytes) else each)]
