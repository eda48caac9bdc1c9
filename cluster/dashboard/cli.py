"""Watching a cluster: from a browser, and from Prometheus."""

import json

import click

from dfs.documents import write_durably
from dfs.metrics.targets import METRICS_FOLDER, metrics_token
from dfs.net.protocol import TLS_SERVER_NAME
from dfs.settings import Settings
lazy from cluster.dashboard.logins import issue_login
lazy from cluster.dashboard.process import DASHBOARD_FOLDER, ensure_dashboard, stop_dashboard


@click.command(epilog='Example: xdg-open "$(cluster dashboard)"')
@click.option("--port", type=click.IntRange(0, 65535), help="[default: a free one]")
@click.option("--host", help="The address to listen on; off loopback it takes TLS.  [default: 127.0.0.1]")
@click.option("--stop", is_flag=True, help="Stop the server, which logs everyone out.")
def dashboard(port: int | None, host: str | None, stop: bool) -> None:
    """Print an address that opens the dashboard. It works once, within five minutes.

    The first call starts a server on this machine. That ends with the cluster, or after an hour unwatched.
    """
    settings = Settings.load()
    if stop:
        stop_dashboard(settings.home)
        return
    settings.require_running()
    url = ensure_dashboard(settings.home, host, port)
    click.echo(f"{url}?token={issue_login(settings.home / DASHBOARD_FOLDER)}")


@click.command(epilog="Example: cluster metrics > prometheus.yml && prometheus --config.file=prometheus.yml")
def metrics() -> None:
    """Print a Prometheus configuration that scrapes every daemon, and write the token file that it names."""
    settings = Settings.load()
    folder = settings.home / METRICS_FOLDER
    folder.mkdir(exist_ok=True)
    write_durably(folder / "token", metrics_token(settings.credentials).encode() + b"\n")
    lines = [
        "scrape_configs:",
        "  - job_name: rackwise",
        "    scrape_interval: 15s",
        f"    file_sd_configs: [{{files: [{_quoted(folder / '*.json')}]}}]",
        f"    authorization: {{credentials_file: {_quoted(folder / 'token')}}}",
    ]
    if tls := settings.credentials.tls:
        lines.append("    scheme: https")
        lines.append(f"    tls_config: {{ca_file: {_quoted(tls.authority)}, server_name: {TLS_SERVER_NAME}}}")
    click.echo("\n".join(lines))


def _quoted(path: object) -> str:
    return json.dumps(str(path), ensure_ascii=False)
