"""A cluster on this machine: making it, breaking it, changing its nodes and taking it away."""

import contextlib
import dataclasses
import fcntl
import os
import secrets
import shutil
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

from cluster.backends import RunState
from cluster.backends.process import ProcessBackend
from cluster.daemons import DaemonSpec, Role, plan_daemons, select
from cluster.layout import Layout
from cluster.ports import free_addresses, is_free
from cluster.topology import Node, Shape, Topology
from dfs.errors import InvalidRequest, RackwiseError
from dfs.settings import SECRET_FILE, SETTINGS_FILE, STOPPED_FILE, Credentials, Settings, default_home

_CLIENT_FILES = (SETTINGS_FILE, SECRET_FILE, STOPPED_FILE)


class LocalCluster:
    """The cluster in a home. It keeps no state of its own, so commands and programs can take turns."""

    def __init__(self, home: Path | str | None = None) -> None:
        self.home = Path(home or default_home()).resolve()
        self.layout = Layout(self.home)
        self._backend = ProcessBackend(self.layout)

    @property
    def exists(self) -> bool:
        return self.layout.topology.exists()

    @property
    def settings(self) -> Settings:
        return Settings.load(self.home)

    @property
    def topology(self) -> Topology:
        self._require_local()
        return Topology.load(self.layout.topology)

    def daemons(self, *targets: str) -> list[DaemonSpec]:
        """Those of the targets, or all."""
        daemons = plan_daemons(self.topology, self.settings)
        return select(daemons, targets) if targets else daemons

    def run_states(self) -> dict[DaemonSpec, RunState]:
        return {daemon: self._backend.state(daemon) for daemon in self.daemons()}

    def pid(self, label: str) -> int | None:
        """Of one daemon, such as `dfs-master` or `node-1-0.chunkserver`."""
        (daemon,) = self.daemons(label)
        return self._backend.pid(daemon)

    def up(self, **shape: Any) -> None:
        """Make the cluster with these fields of `Shape`, or bring back the one that is here."""
        wanted = Shape(**shape)
        self.home.mkdir(parents=True, exist_ok=True, mode=0o700)
        with self._locked():
            if self.exists:
                self._refuse_conflicts(shape)
            else:
                self._create(wanted)
            was_down = set(self.run_states().values()) == {RunState.STOPPED}
            if was_down:
                self._replace_taken_ports()
            (self.home / STOPPED_FILE).unlink(missing_ok=True)
            try:
                self._start(self.daemons())
            except BaseException:
                if was_down:
                    self._stop_all()
                raise

    def down(self) -> None:
        self._require_local()
        with self._locked():
            self._stop_all()

    def destroy(self) -> None:
        """Delete what `up` made, and nothing else that is in the home."""
        self._require_local()
        with self._locked():
            (self.home / STOPPED_FILE).touch()
            self._backend.kill(self.daemons())
            for node in self.topology.nodes:
                self._delete_folders(node)
            shutil.rmtree(self.layout.root)
            for name in _CLIENT_FILES:
                (self.home / name).unlink(missing_ok=True)
            with contextlib.suppress(OSError):
                self.home.rmdir()

    def kill(self, *targets: str) -> None:
        self._backend.kill(self.daemons(*targets))

    def stop(self, *targets: str) -> None:
        self._backend.stop(self.daemons(*targets))

    def start(self, *targets: str) -> None:
        self.settings.require_running()
        with self._locked():
            self._start(self.daemons(*targets))

    def pause(self, *targets: str) -> None:
        self._backend.pause(self.daemons(*targets))

    def resume(self, *targets: str) -> None:
        self._backend.resume(self.daemons(*targets))

    def add_node(self, rack: str | None = None) -> Node:
        """Start one more node, in the rack with the fewest unless told."""
        with self._changing_nodes() as topology:
            racks = [node.rack for node in topology.nodes]
            node = topology.next_node(rack or min(racks, key=racks.count))
            topology.with_node(node).save(self.layout.topology)
            self._start(self.daemons(node.name))
        return node

    def add_disk(self, name: str, folder: Path | None = None) -> Path:
        """Restart a node with one more disk: a new folder of its own, inside `folder` if given."""
        with self._changing_nodes() as topology:
            node = topology.node(name)
            disk = f"disk-{len(node.disks)}"
            if folder:
                disk = str(folder.resolve() / f"rackwise-{self.settings.cluster_id[:8]}-{name}-{disk}")
            node = dataclasses.replace(node, disks=(*node.disks, disk))
            added = self.layout.disks(node)[-1]
            added.mkdir(mode=0o700)
            topology.with_node(node).save(self.layout.topology)
            self.stop(name)
            self._start(self.daemons(name))
        return added

    def delete_node(self, name: str) -> None:
        """Stop a node that the master has let go, and delete its folders."""
        with self._changing_nodes() as topology:
            node = topology.node(name)
            self.stop(name)
            topology.without_node(name).save(self.layout.topology)
            self._delete_folders(node)

    def _create(self, shape: Shape) -> None:
        if (self.home / SETTINGS_FILE).exists():
            raise self._points_elsewhere()
        if strays := [path for path in (self.layout.root, self.home / SECRET_FILE) if path.exists()]:
            raise RackwiseError(f"{strays[0]} is in the way; move it, or set RACKWISE_HOME to another folder")
        topology = Topology.of(shape)
        dfs_master, mapred_master = free_addresses(2)
        credentials = Credentials(secrets.token_urlsafe(32))
        self.layout.root.mkdir(mode=0o700)
        Settings(self.home, secrets.token_hex(16), (dfs_master,), (mapred_master,), credentials).save()
        topology.save(self.layout.topology)

    def _refuse_conflicts(self, wanted: dict[str, Any]) -> None:
        shape = dataclasses.asdict(self.topology.shape)
        for field, value in wanted.items():
            if shape[field] != value:
                raise InvalidRequest(
                    f"the cluster in {self.home} was made with --{field.replace('_', '-')} {shape[field]}, "
                    f"not {value}; leave the flag out, use another RACKWISE_HOME, or `cluster destroy` it"
                )

    def _replace_taken_ports(self) -> None:
        settings = self.settings
        if not all(map(is_free, (*settings.dfs_masters, *settings.mapred_masters))):
            dfs_master, mapred_master = free_addresses(2)
            dataclasses.replace(settings, dfs_masters=(dfs_master,), mapred_masters=(mapred_master,)).save()

    def _start(self, daemons: Sequence[DaemonSpec]) -> None:
        self._backend.resume(daemons)
        serving = {
            daemon.role
            for daemon, state in self.run_states().items()
            if state == RunState.RUNNING or daemon in daemons
        }
        # These run now, and become ready when the masters that they need are back.
        self._backend.start(daemons, [daemon for daemon in daemons if not _NEEDS[daemon.role] <= serving])

    def _stop_all(self) -> None:
        (self.home / STOPPED_FILE).touch()
        daemons = self.daemons()
        # Masters first, so that they do not take the nodes' going for a failure.
        for roles in ([Role.MAPRED_MASTER], [Role.DFS_MASTER], [Role.WORKER, Role.CHUNKSERVER]):
            self._backend.stop([daemon for daemon in daemons if daemon.role in roles])

    def _delete_folders(self, node: Node) -> None:
        for folder in (*self.layout.disks(node), self.layout.data_dir(node.name)):
            with contextlib.suppress(FileNotFoundError):
                shutil.rmtree(folder)

    def _require_local(self) -> None:
        if not self.exists:
            Settings.load(self.home)
            raise self._points_elsewhere()

    def _points_elsewhere(self) -> RackwiseError:
        return RackwiseError(
            f"{self.home} points at a cluster that runs elsewhere, so nothing was done; "
            "for a local cluster, set RACKWISE_HOME to another folder"
        )

    @contextlib.contextmanager
    def _changing_nodes(self) -> Iterator[Topology]:
        self.settings.require_running()
        with self._locked():
            yield self.topology

    @contextlib.contextmanager
    def _locked(self) -> Iterator[None]:
        descriptor = os.open(self.home, os.O_RDONLY)
        try:
            fcntl.flock(descriptor, fcntl.LOCK_EX)
            yield
        finally:
            os.close(descriptor)


_NEEDS: dict[Role, set[Role]] = {
    Role.DFS_MASTER: set(),
    Role.CHUNKSERVER: {Role.DFS_MASTER},
    Role.MAPRED_MASTER: {Role.DFS_MASTER},
    Role.WORKER: {Role.DFS_MASTER, Role.MAPRED_MASTER},
}
