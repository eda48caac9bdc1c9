"""Runs the filesystem master."""

import argparse
import gc
import threading
from collections.abc import Callable
from pathlib import Path
from typing import Any

from google.protobuf.descriptor import ServiceDescriptor

from dfs.daemon import Daemon, daemon_arguments
from dfs.errors import RackwiseError
from dfs.master.chunkservers import Chunkservers
from dfs.master.master import Master, Options
from dfs.master.metrics import expose_metrics
from dfs.master.services import ClientService, NodeService
from dfs.master.state.store import FILE_NAME, Store
from dfs.net.rpc import RpcServer
from dfs.proto.master_pb2 import DESCRIPTOR
from dfs.settings import TlsFiles
from dfs.units import MIB, parse_duration, parse_size
lazy from dfs.master.failover import peers
lazy from dfs.master.failover.etcd import Etcd
lazy from dfs.master.failover.front import ClientFront, NodeFront
lazy from dfs.master.failover.log import Log
lazy from dfs.master.failover.seat import Seat

_RESIGN_S = 1.0


def main() -> None:
    parser = daemon_arguments("The filesystem's metadata master.")
    parser.add_argument("--chunk-size", type=parse_size, default=64 * MIB, metavar="SIZE")
    parser.add_argument("--replication", type=int, default=3, help="for files that do not ask for their own")
    parser.add_argument("--repair-delay", type=parse_duration, default=30.0, metavar="DURATION")
    parser.add_argument("--keep-trash", type=parse_duration, default=Options.trash_s, metavar="DURATION")
    parser.add_argument("--etcd", metavar="URL[,URL…]", help="be one of three masters, with their log here")
    parser.add_argument("--etcd-tls", type=Path, metavar="FOLDER", help="with ca.pem, host.pem and host.key")
    parser.add_argument(
        "--log-size",
        type=parse_size,
        default=128 * MIB,
        metavar="SIZE",
        help="kept for a master that is away",
    )
    arguments = parser.parse_args()
    with Daemon(arguments) as daemon:
        options = Options(
            arguments.chunk_size, arguments.replication, arguments.repair_delay, arguments.keep_trash
        )
        store = Store(daemon.data_dir / FILE_NAME)

        def new_master() -> Master:
            return Master(store, options, Chunkservers(daemon.settings.credentials))

        if arguments.etcd:
            _run_as_one_of_three(daemon, arguments, store, new_master)
        else:
            _run_alone(daemon, new_master())


def _run_alone(daemon: Daemon, master: Master) -> None:
    if master.store.header().log_position.log_id or len(daemon.settings.dfs_masters) > 1:
        raise RackwiseError(f"{daemon.name} is one of several masters, and cannot run without --etcd")
    master.lead()
    master.start_clock()
    master.start_chores()
    server = _serve(daemon, ClientService(master), NodeService(master), {})
    gc.freeze()
    daemon.ready()
    daemon.wait()
    server.stop()


def _run_as_one_of_three(
    daemon: Daemon, arguments: argparse.Namespace, store: Store, new_master: Callable[[], Master]
) -> None:
    gc.freeze()  # Before there is a `Master`, which has to be collected when it retires.
    etcd = Etcd(arguments.etcd.split(","), TlsFiles(arguments.etcd_tls) if arguments.etcd_tls else None)
    log = Log(etcd, daemon.settings.cluster_id)
    seat = Seat(daemon.name, store, log, peers.Peers(daemon.settings), new_master, arguments.log_size)
    server = _serve(daemon, ClientFront(seat), NodeFront(seat), {peers.SERVICE: seat.peer_service})
    threading.Thread(target=seat.run, args=(daemon.ready,), name="seat", daemon=True).start()
    daemon.wait()
    resigning = threading.Thread(target=seat.resign, daemon=True)
    resigning.start()
    resigning.join(_RESIGN_S)
    server.stop()


def _serve(
    daemon: Daemon, for_clients: Any, for_nodes: object, more: dict[ServiceDescriptor, object]
) -> RpcServer:
    services = DESCRIPTOR.services_by_name
    handlers = {services["Master"]: for_clients, services["Nodes"]: for_nodes, **more}
    server = RpcServer(daemon.listen, daemon.settings.credentials, handlers)
    expose_metrics(daemon, for_clients)
    return server


if __name__ == "__main__":
    main()
