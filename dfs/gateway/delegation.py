"""The gateway's token in the wrapping that Hadoop's own client needs.

Hadoop finds a delegation token by its kind and service in a credentials file, and sends the whole of it, in
base64, as the `delegation` parameter. Ours is its password.
"""

import base64
import binascii

_CREDENTIALS_START = b"HDTS\0"
_IDENTIFIER = b""
_MOST_IN_ONE_BYTE = 127


def credentials_file(token: str, services: list[str], *, tls: bool) -> bytes:
    """For $HADOOP_TOKEN_FILE_LOCATION. Each service is `address:port`, as the client resolves it."""
    services = services[:_MOST_IN_ONE_BYTE]
    kind = b"SWEBHDFS delegation" if tls else b"WEBHDFS delegation"
    entries = (
        _fields(service, _IDENTIFIER, token.encode(), kind, service) for service in map(str.encode, services)
    )
    no_secret_keys = b"\0"
    return _CREDENTIALS_START + bytes([len(services)]) + b"".join(entries) + no_secret_keys


def unwrapped(delegation: str) -> str:
    """The token in a `delegation` parameter, which other clients send bare."""
    try:
        wrapped = base64.urlsafe_b64decode(delegation + "==")
    except binascii.Error, ValueError:
        return delegation
    if len(wrapped) < 2 or not wrapped.startswith(_fields(_IDENTIFIER)):
        return delegation
    return wrapped[2 : 2 + wrapped[1]].decode(errors="replace")


def _fields(*fields: bytes) -> bytes:
    # Hadoop's variable-length integers take one byte up to 127, which none of these passes.
    return b"".join(bytes([len(field)]) + field for field in fields)
