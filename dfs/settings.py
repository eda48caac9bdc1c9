"""What a client or daemon needs to reach its cluster, kept in $RACKWISE_HOME."""

import os
import re
from dataclasses import dataclass, field
from pathlib import Path

from dfs import presence
from dfs.documents import blaming, read_document, write_document, write_durably
from dfs.errors import InvalidRequest, RackwiseError
from dfs.units import parse_duration

HOME_VARIABLE = "RACKWISE_HOME"
CONNECT_TIMEOUT_VARIABLE = "RACKWISE_CONNECT_TIMEOUT"
DEFAULT_CONNECT_TIMEOUT_S = 60.0

SETTINGS_FILE = "settings.json"
SECRET_FILE = "secret"
GATEWAY_TOKEN_FILE = "gateway.token"
HADOOP_TOKEN_FILE = "gateway.hadoop-token"
STOPPED_FILE = "stopped"
TLS_FOLDER = "tls"
_FORMAT = 1
_FIELDS = {"cluster_id": str, "dfs_masters": list[str], "mapred_masters": list[str], "tls": bool}


class NoCluster(RackwiseError):
    """No cluster is set up in this home."""


class ClusterStopped(RackwiseError):
    """The cluster was stopped on purpose, so waiting for it is pointless."""


def default_home() -> Path:
    return Path(os.environ.get(HOME_VARIABLE) or "~/.rackwise").expanduser().absolute()


@dataclass(frozen=True)
class TlsFiles:
    """A folder with the cluster's CA certificate and, on a host that serves, its own certificate and key."""

    folder: Path

    @property
    def authority(self) -> Path:
        return self.folder / "ca.pem"

    @property
    def certificate(self) -> Path:
        return self.folder / "host.pem"

    @property
    def key(self) -> Path:
        return self.folder / "host.key"


@dataclass(frozen=True)
class Credentials:
    secret: str = field(repr=False)
    tls: TlsFiles | None = None


@dataclass(frozen=True)
class Settings:
    home: Path
    cluster_id: str
    dfs_masters: tuple[str, ...]
    mapred_masters: tuple[str, ...]
    credentials: Credentials
    connect_timeout_s: float = DEFAULT_CONNECT_TIMEOUT_S

    @classmethod
    def load(cls, home: Path | str | None = None) -> Settings:
        home = Path(home) if home else default_home()
        try:
            document = read_document(home / SETTINGS_FILE, _FORMAT, _FIELDS)
        except FileNotFoundError:
            raise NoCluster(f"no cluster is set up in {home}; start one with `cluster up`") from None
        with blaming(home / SETTINGS_FILE):
            for address in document["dfs_masters"] + document["mapred_masters"]:
                if not re.fullmatch(r"[!-~]+:[0-9]{1,5}", address):
                    raise ValueError(f"{address!r} is not a host and a port")
        return cls(
            home=home,
            cluster_id=document["cluster_id"],
            dfs_masters=tuple(document["dfs_masters"]),
            mapred_masters=tuple(document["mapred_masters"]),
            credentials=Credentials(
                _read_secret(home / SECRET_FILE),
                TlsFiles(home / TLS_FOLDER) if document["tls"] else None,
            ),
            connect_timeout_s=_connect_timeout_s(),
        )

    def save(self) -> None:
        write_durably(self.home / SECRET_FILE, self.credentials.secret.encode() + b"\n")
        document = {
            "cluster_id": self.cluster_id,
            "dfs_masters": self.dfs_masters,
            "mapred_masters": self.mapred_masters,
            "tls": self.credentials.tls is not None,
        }
        write_document(self.home / SETTINGS_FILE, _FORMAT, document)

    def require_running(self) -> None:
        if presence.exists(self.home / STOPPED_FILE):
            raise ClusterStopped(f"the cluster in {self.home} is stopped; start it with `cluster up`")
        if not presence.exists(self.home):
            raise ClusterStopped(f"the cluster in {self.home} was destroyed; start one with `cluster up`")


def _read_secret(path: Path) -> str:
    with blaming(path):
        # An empty one would let anybody in, and gRPC sends nothing but printable ASCII.
        if not re.fullmatch(b"[ -~]+", secret := path.read_bytes().strip()):
            raise ValueError("it is not one line of ASCII")
    return secret.decode()


def _connect_timeout_s() -> float:
    text = os.environ.get(CONNECT_TIMEOUT_VARIABLE)
    try:
        return parse_duration(text) if text else DEFAULT_CONNECT_TIMEOUT_S
    except InvalidRequest as error:
        raise InvalidRequest(f"${CONNECT_TIMEOUT_VARIABLE}: {error}") from None
