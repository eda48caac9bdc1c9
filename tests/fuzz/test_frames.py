"""Whatever arrives on a bulk connection is a frame, or one error of ours."""

import contextlib
import socket
import struct
import tracemalloc

import pytest
from hypothesis import example, given
from hypothesis import strategies as st

import dfs.chunks.fetch  # noqa: F401 - Its errors have constructors of their own.
from dfs.errors import InvalidRequest, RackwiseError
from dfs.net.bulk import MAX_HEADER_BYTES, MAX_PAYLOAD_BYTES, Connection
from dfs.net.transport import Transport
from dfs.proto.chunk_pb2 import Read, Request
from dfs.proto.wire_pb2 import Failure
from tests.fuzz.strategies import damaged, fuzzing

REQUEST = Request(chunk_id=7, read=Read(offset=1, length=2))


def frame(header, payload=b"", failed=False):
    serialized = header.SerializeToString()
    return struct.pack("<?IQ", failed, len(serialized), len(payload)) + serialized + payload


@contextlib.contextmanager
def receiving(data):
    ours, theirs = socket.socketpair()
    with ours, theirs:
        theirs.sendall(data)
        theirs.shutdown(socket.SHUT_WR)
        yield Connection(Transport(ours), "the peer")


@fuzzing
@given(damaged(frame(REQUEST, b"payload") + frame(Failure(kind="Conflict"), failed=True)) | st.binary())
@example(frame(Failure(kind="Unreadable", message="x"), failed=True))
@example(struct.pack("<?IQ", False, 0, MAX_PAYLOAD_BYTES))
def test_any_stream_ends_in_an_error_of_ours(data):
    with receiving(data) as connection, pytest.raises((RackwiseError, OSError)):
        while True:
            connection.receive(Request)
            connection.read_into(bytearray(min(connection.unread_bytes, 100)))


@pytest.mark.parametrize(
    "sizes", [(MAX_HEADER_BYTES + 1, 0), (0, MAX_PAYLOAD_BYTES + 1), (2**32 - 1, 2**64 - 1)]
)
def test_an_oversized_frame_is_refused_before_anything_is_allocated(sizes):
    with receiving(struct.pack("<?IQ", False, *sizes)) as connection:
        tracemalloc.start()
        try:
            with pytest.raises(InvalidRequest, match="over the size limit"):
                connection.receive(Request)
            assert tracemalloc.get_traced_memory()[1] < 1 << 20
        finally:
            tracemalloc.stop()
