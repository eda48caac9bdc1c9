"""The filesystem's client. Importing it loads no gRPC, so task processes can use it over a relay."""

from dfs.chunks.log import MAX_BATCH_BYTES as MAX_RECORD_BYTES
from dfs.client.appender import Appender
from dfs.client.client import Client
from dfs.client.context import BytesRead, ReducedDurability
from dfs.client.reader import Reader
from dfs.client.upload import FileWriter, Upload

__all__ = [
    "MAX_RECORD_BYTES",
    "Appender",
    "BytesRead",
    "Client",
    "FileWriter",
    "Reader",
    "ReducedDurability",
    "Upload",
]
