"""The sending side of a stream between the job master and a worker."""

import queue
from collections.abc import Iterator

from google.protobuf.message import Message

from dfs.units import MIB

HEARTBEAT_S = 2.0
_BATCH_BYTES = MIB


class Mailbox[Item: Message]:
    """What piles up while one message is being sent goes out together in the next."""

    def __init__(self) -> None:
        self._items: queue.SimpleQueue[Item | None] = queue.SimpleQueue()

    def put(self, item: Item) -> None:
        self._items.put(item)

    def close(self) -> None:
        self._items.put(None)

    def batches(self, empty_after_s: float | None = None) -> Iterator[list[Item]]:
        """Until it is closed. Gives an empty batch when nothing has come for `empty_after_s`."""
        while True:
            batch: list[Item] = []
            batch_bytes = 0
            try:
                while batch_bytes < _BATCH_BYTES:
                    item = self._items.get(block=not batch, timeout=empty_after_s)
                    if item is None:
                        return
                    batch.append(item)
                    batch_bytes += item.ByteSize()
            except queue.Empty:
                pass
            yield batch
