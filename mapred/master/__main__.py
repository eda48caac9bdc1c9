"""The job master daemon: `python -m mapred.master`."""

import gc
import threading

from dfs.daemon import Daemon, daemon_arguments
from dfs.net.rpc import RpcServer
from mapred.master.leadership import campaign
from mapred.master.metrics import expose_metrics
from mapred.master.service import JobMasterService
from mapred.proto import jobs_pb2


def main() -> None:
    # Planning makes a few tuples for each input file, and no cycles, so frequent collections only slow it.
    gc.freeze()
    gc.set_threshold(100_000)
    with Daemon(daemon_arguments("Schedules MapReduce jobs on the workers.").parse_args()) as daemon:
        service = JobMasterService(daemon.name)
        handlers = {jobs_pb2.DESCRIPTOR.services_by_name["JobMaster"]: service}
        server = RpcServer(daemon.listen, daemon.settings.credentials, handlers)
        expose_metrics(daemon, service)
        # One of several masters is ready as a standby; the only one is of no use until it leads.
        if len(daemon.settings.mapred_masters) > 1:
            daemon.ready()
        arguments = (daemon.settings, daemon.name, service, daemon.ready)
        threading.Thread(target=campaign, args=arguments, name="leadership", daemon=True).start()
        daemon.wait()
        server.stop()


if __name__ == "__main__":
    main()
