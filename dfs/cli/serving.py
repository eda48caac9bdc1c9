"""The command that serves WebHDFS."""

import resource
import socket

import click
lazy import psutil

from dfs.cli.arguments import connect
from dfs.documents import write_durably
from dfs.errors import RackwiseError
from dfs.settings import GATEWAY_TOKEN_FILE, HADOOP_TOKEN_FILE, Settings
lazy from dfs.gateway import Gateway
lazy from dfs.gateway.delegation import credentials_file
lazy from dfs.web.server import WebServer
lazy from dfs.web.tokens import is_loopback, stored_token


@click.command()
@click.option(
    "--port", type=click.IntRange(0, 65535), default=9870, show_default=True, help="0 picks a free one."
)
@click.option("--host", default="127.0.0.1", show_default=True, help="The address to listen on.")
@click.option("--no-auth", is_flag=True, help="Ask for no token; only on loopback.")
@click.option("--no-tls", is_flag=True, help="Serve plain HTTP, for a proxy in front that does the TLS.")
def gateway(port: int, host: str, no_auth: bool, no_tls: bool) -> None:
    """Serve WebHDFS until interrupted, and print the address.

    Clients send the token in $RACKWISE_HOME/gateway.token. To replace it, remove that file and restart.

    \b
    Example:
      dfs gateway &
      curl -L -H @<(echo "Authorization: Bearer $(cat ~/.rackwise/gateway.token)") \\
        'localhost:9870/webhdfs/v1/a.txt?op=OPEN'
    """
    if no_auth and not is_loopback(host):
        raise click.UsageError(f"--no-auth is only for loopback, and anyone could reach {host}.")
    settings = Settings.load()
    tls = None if no_tls else settings.credentials.tls
    if not (tls or no_tls or is_loopback(host)):
        raise RackwiseError(
            f"this cluster has no certificates, so the token would cross the network to {host} in the clear; "
            "listen on loopback, or give --no-tls if the network is yours"
        )
    token = None if no_auth else stored_token(settings.home / GATEWAY_TOKEN_FILE)
    # The usual soft limit is fewer descriptors than the port takes connections.
    _, most_files = resource.getrlimit(resource.RLIMIT_NOFILE)
    resource.setrlimit(resource.RLIMIT_NOFILE, (most_files, most_files))
    with WebServer(Gateway(connect(), token), host, port, tls) as server:
        if token:
            _write_hadoop_token(settings, token, host, server.port, tls=tls is not None)
            click.echo(f"The token is in {settings.home / GATEWAY_TOKEN_FILE}.", err=True)
        click.echo(server.url)
        server.wait()


def _write_hadoop_token(settings: Settings, token: str, host: str, port: int, *, tls: bool) -> None:
    if host in ("0.0.0.0", "::"):
        found = (
            each.address
            for interface in psutil.net_if_addrs().values()
            for each in interface
            if each.family == socket.AF_INET
        )
    else:
        found = (str(address[4][0]) for address in socket.getaddrinfo(host, port))
    services = [f"{address}:{port}" for address in sorted(set(found))]
    write_durably(settings.home / HADOOP_TOKEN_FILE, credentials_file(token, services, tls=tls))
