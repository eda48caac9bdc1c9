"""The chunkserver daemon."""

import argparse
import logging
import threading
from pathlib import Path

from dfs.chunkserver.disk import Disk
from dfs.chunkserver.identity import Identity
from dfs.chunkserver.metrics import expose_metrics
from dfs.chunkserver.scrubber import scrub
from dfs.chunkserver.server import DEFAULT_REPAIR_BYTES_PER_S, ChunkServer
from dfs.chunkserver.session import Sessions
from dfs.daemon import Daemon, daemon_arguments
from dfs.errors import RackwiseError
from dfs.net.rpc import RpcClient
from dfs.proto import master_pb2
from dfs.units import parse_duration, parse_size

log = logging.getLogger("dfs.chunkserver")


def main() -> None:
    arguments = _parse_arguments()
    with Daemon(arguments) as daemon:
        settings = daemon.settings
        roots = list(dict.fromkeys(arguments.disk))
        identity = Identity(daemon.name, settings.cluster_id, daemon.data_dir, roots, arguments.replaced_disk)
        for reason in identity.lost.values():
            log.error("going on without a disk: %s", reason)
        disks = [Disk(root) for root in identity.usable]
        server = ChunkServer(
            daemon.name,
            daemon.listen,
            settings.credentials,
            disks,
            arguments.capacity,
            arguments.repair_rate,
            len(settings.dfs_masters),
        )
        service = master_pb2.DESCRIPTOR.services_by_name["Nodes"]
        several = len(settings.dfs_masters) > 1
        masters = [
            RpcClient(settings, [address], service, "the filesystem master", one_of_several=several)
            for address in settings.dfs_masters
        ]
        registration = master_pb2.Registration(
            node=daemon.name, rack=arguments.rack, address=daemon.advertised(server.port)
        )
        sessions = Sessions(
            masters, registration, identity, server.catalog, server.service, server.new_runner
        )
        expose_metrics(daemon, arguments.rack, server.catalog, identity, sessions)
        for master in range(len(masters)):
            threading.Thread(target=_stay_registered, args=(sessions, master, daemon), daemon=True).start()
        scrubbing = (server.catalog, arguments.scrub_interval, daemon.stopping)
        threading.Thread(target=scrub, args=scrubbing, daemon=True).start()
        daemon.wait()


def _stay_registered(sessions: Sessions, master: int, daemon: Daemon) -> None:
    try:
        sessions.run(master, daemon.stopping, daemon.ready)
    except (RackwiseError, OSError) as error:
        daemon.fail(str(error))


def _parse_arguments() -> argparse.Namespace:
    parser = daemon_arguments("Keep a node's replicas.")
    add = parser.add_argument
    add("--rack", required=True)
    add("--disk", type=Path, action="append", required=True, metavar="DIR", help="once for each disk")
    add("--replaced-disk", type=Path, action="append", default=[], metavar="DIR", help="a --disk that is new")
    add("--capacity", type=parse_size, metavar="SIZE", help="the most to store on each disk")
    add("--repair-rate", type=parse_size, default=DEFAULT_REPAIR_BYTES_PER_S, metavar="SIZE", help="a second")
    add("--scrub-interval", type=parse_duration, default="14d", metavar="DURATION")
    return parser.parse_args()


if __name__ == "__main__":
    main()
