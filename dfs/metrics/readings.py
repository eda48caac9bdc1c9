"""What a daemon tells of itself."""

from collections.abc import Iterable, Mapping
from typing import Literal, NamedTuple, Protocol


class Reading(NamedTuple):
    name: str
    """Without the `rackwise_` in front, or a counter's `_total`."""
    meaning: str
    value: float | Mapping[str, float]
    """One number, or one for each value of `label`."""
    label: str = ""
    kind: Literal["gauge", "counter"] = "gauge"


class Vitals(Protocol):
    def readings(self) -> Iterable[Reading]: ...

    def problems(self) -> Iterable[str]:
        """Why this daemon cannot do its work. The troubles of others are for `readings`."""
