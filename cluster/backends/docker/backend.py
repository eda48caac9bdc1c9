"""The life of a cluster's containers. Each runs `cluster host`, as a machine of its own would.

Containers outlive their starter, so all that a cluster makes carries its id as a label, and only what carries
that label is ever touched.
"""

import contextlib
import functools
import tempfile
import time
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import docker
from docker.errors import NotFound
from docker.models.containers import Container
from docker.types import LogConfig

from cluster.backends import START_TIMEOUT_S, STOP_GRACE_S, RunState
from cluster.backends.docker import engine, wiring
from cluster.backends.docker.image import ensure_image
from cluster.backends.docker.network import Partitions, ensure_bridge
from cluster.certificates import Authority
from cluster.hosts.bundles import Bundles
from cluster.hosts.home import DATA_FOLDER, ETCD_TLS_FOLDER, HOME_FOLDER
from cluster.hosts.supervisor import ALL_READY, DID_NOT_START
from cluster.layout import Layout
from cluster.plan import DaemonSpec, Kind, Member, Metrics, Plan
from cluster.topology import Shape, Topology
from dfs.errors import InvalidRequest, RackwiseError
from dfs.settings import TLS_FOLDER, Settings
lazy from dfs.chunkserver.metadata_copy import METADATA_COPY_FILE
lazy from dfs.master.backup import newest_copy

_CLUSTER_LABEL = "rackwise.cluster"
_MEMBER_LABEL = "rackwise.member"
_ONE_OFF = "one-off"
_STATES = {"running": RunState.RUNNING, "paused": RunState.PAUSED}
_LOGS = {"max-size": "8m", "max-file": "3"}


