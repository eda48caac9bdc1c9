"""What masters ask of each other: how far a store has got, and a copy of it."""

import contextlib
import os
import shutil
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor, as_completed
from pathlib import Path

from dfs.errors import RackwiseError
from dfs.master import backup
from dfs.master.committer import is_short_of_room
from dfs.master.state.store import Store
from dfs.net.rpc import RpcClient, Stream
from dfs.proto.failover_pb2 import DESCRIPTOR, Standing
from dfs.proto.master_pb2 import BackupPiece
from dfs.proto.wire_pb2 import Empty
from dfs.settings import Settings
from dfs.units import MIB

SERVICE = DESCRIPTOR.services_by_name["Peers"]
_ASK_TIMEOUT_S = 1.0
_PIECE_BYTES = 2 * MIB


class PeerService:
    def __init__(self, name: str, store: Store) -> None:
        self.awaits_log = False
        self._name = name
        self._store = store

    def describe_store(self, _: Empty) -> Standing:
        awaits_log = self.awaits_log  # First, so that it vouches for the header that follows.
        return Standing(
            name=self._name,
            header=self._store.header(),
            awaits_log=awaits_log,
            short_of_room=is_short_of_room(self._store),
        )

    def copy_snapshot(self, _: Empty, stream: Stream) -> Iterator[BackupPiece]:
        with backup.take(self._store)[0] as file:
            file.seek(0)
            while data := file.read(_PIECE_BYTES):
                yield BackupPiece(data=data)


class Peers:
    """All the masters, this one included."""

    def __init__(self, settings: Settings) -> None:
        self.count = len(settings.dfs_masters)
        self._clients = {
            address: RpcClient(settings, [address], SERVICE, "a master", one_of_several=True)
            for address in settings.dfs_masters
        }
        self._asking = ThreadPoolExecutor(8 * self.count, "peers")

    def ask(self) -> Iterator[tuple[str, Standing]]:
        """The addresses and standings of those that answer, as they do."""
        asked = {self._asking.submit(self._ask, address): address for address in self._clients}
        for answer in as_completed(asked):
            with contextlib.suppress(RackwiseError):
                yield asked[answer], answer.result()

    @contextlib.contextmanager
    def snapshot(self, address: str, folder: Path) -> Iterator[Store]:
        """A checked copy of a master's store, for the length of the block."""
        scratch = folder / "snapshot"
        shutil.rmtree(scratch, ignore_errors=True)  # Left by a crash.
        scratch.mkdir(mode=0o700)
        try:
            file = scratch / "copy"
            with file.open("wb") as target:
                for piece in self._clients[address].stream("CopySnapshot", Empty(), BackupPiece):
                    target.write(piece.data)
            os.truncate(file, backup.inspect(file).image_bytes)
            with contextlib.closing(Store(file)) as store:
                yield store
        finally:
            shutil.rmtree(scratch)

    def _ask(self, address: str) -> Standing:
        reply = self._clients[address].call_raw("DescribeStore", b"", timeout_s=_ASK_TIMEOUT_S, retry=False)
        return Standing.FromString(reply)
