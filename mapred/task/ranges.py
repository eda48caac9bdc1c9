"""Chooses a step's reducers and their key ranges from the maps' samples. Pure, and free of pyarrow."""

from collections import Counter
from collections.abc import Sequence
from operator import itemgetter

from dfs.units import MIB
from mapred.proto.task_pb2 import HotKey, KeyRange, RunSummary, StepPlan

MAX_REDUCERS = 100_000
PARTITION_BYTES = 4

_SMALLEST_SHARE_BYTES = 4 * MIB
_LARGEST_SHARE_BYTES = 256 * MIB


def choose_ranges(step: StepPlan, runs: Sequence[RunSummary], slots: int) -> list[KeyRange]:
    """One range for each reducer. They ascend, cover every key, and split no group."""
    if step.partitioned:
        cuts = [number.to_bytes(PARTITION_BYTES) for number in range(1, step.reducers)]
    elif step.reducers:
        cuts = _even_cuts(runs, step.reducers)
        # The user gets as many parts as they asked for, even if some must be empty.
        cuts += [cuts[-1] if cuts else b""] * (step.reducers - 1 - len(cuts))
    else:
        cuts = _even_cuts(runs, _reducer_count(sum(run.size_bytes for run in runs), slots))
    return [KeyRange(low=low, high=high) for low, high in zip([b"", *cuts], [*cuts, None], strict=True)]


def hot_keys(runs: Sequence[RunSummary], keys: KeyRange, limit: int = 3) -> list[HotKey]:
    """The largest groups known in a reducer's range, largest first. Sizes are estimates."""
    sizes: Counter[tuple[bytes, str]] = Counter()
    for run in runs:
        for hot in run.hot_keys:
            if _holds(keys, hot.key):
                sizes[hot.key, hot.text] += hot.size_bytes
    return [HotKey(key=key, text=text, size_bytes=size) for (key, text), size in sizes.most_common(limit)]


def range_sizes(runs: Sequence[RunSummary], ranges: Sequence[KeyRange]) -> list[int]:
    """About how many bytes each reducer will read."""
    sizes = [0.0] * len(ranges)
    index = 0
    for key, weight in _weighted_keys(runs):
        while not _holds(ranges[index], key):
            index += 1
        sizes[index] += weight
    return [round(size) for size in sizes]


def _holds(keys: KeyRange, key: bytes) -> bool:
    return keys.low <= key and (not keys.HasField("high") or key < keys.high)


def _reducer_count(total_bytes: int, slots: int) -> int:
    to_fill_slots = min(slots, total_bytes // _SMALLEST_SHARE_BYTES)
    to_keep_retries_short = -(-total_bytes // _LARGEST_SHARE_BYTES)
    return min(max(to_fill_slots, to_keep_retries_short, 1), MAX_REDUCERS)


def _weighted_keys(runs: Sequence[RunSummary]) -> list[tuple[bytes, float]]:
    weights: dict[bytes, float] = {}
    for run in runs:
        weight = run.size_bytes / max(len(run.sample), 1)
        for key in run.sample:
            weights[key] = weights.get(key, 0.0) + weight
    return sorted(weights.items(), key=itemgetter(0))


def _even_cuts(runs: Sequence[RunSummary], count: int) -> list[bytes]:
    """Up to count - 1 keys. The share is set anew after each, so a hot key spoils only its own range."""
    if count == 1:
        return []
    keys = _weighted_keys(runs)
    cuts: list[bytes] = []
    left, filled = sum(weight for _, weight in keys), 0.0
    for key, weight in keys:
        if filled and len(cuts) < count - 1 and filled + weight / 2 > left / (count - len(cuts)):
            cuts.append(key)
            left, filled = left - filled, 0.0
        filled += weight
    return cuts
