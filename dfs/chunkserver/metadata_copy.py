"""The copy of its metadata that the master leaves on a node, for the day that its own disk dies."""

import os
import tempfile
from pathlib import Path

from dfs.chunks.stored import PIECE_BYTES
from dfs.chunkserver.catalog import Catalog, all_disks_failed
from dfs.documents import sync_folder
from dfs.errors import InvalidRequest
from dfs.net.bulk import Connection
from dfs.proto.chunk_pb2 import Piece

METADATA_COPY_FILE = "metadata.backup"
_DRAFT_PREFIX = f".{METADATA_COPY_FILE}."


def store_metadata_copy(catalog: Catalog, connection: Connection) -> int:
    """Receive a copy, put it in place of the last one, and give its length."""
    spaces = catalog.live_spaces()
    if not spaces:
        raise all_disks_failed()
    root = spaces[0].disk.root
    # Left by a crash, or by a transfer that the master has given up and that now cannot win the race.
    for stale in root.glob(f"{_DRAFT_PREFIX}*"):
        stale.unlink(missing_ok=True)
    descriptor, draft = tempfile.mkstemp(prefix=_DRAFT_PREFIX, dir=root)
    try:
        with open(descriptor, "wb") as file:
            piece = Piece()
            while not piece.last:
                piece = connection.receive(Piece)
                if connection.unread_bytes > PIECE_BYTES:
                    raise InvalidRequest("a piece of the metadata holds at most 1 MiB")
                file.write(connection.read_payload())
            file.flush()
            os.fsync(descriptor)
            length = file.tell()
        os.replace(draft, root / METADATA_COPY_FILE)
    finally:
        Path(draft).unlink(missing_ok=True)
    sync_folder(root)
    return length
