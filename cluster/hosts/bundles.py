"""Writing the homes that hosts, containers and clients are given."""

import dataclasses
from collections.abc import Sequence
from pathlib import Path

from cluster.certificates import Authority
from cluster.hosts.home import ETCD_TLS_FOLDER, Share
from cluster.plan import MASTERS, Kind, Member, Plan
from dfs.documents import write_durably
from dfs.metrics.targets import METRICS_FOLDER, target_file, write_target
from dfs.net.protocol import join_address
from dfs.settings import TLS_FOLDER, Credentials, Settings, TlsFiles


@dataclasses.dataclass(frozen=True)
class Bundles:
    plan: Plan
    cluster_id: str
    secret: str = dataclasses.field(repr=False)
    authority: Authority
    etcd_tls: Path | None
    """The certificates for a team's own etcd."""

    def write_host(self, home: Path, name: str, members: Sequence[Member]) -> None:
        self._write_settings(home, members)
        self.authority.issue(TlsFiles(home / TLS_FOLDER), name, [members[0].host, "localhost", "127.0.0.1"])
        if self.etcd_tls and any(member.kind == Kind.DFS_MASTER for member in members):
            theirs = TlsFiles(self.etcd_tls)
            (home / ETCD_TLS_FOLDER).mkdir(exist_ok=True, mode=0o700)
            for file in (theirs.authority, theirs.certificate, theirs.key):
                write_durably(home / ETCD_TLS_FOLDER / file.name, file.read_bytes())

    def write_client(self, home: Path) -> None:
        self._write_settings(home, ())
        self.equip_client(home)

    def equip_client(self, home: Path) -> None:
        """Add to a client's settings the authority to trust, and where Prometheus finds the daemons."""
        self.authority.trust(TlsFiles(home / TLS_FOLDER))
        stale = set((home / METRICS_FOLDER).glob("*.json"))
        for daemon in self.plan.daemons(home):
            if daemon.metrics_port:
                write_target(
                    home, daemon.label, join_address(daemon.member.host, daemon.metrics_port), daemon.rack
                )
                stale.discard(target_file(home, daemon.label))
        for file in stale:
            file.unlink()

    def _write_settings(self, home: Path, members: Sequence[Member]) -> None:
        home.mkdir(parents=True, exist_ok=True, mode=0o700)
        dfs_masters, mapred_masters = map(self.plan.addresses, MASTERS)
        credentials = Credentials(self.secret, TlsFiles(home / TLS_FOLDER))
        Settings(home, self.cluster_id, dfs_masters, mapred_masters, credentials).save()
        Share.of(home, self.plan, members).save()
