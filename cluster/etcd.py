"""Runs the `etcd` on PATH as one of our daemons: with a locked folder, a bounded log and readiness.

Both of its ports demand a certificate from the cluster's authority, also on loopback.
"""

import contextlib
import http.client
import json
import logging
import os
import shutil
import ssl
import subprocess
import threading
from pathlib import Path
from typing import Any

from cluster.tether import spawn_tethered
from dfs.daemon import Daemon, daemon_arguments
from dfs.errors import RackwiseError
from dfs.net.protocol import split_address
from dfs.settings import TlsFiles
from dfs.units import GIB

# Half of etcd's defaults. Losing a rack can cost an election here and then a master's lease, in turn.
_HEARTBEAT_MS = 50
_ELECTION_MS = 500
_STOP_GRACE_S = 3.0

log = logging.getLogger("etcd")


def find_etcd() -> str:
    if not (program := shutil.which("etcd")):
        raise RackwiseError(
            "three masters need etcd, and there is none on PATH; "
            "install it (on Debian and Ubuntu: etcd-server), or name an etcd that already runs"
        )
    return program


def main() -> None:
    parser = daemon_arguments("A member of the etcd that holds the filesystem masters' log.")
    parser.add_argument("--listen-peer", required=True, metavar="HOST:PORT")
    parser.add_argument(
        "--peer", action="append", required=True, metavar="NAME=CLIENT,PEER", help="and itself"
    )
    parser.add_argument("--etcd-tls", type=Path, required=True, metavar="FOLDER")
    arguments = parser.parse_args()
    with Daemon(arguments) as daemon:
        tls = TlsFiles(arguments.etcd_tls)
        # etcd refuses to start if a variable shadows one of its flags.
        environment = {name: value for name, value in os.environ.items() if not name.startswith("ETCD_")}
        peers = {name: both.split(",") for name, both in (peer.split("=") for peer in arguments.peer)}
        is_blank = not any((daemon.data_dir / "data").glob("member/wal/*.wal"))
        state = "existing" if is_blank and _rejoin(daemon, peers, tls) else "new"
        flags = _flags(daemon, arguments.listen_peer, {name: both[1] for name, both in peers.items()}, tls)
        command = [find_etcd(), f"--initial-cluster-state={state}", *flags]
        etcd = spawn_tethered(command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, env=environment)
        threading.Thread(target=_relay_log, args=(etcd, daemon), daemon=True).start()
        threading.Thread(target=_await_quorum, args=(daemon, tls), daemon=True).start()
        daemon.wait()
        etcd.terminate()
        # A leader tries to hand over first, which cannot work while its peers are stopping too.
        with contextlib.suppress(subprocess.TimeoutExpired):
            etcd.wait(_STOP_GRACE_S)
        etcd.kill()
        etcd.wait()


def _flags(daemon: Daemon, listen_peer: str, peers: dict[str, str], tls: TlsFiles) -> list[str]:
    security = {
        "cert-file": tls.certificate,
        "key-file": tls.key,
        "trusted-ca-file": tls.authority,
        "client-cert-auth": "true",
    }
    flags = {
        "name": daemon.name,
        "data-dir": daemon.data_dir / "data",
        "listen-client-urls": f"https://{daemon.listen}",
        "advertise-client-urls": f"https://{daemon.advertised(split_address(daemon.listen)[1])}",
        "listen-peer-urls": f"https://{listen_peer}",
        "initial-advertise-peer-urls": f"https://{peers[daemon.name]}",
        "initial-cluster": ",".join(f"{name}=https://{address}" for name, address in peers.items()),
        "initial-cluster-token": daemon.settings.cluster_id,
        "heartbeat-interval": _HEARTBEAT_MS,
        "election-timeout": _ELECTION_MS,
        "pre-vote": "true",
        "auto-compaction-mode": "periodic",
        "auto-compaction-retention": "5m",
        "quota-backend-bytes": 8 * GIB,
        "logger": "zap",
        "log-level": "warn",
        **security,
        **{f"peer-{flag}": value for flag, value in security.items()},
    }
    return [f"--{flag}={value}" for flag, value in flags.items()]


def _relay_log(etcd: "subprocess.Popen[bytes]", daemon: Daemon) -> None:
    last_line = ""
    for line in etcd.stdout or ():
        last_line = line.decode(errors="replace").rstrip()
        log.info("%s", last_line)
    if not daemon.stopping.is_set():
        daemon.fail(f"etcd ended: {last_line[:500]}")


def _await_quorum(daemon: Daemon, tls: TlsFiles) -> None:
    while not daemon.stopping.wait(0.1):
        if _ask(daemon.listen, tls, "/health"):
            daemon.ready()
            return


def _rejoin(daemon: Daemon, peers: dict[str, list[str]], tls: TlsFiles) -> bool:
    """Enrol as a new member if the others remember this one, which has lost its data. False on a first start.

    A member that forgot its votes must not come back under its old id.
    """
    url = f"https://{peers[daemon.name][1]}"
    others = [client for name, (client, _) in peers.items() if name != daemon.name]
    removed = False
    while not daemon.stopping.is_set():
        lists = ((other, _ask(other, tls, "/v3/cluster/member/list", {})) for other in others)
        other, reply = next(((other, reply) for other, reply in lists if reply), ("", None))
        if reply:
            old = next((member for member in reply["members"] if url in member["peerURLs"]), None)
            if old and not old.get("clientURLs"):
                return "name" not in old  # Enrolled since; a founder has its name from the start.
            if old:
                log.warning("%s has lost its data, and joins as a new member", daemon.name)
                removed |= bool(_ask(other, tls, "/v3/cluster/member/remove", {"ID": old["ID"]}))
            elif _ask(other, tls, "/v3/cluster/member/add", {"peerURLs": [url]}):
                return True
        elif not removed:
            return False
        # etcd refuses to change its members until the others have been in touch for 5 s.
        daemon.stopping.wait(0.5)
    return True


def _ask(address: str, tls: TlsFiles, path: str, request: dict[str, Any] | None = None) -> Any:
    """etcd's reply, or None if it refuses or is not there."""
    context = ssl.create_default_context(cafile=tls.authority)
    context.check_hostname = (
        False  # Only the cluster's hosts have this authority, and this may be a wildcard.
    )
    context.load_cert_chain(tls.certificate, tls.key)
    connection = http.client.HTTPSConnection(*split_address(address), timeout=2, context=context)
    with contextlib.closing(connection), contextlib.suppress(OSError, http.client.HTTPException):
        connection.request(*(("GET", path) if request is None else ("POST", path, json.dumps(request))))
        if (response := connection.getresponse()).status == http.client.OK:
            return json.load(response)
    return None


if __name__ == "__main__":
    main()
