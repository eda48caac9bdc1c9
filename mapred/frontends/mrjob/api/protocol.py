"""`mrjob.protocol`: from a pair to a line, and back. A `Value` protocol has no key, and reads it as None."""

import json
import pickle
from typing import Any

from mapred.frontends.mrjob.api.util import safeeval

_PICKLE_VERSION = 4  # fixed, so that a key's bytes do not depend on the version of Python
_decode_json = json.JSONDecoder().decode
_encode_json = json.JSONEncoder().encode


def to_unicode(text: str | bytes) -> str:
    """UTF-8 if it is that, and otherwise Latin-1."""
    if isinstance(text, str):
        return text
    try:
        return text.decode()
    except UnicodeDecodeError:
        return text.decode("latin-1")


def dump_json(value: Any) -> bytes:
    return _encode_json(value).encode()


def load_json(data: bytes) -> Any:
    return _decode_json(data.decode())


def _dump_pickle(value: Any) -> bytes:
    return pickle.dumps(value, _PICKLE_VERSION).decode("latin-1").encode("unicode_escape")


def _load_pickle(data: bytes) -> Any:
    return pickle.loads(data.decode("unicode_escape").encode("latin-1"))


def _dump_repr(value: Any) -> bytes:
    return repr(value).encode()


class _Serialising:
    def _loads(self, data: bytes, /) -> Any:
        raise NotImplementedError

    def _dumps(self, value: Any, /) -> bytes:
        raise NotImplementedError


class KeyedProtocol(_Serialising):
    """The key, a tab and the value, serialised alike."""

    def read(self, line: bytes) -> tuple[Any, Any]:
        key, tab, value = line.partition(b"\t")
        if not tab:
            raise ValueError(f"{type(self).__name__} expected a key, a tab and a value in {line[:80]!r}")
        return self._loads(key), self._loads(value)

    def write(self, key: Any, value: Any) -> bytes:
        return self._dumps(key) + b"\t" + self._dumps(value)


class _ValueProtocol(_Serialising):
    def read(self, line: bytes) -> tuple[None, Any]:
        return None, self._loads(line)

    def write(self, key: Any, value: Any) -> bytes:
        return self._dumps(value)


class JSONProtocol(KeyedProtocol):
    _loads, _dumps = staticmethod(load_json), staticmethod(dump_json)


class JSONValueProtocol(_ValueProtocol):
    _loads, _dumps = staticmethod(load_json), staticmethod(dump_json)


class PickleProtocol(KeyedProtocol):
    _loads, _dumps = staticmethod(_load_pickle), staticmethod(_dump_pickle)


class PickleValueProtocol(_ValueProtocol):
    _loads, _dumps = staticmethod(_load_pickle), staticmethod(_dump_pickle)


class ReprProtocol(KeyedProtocol):
    _loads, _dumps = staticmethod(safeeval), staticmethod(_dump_repr)


class ReprValueProtocol(_ValueProtocol):
    _loads, _dumps = staticmethod(safeeval), staticmethod(_dump_repr)


class BytesProtocol:
    """A line with no tab is a key whose value is None, and None is left out of a line."""

    def read(self, line: bytes) -> tuple[bytes, bytes | None]:
        key, tab, value = line.partition(b"\t")
        return key, value if tab else None

    def write(self, key: bytes | None, value: bytes | None) -> bytes:
        return b"\t".join([part for part in (key, value) if part is not None])


class BytesValueProtocol:
    def read(self, line: bytes) -> tuple[None, bytes]:
        return None, line

    def write(self, key: Any, value: bytes) -> bytes:
        return value


class TextProtocol:
    """BytesProtocol for text."""

    def read(self, line: bytes) -> tuple[str, str | None]:
        key, tab, value = to_unicode(line).partition("\t")
        return key, value if tab else None

    def write(self, key: str | None, value: str | None) -> bytes:
        return b"\t".join([part.encode() for part in (key, value) if part is not None])


class TextValueProtocol:
    def read(self, line: bytes) -> tuple[None, str]:
        return None, to_unicode(line)

    def write(self, key: Any, value: str) -> bytes:
        return value.encode()


RawProtocol, RawValueProtocol = TextProtocol, TextValueProtocol
# Whichever library a job names, the bytes are those of the standard one.
StandardJSONProtocol = SimpleJSONProtocol = RapidJSONProtocol = UltraJSONProtocol = JSONProtocol
StandardJSONValueProtocol = SimpleJSONValueProtocol = JSONValueProtocol
RapidJSONValueProtocol = UltraJSONValueProtocol = JSONValueProtocol
_KeyCachingProtocol = KeyedProtocol


def has_own_keys(read: object) -> bool:
    """Whether this `read` is known to take its key from before the first tab, which is what gets sorted."""
    return getattr(read, "__func__", None) in (KeyedProtocol.read, TextProtocol.read, BytesProtocol.read)
