"""A cluster on this machine: making it, breaking it, changing its nodes and taking it away."""

import contextlib
import dataclasses
import shutil
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

from cluster.backends import Backend, RunState
from cluster.backends.process import ProcessBackend
from cluster.identity import new_cluster_id, new_secret
from cluster.layout import Layout
from cluster.locks import locked
from cluster.plan import MASTERS, STOP_ORDER, DaemonSpec, Kind, Member, Plan, Role, select
from cluster.readiness import blocked
from cluster.recovery import find_disk
from cluster.topology import Node, Shape, Topology
from dfs import presence
from dfs.errors import InvalidRequest, RackwiseError
from dfs.metrics.targets import METRICS_FOLDER, target_file
from dfs.settings import (
    GATEWAY_TOKEN_FILE,
    HADOOP_TOKEN_FILE,
    SECRET_FILE,
    SETTINGS_FILE,
    STOPPED_FILE,
    TLS_FOLDER,
    Credentials,
    Settings,
    TlsFiles,
    default_home,
)
lazy from cluster.backends.docker import DockerBackend
lazy from cluster.certificates import Authority
lazy from cluster.dashboard.process import stop_dashboard
lazy from cluster.masters import find_leader

_TOKEN_FILES = (GATEWAY_TOKEN_FILE, HADOOP_TOKEN_FILE)
_CLIENT_FILES = (SETTINGS_FILE, SECRET_FILE, STOPPED_FILE, *_TOKEN_FILES)
_CONVERSION = ("masters", "etcd", "etcd_tls")


