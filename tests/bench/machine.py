"""The machine and the versions that a run's figures belong to."""

import importlib.metadata
import os
import platform
import re
import subprocess
from pathlib import Path

import psutil

from dfs.units import GIB

CORES = len(os.sched_getaffinity(0))
_PACKAGES = {"Spark": "pyspark", "Dask": "dask", "mrjob": "mrjob", "DuckDB": "duckdb", "Polars": "polars"}
_PROGRAMS = {"Java": ["java", "--version"], "SeaweedFS": ["weed", "version"], "MooseFS": ["mfsmaster", "-v"]}
_VERSION = r"\d+(?:\.\d+)+"


def describe(options):
    processor = _first(r"(?<=model name\t: ).*", Path("/proc/cpuinfo").read_text()) or platform.machine()
    memory_gib = round(psutil.virtual_memory().total / GIB)
    system = platform.freedesktop_os_release()["PRETTY_NAME"]
    ours = {"Python": platform.python_version()}
    ours |= {name: importlib.metadata.version(name) for name in ("pyarrow", "grpcio")}
    return {
        "machine": f"{CORES} cores ({processor}), {memory_gib} GiB, {system}",
        "commit": _output(["git", "describe", "--always", "--dirty"]).strip(),
        "ours": ours,
        "peers": {name: version for name, version in _peer_versions(options.peers) if version},
        "scale": options.scale,
    }


def _peer_versions(environment):
    installed = " ".join(path.name for path in environment.glob("lib/*/site-packages/*.dist-info"))
    jars = " ".join(path.name for path in environment.glob("lib/*/site-packages/pyspark/jars/*"))
    yield "Hadoop", _first(f"(?<=hadoop-client-api-){_VERSION}", jars)
    for name, package in _PACKAGES.items():
        yield name, _first(rf"(?<=\b{package}-){_VERSION}", installed)
    for name, command in _PROGRAMS.items():
        yield name, _first(_VERSION, _output(command))


def _first(pattern, text):
    return next(iter(re.findall(pattern, text)), "")


def _output(command):
    try:
        return subprocess.run(command, capture_output=True, text=True, timeout=20).stdout
    except OSError, subprocess.TimeoutExpired:
        return ""
