"""Runs one command of a job, moving blocks of bytes to and from it.

One thread serves all three pipes, and never blocks on one while another is ready. So a command cannot
deadlock with its task, and whatever goes wrong in making its input is raised to the one who reads its output.
"""

import errno
import fcntl
import os
import re
import select
import shlex
import shutil
import signal
import subprocess
import sys
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from typing import IO, TextIO, cast

from dfs.errors import InvalidRequest
from dfs.units import KIB, MIB, format_size
from mapred.formats.options import max_record_bytes
from mapred.task.context import Task
from mapred.task.failures import GaveUp

Block = bytes | memoryview

_PIPE_BYTES = MIB
_READ_BYTES = 120 * KIB  # small enough for malloc to reuse, rather than map afresh
_TAIL_CHARACTERS = 2000
_REPORT = re.compile(
    rb"^reporter:(?:counter:([^,\n]*),([^,\n]*),([+-]?\d{1,19})|status:(.*?))[ \t\r]*\n", re.M
)
_SHELL_WORDS = frozenset({"|", "<", ">", ">>", "&&", "||", ";"})


def block_bytes(task: Task) -> int:
    return min(MIB, task.plan.memory_bytes // 16)


def make_shipped_files_executable() -> None:
    for shipped in os.scandir():
        if shipped.is_file(follow_symlinks=False):
            os.chmod(shipped, 0o755)


def run_command(
    task: Task, words: Sequence[str], blocks: Iterable[Block], *, check: bool = True
) -> Iterator[bytes]:
    """The command's output in blocks of whole lines. With `check`, a non-zero exit fails the task."""
    log = StderrLog(task, sys.stderr)
    with _start(words) as process:
        try:
            yield from _whole_lines(task, words, _exchange(process, iter(blocks), log))
            status = process.wait()
        finally:
            process.kill()
            log.close()
    # A pre-filter such as grep may exit as it likes, but a killed command has not finished its output.
    if status < 0 or (status and check):
        raise GaveUp(_describe_exit(words, status, log.tail))


def _start(words: Sequence[str]) -> subprocess.Popen[bytes]:
    # Found here, because Popen would pass over a shipped script that cannot start, to the next of its name.
    program, pipe = shutil.which(words[0]) or words[0], subprocess.PIPE
    try:
        return subprocess.Popen([program, *words[1:]], bufsize=0, stdin=pipe, stdout=pipe, stderr=pipe)
    except OSError as error:
        if error.errno == errno.ENOEXEC:
            return _start(["/bin/sh", program, *words[1:]])  # a script with no #! line
        if error.errno == errno.E2BIG:
            raise InvalidRequest(
                f"cannot run {words[0]}: every setting is in its environment, where one takes at most "
                "128KiB; ship long values with -files"
            ) from None
        if error.errno not in (errno.ENOENT, errno.EACCES):
            raise
        if os.path.isfile(words[0]):
            with open(words[0], "rb") as script:
                hint = f"check its first line, {script.readline(200)!r}, and that it ends in LF alone"
        else:
            hint = "install it on the workers, or ship it with -files (--files in mrjob)"
        raise GaveUp(f"cannot run {words[0]}: {error.strerror}; {hint}") from None


def _exchange(process: subprocess.Popen[bytes], blocks: Iterator[Block], log: StderrLog) -> Iterator[bytes]:
    """Feeds the command and gives its output as it comes, until it has closed stdout and stderr."""
    stdin, stdout, stderr = cast(list[IO[bytes]], [process.stdin, process.stdout, process.stderr])
    for pipe in (stdin, stdout):
        with suppress(PermissionError):  # over the user's share of pipe memory; small pipes are only slower
            fcntl.fcntl(pipe, fcntl.F_SETPIPE_SZ, _PIPE_BYTES)
    os.set_blocking(stdin.fileno(), False)
    pipes = {pipe.fileno(): pipe for pipe in (stdin, stdout, stderr)}
    poller = select.poll()
    for descriptor, pipe in pipes.items():
        poller.register(descriptor, select.POLLOUT if pipe is stdin else select.POLLIN)
    unsent: memoryview | None = memoryview(b"")
    while pipes:
        for descriptor, _ in poller.poll():
            if pipes[descriptor] is stdin:
                unsent = _send(descriptor, unsent or next(blocks, None))
                finished = unsent is None
            else:
                data = os.read(descriptor, _READ_BYTES)
                finished = not data
                if pipes[descriptor] is stdout:
                    yield data
                else:
                    log.write(data)
            if finished:
                poller.unregister(descriptor)
                pipes.pop(descriptor).close()


def _send(descriptor: int, block: Block | None) -> memoryview | None:
    """What is left of the block, or None when the command gets no more."""
    if block is None:
        return None
    try:
        return memoryview(block)[os.write(descriptor, block) :]
    except BrokenPipeError:  # it has read all that it wants, as `head` does
        return None


def _whole_lines(task: Task, words: Sequence[str], chunks: Iterable[bytes]) -> Iterator[bytes]:
    """The cuts depend on the bytes alone, not on timing, so that two attempts write the same run (J6)."""
    limit_bytes, enough_bytes = max_record_bytes(task.plan.inputs[0].spec), block_bytes(task)
    held = bytearray()
    for chunk in chunks:
        task.report_progress()
        held += chunk
        while end := held.find(b"\n", max(enough_bytes - 1, len(held) - len(chunk))) + 1:
            block = bytes(memoryview(held)[:end])
            del held[:end]
            yield block
        if len(held) > limit_bytes + enough_bytes:
            raise GaveUp(
                f"`{shlex.join(words)}` wrote a line of over {format_size(limit_bytes)}; "
                "if it is meant to be that long, pass -D rackwise.input.max_record_size=SIZE"
            )
    if held:
        yield bytes(held.removesuffix(b"\n") + b"\n")


class StderrLog:
    """A command's stderr: counters and status are taken out of it, and the rest goes to the task's log."""

    def __init__(self, task: Task, rest: TextIO) -> None:
        self._rest = rest
        self.tail = ""
        self._task = task
        self._unfinished = b""

    def write(self, data: bytes) -> None:
        self._task.report_progress()
        data = self._unfinished + data
        end = len(data) if len(self._unfinished) > _READ_BYTES else data.rfind(b"\n") + 1
        lines, self._unfinished = data[:end], data[end:]
        reports = _REPORT.findall(lines)
        for (group, name, amount, _), times in Counter(reports).items():
            if amount:
                self._task.increment_counter(_text(group), _text(name), int(amount) * times)
        if statuses := [status for _, _, amount, status in reports if not amount]:
            self._task.set_status(_text(statuses[-1]).strip())
        text = _text(_REPORT.sub(b"", lines))
        self._rest.write(text)
        self.tail = (self.tail + text)[-_TAIL_CHARACTERS:]

    def close(self) -> None:
        if self._unfinished:
            self.write(b"\n")


def _text(data: bytes) -> str:
    return data.decode(errors="replace")


def _describe_exit(words: Sequence[str], status: int, stderr: str) -> str:
    ending = f"exited with status {status}" if status > 0 else f"was killed ({signal.strsignal(-status)})"
    message = f"`{shlex.join(words)}` {ending}."
    if not _SHELL_WORDS.isdisjoint(words):
        message += " A command gets no shell; for pipes and redirections, write sh -c '…'."
    elif status == 1 and not stderr:
        message += " If that is no failure, as for grep, pass -D stream.non.zero.exit.is.failure=false."
    return f"{message}\n{stderr}".rstrip()
