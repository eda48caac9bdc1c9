"""Encodings other than UTF-8.

One in which each byte is a character and the lower half is ASCII is split like UTF-8 and converted block
by block. In any other, a line cannot be found from the middle, so the file is converted as one stream.
"""

import codecs
from collections.abc import Iterable, Iterator

from mapred.formats.errors import BadInput, Place, excerpt, input_option

_SINGLE_BYTE_FAMILIES = ("ascii", "iso8859-", "cp125", "cp437", "cp85", "cp866", "koi8-", "mac-roman")


def is_splittable(encoding: str) -> bool:
    """`encoding` is a codec's canonical name, or empty for UTF-8."""
    return not encoding or encoding.startswith(_SINGLE_BYTE_FAMILIES)


def block_encoding(encoding: str) -> str:
    """The encoding of the blocks that are cut from a file in this one."""
    return encoding if encoding and is_splittable(encoding) else "utf-8"


def to_utf8(chunks: Iterable[bytes], encoding: str, path: str) -> Iterator[bytes]:
    decoder = codecs.getincrementaldecoder(encoding)()
    fed_bytes = 0
    try:
        for chunk in chunks:
            fed_bytes += len(chunk)
            yield decoder.decode(chunk).encode()
        yield decoder.decode(b"", final=True).encode()
    except UnicodeDecodeError as error:
        place = Place(path, fed_bytes - len(error.object) + error.start)
        raise not_text(place, encoding, error.object[error.start :]) from None
    except UnicodeError as error:
        raise BadInput(f"{path} is not {encoding}: {error}. {_WAY_OUT}") from None


def not_text(place: Place, encoding: str, near: bytes) -> BadInput:
    way_out = "For Parquet, pass --input-format parquet." if place.path.endswith(".parquet") else _WAY_OUT
    return BadInput(f"{place}: this is not {encoding} text: {excerpt(near)}. {way_out}")


_WAY_OUT = f"Name the file's encoding, as in {input_option('encoding', 'cp1252')} (or utf-16, latin-1…)."
