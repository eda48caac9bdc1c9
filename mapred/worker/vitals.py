"""A page of memory in which a task process shows its worker how it is doing.

Writing costs no system call, and what was written is still there after a crash.
"""

import mmap
import os

from mapred.task.host import NO_RECORD

_BEATS, _RECORD, _FRACTION, _FETCHED, _STATUS_LENGTH = range(5)
_STATUS_OFFSET = 40
_MAX_STATUS_BYTES = 480


class Vitals:
    def __init__(self, descriptor: int) -> None:
        os.ftruncate(descriptor, _STATUS_OFFSET + _MAX_STATUS_BYTES)
        self._page = memoryview(mmap.mmap(descriptor, 0))
        self._integers = self._page.cast("q")
        self._floats = self._page.cast("d")
        self._status = ""

    def reset(self) -> None:
        self.beat(0.0, "")
        self.mark_record(NO_RECORD)
        self._integers[_FETCHED] = False

    def beat(self, fraction: float, status: str) -> None:
        self._integers[_BEATS] += 1
        self._floats[_FRACTION] = fraction
        if status != self._status:
            self._status = status
            encoded = status.encode(errors="backslashreplace")[:_MAX_STATUS_BYTES]
            self._page[_STATUS_OFFSET : _STATUS_OFFSET + len(encoded)] = encoded
            self._integers[_STATUS_LENGTH] = len(encoded)

    def mark_record(self, number: int) -> None:
        self._integers[_RECORD] = number

    def mark_fetched(self) -> None:
        self._integers[_FETCHED] = True

    @property
    def fetched(self) -> bool:
        return bool(self._integers[_FETCHED])

    @property
    def pulse(self) -> tuple[int, int]:
        """Changes whenever the task shows a sign of life."""
        return self._integers[_BEATS], self._integers[_RECORD]

    @property
    def record(self) -> int:
        return self._integers[_RECORD]

    @property
    def fraction(self) -> float:
        return self._floats[_FRACTION]

    @property
    def status(self) -> str:
        encoded = self._page[_STATUS_OFFSET:][: self._integers[_STATUS_LENGTH]]
        return str(encoded, errors="replace")
