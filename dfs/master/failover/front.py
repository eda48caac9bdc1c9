"""The services of one of three masters, which outlive each `Master` behind them."""

from collections.abc import Callable, Iterator
from typing import Any

from google.protobuf.message import Message

from dfs.errors import RackwiseError
from dfs.master.failover.seat import Seat
from dfs.net.rpc import Stream
from dfs.proto import master_pb2 as pb
from dfs.proto.wire_pb2 import Empty

# When these succeed their last change has been through the log, which proves the lead.
_LOGGED = ("commit", "allocate_chunks")


class ClientFront:
    """Has each method of `ClientService`. Nothing that a master knows leaves it unless it still leads."""

    def __init__(self, seat: Seat) -> None:
        self._seat = seat

    def __getattr__(self, method: str) -> Callable[[Message], Any]:
        def call(request: Message) -> Any:
            term, service = self._seat.leading()
            try:
                reply = getattr(service, method)(request)
            except RackwiseError, OSError:
                term.confirm()  # "No such file" can be stale too.
                raise
            if method not in _LOGGED:
                term.confirm()
            return reply

        return call


class NodeFront:
    def __init__(self, seat: Seat) -> None:
        self._seat = seat

    def register(self, registration: pb.Registration, stream: Stream) -> Iterator[pb.Orders]:
        return self._seat.node_service.register(registration, stream)

    def heartbeat(self, pulse: pb.Pulse) -> Empty:
        return self._seat.node_service.heartbeat(pulse)

    def stay_alive(self, signs: Iterator[pb.SignOfLife], stream: Stream) -> Iterator[Empty]:
        return self._seat.node_service.stay_alive(signs, stream)
