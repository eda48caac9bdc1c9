"""Whether a file is being closed on the way out of code that failed.

`fsspec.open`, pandas, pyarrow and the text and compression wrappers all close the file under them without
passing the exception on. `sys.exception()` alone would not do: it is also set in `except StopIteration:
file.close()`, where the file is complete, and dropping it would be a loss. Python tells the two apart only in
its bytecode. So this looks for a caller that is calling `__exit__` for an exception, or for a handler that
cannot end but by raising, as a `finally` does. On a Python without these instructions the import fails.
"""

import atexit
import bisect
import dis
import sys
import traceback
from types import FrameType

_EXIT_WITH_EXCEPTION = dis.opmap["WITH_EXCEPT_START"]
# What lies between that and the wait for `__aexit__`.
_AWAITING = "GET_AWAITABLE", "PUSH_NULL", "LOAD_COMMON_CONSTANT", "SEND", "YIELD_VALUE", "RESUME", "CACHE"
_AWAITING_CODES = bytes(dis.opmap[name] for name in _AWAITING)
_HANDLED = dis.opmap["POP_EXCEPT"]
_RAISES = (dis.opmap["RERAISE"], dis.opmap["RAISE_VARARGS"])

_crash: BaseException | None = None


@atexit.register
def _note_crash() -> None:
    """Python forgets an uncaught exception before it drops the files that the program left open."""
    global _crash
    if getattr(sys, "last_exc", None) and not hasattr(sys, "ps1"):
        _crash = RuntimeError("the program ended with an exception")


def failure_under_way() -> BaseException | None:
    if _crash:
        return _crash
    error = sys.exception()
    if error is None or (isinstance(error, SystemExit) and error.code in (None, 0)):
        return None
    for frame, _ in traceback.walk_stack(sys._getframe()):
        if _is_exiting(frame):
            return error
        # A traceback starts at the frame that has caught it.
        if error.__traceback__ and error.__traceback__.tb_frame is frame and _must_raise(frame):
            return error
    return None


def _is_exiting(frame: FrameType) -> bool:
    backwards = frame.f_code.co_code[frame.f_lasti :: -2]
    return backwards.lstrip(_AWAITING_CODES)[:1] == bytes([_EXIT_WITH_EXCEPTION])


def _must_raise(handler: FrameType) -> bool:
    steps = list(dis.get_instructions(handler.f_code))
    offsets = [step.offset for step in steps]
    ahead, seen = [handler.f_lasti], set()
    while ahead:
        index = bisect.bisect_right(offsets, ahead.pop()) - 1
        step = steps[index]
        if step.opcode == _HANDLED:
            return False
        if index not in seen and step.opcode not in _RAISES:
            seen.add(index)
            ahead += offsets[index + 1 : index + 2] + [step.argval] * (step.opcode in dis.hasjrel)
    return True
