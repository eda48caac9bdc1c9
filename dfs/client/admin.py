"""What an operator asks of the master: health, space, nodes, orphans and backups."""

import os
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path

from dfs import paths
from dfs.client.namespace import all_pages, new_request_id
from dfs.documents import sync_folder
from dfs.net.caller import Caller
from dfs.proto import master_pb2 as pb
from dfs.proto.wire_pb2 import Empty

_ORPHANS_A_CALL = 2000


class Admin:
    def __init__(self, caller: Caller) -> None:
        self._caller = caller

    def status(self, *, timeout_s: float | None = None) -> pb.ClusterStatus:
        """Defaults, nodes, repair and metadata copies; cheap enough to poll."""
        return self._caller.call("Describe", Empty(), pb.ClusterStatus, timeout_s=timeout_s)

    def fsck(
        self, path: str = "/", *, verify: bool = False, progress: Callable[[int, int], None] | None = None
    ) -> pb.Health:
        """`verify` has every replica read first, and tells `progress` how many are done, and of how many."""
        path = paths.normalize(path)
        found_corrupt = self._verify(path, progress) if verify else 0
        health = self._caller.call("Check", pb.CheckRequest(path=path), pb.Health)
        if found_corrupt:  # Repair may have been quicker than this call; the operator should still hear.
            health.corrupt = max(health.corrupt, found_corrupt)
            health.healthy = False
        return health

    def df(self) -> pb.Space:
        """Visits every file."""
        return self._caller.call("MeasureSpace", Empty(), pb.Space)

    def drain(self, node: str) -> None:
        """Start moving the node's replicas away. `remove_node` succeeds once they are safe elsewhere."""
        self._change(pb.NodeChange(node=node, action=pb.NodeChange.DRAIN))

    def undrain(self, node: str) -> None:
        self._change(pb.NodeChange(node=node, action=pb.NodeChange.UNDRAIN))

    def maintenance(self, node: str, duration_s: float) -> None:
        """For this long, the node gets no new work and its absence starts no copying; 0 ends that."""
        self._change(
            pb.NodeChange(node=node, action=pb.NodeChange.MAINTAIN, duration_ms=round(duration_s * 1000))
        )

    def remove_node(self, node: str, *, force: bool = False) -> None:
        """Forget a node that is drained or down. `Conflict` says how many chunks still need it."""
        self._change(pb.NodeChange(node=node, action=pb.NodeChange.REMOVE, force=force))

    def orphans(self) -> Iterator[pb.Orphan]:
        """Chunks that nodes hold and no metadata knows, as after a restore."""
        for page in all_pages(self._caller, "ListOrphans", pb.OrphanPage):
            yield from page.orphans

    def save_orphans(self, chunk_ids: Sequence[int], folder: str = "/lost+found") -> None:
        """Make each a file in `folder`, named by its id in hexadecimal."""
        self._resolve_orphans(chunk_ids, paths.normalize(folder))

    def release_orphans(self, chunk_ids: Sequence[int]) -> None:
        """Have their replicas deleted."""
        self._resolve_orphans(chunk_ids, "")

    def resume_collection(self) -> None:
        """Confirm a restore: from now on replicas may be deleted again."""
        self._caller.call("ResumeCollection", Empty(), Empty)

    def backup(self, target: Path) -> None:
        """Write a consistent copy of the metadata to a local file, whole or not at all."""
        partial = target.with_name(f".{target.name}.{os.getpid()}.partial")
        request = pb.BackupRequest()
        try:
            with partial.open("wb") as file:
                while True:
                    piece = self._caller.call("ReadBackup", request, pb.BackupPiece)
                    request.id = piece.id
                    request.offset += file.write(piece.data)
                    if not piece.more:
                        break
                file.flush()
                os.fsync(file.fileno())
            partial.replace(target)
        finally:
            partial.unlink(missing_ok=True)
        sync_folder(target.parent)

    def _verify(self, path: str, progress: Callable[[int, int], None] | None) -> int:
        request = pb.VerifyRequest(path=path)
        while True:
            # The master holds each call until the reading is done, or for a second.
            reply = self._caller.call("Verify", request, pb.VerifyProgress)
            request.id = reply.id
            if progress:
                progress(reply.replicas - reply.pending, reply.replicas)
            if not reply.pending:
                return reply.corrupt

    def _change(self, change: pb.NodeChange) -> None:
        change.request_id = new_request_id()
        self._caller.call("ChangeNode", change, Empty)

    def _resolve_orphans(self, chunk_ids: Sequence[int], save_to: str) -> None:
        for start in range(0, len(chunk_ids), _ORPHANS_A_CALL):
            page = chunk_ids[start : start + _ORPHANS_A_CALL]
            request = pb.OrphanRequest(request_id=new_request_id(), chunk_ids=page, save_to=save_to)
            self._caller.call("ResolveOrphans", request, Empty)
