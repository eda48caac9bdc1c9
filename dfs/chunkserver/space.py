"""How much room a disk has."""

from dataclasses import dataclass

from dfs.chunkserver.disk import Disk
from dfs.reserve import Claimant


@dataclass
class DiskSpace:
    disk: Disk
    limit_bytes: int | None
    used_bytes: int = 0
    claimed_bytes: int = 0
    """Set aside for whole chunks that are being written."""
    failure: str = ""

    def measure(self) -> tuple[int, int]:
        """Capacity and free bytes, within the limit."""
        capacity_bytes, free_bytes = self.disk.space()
        if self.limit_bytes is not None:
            capacity_bytes = min(capacity_bytes, self.limit_bytes)
            free_bytes = min(free_bytes, self.limit_bytes - self.used_bytes)
        return capacity_bytes, max(free_bytes - self.claimed_bytes, 0)

    def room_bytes(self, claimant: Claimant) -> int:
        capacity_bytes, free_bytes = self.measure()
        return max(free_bytes - claimant.must_leave(capacity_bytes), 0)
