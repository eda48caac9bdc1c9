"""Runs the `etcd` on PATH as one of our daemons: with a locked folder, a bounded log and readiness.

Both of its ports demand a certificate from the cluster's authority, also on loopback.

A member that has forgotten its votes and its log must not come back under its old id: with one that lags, it
would outvote the one that has the last writes. So a blank member waits until it learns which it is. If the
others remember it, it joins as a new member, which takes both of them. If all are blank, it is a founder.
"""

import contextlib
import http.client
import http.server
import json
import logging
import os
import shutil
import socket
import socketserver
import ssl
import subprocess
import threading
import time
from collections.abc import Iterator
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
_ASK_AGAIN_S = 0.05
_REPLAY_S = 2.0
_SAID_AT_EVERY_REQUEST = "ignoring common name in gRPC-gateway proxy request"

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
        state = "new"
        if is_blank:
            with _saying_blank(arguments.listen_peer, tls):
                state = _find_place(daemon, peers, tls)
            if daemon.stopping.is_set():
                return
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
        # The entries that etcd keeps in memory. Before version 3.6 its default is ten times as many.
        "snapshot-count": 10_000,
        "quota-backend-bytes": 8 * GIB,
        "logger": "zap",
        "log-level": "warn",
        **security,
        **{f"peer-{flag}": value for flag, value in security.items()},
    }
    return [f"--{flag}={value}" for flag, value in flags.items()]


def _relay_log(etcd: subprocess.Popen[bytes], daemon: Daemon) -> None:
    last_line = ""
    for line in etcd.stdout or ():
        last_line = line.decode(errors="replace").rstrip()
        if _SAID_AT_EVERY_REQUEST not in last_line:
            log.info("%s", last_line)
    if not daemon.stopping.is_set():
        daemon.fail(f"etcd ended: {last_line[:500]}")


def _await_quorum(daemon: Daemon, tls: TlsFiles) -> None:
    while not daemon.stopping.wait(0.1):
        if _ask(daemon.listen, tls, "/health"):
            daemon.ready()
            return


def _find_place(daemon: Daemon, peers: dict[str, list[str]], tls: TlsFiles) -> str:
    """A blank member's `initial-cluster-state`."""
    url = f"https://{peers[daemon.name][1]}"
    others = [addresses for name, addresses in peers.items() if name != daemon.name]
    log.info("%s has no data, and waits to hear from the other members", daemon.name)
    seen_blank: set[str] = set()
    are_caught_up = False
    while not daemon.stopping.is_set():
        # The peer port answers without a majority, which the client port does not.
        answers = {client: _ask(peer, tls, "/members") for client, peer in others}
        seen_blank |= {client for client, members in answers.items() if members == []}
        if len(seen_blank) == len(others):
            # A founder that has not seen this one blank would have to wait for its replay.
            daemon.stopping.wait(4 * _ASK_AGAIN_S)
            return "new"
        known = {
            client: next((member for member in members if url in member["peerURLs"]), None)
            for client, members in answers.items()
            if members
        }
        # That it has never served takes everyone's word: a member that lags may not have heard of it.
        if None not in answers.values() and all(old and not old.get("clientURLs") for old in known.values()):
            if are_caught_up:
                # A founder has its name from the start.
                return "new" if all(old and old.get("name") for old in known.values()) else "existing"
            are_caught_up = _await_replay(list(known), tls)
        else:
            are_caught_up = False
        for client, old in known.items():
            if old is None and _ask(client, tls, "/v3/cluster/member/add", {"peerURLs": [url]}):
                return "existing"
            served = old and old.get("clientURLs") and {"ID": str(old["id"])}
            if served and _ask(client, tls, "/v3/cluster/member/remove", served):
                log.warning("%s has lost its data, and joins as a new member", daemon.name)
                break
        # etcd refuses to change its members until the others have been in touch for 5 s.
        daemon.stopping.wait(0.5 if known else _ASK_AGAIN_S)
    return ""


def _await_replay(clients: list[str], tls: TlsFiles) -> bool:
    """A member that has just started lists the members from the part of its log that it has replayed."""
    if len(clients) > 1:
        # The check of health goes through the log, which takes a majority.
        return all(_ask(client, tls, "/health") for client in clients)
    time.sleep(_REPLAY_S)
    return True


class _NoMembers(http.server.BaseHTTPRequestHandler):
    timeout = 2

    def do_GET(self) -> None:
        self.send_response_only(
            http.client.OK if self.path == "/members" else http.client.SERVICE_UNAVAILABLE
        )
        self.end_headers()
        self.wfile.write(b"[]")

    def log_message(self, *_: object) -> None:
        pass


class _BlankServer(socketserver.ThreadingTCPServer):
    allow_reuse_address = daemon_threads = True

    def handle_error(self, *_: object) -> None:
        """A caller that hangs up, or has no certificate."""


@contextlib.contextmanager
def _saying_blank(address: str, tls: TlsFiles) -> Iterator[None]:
    """Stand in for etcd on its peer port, as a member that knows of none."""
    context = ssl.create_default_context(ssl.Purpose.CLIENT_AUTH, cafile=tls.authority)
    context.verify_mode = ssl.CERT_REQUIRED
    context.load_cert_chain(tls.certificate, tls.key)
    host, port = split_address(address)
    _BlankServer.address_family = socket.AF_INET6 if ":" in host else socket.AF_INET
    with _BlankServer((host, port), _NoMembers) as server:
        server.socket = context.wrap_socket(server.socket, server_side=True, do_handshake_on_connect=False)
        threading.Thread(target=server.serve_forever, args=(_ASK_AGAIN_S,), daemon=True).start()
        yield
        server.shutdown()


def _ask(address: str, tls: TlsFiles, path: str, request: dict[str, Any] | None = None) -> Any:
    """etcd's reply, or None if it refuses or is not there."""
    context = ssl.create_default_context(cafile=tls.authority)
    # Only the cluster's hosts have this authority, and the address may be a wildcard.
    context.check_hostname = False
    context.load_cert_chain(tls.certificate, tls.key)
    connection = http.client.HTTPSConnection(*split_address(address), timeout=2, context=context)
    with contextlib.closing(connection), contextlib.suppress(OSError, http.client.HTTPException):
        connection.request(*(("GET", path) if request is None else ("POST", path, json.dumps(request))))
        if (response := connection.getresponse()).status == http.client.OK:
            return json.load(response)
    return None


if __name__ == "__main__":
    main()
