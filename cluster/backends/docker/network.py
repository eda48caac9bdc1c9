"""The bridge of one cluster, the switches of its racks, and the partitions in force."""

import contextlib
from collections.abc import Mapping, Sequence
from pathlib import Path

import docker
import psutil
from docker.errors import APIError, NotFound
from docker.models.containers import Container
from docker.types import IPAMConfig, IPAMPool

from cluster.backends.docker import wiring
from cluster.backends.docker.engine import for_each, run_as_root
from cluster.plan import Member
from cluster.topology import Topology
from dfs import presence
from dfs.documents import read_document, write_document
from dfs.errors import RackwiseError

_FORMAT = 1
_SUBNET_TRIES = 5


def ensure_bridge(client: docker.DockerClient, name: str, labels: dict[str, str], subnet: str | None) -> str:
    """Returns its subnet."""
    with contextlib.suppress(NotFound):
        return str(client.networks.get(name).attrs["IPAM"]["Config"][0]["Subnet"])
    for tries_left in reversed(range(1 if subnet else _SUBNET_TRIES)):
        chosen = subnet or _vacant_subnet(client, name, labels)
        ipam = IPAMConfig(pool_configs=[IPAMPool(chosen, gateway=wiring.gateway(chosen))])
        try:
            bridge = client.networks.create(name, driver="bridge", ipam=ipam, labels=labels)
            break
        except APIError:
            # Another cluster may have been given the same one in between.
            if not tries_left:
                raise
    ours = {each.address for interface in psutil.net_if_addrs().values() for each in interface}
    if wiring.gateway(chosen) not in ours:
        bridge.remove()
        raise RackwiseError(
            "this Docker engine is remote, rootless or in a virtual machine, so its containers cannot be "
            "reached from here; use an engine that runs on this machine, or leave out --backend docker"
        )
    return chosen


def _vacant_subnet(client: docker.DockerClient, name: str, labels: dict[str, str]) -> str:
    """Docker knows which is vacant, but allows fixed addresses only in a subnet that was asked for."""
    probe = client.networks.create(f"{name}-probe", driver="bridge", labels=labels)
    probe.remove()
    return str(probe.attrs["IPAM"]["Config"][0]["Subnet"])


class Partitions:
    """The side that each isolated member is on. It outlasts the member's container being killed."""

    def __init__(self, file: Path) -> None:
        self._file = file

    @property
    def ever_used(self) -> bool:
        return presence.exists(self._file)

    @property
    def sides(self) -> dict[str, int]:
        return dict(read_document(self._file, _FORMAT, {"sides": dict})["sides"]) if self.ever_used else {}

    def separate(self, names: Sequence[str]) -> None:
        sides = self.sides
        self._save(sides | dict.fromkeys(names, max(sides.values(), default=0) + 1))

    def rejoin(self, names: Sequence[str]) -> None:
        if self.ever_used:
            self._save({name: side for name, side in self.sides.items() if name not in names})

    def apply(self, topology: Topology, members: Sequence[Member], running: Mapping[str, Container]) -> None:
        """Bring the routes and filters of the running members up to date."""
        sides = self.sides

        def wire(member: Member) -> None:
            run_as_root(running[member.name], wiring.member_script(topology, members, member, sides))

        if topology.shape.uplink or self.ever_used:
            for_each(wire, [member for member in members if member.name in running])

    def _save(self, sides: dict[str, int]) -> None:
        write_document(self._file, _FORMAT, {"sides": sides})
