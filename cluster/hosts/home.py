"""The home of a host, container or client: the cluster's settings, and its own share of the plan."""

import contextlib
import dataclasses
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from cluster.locks import locked
from cluster.plan import DaemonSpec, Kind, Member, Plan
from dfs import presence
from dfs.documents import blaming, read_document, write_document
from dfs.errors import InvalidRequest, RackwiseError
from dfs.settings import TLS_FOLDER

HOME_FOLDER = "/etc/rackwise"
DATA_FOLDER = "/var/lib/rackwise"
ETCD_TLS_FOLDER = "etcd-tls"
_PLAN_FILE = "plan.json"
_FORMAT = 1


@dataclass(frozen=True)
class Share:
    home: Path
    plan: Plan
    """Without the nodes of other hosts, so that adding one changes no other home."""
    members: tuple[Member, ...]
    """Those that run here."""

    @classmethod
    def of(cls, home: Path, plan: Plan, members: Sequence[Member]) -> Share:
        known = tuple(member for member in plan.members if member.kind != Kind.NODE or member in members)
        return cls(home, dataclasses.replace(plan, members=known), tuple(members))

    @classmethod
    def find(cls, home: Path) -> Share | None:
        if not presence.exists(home / _PLAN_FILE):
            return None
        document = read_document(home / _PLAN_FILE, _FORMAT)
        with blaming(home / _PLAN_FILE):
            plan = Plan.from_document(document["plan"])
            return cls(home, plan, tuple(one for one in plan.members if one.name in document["runs"]))

    @classmethod
    def of_host(cls, home: Path) -> Share:
        if (share := cls.find(home)) and share.members:
            return share
        raise RackwiseError(
            f"{home} is not the home of a host; run this on the host itself, "
            "with RACKWISE_HOME set to the folder that `cluster configure` made for it"
        )

    def save(self) -> None:
        document = {"plan": dataclasses.asdict(self.plan), "runs": [member.name for member in self.members]}
        write_document(self.home / _PLAN_FILE, _FORMAT, document)

    def daemons(self) -> list[DaemonSpec]:
        return [daemon for daemon in self.plan.daemons(self.home) if daemon.member in self.members]

    def node(self, name: str) -> Member:
        for member in self.members:
            if member.kind == Kind.NODE and member.name == name:
                return member
        raise InvalidRequest(f"{name} does not run on this host; run this on {name}")

    def idle(self) -> contextlib.AbstractContextManager[None]:
        """Held by `cluster host` for its life. Not on the home itself, whose lock other commands wait for."""
        return locked(self.home / TLS_FOLDER, f"`cluster host` is running for {self.home}; stop it first")
