"""The one object through which files are read and written."""

import functools
from collections.abc import Callable, Iterable, Iterator, Mapping
from pathlib import Path
from typing import Any

from dfs import paths
from dfs.client.admin import Admin
from dfs.client.appender import Appender
from dfs.client.context import Context, Progress, ReducedDurability
from dfs.client.follow import follow
from dfs.client.grouping import Grouper
from dfs.client.holds import Hold
from dfs.client.leases import Leases
from dfs.client.namespace import LocatedFile
from dfs.client.reader import Reader, read_many
from dfs.client.upload import PACKED_FILE_BYTES, FileWriter, Upload, WriteOptions, warn, write_packed
from dfs.net.caller import Caller
from dfs.proto import master_pb2 as pb
from dfs.settings import Credentials, Settings
lazy from dfs.net.rpc import RpcClient


class Client:
    """Safe to share between threads. `replication=0` everywhere means the cluster's default."""

    def __init__(
        self,
        caller: Caller,
        credentials: Credentials,
        local_node: str | None = None,
        local_disks: Iterable[Path | str] = (),
        local_rack: str | None = None,
    ) -> None:
        """On a node, reads prefer it and its rack, and open the replicas on `local_disks` directly."""
        self._context = Context(caller, credentials, local_node, local_rack, list(map(Path, local_disks)))
        self.namespace = self._context.namespace
        self.admin = Admin(caller)
        self.leases = Leases(caller)
        self.bytes_read = self._context.bytes_read
        self._packers: dict[int, Grouper[tuple[str, Any, WriteOptions], list[ReducedDurability]]] = {}
        self._disconnect: Callable[[], None] = lambda: None

    @classmethod
    def connect(cls, settings: Settings | None = None) -> Client:
        settings = settings or Settings.load()
        service = pb.DESCRIPTOR.services_by_name["Master"]
        caller = RpcClient(settings, settings.dfs_masters, service, "the filesystem master")
        client = cls(caller, settings.credentials)
        client._disconnect = caller.close
        return client

    def __enter__(self) -> Client:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        self._context.pool.close()
        self._disconnect()

    def open(self, file: str | LocatedFile) -> Reader:
        """The file as it is now, whatever happens to its path later.

        A `LocatedFile` of a range reads from its `status.extents_offset` on, as offset 0.
        """
        located = self.namespace.locate(file) if isinstance(file, str) else file
        status = located.status
        return Reader(self._context, status.extents, located.chunks, status.path, status)

    def reader(
        self,
        extents: Iterable[pb.Extent],
        name: str = "the input",
        chunks: Mapping[int, pb.ChunkLocation] | None = None,
    ) -> Reader:
        """Extents that something keeps alive. Locations that are stale or left out are looked up."""
        return Reader(self._context, list(extents), chunks or {}, name)

    def read_many(self, readers: Iterable[Reader]) -> Iterator[bytes]:
        """The content of each, in order. Neighbours in a packed chunk are fetched together."""
        return read_many(readers)

    def follow(self, path: str, offset: int = 0) -> Iterator[bytes]:
        """The file from `offset` on, as it grows, without end. It goes on after a rotation."""
        return follow(self._context, path, offset)

    def create(
        self,
        path: str,
        *,
        overwrite: bool = False,
        replication: int = 0,
        lease: pb.Lease | None = None,
        attributes: pb.Attributes | None = None,
        skip_trash: bool = False,
        uncached: bool = False,
        fail_early: bool = True,
    ) -> FileWriter:
        """A new file, which appears, with any missing parents, when the writer commits.

        Large chunks of an `uncached` file go to disk past the nodes' page cache: writing costs far less, and
        the first read costs more. Without `fail_early`, only the commit finds out that the path is taken.
        """
        options = WriteOptions(overwrite, replication, lease, attributes, skip_trash, uncached)
        writer = FileWriter(self._context, path, options)
        if fail_early:
            writer.check_target()
        return writer

    def write(self, path: str, data: Any, **options: Any) -> None:
        """A whole file, with the options of `create`. Small ones from concurrent threads share a chunk."""
        chosen = WriteOptions(**options)
        if chosen.lease or len(memoryview(data).cast("B")) > PACKED_FILE_BYTES:
            with FileWriter(self._context, path, chosen) as writer:
                writer.write(data)
            return
        if not (packer := self._packers.get(chosen.replication)):
            work = functools.partial(write_packed, self._context, chosen.replication)
            packer = self._packers[chosen.replication] = Grouper(work)
        for shortfall in packer.run((paths.normalize(path), data, chosen)):
            warn(shortfall)

    def upload(self, *, progress: Progress | None = None, **options: Any) -> Upload:
        """Many new files, with the options of `create`."""
        return Upload(self._context, WriteOptions(**options), progress)

    def hold(self) -> Hold:
        """For a `with` block: what is put in `paths.hold_folder(hold.name)` goes when the block ends."""
        return Hold(self._context.caller)

    def appender(self, path: str, *, lease: pb.Lease | None = None, replication: int = 0) -> Appender:
        """Makes the file, with its parents, if it is missing."""
        return Appender(self._context, path, lease, replication)
