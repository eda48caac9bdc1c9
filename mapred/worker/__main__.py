"""The worker daemon: `python -m mapred.worker`."""

import argparse
import os
import shutil
import threading
from pathlib import Path

from dfs.daemon import Daemon, daemon_arguments
from dfs.net.rpc import RpcClient
from mapred.proto.jobs_pb2 import DESCRIPTOR
from mapred.worker.metrics import expose_metrics
from mapred.worker.node import Node
from mapred.worker.processes import ForkServer
from mapred.worker.server import WorkerServer
from mapred.worker.session import follow_master
from mapred.worker.worker import Worker


def main() -> None:
    parser = daemon_arguments("Runs the tasks of MapReduce jobs on one node.")
    parser.add_argument("--rack", required=True)
    parser.add_argument("--slots", type=int, default=len(os.sched_getaffinity(0)), help="tasks at a time")
    parser.add_argument("--disk", type=Path, action="append", default=[], help="a disk of its chunkserver")
    arguments = parser.parse_args()
    if arguments.slots < 1:
        parser.error("--slots must be at least 1")
    with Daemon(arguments) as daemon:
        # Runs and working folders mean nothing to a later worker.
        folder = daemon.data_dir.absolute() / "tasks"
        shutil.rmtree(folder, ignore_errors=True)
        folder.mkdir(mode=0o700, exist_ok=True)
        forks = ForkServer()
        _serve(daemon, arguments, folder, forks)
        daemon.wait()
        forks.stop()
        shutil.rmtree(folder, ignore_errors=True)


def _serve(daemon: Daemon, arguments: argparse.Namespace, folder: Path, forks: ForkServer) -> None:
    settings = daemon.settings
    server = WorkerServer(daemon.listen, settings)
    disks = tuple(disk.absolute() for disk in arguments.disk)
    address = daemon.advertised(server.port)
    server.node = Node(daemon.name, arguments.rack, address, settings.credentials, disks, folder)
    master = RpcClient(
        settings, settings.mapred_masters, DESCRIPTOR.services_by_name["JobMaster"], "the job master"
    )
    worker = Worker(server.node, arguments.slots, forks)
    expose_metrics(daemon, arguments.rack, worker)
    following = (master, worker, daemon.ready)
    threading.Thread(target=follow_master, args=following, name="session", daemon=True).start()


if __name__ == "__main__":
    main()
