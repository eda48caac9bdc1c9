"""Whether a file is being closed by a `with` block that failed.

`fsspec.open`, pandas, pyarrow and the text and compression wrappers all close the file under them without
passing the exception on. `sys.exception()` alone would not do: it is also set in `except StopIteration:
file.close()`, where the file is complete, and dropping it would be a silent loss. So this looks for a caller
that is at the one instruction with which Python calls `__exit__` for an exception.
"""

import dis
import sys
import traceback

_EXIT_WITH_EXCEPTION = dis.opmap["WITH_EXCEPT_START"]


def failure_of_with_block() -> BaseException | None:
    error = sys.exception()
    if error is not None:
        for frame, _ in traceback.walk_stack(sys._getframe()):
            if frame.f_code.co_code[frame.f_lasti] == _EXIT_WITH_EXCEPTION:
                return error
    return None
