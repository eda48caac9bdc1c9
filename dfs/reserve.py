"""The last of a disk's room, and who may take it."""

import enum

from dfs.units import GIB

_RESERVE_SHARE = 0.05
_MOST_RESERVE_BYTES = 4 * GIB


class Claimant(enum.Enum):
    """The share of the reserve that each must leave free.

    Repair and the shuffle stop first, so they cannot fill a cluster that has lost a rack. What writers leave
    is for seals, logs, and a master that shares the disk.
    """

    REPAIR = 1.0
    WRITER = 0.5

    def must_leave(self, capacity_bytes: int) -> int:
        return int(min(capacity_bytes * _RESERVE_SHARE, _MOST_RESERVE_BYTES) * self.value)
