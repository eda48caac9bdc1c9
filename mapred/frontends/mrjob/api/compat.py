"""`mrjob.compat`: Hadoop's settings, by their names in either version."""

import os
import re
from collections.abc import Mapping
from functools import lru_cache
from typing import Any

from mapred.frontends.streaming.jobconf import spellings, variable_name


def jobconf_from_env(variable: str, default: Any = None) -> Any:
    """The value of a setting in a running task."""
    for name in _variable_names(variable):
        if (value := os.environ.get(name)) is not None:
            return value
    return default


def jobconf_from_dict(jobconf: Mapping[str, Any], name: str, default: Any = None) -> Any:
    return next((jobconf[each] for each in (name, *spellings(name)) if each in jobconf), default)


def translate_jobconf(variable: str, version: str) -> str:
    return spellings(variable)[0 if version_gte(version, "2") or _is_within(version, "0.21", "1") else -1]


def translate_jobconf_for_all_versions(variable: str) -> list[str]:
    return sorted(spellings(variable))


def translate_jobconf_dict(jobconf: Mapping[str, Any], hadoop_version: str | None = None) -> dict[str, Any]:
    """The settings under the names given, and under those of that version, or of every version."""
    translated = {
        each: value
        for name, value in jobconf.items()
        for each in ([translate_jobconf(name, hadoop_version)] if hadoop_version else spellings(name))
    }
    return {**translated, **jobconf}


def map_version(version: str, version_map: Any) -> Any:
    """The value for the newest version that is not after this one, or else for the oldest."""
    entries = sorted(dict(version_map).items(), key=lambda entry: _numbers(entry[0]))
    reached = [value for since, value in entries if version_gte(version, since)]
    return reached[-1] if reached else entries[0][1]


def uses_yarn(version: str) -> bool:
    return version_gte(version, "2") or _is_within(version, "0.23", "1")


def version_gte(version: str, cmp_version_str: str) -> bool:
    return _numbers(version) >= _numbers(cmp_version_str)


@lru_cache(maxsize=1024)  # jobs ask once for each record
def _variable_names(setting: str) -> list[str]:
    return [variable_name(name) for name in (setting, *spellings(setting))]


def _is_within(version: str, first: str, end: str) -> bool:
    return version_gte(version, first) and not version_gte(version, end)


def _numbers(version: object) -> list[int]:
    return [int(number) for number in re.findall(r"\d+", str(version))]
