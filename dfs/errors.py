"""The exceptions that users see, and how they cross the wire unchanged.

Trouble with a path is Python's own OSError (FileNotFoundError and its kin); the rest is a RackwiseError.
"""

import contextlib
import os

from dfs.proto.wire_pb2 import Failure


class RackwiseError(Exception):
    """A failure whose message names the cause and the way out."""


class InvalidRequest(RackwiseError, ValueError):
    """The request is malformed or past a limit; sending it again cannot help."""


class Unauthorized(RackwiseError):
    """The two ends do not hold the same secret."""


class Incompatible(RackwiseError):
    """The other end, or the stored data, is of another version or another cluster."""


class Unavailable(RackwiseError):
    """What was asked for cannot be reached now, but may be later."""


class NotLeader(Unavailable):
    """This master does not lead; another may."""


class Conflict(RackwiseError):
    """A precondition no longer holds: the state has changed since the caller read it."""


class Fenced(Conflict):
    """The caller's lease or leadership has passed to someone else."""


class Corrupt(RackwiseError):
    """Bytes do not match their checksum."""


class OutcomeUnknown(RackwiseError):
    """A write may or may not have happened, and nobody who knows can be reached."""


def path_error(code: int, path: str, reason: str | None = None) -> OSError:
    """The OSError subclass for an errno, such as FileNotFoundError for ENOENT."""
    return OSError(code, reason or os.strerror(code), path)


def to_failure(error: BaseException) -> Failure:
    if isinstance(error, OSError) and error.errno:
        filename = None if error.filename is None else _sendable(error.filename)
        return Failure(errno=error.errno, message=_sendable(error.strerror), filename=filename)
    if isinstance(error, RackwiseError):
        return Failure(kind=type(error).__name__, message=_sendable(error))
    return Failure(message=_sendable(f"{type(error).__name__}: {error}"))


def from_failure(failure: Failure) -> Exception:
    if failure.errno:
        filename = failure.filename if failure.HasField("filename") else None
        return OSError(failure.errno, failure.message, filename)
    kinds: list[type[RackwiseError]] = [RackwiseError]
    for kind in kinds:
        if kind.__name__ == failure.kind:
            with contextlib.suppress(TypeError, AttributeError):  # It takes more than a message.
                return kind(failure.message)
        kinds.extend(kind.__subclasses__())
    return RackwiseError(failure.message)


def _sendable(value: object) -> str:
    # Protobuf refuses the lone surrogates that stand for undecodable bytes in a local file's name.
    return str(value).encode(errors="backslashreplace").decode()
