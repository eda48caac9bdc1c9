"""The face of a control connection, free of gRPC so that task processes can use a relay in its place."""

from typing import Protocol

from google.protobuf.message import Message


class Caller(Protocol):
    def call[Reply: Message](
        self, method: str, request: Message, reply_type: type[Reply], *, timeout_s: float | None = None
    ) -> Reply:
        """Call the leading master, resending the same request while it is unavailable.

        `timeout_s` bounds the whole call, retries included; the default is the connect timeout.
        """
