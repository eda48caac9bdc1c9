"""A daemon's metrics port. Until somebody connects, it is a listening socket and a sleeping thread."""

import logging
import select
import threading

from dfs.daemon import Daemon
from dfs.metrics.readings import Vitals
from dfs.metrics.targets import write_target
from dfs.net.doorway import listen
from dfs.net.protocol import split_address
lazy from dfs.metrics.application import application
lazy from dfs.web.server import WebServer

log = logging.getLogger(__name__)


def serve_metrics(daemon: Daemon, vitals: Vitals, role: str | None = None, rack: str | None = None) -> None:
    """Does nothing without `--metrics`. `role` and `rack` are for the daemons of a node."""
    if not daemon.metrics_listen:
        return
    host, port = split_address(daemon.metrics_listen)
    listener = listen(host, port)
    # Whoever chose a port has told Prometheus of it. One that was picked free is known only here.
    if not port:
        label = f"{daemon.name}.{role}" if role else daemon.name
        write_target(daemon.settings.home, label, daemon.advertised(listener.getsockname()[1]), rack)

    def serve_once_wanted() -> None:
        poller = select.poll()
        poller.register(listener, select.POLLIN)
        poller.poll()
        try:
            credentials = daemon.settings.credentials
            with WebServer(application(vitals, credentials), host, listener, credentials.tls) as server:
                server.wait()
        except Exception:
            # Metrics are not worth the daemon's life, and a closed port tells Prometheus that they are gone.
            log.exception("cannot serve metrics")
            listener.close()

    threading.Thread(target=serve_once_wanted, name="metrics", daemon=True).start()
