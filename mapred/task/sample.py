"""What a map tells the master about its run: the keys at evenly spaced byte offsets, and the hot ones."""

from collections import Counter
from collections.abc import Callable

import numpy as np

from dfs.units import KIB
from mapred.proto.task_pb2 import HotKey, RunSummary, TaskSpec
from mapred.task.columns import cumulative_bytes
from mapred.task.program import Rows
from mapred.task.runs import INDEXED_KEY_BYTES

_KEYS_PER_STEP = 100_000
_FEWEST_KEYS, _MOST_KEYS = 8, 256
_HOT_SHARE = 0.05
_LEAST_HOT_BYTES = 4 * KIB
_HOT_TEXT_CHARACTERS = 100
_GOLDEN_RATIO = 0.6180339887498949


class Sample:
    def __init__(
        self,
        spec: TaskSpec,
        total_bytes: int,
        group_of: Callable[[bytes], bytes],
        describe: Callable[[Rows], str],
    ) -> None:
        """`group_of` cuts a sort key down to its group's part, and `describe` names the key of one row."""
        count = min(max(_KEYS_PER_STEP // max(spec.task_count, 1), _FEWEST_KEYS), _MOST_KEYS)
        count = min(count, total_bytes // 4 + 1)
        # Each map samples at other quantiles, so that together they can place many more bounds than one.
        quantiles = (np.arange(count) + (spec.index + 1) * _GOLDEN_RATIO % 1) / count
        self._marks = (quantiles * total_bytes).astype(np.int64)
        self._hot_hits = max(2, _HOT_SHARE * count, _LEAST_HOT_BYTES * count / max(total_bytes, 1))
        self._group_of = group_of
        self._describe = describe
        self._hits: Counter[bytes] = Counter()
        self._hot: dict[bytes, str] = {}
        self._records = 0

    def add(self, rows: Rows) -> None:
        ends = cumulative_bytes(rows.columns)
        inside = self._marks.searchsorted(ends[-1])
        chosen = ends.searchsorted(self._marks[:inside], "right")
        self._marks = self._marks[inside:] - ends[-1]
        self._records += len(rows)
        for index in chosen.tolist():
            key = self._group_of(rows.keys[index].as_py())[:INDEXED_KEY_BYTES]
            self._hits[key] += 1
            if self._hits[key] >= self._hot_hits and key not in self._hot:
                text = self._describe(rows[index : index + 1])[:_HOT_TEXT_CHARACTERS]
                self._hot[key] = text.encode(errors="backslashreplace").decode()

    def summary(self, size_bytes: int, digest: int) -> RunSummary:
        hot_keys = [
            HotKey(key=key, text=text, size_bytes=size_bytes * self._hits[key] // self._hits.total())
            for key, text in self._hot.items()
        ]
        sample = self._hits.elements()
        return RunSummary(
            size_bytes=size_bytes, digest=digest, records=self._records, sample=sample, hot_keys=hot_keys
        )
