"""Where a file's bytes are, for people and for other programs."""

from dataclasses import dataclass

from dfs.client import Client
from dfs.proto.master_pb2 import Replica


@dataclass(frozen=True)
class Piece:
    offset: int
    length: int
    chunk_id: int
    replicas: list[Replica]
    """Those on nodes that are up."""


def pieces_of(client: Client, path: str, offset: int = 0, length: int | None = None) -> list[Piece]:
    """The whole pieces that cover a range of a file."""
    located = client.namespace.locate(path, offset, length)
    # The location of an open chunk is its whole chain, up or not.
    nodes = client.admin.status().nodes if located.status.open_chunk_id else []
    down = {node.name for node in nodes if node.state != "up"}
    pieces = []
    offset = located.status.extents_offset
    for extent in located.status.extents:
        replicas = [each for each in located.chunks[extent.chunk_id].replicas if each.node not in down]
        pieces.append(Piece(offset, extent.length, extent.chunk_id, replicas))
        offset += extent.length
    return pieces
