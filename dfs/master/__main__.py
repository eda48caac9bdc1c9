"""Runs the filesystem master."""

import gc

from dfs.daemon import Daemon, daemon_arguments
from dfs.master.chunkservers import Chunkservers
from dfs.master.master import Master, Options
from dfs.master.metrics import expose_metrics
from dfs.master.services import ClientService, NodeService
from dfs.net.rpc import RpcServer
from dfs.proto.master_pb2 import DESCRIPTOR
from dfs.units import MIB, parse_duration, parse_size


def main() -> None:
    parser = daemon_arguments("The filesystem's metadata master.")
    parser.add_argument("--chunk-size", type=parse_size, default=64 * MIB, metavar="SIZE")
    parser.add_argument("--replication", type=int, default=3, help="for files that do not ask for their own")
    parser.add_argument("--repair-delay", type=parse_duration, default=30.0, metavar="DURATION")
    parser.add_argument("--keep-trash", type=parse_duration, default=Options.trash_s, metavar="DURATION")
    arguments = parser.parse_args()
    with Daemon(arguments) as daemon:
        credentials = daemon.settings.credentials
        options = Options(
            arguments.chunk_size, arguments.replication, arguments.repair_delay, arguments.keep_trash
        )
        master = Master(daemon.data_dir, options, Chunkservers(credentials))
        master.start_chores()
        services = DESCRIPTOR.services_by_name
        for_clients = ClientService(master)
        handlers = {services["Master"]: for_clients, services["Nodes"]: NodeService(master)}
        server = RpcServer(daemon.listen, credentials, handlers)
        expose_metrics(daemon, for_clients)
        gc.freeze()
        daemon.ready()
        daemon.wait()
        server.stop()


if __name__ == "__main__":
    main()
