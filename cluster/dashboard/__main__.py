"""The dashboard's server, as `cluster dashboard` starts it."""

import contextlib

from cluster.dashboard.application import Dashboard
from cluster.dashboard.logins import Sessions
from cluster.dashboard.process import announce
from cluster.dashboard.views import Views
from dfs.daemon import Daemon, daemon_arguments
from dfs.errors import RackwiseError
from dfs.net.protocol import split_address
from dfs.settings import ClusterStopped
from dfs.web.server import WebServer
from dfs.web.tokens import is_loopback

_UNWATCHED_S = 3600.0
_CHECK_S = 2.0


def main() -> None:
    with Daemon(daemon_arguments("Serves the dashboard.").parse_args()) as daemon:
        host, port = split_address(daemon.listen)
        tls = None if is_loopback(host) else daemon.settings.credentials.tls
        if not tls and not is_loopback(host):
            raise RackwiseError(
                f"this cluster has no certificates, so logins would reach {host} in the clear; "
                "leave out --host, and reach the port through an SSH tunnel"
            )
        sessions = Sessions(daemon.data_dir)
        dashboard = Dashboard(Views(daemon.settings), sessions)
        with WebServer(dashboard, host, port, tls) as server:
            announce(daemon.data_dir, server.url + dashboard.root)
            daemon.ready()
            # `down` and `destroy` end this process themselves; this is for a home that goes any other way.
            with contextlib.suppress(ClusterStopped, FileNotFoundError):
                while not daemon.stopping.wait(_CHECK_S) and sessions.idle_s() < _UNWATCHED_S:
                    daemon.settings.require_running()


if __name__ == "__main__":
    main()
