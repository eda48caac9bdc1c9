"""A daemon that only serves metrics. It first prints which heavy libraries the real daemons have loaded."""

import importlib
import sys
from types import SimpleNamespace

from dfs.daemon import Daemon, daemon_arguments
from dfs.metrics.port import serve_metrics
from dfs.metrics.readings import Reading

if __name__ == "__main__":
    for package in ("dfs.master", "dfs.chunkserver", "mapred.master", "mapred.worker"):
        importlib.import_module(f"{package}.__main__")
        importlib.import_module(f"{package}.metrics")
    with Daemon(daemon_arguments(__doc__).parse_args()) as daemon:
        disks = Reading("disks", "Disks.", {'a "disk"\n': 1}, "disk")
        serve_metrics(daemon, SimpleNamespace(readings=lambda: [disks], problems=list))
        while True:
            print(*sorted({"prometheus_client", "starlette", "uvicorn"} & sys.modules.keys()), flush=True)
            input()
