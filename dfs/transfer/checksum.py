"""A digest of a file's content in a form that Hadoop's clients can parse."""

import hashlib
import struct
import zlib

from dfs.client import Reader
from dfs.transfer.streams import as_file

_BYTES_PER_CRC = 65536

ALGORITHM = f"MD5-of-0MD5-of-{_BYTES_PER_CRC}CRC32"


def file_checksum(reader: Reader) -> bytes:
    """Takes the whole file as one block, so equal content gives an equal result however it is stored."""
    of_crcs = hashlib.md5(usedforsecurity=False)
    with as_file(reader.blocks()) as content:
        while piece := content.read(_BYTES_PER_CRC):
            of_crcs.update(zlib.crc32(piece).to_bytes(4))
    return (
        struct.pack(">iq", _BYTES_PER_CRC, 0) + hashlib.md5(of_crcs.digest(), usedforsecurity=False).digest()
    )
