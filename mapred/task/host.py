"""All that a task needs from the place it runs in: a worker's task process, or the in-process runner."""

from pathlib import Path
from typing import TYPE_CHECKING, Protocol

from mapred.proto.task_pb2 import Piece, Run

if TYPE_CHECKING:
    from mapred.formats import Source

NO_RECORD = -1


class Sink(Protocol):
    def write(self, data: bytes | memoryview, /) -> object:
        """Takes all of the bytes, which nobody changes afterwards."""

    def close(self) -> None:
        """Makes the file complete. A failed attempt does not call it: the host discards what is left open."""


class TaskHost(Protocol):
    """Serves one attempt. A task may call it from any of its threads."""

    @property
    def scratch_dir(self) -> Path:
        """An existing folder of this attempt's own, which the host removes afterwards."""

    def open_input(self, piece: Piece) -> Source:
        """The piece's whole file. Called once for each piece, in order, so a host may read ahead."""

    def create_output(self, name: str) -> Sink:
        """A file in the attempt's own output folder; see OutputFile.name."""

    def create_run(self) -> Sink:
        """The file that reducers will read with `read_run`."""

    def read_run(self, run: Run, offset: int, length_bytes: int) -> bytes | bytearray | memoryview:
        """Exactly these bytes, which the task verifies. Any exception is reported as RUN_LOST."""

    def mark_fetched(self) -> None:
        """Says that a reducer has read the last byte of its runs, and no longer depends on them."""

    def report_progress(self, fraction: float, status: str) -> None:
        """A sign of life, perhaps thousands of times a second."""

    def mark_record(self, number: int) -> None:
        """Remembers, where it survives a crash, which record the user's code is given next, or NO_RECORD.

        Called only in jobs that may skip records.
        """