class LocalCluster:
    """The cluster in a home. It keeps no state of its own, so commands and programs can take turns."""

    def __init__(self, home: Path | str | None = None) -> None:
        self.home = Path(home or default_home()).resolve()
        self.layout = Layout(self.home)
        self._backends: dict[str, Backend] = {}

    @property
    def exists(self) -> bool:
        return presence.exists(self.layout.topology)

    @property
    def settings(self) -> Settings:
        return Settings.load(self.home)

    @property
    def topology(self) -> Topology:
        self._require_local()
        return Topology.load(self.layout.topology)

    @property
    def plan(self) -> Plan:
        return self._backend.plan(self.topology)

    def daemons(self, *targets: str) -> list[DaemonSpec]:
        """Those of the targets, or all. Of three, `dfs-master` and `mapred-master` are the leaders."""
        daemons = self.plan.daemons(self.home)
        names = [self.leader(target) if target in MASTERS else target for target in targets]
        return select(daemons, names) if targets else daemons

    def leader(self, kind: str = Kind.DFS_MASTER) -> str:
        """The name of the leading `dfs-master` or `mapred-master`, once there is one."""
        if self.topology.shape.masters == 1:
            return str(kind)
        running = [daemon.member for daemon, state in self.run_states().items() if state == RunState.RUNNING]
        return find_leader(self.settings, Kind(kind), [one for one in running if one.kind == kind]).name

    def run_states(self) -> dict[DaemonSpec, RunState]:
        return self._backend.states(self.daemons())

    def pid(self, label: str) -> int | None:
        """Of one daemon, such as `dfs-master` or `node-1-0.chunkserver`."""
        (daemon,) = self.daemons(label)
        return self._backend.pid(daemon)

    def logs(self) -> dict[str, str]:
        return self._backend.logs()

    def up(self, **shape: Any) -> None:
        """Make the cluster with these fields of `Shape`, or bring back the one that is here."""
        if not self.exists:
            wanted = Shape(**shape)
            self._backend_named(wanted.backend).check(wanted)
        self.home.mkdir(parents=True, exist_ok=True, mode=0o700)
        with locked(self.home):
            if not self.exists:
                self._create(Shape(**shape))
            was_down = self._is_down()
            self._adopt(self._reshaped(shape, was_down), stopped=was_down)
            (self.home / STOPPED_FILE).unlink(missing_ok=True)
            try:
                self._start(self.daemons())
            except BaseException:
                if was_down:
                    self._stop_all()
                raise

    def down(self) -> None:
        self._require_local()
        with locked(self.home):
            self._stop_dashboard()
            self._stop_all()

    def destroy(self) -> None:
        """Delete what `up` made and the gateway's tokens, and nothing else that is in the home."""
        self._require_local()
        with locked(self.home):
            (self.home / STOPPED_FILE).touch()
            self._stop_dashboard()
            self._backend.kill(self.daemons())
            for member in self.plan.members:
                self._backend.delete(member)
            self._backend.release()
            if self.settings.credentials.tls:
                shutil.rmtree(self.home / TLS_FOLDER, ignore_errors=True)
            shutil.rmtree(self.home / METRICS_FOLDER, ignore_errors=True)
            shutil.rmtree(self.layout.root)
            for name in _CLIENT_FILES:
                (self.home / name).unlink(missing_ok=True)
            with contextlib.suppress(OSError):
                self.home.rmdir()

    def rotate_secret(self) -> None:
        """Also replaces what a job could have read with the old secret: keys and tokens."""
        self._require_local()
        with locked(self.home):
            if not self._is_down():
                raise InvalidRequest("to replace this cluster's secret, stop it first with `cluster down`")
            self._stop_dashboard()
            if presence.exists(self.layout.authority):
                Authority.replace(self.layout.authority)
            for name in _TOKEN_FILES:
                (self.home / name).unlink(missing_ok=True)
            # Only `up` gives out the new certificates, and this keeps `start` from going first.
            (self.home / STOPPED_FILE).touch()
            settings = self.settings
            credentials = Credentials(new_secret(), settings.credentials.tls)
            dataclasses.replace(settings, credentials=credentials).save()

    def kill(self, *targets: str) -> None:
        self._backend.kill(self.daemons(*targets))

    def stop(self, *targets: str) -> None:
        self._backend.stop(self.daemons(*targets))

    def start(self, *targets: str) -> None:
        self.settings.require_running()
        with locked(self.home):
            self._start(self._to_mend(targets))

    def pause(self, *targets: str) -> None:
        self._backend.pause(self.daemons(*targets))

    def resume(self, *targets: str) -> None:
        self._backend.resume(self._to_mend(targets))

    def isolate(self, *targets: str) -> None:
        self._backend.isolate(self.daemons(*targets))

    def heal(self, *targets: str) -> None:
        self._backend.heal(self._to_mend(targets))

    def add_node(self, rack: str | None = None) -> Node:
        """Start one more node, in the rack with the fewest unless told."""
        with self._changing_nodes() as topology:
            racks = [node.rack for node in topology.nodes]
            node = topology.next_node(rack or min(racks, key=racks.count))
            self._adopt(topology.with_node(node))
            self._start(self.daemons(node.name))
        return node

    def add_disk(self, name: str, folder: Path | None = None) -> Path:
        """Restart a node with one more disk: a new folder of its own, inside `folder` if given."""
        with self._changing_nodes() as topology:
            node = topology.node(name)
            disk = f"disk-{len(node.disks)}"
            if folder and topology.shape.backend == "docker":
                raise InvalidRequest("a container's disks are in its own volume; leave the folder out")
            if folder:
                disk = str(folder.resolve() / f"rackwise-{self.settings.cluster_id[:8]}-{name}-{disk}")
                Path(disk).mkdir(mode=0o700)
            self._adopt(topology.with_node(dataclasses.replace(node, disks=(*node.disks, disk))))
            self.stop(name)
            self._start(self.daemons(name))
        return Path(self._node(name).disks[-1])

    def replace_disk(self, name: str, disk: str) -> None:
        """Restart a node, to use the empty disk that stands where a failed one was."""
        with self._changing_nodes():
            node = self._node(name)
            self._backend.adopt_disk(node, find_disk(node, disk))
            self.stop(name)
            self._start(self.daemons(name))

    def restore(self, file: Path | None = None) -> str:
        """Restart the cluster on a backup of its metadata, or on the nodes' newest copy. Returns which."""
        self.down()
        try:
            return self._backend.restore(file)
        finally:
            self.up()

    def delete_node(self, name: str) -> None:
        """Stop a node that the master has let go, and delete its folders."""
        with self._changing_nodes() as topology:
            node = self._node(name)
            self.stop(name)
            for daemon in self.daemons(name):
                target_file(self.home, daemon.label).unlink(missing_ok=True)
            self._adopt(topology.without_node(name))
            self._backend.delete(node)

    @property
    def _backend(self) -> Backend:
        return self._backend_named(self.topology.shape.backend)

    def _backend_named(self, name: str) -> Backend:
        if name not in self._backends:
            if name == "docker":
                self._backends[name] = DockerBackend(self.layout)
            else:
                self._backends[name] = ProcessBackend(self.layout)
        return self._backends[name]

    def _is_down(self) -> bool:
        return set(self.run_states().values()) == {RunState.STOPPED}

    def _node(self, name: str) -> Member:
        return self.daemons(self.topology.node(name).name)[0].member

    def _to_mend(self, targets: Sequence[str]) -> list[DaemonSpec]:
        """A master that is mended no longer leads, so here `dfs-master` stands for all three."""
        masters = self.topology.shape.masters
        groups = [Kind(target).names(masters) if target in MASTERS else [target] for target in targets]
        daemons = self.daemons()
        return select(daemons, [name for group in groups for name in group]) if targets else daemons

    def _create(self, shape: Shape) -> None:
        if presence.exists(self.home / SETTINGS_FILE):
            raise self._points_elsewhere()
        backend = self._backend_named(shape.backend)
        tls = TlsFiles(self.home / TLS_FOLDER) if backend.uses_tls else None
        ours = [self.layout.root, self.home / SECRET_FILE, *([tls.folder] if tls else [])]
        if strays := [path for path in ours if presence.exists(path)]:
            raise RackwiseError(f"{strays[0]} is in the way; move it, or set RACKWISE_HOME to another folder")
        self.layout.root.mkdir(mode=0o700)
        cluster_id = new_cluster_id()
        try:
            topology = backend.allot(Topology.of(shape), cluster_id, stopped=True)
        except BaseException:
            shutil.rmtree(self.layout.root)
            raise
        Settings(self.home, cluster_id, (), (), Credentials(new_secret(), tls)).save()
        topology.save(self.layout.topology)

    def _reshaped(self, wanted: dict[str, Any], stopped: bool) -> Topology:
        """The topology, converted to three masters if that is wanted. Other changes are refused."""
        topology = self.topology
        if wanted.get("masters") == 3 and topology.shape.masters == 1:
            if not stopped:
                raise InvalidRequest("to give this cluster three masters, stop it first with `cluster down`")
            shape = dataclasses.replace(topology.shape, **{f: wanted[f] for f in _CONVERSION if f in wanted})
            self._backend.check(shape)
            topology = dataclasses.replace(topology, shape=shape)
        for field, value in wanted.items():
            if getattr(topology.shape, field) != value:
                raise InvalidRequest(
                    f"the cluster in {self.home} was made {topology.shape.contrast(field, value)}; "
                    "leave the flag out, use another RACKWISE_HOME, or `cluster destroy` it"
                )
        return topology

    def _adopt(self, topology: Topology, stopped: bool = False) -> None:
        settings = self.settings
        self._backend.allot(topology, settings.cluster_id, stopped).save(self.layout.topology)
        dfs_masters, mapred_masters = map(self.plan.addresses, MASTERS)
        if (dfs_masters, mapred_masters) != (settings.dfs_masters, settings.mapred_masters):
            dataclasses.replace(settings, dfs_masters=dfs_masters, mapred_masters=mapred_masters).save()

    def _start(self, daemons: Sequence[DaemonSpec]) -> None:
        self._backend.resume(daemons)
        self._backend.start(
            daemons, unawaited=blocked(daemons, self.run_states(), self.topology.shape.masters)
        )

    def _stop_all(self) -> None:
        (self.home / STOPPED_FILE).touch()
        daemons = self.daemons()
        for roles in STOP_ORDER:
            group = [daemon for daemon in daemons if daemon.role in roles]
            # etcd has synced all that it confirmed. Asked to stop, it would spend 3 s seeking a new leader.
            self._backend.kill([daemon for daemon in group if daemon.role == Role.ETCD])
            self._backend.stop(group)

    def _stop_dashboard(self) -> None:
        stop_dashboard(self.home)

    def _require_local(self) -> None:
        if not self.exists:
            Settings.load(self.home)
            raise self._points_elsewhere()

    def _points_elsewhere(self) -> RackwiseError:
        return RackwiseError(
            f"{self.home} points at a cluster that runs elsewhere, so nothing was done; "
            "change that one with `cluster configure`, or for a local cluster set another RACKWISE_HOME"
        )

    @contextlib.contextmanager
    def _changing_nodes(self) -> Iterator[Topology]:
        self.settings.require_running()
        with locked(self.home):
            yield self.topology
