"""From a topology file to everything that its hosts and clients need. Safe to run again at any time."""

from dataclasses import dataclass, field
from pathlib import Path

from cluster.certificates import Authority
from cluster.hosts import services
from cluster.hosts.bundles import Bundles
from cluster.hosts.site import Site
from cluster.identity import new_cluster_id, new_secret
from cluster.plan import Kind
from dfs import presence
from dfs.documents import read_document, write_document, write_durably
from dfs.errors import InvalidRequest, RackwiseError
from dfs.settings import SECRET_FILE, TlsFiles

_FORMAT = 1


@dataclass
class Changes:
    """Folders of the output."""

    new: list[Path] = field(default_factory=list)
    changed: list[Path] = field(default_factory=list)
    unused: list[Path] = field(default_factory=list)


def configure(site: Site, output: Path, rotate_secret: bool = False) -> Changes:
    if site.etcd_tls:
        theirs = TlsFiles(site.etcd_tls)
        for file in (theirs.authority, theirs.certificate, theirs.key):
            file.stat()
    private = output / "authority"
    cluster_id = _keep_identity(private, site)
    if rotate_secret:
        _make_credentials(private)
    elif not presence.exists(TlsFiles(private).authority):
        raise RackwiseError(f"{TlsFiles(private).authority} is missing; put it back from your copy")
    secret = (private / SECRET_FILE).read_text().strip()
    bundles = Bundles(site.plan, cluster_id, secret, Authority(private), site.etcd_tls)
    homes = {name: output / "hosts" / name for name in site.hosts}
    before = {home: _contents(home) for home in (*homes.values(), output / "client")}

    for name, home in homes.items():
        bundles.write_host(home, name, site.members[name])
        write_durably(home / "rackwise.service", services.systemd_unit(site, site.hosts[name]).encode())
    bundles.write_client(output / "client")
    write_durably(output / "compose.yaml", services.compose_file(site).encode())

    changes = Changes(unused=sorted(set((output / "hosts").iterdir()) - set(before)))
    for home, contents in before.items():
        if contents != _contents(home):
            (changes.changed if contents else changes.new).append(home)
    return changes


def _keep_identity(private: Path, site: Site) -> str:
    """The cluster's id, which is made once, with its first credentials."""
    record = private / "cluster.json"
    addresses = list(site.plan.addresses(Kind.DFS_MASTER))
    if presence.exists(record):
        identity = read_document(record, _FORMAT, {"cluster_id": str, "masters": list[str]})
        _check_succession(identity["masters"], site.masters)
        _check_unmoved(identity["masters"], identity.get("addresses", addresses), addresses)
    else:
        _make_output(private.parent, record)
        _make_credentials(private)
        identity = {"cluster_id": new_cluster_id()}
    write_document(record, _FORMAT, {**identity, "masters": site.masters, "addresses": addresses})
    return str(identity["cluster_id"])


def _make_output(output: Path, record: Path) -> None:
    if presence.exists(output) and {path.name for path in output.iterdir()} - {
        record.parent.name,
        ".gitignore",
    }:
        raise RackwiseError(
            f"{output} holds other files but no {record.relative_to(output)}; "
            "put that folder back, or choose a new --output for a new cluster"
        )
    output.mkdir(parents=True, exist_ok=True, mode=0o700)
    # The topology file belongs in version control, and this folder is made beside it.
    write_durably(output / ".gitignore", b"*\n")


def _make_credentials(private: Path) -> None:
    """Always both: whoever had the secret could read a host's key in a job, and that key opens etcd."""
    Authority.replace(private)
    write_durably(private / SECRET_FILE, new_secret().encode() + b"\n")


def _check_succession(old: list[str], new: list[str]) -> None:
    if len(old) == 1 and len(new) == 3 and new[0] != old[0]:
        raise InvalidRequest(f"{old[0]} holds the metadata, so it must come first among the three masters")
    if len(old) == 3 and new != old:
        raise InvalidRequest(
            f"the masters are {', '.join(old)}, in that order, and cannot be changed; "
            "to replace one of the machines, give its name and address to the new one"
        )


def _check_unmoved(masters: list[str], old: list[str], new: list[str]) -> None:
    """etcd's members remember each other's addresses, so three masters that moved would never meet again."""
    if len(masters) == 1:
        return
    for name, before, now in zip(masters, old, new, strict=True):
        if before != now:
            raise InvalidRequest(
                f"{name} is one of three masters, so it cannot move from {before} to {now}; put its address "
                "and port back, or, if this cluster has never run, delete the output folder and start again"
            )


def _contents(folder: Path) -> dict[Path, bytes]:
    return {path: path.read_bytes() for path in folder.rglob("*") if presence.is_file(path)}
