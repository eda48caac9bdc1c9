"""How much room a disk has, and who may take the last of it."""

import enum
from dataclasses import dataclass

from dfs.chunkserver.disk import Disk
from dfs.units import GIB

_RESERVE_SHARE = 0.05
_MOST_RESERVE_BYTES = 4 * GIB


class Claimant(enum.Enum):
    """The share of the reserve that each must leave free.

    Repair stops first, so it cannot fill a cluster that has lost a rack. What writers leave is for seals,
    logs, and a master that shares the disk.
    """

    REPAIR = 1.0
    WRITER = 0.5

    def must_leave(self, capacity_bytes: int) -> int:
        return int(min(capacity_bytes * _RESERVE_SHARE, _MOST_RESERVE_BYTES) * self.value)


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
