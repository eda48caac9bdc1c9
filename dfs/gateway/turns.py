"""Uploads take turns, because each keeps a thread and a few chunks. They hold up no other kind of request."""

import contextlib
import time
from collections.abc import AsyncIterator

import anyio
from starlette.types import Message, Receive

from dfs.errors import RackwiseError

MAX_UPLOADS = 32
# One program that has too many files open would otherwise wait for itself.
STANDSTILL_LIMIT_S = 30.0


class Busy(RackwiseError):
    pass


class Turns:
    def __init__(self) -> None:
        self.threads = anyio.CapacityLimiter(MAX_UPLOADS)
        self._free = anyio.Semaphore(MAX_UPLOADS)
        self._heard_s = 0.0

    def listening(self, receive: Receive) -> Receive:
        """Notes each piece of a body, as a sign that the queue will move."""

        async def noting() -> Message:
            message = await receive()
            if message.get("body"):
                self._heard_s = time.monotonic()
            return message

        return noting

    @contextlib.asynccontextmanager
    async def turn(self) -> AsyncIterator[None]:
        while not await self._take_in_time():
            if time.monotonic() - self._heard_s > STANDSTILL_LIMIT_S:
                raise Busy(
                    f"The gateway works on {MAX_UPLOADS} uploads at once, and all of them are silent; "
                    "close some of those files, or start another gateway"
                )
        try:
            yield
        finally:
            self._free.release()

    async def _take_in_time(self) -> bool:
        with anyio.move_on_after(STANDSTILL_LIMIT_S):
            await self._free.acquire()
            return True
        return False