class DockerBackend:
    """See `Backend`."""

    uses_tls = True

    def __init__(self, layout: Layout) -> None:
        self._layout = layout
        self._partitions = Partitions(layout.root / "partitions.json")

    def check(self, shape: Shape) -> None:
        with engine.refusals_explained():
            assert self._image

    def allot(self, topology: Topology, cluster_id: str, stopped: bool) -> Topology:
        with engine.refusals_explained():
            subnet = ensure_bridge(self._client, _prefix(cluster_id), _labels(cluster_id), topology.subnet)
        return wiring.with_addresses(topology, subnet)

    def plan(self, topology: Topology) -> Plan:
        etcd_tls = ETCD_TLS_FOLDER if topology.shape.etcd else TLS_FOLDER
        return topology.plan(Path(DATA_FOLDER), etcd_tls, Metrics.FIXED_PORTS)

    def states(self, daemons: Sequence[DaemonSpec]) -> dict[DaemonSpec, RunState]:
        states = {name: _STATES.get(container.status) for name, container in self._containers().items()}
        states |= {
            name: RunState.ISOLATED for name in self._partitions.sides if states.get(name) == "running"
        }
        return {daemon: states.get(daemon.name) or RunState.STOPPED for daemon in daemons}

    @engine.refusals_explained()
    def pid(self, daemon: DaemonSpec) -> int | None:
        """Of its container's first process."""
        container = self._containers("running", "paused").get(daemon.name)
        return (
            int(self._client.api.inspect_container(str(container.id))["State"]["Pid"]) if container else None
        )

    @engine.refusals_explained()
    def start(self, daemons: Sequence[DaemonSpec], unawaited: Sequence[DaemonSpec] = ()) -> None:
        alive, bundles = self._containers("running", "paused"), self._bundles()
        members = [member for member in self._members(daemons) if member.name not in alive]
        bundles.equip_client(self._layout.home)
        assert self._image  # Once, before the threads.
        self._start_switches(alive)
        began = time.time()
        engine.for_each(lambda member: self._prepare(member, bundles).start(), members)
        self._wire()
        hasty = {daemon.name for daemon in unawaited}
        self._await_ready([member.name for member in members if member.name not in hasty], began)

    def kill(self, daemons: Sequence[DaemonSpec]) -> None:
        engine.for_each(engine.kill, self._of(daemons, "running", "paused"))

    def stop(self, daemons: Sequence[DaemonSpec]) -> None:
        engine.for_each(Container.unpause, self._of(daemons, "paused"))
        engine.for_each(lambda one: one.stop(timeout=2 * STOP_GRACE_S), self._of(daemons, "running"))
        self._partitions.rejoin([daemon.name for daemon in daemons])
        alive = self._containers("running", "paused")
        if alive.keys().isdisjoint(member.name for member in self._plan.members):
            engine.for_each(engine.kill, alive.values())

    def pause(self, daemons: Sequence[DaemonSpec]) -> None:
        engine.for_each(Container.pause, self._of(daemons, "running"))

    def resume(self, daemons: Sequence[DaemonSpec]) -> None:
        if paused := self._of(daemons, "paused"):
            engine.for_each(Container.unpause, paused)
            self._wire()

    def isolate(self, daemons: Sequence[DaemonSpec]) -> None:
        self._partitions.separate([member.name for member in self._members(daemons)])
        self._wire()

    def heal(self, daemons: Sequence[DaemonSpec]) -> None:
        self._partitions.rejoin([member.name for member in self._members(daemons)])
        self._wire()

    def adopt_disk(self, node: Member, disk: str) -> None:
        self._run_once(node, ["replace-disk", node.name, disk])

    @engine.refusals_explained()
    def restore(self, file: Path | None) -> str:
        with tempfile.TemporaryDirectory(dir=self._layout.root) as scratch:
            source = file or self._newest_copy(Path(scratch))
            # The first master goes first: if it refuses the backup, the others stay as they are.
            for member in (*self._plan.of_kind(Kind.DFS_MASTER), *self._plan.of_kind(Kind.ETCD)):
                self._run_once(member, ["restore", "/tmp/backup"], {"/tmp/backup": source})
        return str(file or f"the copy on {source.parent.parent.name}")

    def delete(self, member: Member) -> None:
        with engine.refusals_explained(), contextlib.suppress(NotFound):
            if container := self._containers().get(member.name):
                engine.remove(container)
            self._client.volumes.get(self._volume(member)).remove()

    @engine.refusals_explained()
    def release(self) -> None:
        engine.for_each(engine.remove, self._containers().values())
        engine.for_each(lambda volume: volume.remove(), self._client.volumes.list(filters=self._ours))
        engine.for_each(lambda network: network.remove(), self._client.networks.list(filters=self._ours))

    @engine.refusals_explained()
    def logs(self) -> dict[str, str]:
        return {name: one.logs().decode(errors="replace") for name, one in sorted(self._containers().items())}

    @functools.cached_property
    def _client(self) -> docker.DockerClient:
        return engine.connect()

    @functools.cached_property
    def _image(self) -> str:
        return ensure_image(self._client)

    @property
    def _cluster_id(self) -> str:
        return Settings.load(self._layout.home).cluster_id

    @property
    def _ours(self) -> dict[str, Any]:
        return {"label": f"{_CLUSTER_LABEL}={self._cluster_id}"}

    @property
    def _topology(self) -> Topology:
        return Topology.load(self._layout.topology)

    @property
    def _plan(self) -> Plan:
        return self.plan(self._topology)

    def _bundles(self) -> Bundles:
        settings, etcd_tls = Settings.load(self._layout.home), self._topology.shape.etcd_tls
        secret, authority = settings.credentials.secret, Authority(self._layout.authority)
        return Bundles(
            self._plan, settings.cluster_id, secret, authority, Path(etcd_tls) if etcd_tls else None
        )

    def _containers(self, *statuses: str) -> dict[str, Container]:
        with engine.refusals_explained():
            found = self._client.containers.list(all=True, filters=self._ours, sparse=True)
        return {
            one.attrs["Labels"][_MEMBER_LABEL]: one for one in found if one.status in statuses or not statuses
        }

    def _members(self, daemons: Sequence[DaemonSpec]) -> list[Member]:
        members = list(dict.fromkeys(daemon.member for daemon in daemons))
        for daemon in self._plan.daemons(self._layout.home):
            if daemon.member in members and daemon not in daemons:
                raise InvalidRequest(f"a container holds the whole of {daemon.name}; name the node itself")
        return members

    def _of(self, daemons: Sequence[DaemonSpec], *statuses: str) -> list[Container]:
        containers = self._containers(*statuses)
        return [containers[member.name] for member in self._members(daemons) if member.name in containers]

    def _volume(self, member: Member) -> str:
        return f"{_prefix(self._cluster_id)}-{Path(member.folder).name}"

    def _prepare(self, member: Member, bundles: Bundles) -> Container:
        """Its container, with today's code and settings. One that was there keeps its log if it can."""
        container = self._containers().get(member.name)
        if not container or container.attrs["Image"] != self._image:
            container = self._create(
                member.name, member.host, ["cluster", "host"], volumes=self._mount(member)
            )
        self._furnish(container, member, bundles)
        return container

    def _mount(self, member: Member) -> list[str]:
        self._client.volumes.create(self._volume(member), labels=_labels(self._cluster_id))
        return [f"{self._volume(member)}:{DATA_FOLDER}"]

    def _furnish(self, container: Container, member: Member, bundles: Bundles) -> None:
        home = self._layout.root / "homes" / member.name
        bundles.write_host(home, member.name, [member])
        engine.copy_in(container, home, HOME_FOLDER)

    def _create(self, name: str, address: str | None, command: list[str], **options: Any) -> Container:
        if previous := self._containers().get(name):
            engine.remove(previous)
        network = _prefix(self._cluster_id)
        return self._client.containers.create(
            self._image,
            command,
            name=f"{network}-{name}",
            hostname=name,
            labels={**_labels(self._cluster_id), _MEMBER_LABEL: name},
            network=network if address else "none",
            networking_config={network: self._client.api.create_endpoint_config(ipv4_address=address)}
            if address
            else None,
            init=True,
            cap_drop=["ALL"],
            # For the scripts of `wiring`, which run as root. The image's own user cannot gain it.
            cap_add=["NET_ADMIN"],
            log_config=LogConfig(type="json-file", config=_LOGS),
            **options,
        )

    def _start_switches(self, alive: dict[str, Container]) -> None:
        topology = self._topology

        def start(rack: str) -> None:
            assert topology.shape.uplink
            name, address = wiring.switch_name(rack), wiring.switch_address(topology, rack)
            switch = self._create(name, address, ["sleep", "infinity"], sysctls={"net.ipv4.ip_forward": "1"})
            switch.start()
            engine.run_as_root(switch, wiring.switch_script(topology.shape.uplink))

        if topology.shape.uplink:
            engine.for_each(
                start, [r for r in topology.racks_with_masters if wiring.switch_name(r) not in alive]
            )

    def _wire(self) -> None:
        self._partitions.apply(self._topology, self._plan.members, self._containers("running"))

    def _await_ready(self, names: Sequence[str], began: float) -> None:
        containers, deadline = self._containers(), time.monotonic() + START_TIMEOUT_S
        waiting = list(names)
        while waiting:
            alive = self._containers("running", "paused")
            for name in list(waiting):
                lines = containers[name].logs(since=began).decode(errors="replace").splitlines()
                if any(line.endswith(ALL_READY) for line in lines):
                    waiting.remove(name)
                    deadline = time.monotonic() + START_TIMEOUT_S
                elif failures := [line.partition(": ")[2] for line in lines if DID_NOT_START in line]:
                    raise RackwiseError(failures[0])
                elif name not in alive:
                    raise RackwiseError(f"{name} {DID_NOT_START}: " + "\n".join(lines[-10:]))
                elif time.monotonic() > deadline:
                    raise RackwiseError(
                        f"{name} did not become ready; see `docker logs {_prefix(self._cluster_id)}-{name}`"
                    )
            time.sleep(0.2 if waiting else 0)

    def _run_once(self, member: Member, arguments: list[str], files: dict[str, Path] | None = None) -> None:
        """Run a `cluster` command on a member's volume, as its operator would on a host."""
        with engine.refusals_explained():
            container = self._create(_ONE_OFF, None, ["cluster", *arguments], volumes=self._mount(member))
            try:
                self._furnish(container, member, self._bundles())
                for target, source in (files or {}).items():
                    engine.copy_in(container, source, target)
                container.start()
                if container.wait()["StatusCode"]:
                    raise RackwiseError(container.logs().decode(errors="replace").partition(": ")[2].strip())
            finally:
                engine.remove(container)

    def _newest_copy(self, scratch: Path) -> Path:
        containers, folders = self._containers(), []
        for node in [node for node in self._plan.of_kind(Kind.NODE) if node.name in containers]:
            for disk in node.disks:
                folders.append(scratch / node.name / Path(disk).name)
                folders[-1].mkdir(parents=True)
                with contextlib.suppress(NotFound):
                    copy = folders[-1] / METADATA_COPY_FILE
                    engine.copy_out(containers[node.name], f"{disk}/{METADATA_COPY_FILE}", copy)
        return newest_copy(folders)


def _prefix(cluster_id: str) -> str:
    return f"rackwise-{cluster_id[:8]}"


def _labels(cluster_id: str) -> dict[str, str]:
    return {_CLUSTER_LABEL: cluster_id}
