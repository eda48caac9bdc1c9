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
                await self._send_blocks(send)
        except ExceptionGroup as failures:
            raise failures.exceptions[0] from None
        finally:
            del self._blocks

    async def _await_hangup(self, receive: Receive) -> None:
        """The server also reports one once the response is complete."""
        while (await receive())["type"] != "http.disconnect":
            pass
        self._is_wanted = False

    async def _send_blocks(self, send: Send) -> None:
        while self._is_wanted and (some := await anyio.to_thread.run_sync(self._next_blocks)):
            for block in some:
                await send({"type": "http.response.body", "body": block, "more_body": True})
        await send({"type": "http.response.body"})

    def _next_blocks(self) -> list[bytes]:
        """ASGI takes nothing but `bytes`."""
        return list(map(bytes, itertools.islice(self._blocks, _BLOCKS_AT_ONCE)))
