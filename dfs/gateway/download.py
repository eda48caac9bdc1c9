"""A response that streams a file's blocks, and lets go of them as soon as its client does.

Hadoop's client hangs up at every seek. Starlette's `StreamingResponse` then leaves its iterator to the
garbage collector, and with it megabytes of blocks and a connection to a chunkserver.
"""

import itertools
from collections.abc import Iterator

import anyio
import anyio.to_thread
from starlette.responses import Response
from starlette.types import Receive, Scope, Send

_BLOCKS_AT_ONCE = 4


class Download(Response):
    media_type = "application/octet-stream"

    def __init__(self, blocks: Iterator[memoryview], length: int) -> None:
        """Reads the first block, so that a failure to do so can still be told in the status line."""
        super().__init__(headers={"Content-Length": str(length), "X-Content-Type-Options": "nosniff"})
        self._blocks = itertools.chain(list(itertools.islice(blocks, 1)), blocks)
        self._is_wanted = True

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        await send({"type": "http.response.start", "status": self.status_code, "headers": self.raw_headers})
        try:
            async with anyio.create_task_group() as tasks:
                tasks.start_soon(self._await_hangup, receive)
                await self._send_pieces(send)
        except ExceptionGroup as failures:
            failure = failures.exceptions[0]
            raise (failure.exceptions[0] if isinstance(failure, ExceptionGroup) else failure) from None
        finally:
            del self._blocks

    async def _await_hangup(self, receive: Receive) -> None:
        """The server also reports one once the response is complete."""
        while (await receive())["type"] != "http.disconnect":
            pass
        self._is_wanted = False

    async def _send_pieces(self, send: Send) -> None:
        """A thread fetches and verifies the next pieces while these are sent."""
        pieces: list[bytes] = []
        while self._is_wanted:
            async with anyio.create_task_group() as sending:
                sending.start_soon(_send_all, pieces, send)
                pieces = await anyio.to_thread.run_sync(self._next_pieces)
            if not pieces:
                break
        await send({"type": "http.response.body"})

    def _next_pieces(self) -> list[bytes]:
        return list(map(bytes, itertools.islice(self._blocks, _BLOCKS_AT_ONCE)))


async def _send_all(pieces: list[bytes], send: Send) -> None:
    for piece in pieces:
        await send({"type": "http.response.body", "body": piece, "more_body": True})
