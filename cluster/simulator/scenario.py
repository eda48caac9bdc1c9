"""What to simulate. The defaults are the cluster and the sort of the MapReduce paper (OSDI 2004)."""

from dataclasses import dataclass, field
from enum import StrEnum

from dfs.errors import InvalidRequest

PAPER_MACHINES = 1800
PAPER_MAPS = 15_000
PAPER_REDUCES = 4000
CHUNK_BYTES = 10**12 // PAPER_MAPS
INPUT_REPLICAS = 3

MAX_SLOTS = 100_000
MAX_TASKS = 1_000_000
MAX_DOWN_S = 86_400
# Keeps a mistyped rate, such as 30 for 30MB, from asking for years of simulated time.
MIN_BYTES_PER_S = 100_000


class Workload(StrEnum):
    SORT = "sort"
    GREP = "grep"
    MIX = "mix"


@dataclass(frozen=True)
class Hardware:
    # The paper gives no rack size. Forty is our assumption.
    rack_sizes: tuple[int, ...] = (40,) * 45
    # Two processors a machine.
    slots: int = 2
    # Two disks; the paper's example of a healthy one reads 30 MB/s.
    disk_bytes_per_s: float = 2 * 30e6
    link_bytes_per_s: float = 1e9 / 8
    # The middle of the paper's 100 to 200 Gbps at the root, shared by 45 racks.
    uplink_bytes_per_s: float = 150e9 / 8 / 45
    # One pass over records. The paper's grep peaked at 30 GB/s on 1,764 machines of two processors.
    slot_bytes_per_s: float = 30e9 / 1764 / 2

    def __post_init__(self) -> None:
        if min(self.rack_sizes, default=0) < 1 or self.slots < 1:
            raise InvalidRequest(
                "there must be at least one rack, one node in each and one slot on each node"
            )
        if self.machines * self.slots > MAX_SLOTS:
            raise InvalidRequest(f"the simulator takes at most {MAX_SLOTS:,} slots in all")
        rates = (self.disk_bytes_per_s, self.link_bytes_per_s, self.uplink_bytes_per_s, self.slot_bytes_per_s)
        if min(rates) < MIN_BYTES_PER_S:
            raise InvalidRequest("rates are bytes a second, at least 100KB; write one like 60MB")

    @property
    def machines(self) -> int:
        return sum(self.rack_sizes)


@dataclass(frozen=True)
class Faults:
    # Slow machines, of which the scheduler is not told: their processors, disks and link are all slower.
    slow_share: float = 0.02
    slowdown: float = 5.0
    # Killed workers lose their runs, but their chunkservers live. A killed rack loses both.
    kill_workers: int = 0
    kill_racks: int = 0
    kill_at_s: float | None = None  # by default, once half of the input has been mapped
    down_for_s: float = 10.0

    def __post_init__(self) -> None:
        if not (0 <= self.slow_share <= 1 and self.slowdown >= 1):
            raise InvalidRequest(
                "the slow share and the slowdown must be numbers: from 0 to 1, and from 1 up"
            )
        if self.down_for_s > MAX_DOWN_S:
            raise InvalidRequest("the killed can stay down for at most a day")


@dataclass(frozen=True)
class Scenario:
    workload: Workload = Workload.SORT
    hardware: Hardware = field(default_factory=Hardware)
    faults: Faults = field(default_factory=Faults)
    chunks: int = PAPER_MAPS
    reduces: int = PAPER_REDUCES
    output_replicas: int = 2
    locality: bool = True
    backups: bool = True

    def __post_init__(self) -> None:
        if not (1 <= self.chunks <= MAX_TASKS and 1 <= self.reduces <= MAX_TASKS):
            raise InvalidRequest(f"the simulator takes from 1 to {MAX_TASKS:,} chunks of input, and reduces")
        if self.faults.kill_workers > self.hardware.machines:
            raise InvalidRequest(f"there are only {self.hardware.machines} workers to kill")
        if self.faults.kill_racks >= len(self.hardware.rack_sizes):
            raise InvalidRequest(f"of the {len(self.hardware.rack_sizes)} racks, at least one must survive")
