"""The -D settings that the cluster itself acts on, and how large a job's description may be."""

from collections.abc import Iterable
from dataclasses import dataclass

from dfs.errors import InvalidRequest
from dfs.units import GIB, MIB, format_size, parse_duration, parse_size
from mapred.proto.task_pb2 import JobPlan
lazy from mapred.frontends.native.definition import COMBINER_SETTING
lazy from mapred.task.loader import MEMORY_SETTING

LOCALITY_SETTING = "rackwise.locality"
BACKUPS_SETTING = "rackwise.backups"
TRIES_SETTING = "rackwise.task.tries"
MEMORY_LIMIT_SETTING = "rackwise.task.memory_limit"
SILENCE_LIMIT_SETTING = "rackwise.task.timeout"

# The master keeps it, journals it, and sends it to every worker.
MAX_PLAN_BYTES = 16 * MIB

_DEFAULT_MEMORY_LIMIT_BYTES = 4 * GIB
_LEAST_MEMORY_LIMIT_BYTES = 64 * MIB
_MAX_TRIES = 100


@dataclass(frozen=True)
class Limits:
    locality: bool
    backups: bool
    tries: int
    memory_bytes: int
    silence_s: float

    @classmethod
    def of(cls, plan: JobPlan) -> Limits:
        """Raises InvalidRequest for a setting that makes no sense."""
        settings = plan.settings
        tries = settings.get(TRIES_SETTING, "4")
        if not (tries.isdecimal() and len(tries) < 4 and 1 <= int(tries) <= _MAX_TRIES):
            raise InvalidRequest(f"{TRIES_SETTING} is a number from 1 to {_MAX_TRIES}, not {tries!r}")
        roomy_bytes = max(_DEFAULT_MEMORY_LIMIT_BYTES, 4 * plan.memory_bytes)
        memory_bytes = parse_size(settings.get(MEMORY_LIMIT_SETTING, str(roomy_bytes)))
        if not _LEAST_MEMORY_LIMIT_BYTES <= memory_bytes < 1 << 63:
            raise InvalidRequest(
                f"{MEMORY_LIMIT_SETTING} is {format_size(memory_bytes)}; give at least 64MiB, with its unit"
            )
        return cls(
            locality=_is_on(plan, LOCALITY_SETTING),
            backups=_is_on(plan, BACKUPS_SETTING),
            tries=int(tries),
            memory_bytes=memory_bytes,
            silence_s=parse_duration(settings.get(SILENCE_LIMIT_SETTING, "600")),
        )


def refuse_oversized(plan: JobPlan) -> None:
    if (size_bytes := plan.ByteSize()) > MAX_PLAN_BYTES:
        raise InvalidRequest(
            f"the job's class, options, settings and arguments take {format_size(size_bytes)}, and the limit "
            f"is {format_size(MAX_PLAN_BYTES)}; ship data with --files, and name inputs by their folder"
        )


def refuse_unknown_settings(names: Iterable[str]) -> None:
    """A misspelt setting of ours would otherwise be ignored. The formats check their own."""
    known = [LOCALITY_SETTING, BACKUPS_SETTING, TRIES_SETTING, MEMORY_LIMIT_SETTING, SILENCE_LIMIT_SETTING]
    known += [MEMORY_SETTING, COMBINER_SETTING]
    for name in names:
        is_formats = name.startswith(("rackwise.input.", "rackwise.output."))
        if name.startswith("rackwise.") and name not in known and not is_formats:
            raise InvalidRequest(
                f"there is no setting {name}; there are {', '.join(sorted(known))}, "
                "rackwise.input.* and rackwise.output.*"
            )


def _is_on(plan: JobPlan, name: str) -> bool:
    value = plan.settings.get(name, "on").lower()
    if value not in ("on", "true", "off", "false"):
        raise InvalidRequest(f"{name} is on or off, not {value!r}")
    return value in ("on", "true")
