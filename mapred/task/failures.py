"""Says why a task failed: whose fault it is, and a message with the user's frames and none of ours."""

import contextlib
import os
import traceback
from collections.abc import Iterator
from pathlib import Path

from dfs.errors import Incompatible, InvalidRequest, RackwiseError
from mapred.formats import BadInput, BadOutput
from mapred.proto.task_pb2 import TaskError

_ROOT = Path(__file__).parents[2]
_OUR_FILES = (f"{_ROOT / 'mapred'}/", f"{_ROOT / 'dfs'}/", "<frozen ", contextlib.__file__)
_EXAMPLES = f"{_ROOT / 'mapred' / 'examples'}/"
_MAX_MESSAGE_CHARACTERS = 16_000


class GaveUp(RackwiseError):
    """The user's code or command failed, and the message already says how."""


class RunLost(RackwiseError):
    def __init__(self, map_index: int, cause: Exception) -> None:
        super().__init__(f"cannot read the output of map {map_index}: {cause}")
        self.map_index = map_index


def task_error(error: BaseException, *, ours: bool = False) -> TaskError:
    """`ours` says that it came from the task's own reading or writing, wherever it surfaced."""
    if isinstance(error, RunLost):
        return TaskError(cause=TaskError.RUN_LOST, message=_sendable(str(error)), map_index=error.map_index)
    through_user_code = not ours and any(map(_is_users, traceback.extract_tb(error.__traceback__)))
    if isinstance(error, BadInput | BadOutput | InvalidRequest | Incompatible):
        cause = TaskError.REFUSED
    elif ours or (
        isinstance(error, OSError | RackwiseError) and not through_user_code and not isinstance(error, GaveUp)
    ):
        cause = TaskError.ENVIRONMENT
    else:
        cause = TaskError.USER_CODE
    explains_itself = isinstance(error, RackwiseError) and (
        not through_user_code or isinstance(error, GaveUp)
    )
    if explains_itself or (cause == TaskError.ENVIRONMENT and isinstance(error, OSError)):
        message = "\n".join([str(error), *getattr(error, "__notes__", [])])
    else:
        message = describe_exception(error)
    return TaskError(cause=cause, message=_sendable(message))


@contextlib.contextmanager
def blaming_the_job() -> Iterator[None]:
    """For the job's code that runs at submission."""
    try:
        yield
    except RackwiseError:
        raise
    except Exception as error:
        raise GaveUp(f"the job cannot be loaded:\n{describe_exception(error)}") from None


def describe_exception(error: BaseException) -> str:
    """Python's own report of the exception, without our frames."""
    report = traceback.TracebackException.from_exception(error)
    _drop_our_frames(report)
    text = "".join(report.format()).replace(f'File "{os.getcwd()}/', 'File "').rstrip()
    if isinstance(error, ModuleNotFoundError):
        text += (
            f"\nThe module {error.name} is missing where the job runs. Ship it with --py-files, "
            "or install it there, for instance with --setup."
        )
    elif isinstance(error, SystemExit):
        text += "\nThe job's code called exit(); to stop early, return instead."
    return text


def _drop_our_frames(report: traceback.TracebackException) -> None:
    report.stack[:] = filter(_is_users, report.stack)
    for linked in (report.__cause__, report.__context__, *(report.exceptions or ())):
        if linked is not None:
            _drop_our_frames(linked)


def _is_users(frame: traceback.FrameSummary) -> bool:
    return frame.filename.startswith(_EXAMPLES) or not frame.filename.startswith(_OUR_FILES)


def _sendable(message: str) -> str:
    if len(message) > _MAX_MESSAGE_CHARACTERS:
        half = _MAX_MESSAGE_CHARACTERS // 2
        message = f"{message[:half]}\n[…]\n{message[-half:]}"
    return message.encode(errors="backslashreplace").decode()
